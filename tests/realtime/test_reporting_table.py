from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import duckdb
import pytest

from gapwatch.config.load import load
from gapwatch.setup.sql.queries import PROPERTY_QUERIES
from gapwatch.setup.sql.target import Target
from gapwatch.warehouse.protocol import Query
from tests.fakes.events import event, write_days, write_table
from tests.fakes.googlesql import assert_same_rows, evaluate

NOW = datetime.fromisoformat("2026-09-01T15:00Z")
TODAY = "events_intraday_20260901"
TABLE = "shop.analytics_reporting_1.realtime_1"


def visits(day="2026-09-01", zone="UTC"):
    """Three users. The first moves between intervals, countries and, at 00:01, devices."""
    return [
        event(
            f"{day}T{at}", zone=zone, user=user, session=session, device={"category": device}, geo={"country": country}
        )
        for at, user, session, device, country in (
            ("00:00", "1", 1, "mobile", "Canada"),
            ("00:01", "1", 1, "desktop", "Canada"),
            ("00:02", "2", 1, "mobile", "Peru"),
            ("09:00", "1", 2, "mobile", "Peru"),
            ("23:59", "3", "3", "mobile", "Peru"),
        )
    ]


def read(bigquery, columns, table=TABLE):
    return bigquery.warehouse.run(Query("test", f"SELECT {columns} FROM `{table}` ORDER BY 1"))[1]


@pytest.fixture
def hosted(bigquery, configure):
    def set_up(*settings, zone="UTC"):
        properties = []
        for number, more in enumerate(settings or [{}], 1):
            write_table(bigquery.dataset(f"shop.analytics_{number}", location="EU"), TODAY, visits(zone=zone))
            properties.append({"name": f"p{number}", "dataset": f"shop.analytics_{number}", "timezone": zone} | more)
        return configure(endpoints={"bigquery": bigquery.url}, properties=properties)

    return set_up


def test_write_overwrites_one_table_beside_the_export(gapwatch, bigquery, hosted):
    hosted()
    for _ in range(2):
        assert f"Wrote {TABLE}." in gapwatch("realtime", "--write", at=NOW, code=0).out
    assert read(bigquery, "SUM(page_views), MAX(day_users), MAX(day_sessions), SUM(users)") == [(5, 3, 4, 5)]
    assert read(bigquery, "DISTINCT time_interval, interval_users") == [("00:00", 2), ("09:00", 1), ("23:55", 1)]
    assert read(bigquery, "DISTINCT country, country_users") == [("Canada", 1), ("Peru", 3)]
    assert bigquery.locations["shop.analytics_reporting_1"] == "EU"
    assert list(bigquery.warehouse.tables_of("shop.analytics_1")) == [TODAY]


def test_after_midnight_the_table_no_longer_shows_yesterday(gapwatch, bigquery, hosted):
    hosted()
    gapwatch("realtime", "--write", at=NOW, code=0)
    gapwatch("realtime", "--write", at=NOW + timedelta(hours=9), code=0)
    assert read(bigquery, "COUNT(*)") == [(0,)]


def test_properties_that_share_a_dataset_get_a_table_each(gapwatch, bigquery, hosted):
    hosted(*[{"realtime": {"dataset": "reporting"}}] * 2)
    for name in ("p1", "p2"):
        gapwatch("realtime", name, "--write", at=NOW, code=0)
    assert sorted(bigquery.warehouse.tables_of("shop.reporting")) == ["realtime_1", "realtime_2"]


def test_a_table_that_is_anothers_is_left_alone(gapwatch, bigquery, hosted):
    same = {"realtime": {"dataset": "reporting", "table": "today"}}
    hosted(same, same, {"realtime": {"dataset": "reporting", "table": "mine"}})
    write_table(bigquery.dataset("shop.reporting"), "mine", visits())
    gapwatch("realtime", "p1", "--write", at=NOW, code=0)
    assert "another property" in gapwatch("realtime", "p2", "--write", at=NOW, code=3).err
    assert "not written by gapwatch" in gapwatch("realtime", "p3", "--write", at=NOW, code=3).err
    assert len(bigquery.loads) == 1


@pytest.mark.parametrize("dataset", ["analytics_1", "shop.analytics_1", "other.analytics_77"])
def test_an_export_is_never_written_to(gapwatch, bigquery, hosted, dataset):
    hosted({"realtime": {"dataset": dataset}})
    assert "never written to" in gapwatch("realtime", "--write", at=NOW, code=2).err
    assert not bigquery.queries


def test_a_write_that_keeps_failing_keeps_the_table_and_alerts_once(gapwatch, bigquery, hosted):
    hosted()
    gapwatch("realtime", "--write", at=NOW, code=0)
    bigquery.read_only.add("shop.analytics_reporting_1")
    outputs = [gapwatch("realtime", "--write", at=NOW, code=3).out for _ in range(4)]
    assert ["`gapwatch realtime --write` keeps failing" in out for out in outputs] == [False, False, True, False]
    assert read(bigquery, "SUM(page_views)") == [(5,)]


def test_a_path_property_gets_parquet_outside_its_export(gapwatch, configure, tmp_path):
    write_table(tmp_path / "export", TODAY, visits())
    entry = {"name": "acme", "path": "export", "timezone": "UTC"}
    configure(properties=[entry])
    for _ in range(2):
        written = gapwatch("realtime", "--write", "--format", "json", at=NOW, code=0).json["written_to"]
    assert written == str(tmp_path / "analytics_reporting_acme/realtime_acme.parquet")
    assert duckdb.sql(f"SELECT sum(page_views), max(report_date) FROM '{written}'").fetchall() == [
        (5, date(2026, 9, 1))
    ]
    configure(properties=[entry | {"realtime": {"folder": "export/out"}}])
    assert "never written to" in gapwatch("realtime", "--write", at=NOW, code=2).err


@pytest.mark.parametrize("zone", ["Asia/Kathmandu", "UTC-05:00"])
def test_zetasql_gives_the_same_rows(bigquery, hosted, zone):
    config = load(hosted({"realtime": {"events": ["sign_up"]}}, zone=zone))
    query = PROPERTY_QUERIES["realtime"](Target(config, config.properties[0], NOW))
    assert [row["time_interval"] for row in assert_same_rows(query, bigquery)] == ["00:00"] * 3 + ["09:00", "23:55"]


def test_the_scheduled_form_finds_today_by_itself(bigquery, hosted):
    """Both engines read the real clock, so the tables go from yesterday to tomorrow."""
    zone = "Asia/Kathmandu"
    config = load(hosted(zone=zone))
    now = datetime.now(ZoneInfo(zone))
    days = [now.date() + timedelta(days=ahead) for ahead in (-1, 0, 1)]
    rows = [row for day in days for row in visits(day, zone)]
    write_days(bigquery.dataset("shop.analytics_1"), rows, intraday=[f"{day:%Y%m%d}" for day in days])
    target = Target(config, config.properties[0], now)
    scheduled, fixed = (PROPERTY_QUERIES[name](target) for name in ("realtime_scheduled", "realtime"))

    assert f"{now:%Y}" not in scheduled.sql
    expected = [row[1:-1] for row in bigquery.warehouse.run(fixed)[1]]
    assert len(expected) == 5
    assert [row[1:-1] for row in evaluate(scheduled, bigquery)] == expected
    assert [row[1:-1] for row in bigquery.warehouse.run(scheduled)[1]] == expected
