"""`gate`, about Monday 14 September in New York."""

import os
import subprocess
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

from tests.fakes import damage
from tests.fakes.bigquery import error
from tests.fakes.shop import COUNTS_ONLY, outage

HOUR = timedelta(hours=1)
MONDAY = date(2026, 9, 14)
MIDNIGHT = datetime.fromisoformat("2026-09-14T04:00Z")
# Tuesday at 09:00, before Monday's daily table, and at 16:00, after it.
MORNING, AFTERNOON = MIDNIGHT + 33 * HOUR, MIDNIGHT + 40 * HOUR
HOLE = outage(MIDNIGHT + 14 * HOUR, MIDNIGHT + 19 * HOUR)
EXITS = {"complete": 0, "damaged": 1, "pending": 3}


@pytest.fixture
def site(watch, gapwatch):
    """Makes a shop, whose `gate` gives the status and the codes of its reasons."""

    def make(*faults, days=10, **options):
        usual = {"traffic": {"events_per_day": 8000}, "entry": COUNTS_ONLY}
        shop = watch(MORNING, days=days, faults=list(faults), **usual | options)

        def gate(at=AFTERNOON, day=MONDAY):
            shop.publish(at)
            ran = gapwatch("gate", "--date", day, "--format", "json", at=at)
            (shop.answer,) = ran.json["properties"]
            assert ran.code == EXITS[shop.answer["status"]]
            return " ".join([shop.answer["status"], *shop.answer["reason_codes"]])

        shop.gate = gate
        return shop

    return make


def test_a_whole_day_is_pending_until_its_daily_table_is_in(site, tmp_path, slack):
    shop = site()
    assert shop.gate(MIDNIGHT + 23 * HOUR) == shop.gate(day=date(2030, 1, 1)) == "pending day_not_over"
    assert shop.gate(MORNING) == "pending daily_awaited"
    assert shop.gate(day="yesterday") == "complete daily_table nothing_found"
    assert shop.answer["date"] == "2026-09-14"
    assert (slack.posts, (tmp_path / "gapwatch.db").exists()) == ([], False)


def test_a_five_hour_hole_damages_its_day_and_no_other_with_no_check_running(site, gapwatch):
    shop = site(HOLE)
    assert shop.gate(MORNING).startswith("pending daily_awaited")
    assert shop.gate().startswith("damaged")
    assert shop.answer["findings"][0]["started_at"] == "2026-09-14T18:00:00+00:00"
    shown = gapwatch("gate", "acme", "--date", MONDAY, at=AFTERNOON, code=1).out
    assert shown.startswith("acme: Mon 14 Sep is damaged\n  0 events from Mon 14 Sep 14:00 to 19:00 EDT")
    assert shop.gate(day=date(2026, 9, 13)).startswith("complete")


def test_a_hole_that_the_daily_table_fills_is_no_damage_though_check_told_of_it(site):
    shop = site(HOLE)
    assert shop.check(MIDNIGHT + 16 * HOUR)["verdict"] == "collection"
    shop.check(MORNING)
    shop.faults.clear()
    assert shop.gate().startswith("complete")


def test_a_dismissed_incident_is_no_damage_and_excuses_no_other(site, gapwatch):
    shop = site(HOLE)
    found = shop.check(MIDNIGHT + 16 * HOUR)["incident"]
    shop.check(MORNING)
    assert shop.gate().startswith("damaged") and shop.answer["incidents"] == [found]
    gapwatch("incidents", "dismiss", found, "--reason", "The shop was shut.", at=AFTERNOON, code=0)
    assert shop.gate() == "complete daily_table nothing_found dismissed"
    shop.faults.append(outage(MIDNIGHT + 8 * HOUR, MIDNIGHT + 11 * HOUR))
    assert shop.gate().startswith("damaged") and shop.answer["incidents"] == []


def test_an_accepted_fall_damages_the_days_up_to_its_acceptance(site, gapwatch):
    shop = site(outage(MIDNIGHT - 40 * HOUR, kept=0.4), days=12)
    shop.check(MIDNIGHT - 30 * HOUR)
    gapwatch("incidents", "accept", "acme", at=MIDNIGHT - 29 * HOUR, code=0)
    assert shop.gate(day=date(2026, 9, 12)).startswith("damaged")
    assert shop.gate() == "complete daily_table nothing_found"


@pytest.mark.parametrize("was_checked", [False, True])
def test_an_event_that_died_days_ago_still_damages_the_day(site, was_checked):
    died = MIDNIGHT - 10 * 24 * HOUR
    shop = site(outage(died, event="add_to_cart"), days=22)
    if was_checked:
        assert shop.check(died + 20 * HOUR)["verdict"] == "collection"
    assert shop.gate().startswith("damaged")
    assert shop.answer["findings"][0]["event"] == "add_to_cart"


def test_a_daily_only_export_with_a_hole_and_a_late_table(site):
    shop = site(HOLE, streaming=False, held={MONDAY})
    assert shop.gate() == "pending daily_awaited"
    assert shop.gate(AFTERNOON + 72 * HOUR) == "damaged daily_missing"
    shop.held.clear()
    assert shop.gate(AFTERNOON + 73 * HOUR).startswith("damaged") and shop.answer["findings"]


def test_an_export_that_only_streams_waits_for_no_table(site):
    shop = site(daily_after=None)
    assert shop.gate(MIDNIGHT + 24.02 * HOUR) == "pending still_landing"
    assert shop.gate(MORNING) == "complete streamed nothing_found"


def test_a_day_with_no_events_at_all_is_damaged(site):
    shop = site(outage(MIDNIGHT - HOUR, MIDNIGHT + 25 * HOUR))
    assert shop.gate(AFTERNOON + 24 * HOUR).startswith("damaged")


def test_too_little_history_is_not_complete(site):
    shop = site(days=3)
    assert shop.gate() == "pending short_history"
    assert not shop.gate(day=date(2026, 8, 1)).startswith("complete")


def test_what_cannot_be_read_is_pending_and_wins_over_damaged(site, configure, gapwatch, bigquery):
    shop = site(HOLE)
    shop.publish(AFTERNOON)
    bigquery.always = error(403, "accessDenied", "Access Denied")
    entries = [{"name": "acme", "path": "export"}, {"name": "beta", "dataset": "p.analytics_1"}]
    configure({"bigquery": bigquery.url}, defaults=COUNTS_ONLY, properties=entries)
    acme, beta = gapwatch("gate", "--date", MONDAY, "--format", "json", at=AFTERNOON, code=3).json["properties"]
    assert (acme["status"], beta["status"], beta["reason_codes"]) == ("damaged", "pending", ["not_checked"])
    assert "not a date" in gapwatch("gate", "--date", "monday", code=2).err


def test_broken_data_damages_the_day_and_a_failed_read_of_it_is_pending(site, bigquery):
    broken = damage.without("view_item", "page_location").during(MIDNIGHT + 10 * HOUR, MIDNIGHT + 16 * HOUR)
    options = {"traffic": {"events_per_day": 2000}, "entry": {"read_dimensions": False}}
    shop = site(days=9, detailed=True, in_bigquery=True, damage=[broken], **options)
    answer, refusal = bigquery.answer, error(403, "accessDenied", "Access Denied")
    bigquery.answer = lambda request: refusal if b"event_params" in request.body else answer(request)
    assert shop.gate() == "pending not_checked"
    bigquery.answer = answer
    assert shop.gate() == "damaged missing_field"


def test_a_tables_day_is_judged_too(configure, gapwatch, tmp_path):
    times = (MIDNIGHT + n * HOUR / 30 for n in range(-10 * 720, 40 * 30))
    rows = "".join(f"{at.isoformat()}\n" for at in times if at not in HOLE.window)
    (tmp_path / "ads.csv").write_text(f"synced_at\n{rows}")
    configure(tables=[{"name": "ads", "path": "ads.csv", "time_column": "synced_at"}])
    gapwatch("gate", "--date", "2026-09-13", at=AFTERNOON, code=0)
    assert "0 rows from" in gapwatch("gate", "--date", MONDAY, at=AFTERNOON, code=1).out


@pytest.mark.parametrize(("answers", "code"), [("0", 0), ("1", 1), ("3 0", 0), ("3 3 3", 3)])
def test_the_dbt_script_builds_only_on_a_complete_day(tmp_path, answers, code):
    """The three programs that it runs are stand-ins."""
    (tmp_path / "answers").write_text(answers.replace(" ", "\n") + "\n")
    for name, body in {"gapwatch": "read code; exit $code", "dbt": 'echo "$@"', "sleep": ":"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o700)
    script = Path(__file__).parents[2] / "deploy/dbt/build-day.sh"
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "WAIT_MINUTES": "30"}
    with (tmp_path / "answers").open() as given:
        ran = subprocess.run([script, "acme", "2026-09-14"], env=environment, stdin=given, capture_output=True)
    assert (ran.returncode, ran.stdout) == (code, b"build --vars {day: '2026-09-14'}\n" * (code == 0))
