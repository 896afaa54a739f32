"""Properties of the counting, for any zone and any lag; and its SQL before ZetaSQL."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gapwatch.core.measure import Grain, Measure
from gapwatch.core.series import BUCKET, Series
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import DAY, HOUR, MINUTE, Window, floor, parse_zone
from gapwatch.detect.lag import LagRecord, observe
from gapwatch.ga4.counts import BUCKETS, CountPlan, DayCounts, counts_query, reach
from gapwatch.ga4.discover import event_names_query
from gapwatch.ga4.export import Export
from gapwatch.ga4.zone import OFFSETS, better_zone, infer_zone
from gapwatch.warehouse.connect import connect_export_files, connect_folders
from gapwatch.warehouse.local.writes import save_rows
from gapwatch.warehouse.table import Column
from gapwatch.warehouse.watched_table import WatchedRows
from tests.fakes.events import event, write_days
from tests.fakes.googlesql import assert_same_rows
from tests.fakes.shop import NOW


@given(st.sampled_from(OFFSETS.tolist()), st.integers(0, 999))
def test_any_offset_is_found_despite_stray_rows(minutes, seed):
    zone, random, days = timezone(timedelta(minutes=minutes)), np.random.default_rng(seed), []
    for day in (date(2026, 6, 1) + n * DAY for n in range(4)):
        counts = random.poisson(0.02, BUCKETS)
        first = (Window.of_day(day, zone).start - reach(day).start) // BUCKET
        counts[first : first + 288] += random.poisson(10, 288)
        days.append(DayCounts.from_bytes(day, DayCounts(day, {TOTAL: counts}, None).to_bytes()))
    assert infer_zone(days) == zone
    assert better_zone(days, zone) is None
    assert better_zone(days, timezone(timedelta(minutes=minutes - 60))) == zone


@given(st.integers(0, 21), st.integers(0, 3), st.integers(0, 299), st.sampled_from([5, 10, 15]))
def test_the_last_bucket_judged_is_nearly_whole_whatever_the_lag(lag, spread, phase, every):
    start, record = floor(NOW, BUCKET) - DAY, LagRecord()
    for now in (NOW + timedelta(seconds=phase, minutes=run * every) for run in range(8)):
        seconds = np.arange(((now - start) // BUCKET + 1) * 300)
        has_landed = seconds + 60 * lag + seconds * 7919 % (60 * spread + 1) < (now - start).total_seconds()
        total = Series(TOTAL, start, has_landed.reshape(-1, 300).sum(axis=1).astype(float))
        record = observe(record, total, now, lag * MINUTE, 25 * MINUTE)
        allowance = record.allowance(30 * MINUTE)
        assert total.counts[total.index_of(now - allowance) - 1] >= 0.8 * 300
    assert allowance <= (1.1 * (lag + spread) + 5) * MINUTE


def test_the_export_queries_are_valid_and_agree_with_zetasql(tmp_path):
    filled = NOW - 30 * HOUR
    rows = [event(NOW - n * 97 * MINUTE, name) for n in range(-2, 20) for name in ("page_view", "o'clock", None)]
    rows += [event(filled, "purchase"), event(filled + MINUTE, "purchase", platform=None)]
    warehouse, dataset = connect_export_files(write_days(tmp_path, rows))
    export = Export(warehouse, dataset, "export")
    shards = export.listing.shards(export.listing.days)
    for events in (["purchase", "o'clock"], []):
        counted = assert_same_rows(
            counts_query(
                export,
                shards,
                CountPlan(events, [Measure("known", "COUNTIF(country IS NOT NULL)", Grain.BUCKET)]),
                NOW,
                [filled],
            ),
            warehouse,
        )
        assert sum(row["events"] for row in counted) == len(rows) - 1
    assert len(assert_same_rows(event_names_query(export, shards), warehouse)) == 4


@pytest.mark.parametrize("kind", ["TIMESTAMP", "DATETIME", "DATE"])
@pytest.mark.parametrize("partition", [None, "day", "loaded_at"])
def test_the_table_query_is_valid_and_agrees_with_zetasql(tmp_path, kind, partition):
    convert = {"TIMESTAMP": lambda t: t, "DATETIME": lambda t: t.replace(tzinfo=None), "DATE": datetime.date}[kind]
    times = [datetime(2026, 3, 7, tzinfo=UTC) + n * 11 * HOUR for n in range(10)]
    columns = [Column("at", kind), Column("day", "DATE"), Column("loaded_at", "TIMESTAMP")]
    save_rows(tmp_path / "t.parquet", columns, [{"at": convert(t), "day": t.date(), "loaded_at": t} for t in times], {})
    warehouse = connect_folders({"p.d": tmp_path})
    rows = WatchedRows.open(warehouse, "p.d.t", "at", parse_zone("America/New_York"))
    object.__setattr__(rows.table, "partition_column", partition)
    assert sum(row["row_count"] for row in assert_same_rows(rows.query(date(2026, 3, 8)), warehouse)) == 7
