"""Entries of `tables`: any table that should keep filling."""

import random
from datetime import UTC, datetime

import pytest

from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.warehouse.local.writes import save_rows
from gapwatch.warehouse.table import Column

NOON = datetime(2026, 9, 15, 12, tzinfo=UTC)
TABLE = "p.ads.insights"


def steady(until):
    return [NOON - 20 * DAY + step * 2 * MINUTE for step in range((until - NOON + 20 * DAY) // (2 * MINUTE))]


def nightly(until, rows=200):
    """One load a day, at about 03:00."""
    loads = (NOON - 30 * DAY - 9 * HOUR + n * DAY + random.Random(n).randint(-40, 40) * MINUTE for n in range(60))
    return [load for load in loads if load < until for _ in range(rows)]


@pytest.fixture
def table(gapwatch, configure, bigquery, slack):
    """Fills the table with a row for each time, and checks it."""
    folder = bigquery.dataset("p.ads")

    def check(times, at=NOON, kind="TIMESTAMP", code=0, **entry):
        convert = {"TIMESTAMP": lambda t: t, "DATETIME": lambda t: t.replace(tzinfo=None), "DATE": datetime.date}[kind]
        rows = [{"synced_at": convert(time), "day": time.date()} for time in times]
        save_rows(folder / "insights.parquet", [Column("synced_at", kind), Column("day", "DATE")], rows, {})
        watched = {"name": "meta-ads", "table": TABLE, "time_column": "synced_at"} | entry
        configure({"bigquery": bigquery.url}, slack={"webhook_url": slack.hook("agency")}, tables=[watched])
        return gapwatch("check", "--format", "json", at=at, code=code).json["properties"][0]

    return check


@pytest.mark.parametrize("kind", ["TIMESTAMP", "DATETIME"])
def test_a_steady_table_that_stops_and_comes_back(table, slack, kind):
    assert table(steady(NOON), kind=kind)["verdict"] == "healthy"
    assert table(steady(NOON), NOON + 2 * HOUR, kind)["verdict"] == "collection"
    assert table(steady(NOON + 4 * HOUR), NOON + 4 * HOUR, kind)["verdict"] == "healthy"
    assert (len(slack.posts), "no rows since 12:00" in slack.posts[0].headline) == (2, True)
    assert "GA4" not in slack.posts[0].text


def test_a_table_that_loads_once_a_day_is_not_stale_at_noon_but_a_missed_load_is(table):
    assert table(nightly(NOON))["verdict"] == "healthy"
    assert table(nightly(NOON), NOON + 14 * HOUR)["verdict"] == "healthy"
    assert table(nightly(NOON), NOON + DAY + 6 * HOUR)["verdict"] == "collection"


@pytest.mark.parametrize(
    ("days_behind", "verdict"), [(0, "healthy"), (1, "healthy"), (2, "healthy"), (4, "collection")]
)
def test_a_date_column_allows_for_the_next_days_load(table, days_behind, verdict):
    assert table(nightly(NOON - days_behind * DAY), kind="DATE", timezone="America/New_York")["verdict"] == verdict


def test_the_query_filters_on_the_partition_column_and_a_warm_one_reads_only_the_last_days(table, bigquery):
    bigquery.partitioned_by[TABLE] = "day"
    table(steady(NOON))
    assert table(steady(NOON + HOUR), NOON + HOUR)["verdict"] == "healthy"
    assert "`synced_at` >= TIMESTAMP '2026-09-10'" in bigquery.queries[-1].sql
    assert "`day` >= DATE '2026-08-06'" in bigquery.queries[-1].sql


def test_a_table_that_has_not_changed_is_not_queried(table, bigquery, gapwatch):
    table(nightly(NOON))
    bigquery.queries.clear()
    assert "meta-ads: healthy" in gapwatch("check", at=NOON + HOUR, code=0).out
    assert bigquery.queries == []


def test_a_table_described_without_its_schema_is_taken_to_have_a_timestamp(table, bigquery):
    bigquery.has_schemas = False
    assert table(steady(NOON), NOON + 2 * HOUR)["verdict"] == "collection"


def test_a_wrong_time_column_names_a_right_one(table):
    assert "such as synced_at" in table(steady(NOON), time_column="synced", code=3)["error"]


def test_a_local_csv_file(gapwatch, configure, tmp_path):
    (tmp_path / "ads.csv").write_text("synced_at,clicks\n" + "".join(f"{t.isoformat()},1\n" for t in steady(NOON)))
    configure(tables=[{"name": "ads", "path": "ads.csv", "time_column": "Synced_At"}])
    assert gapwatch("diagnose", at=NOON, code=0).out.startswith("ads: HEALTHY")
    assert gapwatch("diagnose", at=NOON + 3 * HOUR, code=1).out.startswith("ads: COLLECTION")
