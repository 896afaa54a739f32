"""`gapwatch sql`, on nine days of local Parquet."""

from datetime import UTC, datetime

import duckdb

from benchmarks.case import Case, write_config
from gapwatch.core.time import DAY, midnight, to_micros

EVENTS_A_DAY = 100_000
DAYS = 9


def cases(folder, scale, seed):
    events = int(EVENTS_A_DAY * scale)
    (export := folder / "export").mkdir()
    today = datetime.now(UTC).date()
    for back in range(DAYS):
        day = today - DAY * back
        start = to_micros(midnight(day, UTC))
        duckdb.sql(f"""
            COPY (
                SELECT
                    '{day:%Y%m%d}' AS event_date,
                    {start} + (hash(i, {seed}, {back}) % 86400000000)::BIGINT AS event_timestamp,
                    ['page_view', 'page_view', 'scroll', 'add_to_cart', 'purchase'][1 + i % 5] AS event_name
                FROM range({events}) AS numbers(i)
            ) TO '{export}/events_{"" if back else "intraday_"}{day:%Y%m%d}.parquet'
        """)
    write_config(folder, properties=[{"name": "shop", "path": export, "timezone": "UTC"}])
    size = f"{DAYS} days of {events:,} events"
    for args in (["render"], ["dry-run"], ["run", "event_volume"]):
        yield Case(f"sql {args[0]}", size, ["sql", *args])
