"""Where `recover` writes, what it refuses, and what it says."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import time_machine

from gapwatch.config.load import load
from gapwatch.core.progress import unreported
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.records import record
from gapwatch.recover.run import RecoverOptions, recover_window
from gapwatch.recover.shadow import lock, purchases
from gapwatch.state.store import open_store
from gapwatch.warehouse.protocol import TableChangedError
from tests.fakes import sgtm
from tests.fakes.bigquery import error, impatient
from tests.fakes.incidents import changed, incident
from tests.fakes.outage import EXPORT, NOW, TABLE, VIEW
from tests.fakes.server import Reply
from tests.fakes.sgtm import minute

DATASET = TABLE.rpartition(".")[0]
EVENTS = f"{DATASET}.other_events_recovered"


@pytest.fixture
def shop(shop):
    shop.order(1001, 1, 10)
    shop.order(1002, 2, 20)
    shop.logged(1002, 2, 20, dl="https://shop.example/?utm_source=news&utm_medium=email")
    return shop


def names(shop, dataset):
    return [table.name for table in shop.bigquery.warehouse.list_tables(dataset)]


def test_the_dataset_is_made_in_the_exports_location_and_the_table_is_labelled(shop):
    shop.recover()
    assert shop.bigquery.locations == {EXPORT: "EU", DATASET: "EU"}
    assert names(shop, DATASET) == ["purchase_events_recovered", "purchases_united"]
    assert names(shop, EXPORT) == ["events_20260831", "events_20260901"]
    assert shop.bigquery.labels[TABLE] == {"gapwatch_property": "123", "gapwatch_format": "2"}


def test_a_dry_run_changes_nothing(shop):
    shop.entries.append(sgtm.request_entry(minute(1), sgtm.hit()))
    out = shop.run("--dry-run", "--all-events").out
    assert out.startswith("acme: would recover 2 purchases, worth 30.00 USD.")
    assert "Would add 1 other event" in out
    assert (list(shop.bigquery.locations), shop.bigquery.loads) == ([EXPORT], [])


def test_the_summary_fits_a_terminal(shop):
    out = shop.run().out
    assert out.startswith("acme: recovered 2 purchases, worth 30.00 USD.")
    assert "news / email" in out
    assert VIEW in out
    assert max(map(len, out.splitlines())) <= 80


def test_the_names_can_be_configured_but_never_to_an_exports_dataset(shop):
    shop.recover(recover={"dataset": "mine", "table": "lost", "view": "everything"})
    assert names(shop, "acme.mine") == ["everything", "lost"]
    for dataset in ("analytics_123", "other.analytics_9"):
        assert "never written to" in shop.run(recover={"dataset": dataset}, code=2).err


def test_two_shops_in_one_project_are_kept_apart(shop):
    shop.recover()
    table, second = shop.table(), {"property_id": "456", "sources": ["sgtm"]}
    assert "another property (123)" in shop.run(recover={"dataset": DATASET}, code=3, **second).err
    assert VIEW in shop.run(recover={"dataset": DATASET, "table": "second"}, code=3, **second).err
    assert len(shop.recover(**second)) == 1
    assert (shop.table(), shop.united()) == (table, [10, 20])


def test_a_table_in_a_newer_format_is_left_alone(shop):
    shop.recover()
    shop.bigquery.labels[TABLE]["gapwatch_format"] = "3"
    assert "Upgrade gapwatch" in shop.run(code=3).err
    assert len(shop.bigquery.loads) == 1


def test_a_table_in_the_first_format_is_read_whole(shop, tmp_path):
    """Users keep these tables, so the file stays as it is when the format moves on."""
    shutil.copytree(Path(__file__).with_name("first_format"), tmp_path / "kept")
    shop.export, shop.entries = tmp_path / "export", []
    local = {"dataset": None, "path": "export", "recover": {"path": "kept"}, "sources": ["sgtm"]}
    stored = [("71", "ga4_export", "11.00"), ("72", "sgtm", "12.00"), ("73", "shopify", "13.00")]
    assert shop.recover(**local) == stored
    assert [(row["order"], row["client_id"], row["campaign"]["source"]) for row in shop.ran.json["purchases"]] == [
        ("#71", "71.1", None),
        ("#72", "72.1", "news"),
        ("#73", "73.1", None),
    ]
    shop.tracked("XP73CT", 2000, 13)
    assert shop.recover(**local)[-1] == ("XP73CT", "ga4_export", "13.00")


def test_a_row_added_by_hand_is_refused(shop):
    shop.recover()
    shop.bigquery.warehouse.replace_table(TABLE, purchases.COLUMNS, [{"event_name": "added by hand"}], {})
    assert "a row that gapwatch did not write" in shop.run(code=3).err


def test_a_failure_at_any_request_leaves_the_old_table_or_the_whole_new_one(shop, monkeypatch):
    impatient(monkeypatch, 30)
    shop.recover()
    old = shop.table()
    shop.order(1003, 3, 30)
    shop.admin.always = Reply(status=500)
    shop.run(code=3)
    assert shop.table() == old
    shop.admin.always, shop.bigquery.always = None, error(403, "accessDenied")
    for let_through in range(50):
        shop.bigquery.faults.extend([None] * let_through)
        if shop.run(code=None).code == 0 or len(shop.bigquery.loads) > 1:
            break
        assert shop.table() == old
    assert (let_through > 5, shop.united()) == (True, [10, 20, 30])


def test_a_run_does_not_overwrite_what_another_wrote_meanwhile(shop):
    shop.recover()

    def interfere(sql):
        if "CREATE OR REPLACE VIEW" in sql:
            shop.bigquery.modified[TABLE] = NOW

    shop.bigquery.before_query = interfere
    assert "Another run changed" in shop.run(code=3).err
    assert len(shop.bigquery.loads) == 1


@pytest.mark.parametrize("has_table", [False, True])
@pytest.mark.parametrize("hook", ["before_query", "before_load"])
def test_of_two_machines_at_once_one_fails_and_can_run_again(shop, monkeypatch, tmp_path, has_table, hook):
    shop.order(1003, 61, 30)
    shop.order(1004, 121, 40)
    if has_table:
        shop.recover()
    failed = []

    def other_machine(_):
        setattr(shop.bigquery, hook, lambda _: None)
        # Runs with another home folder share no lock.
        monkeypatch.setenv("HOME", str(tmp_path / "elsewhere"))
        span = (minute(120).isoformat(), minute(180).isoformat())
        try:
            recover_window(load(shop.folder / "gapwatch.yaml"), "acme", *span, NOW, RecoverOptions())
        except TableChangedError:
            failed.append((120, 180))

    setattr(shop.bigquery, hook, other_machine)
    failed += [(60, 120)] * (shop.run(span=(60, 120), code=None).code == 3)
    (span,) = failed
    shop.recover(span=span)
    assert [row["ecommerce"]["purchase_revenue"] for row in shop.table()] == [10, 20] * has_table + [30, 40]


def test_runs_that_overlap_take_turns(shop):
    shop.entries.append(sgtm.request_entry(minute(1), sgtm.hit()))
    shop.set_up()
    config = load(shop.folder / "gapwatch.yaml")

    def run(end):
        return recover_window(
            config, "acme", "2026-09-01", minute(end).isoformat(), NOW, RecoverOptions(all_events=True)
        )

    with time_machine.travel(NOW), ThreadPoolExecutor() as pool:
        assert sorted(result.other_events for result in pool.map(run, (60, 90))) == [0, 1]
    assert (len(shop.table()), len(shop.bigquery.select(f"SELECT 1 AS one FROM `{EVENTS}`"))) == (2, 1)


def test_waiting_for_another_run_has_an_end(shop, monkeypatch):
    monkeypatch.setattr(lock, "LOCK_WAIT_SECONDS", 0.05)
    shop.set_up()
    with lock.one_at_a_time(load(shop.folder / "gapwatch.yaml").properties[0], unreported):
        assert "Another `recover` of acme is still running" in shop.run(code=3).err
        assert shop.bigquery.loads == []
        shop.run("--dry-run")
    assert len(shop.recover()) == 2


def test_other_events_go_into_their_own_table_once(shop):
    def log(at, name, **fields):
        shop.entries.append(sgtm.request_entry(minute(at), sgtm.hit(name, **fields)))

    log(-1, "before")
    log(10, "add_to_cart", pr1="idMUG~qt2", **{"ep.user_data.email": "buyer@example.com"})
    log(40, "scroll", gcs="G100")
    log(70, "later")
    for span, added in (((0, 60), 2), ((0, 60), 0), ((30, 90), 1)):
        shop.recover("--all-events", span=span)
        assert shop.ran.json["events"] == {"table": EVENTS, "added": added}
    rows = shop.bigquery.select(f"SELECT * FROM `{EVENTS}` ORDER BY event_timestamp")
    assert [(row["event_name"], row["user_pseudo_id"]) for row in rows] == [
        ("add_to_cart", sgtm.CLIENT_ID),
        ("scroll", None),
        ("later", sgtm.CLIENT_ID),
    ]
    assert (rows[0]["items"][0]["quantity"], rows[0]["event_date"], "buyer" in str(rows)) == (2, "20260901", False)
    assert "needs sGTM's logs" in shop.run("--all-events", sources=["orders"], code=2).err


def test_a_damaged_log_is_reported_and_the_rest_recovered(shop, tmp_path):
    whole = sgtm.write_log(tmp_path / "cut.json", [*shop.entries, sgtm.request_entry(minute(1), sgtm.hit())])
    whole.write_text(whole.read_text()[:-50])
    assert shop.recover(sources=[], sgtm={"file": "cut.json"}) == [("1002", "sgtm", "20.00")]
    assert "cut.json ends early" in shop.ran.err
    warnings = dict(zip(shop.ran.json["warning_codes"], shop.ran.json["warnings"], strict=True))
    assert "cut.json ends early" in warnings["file_ends_early"]


def test_a_path_property_gets_parquet_beside_its_export(shop, tmp_path):
    shop.export = tmp_path / "exports" / "acme"
    shop.entries.append(sgtm.request_entry(minute(1), sgtm.hit()))
    local = {"dataset": None, "path": "exports/acme"}
    assert "gapwatch sql run united_purchases -p acme" in shop.run("--all-events", **local).out
    assert len(shop.recover(**local)) == 2
    written = sorted(file.name for file in (tmp_path / "exports/analytics_recovered_acme").glob("*.parquet"))
    assert written == ["other_events_recovered.parquet", "purchase_events_recovered.parquet"]
    shop.tracked("#1001", 1, 10)
    shop.publish()
    rows = shop.gapwatch("sql", "run", "united_purchases", "--format", "json", code=0).json["rows"]
    assert sorted(row["value"] for row in rows) == [10, 20, *range(901, 906)]
    assert shop.bigquery.requests == []

    shop.recover(recover={"path": "elsewhere"}, **local)
    assert (tmp_path / "elsewhere/purchase_events_recovered.parquet").exists()
    assert "never written to" in shop.run(recover={"path": "exports/acme/out"}, code=2, **local).err


def test_an_incident_gives_the_window_and_keeps_the_figures(shop):
    shop.set_up()
    config = load(shop.folder / "gapwatch.yaml")
    with open_store(config) as store:
        incidents.append(store, changed(incident(started_at=minute(0), ended_at=minute(2), zone="UTC")))
    shop.gapwatch("recover", "--incident", "id-acme", "--dry-run", at=NOW, code=0)
    assert record(config, "id-acme").attachments == {}
    shop.gapwatch("recover", "--incident", "id-acme", at=NOW, code=0)
    figures = record(config, "id-acme").attachments["recover"]
    assert figures | {"at": None} == {
        "at": None,
        "table": TABLE,
        "recovered_purchases": 2,
        "recovered_revenue": {"USD": "30.00"},
        "restored_purchases": 0,
        "restored_revenue": {},
        "by_source": {"ga4_export": 0, "sgtm": 1, "shopify": 1},
    }
    assert "is about acme" in shop.gapwatch("recover", "other", "--incident", "id-acme", code=2).err


@pytest.mark.parametrize("args", [[], ["--from", "2026-09-01"], ["--incident", "x", "--to", "2026-09-01"]])
def test_it_takes_a_window_or_an_incident(shop, args):
    assert "--from and --to, or --incident" in shop.gapwatch("recover", "acme", *args, code=2).err
