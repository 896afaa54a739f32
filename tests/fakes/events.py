"""Small GA4 export tables.

write_table(folder, "events_20260901", [event("2026-09-01T14:00Z", "purchase", params={"currency": "USD"})])
"""

import gzip
import json
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from gapwatch.core.time import parse_zone, to_micros
from gapwatch.warehouse.ga4_schema import EVENT_COLUMNS
from gapwatch.warehouse.local.writes import save_rows

VALUE_FIELDS = {str: "string_value", int: "int_value", float: "double_value"}


def parameters(values):
    """Each value goes in the field of its Python type."""
    return [{"key": key, "value": {VALUE_FIELDS[type(value)]: value}} for key, value in values.items()]


def event(at, name="page_view", *, zone=UTC, params=None, user="1.1", session=None, platform="WEB", **columns):
    """One row. `at` is a datetime or ISO text, in `zone` if it has no offset, and `zone` gives the `event_date`.

    Any other column goes by its name: `ecommerce={"transaction_id": "1001"}`, `items=[{"item_id": "a"}]`.
    """
    zone = parse_zone(zone) if isinstance(zone, str) else zone
    at = datetime.fromisoformat(at) if isinstance(at, str) else at
    at = at if at.tzinfo else at.replace(tzinfo=zone)
    params = ({} if session is None else {"ga_session_id": session}) | (params or {})
    return {
        "event_date": f"{at.astimezone(zone):%Y%m%d}",
        "event_timestamp": to_micros(at),
        "event_name": name,
        "event_params": parameters(params),
        "user_pseudo_id": user,
        "platform": platform,
        "stream_id": "1",
    } | columns


def purchase(at, transaction_id, value=10.0, currency="USD", *, params=None, **columns):
    """A purchase as the web tag sends it, with its ID and value both in `ecommerce` and in parameters."""
    sent = {"transaction_id": transaction_id, "value": value, "currency": currency} | (params or {})
    ecommerce = {"transaction_id": None if transaction_id is None else str(transaction_id), "purchase_revenue": value}
    params = {key: value for key, value in sent.items() if value is not None}
    return event(at, "purchase", params=params, **{"ecommerce": ecommerce} | columns)


def write_table(folder, name, rows):
    """Parquet, unless `name` ends in .json or .json.gz. Only the columns that the rows use are written."""
    folder, rows = Path(folder), list(rows)
    folder.mkdir(parents=True, exist_ok=True)
    if ".json" in name:
        lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
        (folder / name).write_bytes(gzip.compress(lines) if name.endswith(".gz") else lines)
        return folder / name
    used = {"event_date", "event_timestamp", "event_name"}.union(*rows)
    columns = [column for column in EVENT_COLUMNS if column.name in used]
    assert len(columns) == len(used), f"Not GA4 columns: {used - {column.name for column in columns}}"
    path = folder / f"{name.removesuffix('.parquet')}.parquet"
    save_rows(path, columns, rows, {})
    return path


def write_days(folder, rows, intraday=()):
    """A table for each `event_date`: a daily one, or an intraday one for the days (YYYYMMDD) in `intraday`."""
    days = defaultdict(list)
    for row in rows:
        days[row["event_date"]].append(row)
    for day, rows_of_day in days.items():
        write_table(folder, f"events_intraday_{day}" if day in intraday else f"events_{day}", rows_of_day)
    return Path(folder)


def write_five_events(folder):
    """The daily table of 1 September, with an event in each of its first five hours."""
    write_table(folder, "events_20260901", [event(f"2026-09-01T0{hour}:00Z", session=hour) for hour in range(5)])
