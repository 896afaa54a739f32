"""`gapwatch sql`."""

from importlib.resources import files

import pytest

from gapwatch.setup.sql.queries import PROPERTY_QUERIES, TABLE_QUERIES
from gapwatch.warehouse.protocol import Query
from tests.fakes.bigquery import error, impatient
from tests.fakes.events import event, write_table
from tests.fakes.googlesql import assert_valid

AT = "2026-09-02T01:10:00+00:00"
ACME = {"name": "acme", "dataset": "p.ga", "timezone": "Europe/Paris"}


@pytest.fixture(autouse=True)
def config(bigquery, configure):
    write_table(bigquery.root / "p.ga", "events_intraday_20260902", [event("2026-09-02T01:00Z")])

    def write(*properties, **more):
        configure({"bigquery": bigquery.url}, properties=list(properties), **more)

    write(ACME)
    return write


def statuses(ran):
    return {(each["property"], each["name"]): each["status"] for each in ran.json["queries"]}


def test_every_template_is_in_the_catalogue():
    names = {file.name for file in files("gapwatch.sql").iterdir()}
    templates = {name.removesuffix(".sql") for name in names if name.endswith(".sql") and "macros" not in name}
    assert templates <= {*PROPERTY_QUERIES, *TABLE_QUERIES}


@pytest.mark.parametrize(
    ("sql", "is_read_only"),
    [
        ("-- DROP\n/* a\nb */ (select 1)", True),
        ("WITH a AS (SELECT 1) SELECT * FROM a", True),
        ("-- SELECT\nCREATE VIEW `p.d.v` AS SELECT 1", False),
        ("/* x */ MERGE `p.d.t` USING /* y */ (SELECT 1)", False),
    ],
)
def test_which_statements_only_read(sql, is_read_only):
    assert Query("q", sql).is_read_only == is_read_only


def test_what_render_prints_is_valid_and_nothing_is_run(gapwatch, bigquery):
    assert_valid(Query("q", gapwatch("sql", "render", "hourly_volume", at=AT, code=0).out))
    everything = gapwatch("sql", "render", at=AT, code=0).out
    assert "-- event_counts\n" in everything and "`p.ga.events_intraday_20260902`" in everything
    assert not bigquery.queries


def test_render_assumes_the_tables_when_it_cannot_list_them(gapwatch, bigquery):
    bigquery.denied.add("p.ga")
    ran = gapwatch("sql", "render", "--format", "json", at=AT, code=0)
    sql = {query["name"]: query["sql"] for query in ran.json["queries"]}["hourly_volume"]
    assert "`p.ga.events_20260825`" in sql and "`p.ga.events_intraday_20260902`" in sql
    assert "access denied" in ran.err and "assumes" in ran.err


def test_the_first_property_is_used_unless_one_is_named(gapwatch, config):
    config(ACME, ACME | {"name": "other"})
    first = gapwatch("sql", "render", "event_counts", "--format", "json", code=0)
    assert first.json["property"] == "acme" and "--property" in first.err
    assert gapwatch("sql", "render", "event_counts", "-p", "other", "--format", "json").json["property"] == "other"


def test_run_in_each_format(gapwatch):
    def run(*more):
        return gapwatch("sql", "run", "intraday_staleness", "--at", "2026-09-02T03:10", *more, code=0)

    document = run("--format", "json").json
    assert document["rows"] == [
        {
            "checked_at": "2026-09-02T03:10:00+02:00",
            "newest_event": "2026-09-02T03:00:00+02:00",
            "minutes_since": 10,
            "status": "OK",
        }
    ]
    assert (document["bytes_billed"], document["cost_usd"]) == (20 * 2**20, "0.000119")
    assert run("--format", "csv").out.splitlines()[1] == "2026-09-02T03:10:00+02:00,2026-09-02T03:00:00+02:00,10,OK"
    assert "2026-09-02 03:00" in run().out


def test_run_needs_no_config(gapwatch, bigquery, tmp_path):
    (tmp_path / "gapwatch.yaml").unlink()
    ran = gapwatch("sql", "run", "event_volume", "--path", bigquery.root / "p.ga", "--timezone", "UTC", at=AT, code=0)
    assert "72 rows" in ran.out and max(map(len, ran.out.splitlines())) <= 80


@pytest.mark.parametrize(("name", "said"), [("hourly", "Did you mean 'hourly_volume'"), ("orders", "does not apply")])
def test_a_query_that_cannot_be_run(gapwatch, name, said):
    assert said in gapwatch("sql", "run", name, code=2).err


def test_dry_run_prices_each_query_and_runs_none(gapwatch, bigquery, config, tmp_path):
    (tmp_path / "ads.csv").write_text("day\n2026-09-01\n")
    config(ACME, tables=[{"name": "ads", "path": "ads.csv", "time_column": "day"}])
    ran = gapwatch("sql", "dry-run", "--format", "json", at=AT, code=0)
    assert statuses(ran).items() >= {("acme", "hourly_volume"): "valid", ("ads", "table_counts"): "valid"}.items()
    hourly = next(each for each in ran.json["queries"] if each["name"] == "hourly_volume")
    assert (hourly["bytes_processed"], hourly["bytes_billed"]) == (6 * 8, 20 * 2**20)
    assert "20.0 MiB" in gapwatch("sql", "dry-run", "acme", at=AT, code=0).out
    assert not bigquery.queries


def test_dry_run_fails_on_invalid_sql_or_a_query_over_the_cap(gapwatch, bigquery, config):
    config(ACME | {"max_bytes_billed": "10MiB"})
    bigquery.faults += [None, error(400, "invalidQuery", "Unrecognized name: platform")]
    ran = gapwatch("sql", "dry-run", at=AT, code=1)
    assert "Unrecognized name: platform" in ran.out and "over max_bytes_billed" in ran.out


def test_dry_run_goes_on_past_a_property_that_it_cannot_reach(gapwatch, bigquery, config, monkeypatch):
    impatient(monkeypatch, 10)
    config({"name": "gone", "dataset": "p.gone"}, ACME)
    found = statuses(gapwatch("sql", "dry-run", "--format", "json", at=AT, code=3))
    assert (found["gone", None], found["acme", "event_counts"]) == ("unknown", "valid")
