"""`status` in the terminal and as JSON."""

import shutil
from dataclasses import replace
from datetime import timedelta

import pytest

from gapwatch.core.time import DAY, HOUR, Window
from gapwatch.demo.records import write_orders
from tests.fakes import damage, incidents
from tests.fakes.shop import COUNTS_ONLY, NOW, outage


@pytest.fixture
def status(gapwatch):
    def run(*options, at=NOW):
        found = gapwatch("status", *options, "--format", "json", at=at, code=0).json["properties"]
        return {one["name"]: one for one in found}

    return run


def verdicts(found):
    return [f"{name} {one['verdict']} {one['doubt_code'] or ''}".strip() for name, one in found.items()]


def test_a_fleet_worst_first_from_the_state_and_the_cache_alone(fleet, status, gapwatch, tmp_path):
    long_name = "=new <!channel> " + "界" * 40
    fleet({long_name: {}})
    for name in ("well", "mended", "down"):
        shutil.rmtree(tmp_path / name)
    gapwatch("incidents", "ack", "down", "--by", "on-call", at=NOW, code=0)
    gapwatch("silence", "add", "well", "--for", "1h", "--reason", "A move.", at=NOW, code=0)
    stored = {path: path.read_bytes() for path in tmp_path.glob("gapwatch.db*")}

    found = status()
    expected = ["down collection", f"{long_name} unknown never_checked", "mended healthy", "well healthy"]
    assert verdicts(found) == expected
    assert found["down"]["incidents"][0]["owner"] == "on-call"
    *_, yesterday = found["mended"]["volume"]["by_day"]
    assert 0.55 < yesterday < 0.8 < found["well"]["volume"]["by_day"][-1] < 1.2
    assert list(status("well", "down", "--days", "1")) == ["down", "well"]

    lines = gapwatch("status", at=NOW, code=0).out.splitlines()
    assert max(len(line) + line.count("界") for line in lines) <= 80
    assert lines[2].endswith("CRITICAL: no events since 08:00 EDT, owner: on-call")
    assert lines[3].startswith("=new <!channel> 界") and lines[3].endswith("never")
    sparks = {line.split()[0]: line.split()[2] for line in (lines[4], lines[6])}
    # Half of the last part but one was lost.
    assert sparks["mended"][-2] in "▃▄" and set(sparks["well"][-4:]) <= set("▅▆▇")
    assert lines[7] == "  Silenced until 12:00 EDT: A move."
    assert lines[9] == "1 with an open incident, 1 unknown, 1 had an incident, 1 healthy throughout."
    assert {path: path.read_bytes() for path in stored} == stored

    # Only the picture is in the cache.
    (tmp_path / "gapwatch.db.cache").unlink()
    assert (verdicts(status()), status()["well"]["volume"]) == (expected, None)

    fleet()
    late = NOW + 3 * HOUR
    assert verdicts(status(at=late)) == [
        "down collection not_checked_lately",
        "mended unknown not_checked_lately",
        "well unknown not_checked_lately",
    ]
    assert status("--checked-within", "4h", at=late)["well"]["verdict"] == "healthy"
    assert status("--days", "1", at=NOW + 2 * DAY)["mended"]["incidents"] == []

    gapwatch("incidents", "dismiss", found["down"]["incidents"][0]["id"], "--reason", "Shut.", at=NOW, code=0)
    assert verdicts(status()) == ["mended healthy", "down healthy", "well healthy"]

    gapwatch("check", "well", at=NOW, code=3)
    fleet({"mended": {"path": "another"}, "down": {"name": "renamed"}})
    assert verdicts(status()) == ["mended unknown never_checked", "well unknown check_failing", "renamed healthy"]
    assert status()["well"]["doubt"].startswith("The last check failed. There is no")


def test_open_incidents_go_by_severity_and_one_unset_variable_spoils_no_other(agency, status):
    agency.set_up({"a": {"path": "${NO_SUCH_FOLDER}"}, "b": {}, "c": {}})
    warning = incidents.incident("b", incidents.drop(observed=700))
    critical = replace(incidents.incident("c"), verdict="processing")
    agency.run(incidents.changed(warning), incidents.changed(critical))
    found = status(at=incidents.NOW)
    assert [(name, one["severity"]) for name, one in found.items()] == [
        ("c", "critical"),
        ("b", "warning"),
        ("a", None),
    ]
    assert "NO_SUCH_FOLDER" in found["a"]["doubt"]


def test_too_little_history_is_unknown_even_once_its_outage_is_accepted(watch, status, gapwatch):
    watch(entry=COUNTS_ONLY, days=3, faults=[outage(NOW - 2 * HOUR)]).check()
    gapwatch("incidents", "accept", "acme", at=NOW, code=0)
    assert verdicts(status()) == ["acme unknown short_history"]


def test_a_slow_even_fall_is_a_line_under_a_healthy_row(watch, gapwatch):
    fall = [outage(NOW - (4 - step / 2) * DAY, kept=0.94 - 0.06 * step) for step in range(6)]
    watch(entry=COUNTS_ONLY | {"country": "FR"}, days=20, traffic={"events_per_day": 5000}, faults=fall).check()
    _, row, remark, *_ = gapwatch("status", at=NOW, code=0).out.splitlines()
    assert row.split()[1] == "healthy" and remark.startswith("  The last 24 hours had ")


def test_a_daily_export_may_be_checked_daily_and_keeps_the_verdict_of_its_newest_table(watch, status):
    evening = NOW + 6 * HOUR
    shop = watch(entry=COUNTS_ONLY, days=10, streaming=False, faults=[outage(NOW - 22 * HOUR, NOW - 16 * HOUR)])
    assert shop.check(evening)["verdict"] == "collection"
    assert verdicts(status(at=evening + 20 * HOUR)) == ["acme collection"]
    assert verdicts(status(at=evening + 30 * HOUR)) == ["acme unknown not_checked_lately"]


def test_the_tracking_rate_and_the_audit_are_as_check_stored_them(watch, status, gapwatch, tmp_path):
    blocked = outage(NOW - 30 * DAY, event="purchase", kept=0.8)
    options = {"days": 8, "detailed": True, "traffic": {"events_per_day": 3000}, "faults": [blocked]}
    entry = {"orders": {"csv": "orders.csv"}, "read_dimensions": False}
    shop = watch(entry=entry, damage=[damage.EMAILS.during(NOW - 30 * DAY, NOW)], **options)
    write_orders(tmp_path / "orders.csv", shop, Window(NOW - 5 * DAY, NOW))
    shop.check(NOW - timedelta(minutes=5))
    shop.check()
    acme = status("--days", "3")["acme"]
    assert [day["date"] for day in acme["tracking"]] == ["2026-09-12", "2026-09-13"]
    orders, missing = (sum(day[key] for day in acme["tracking"]) for key in ("orders", "missing"))
    assert 0.65 < acme["tracking_rate"] == round(1 - missing / orders, 3) < 0.95
    leak = next(one for one in acme["audit_failures"] if one["kind"] == "personal_data")
    shown = " ".join(gapwatch("status", "--days", "3", "--html", "page.html", at=NOW).out.split())
    assert f" {acme['tracking_rate']:.0%} {len(acme['audit_failures'])} failed " in shown
    assert leak["title"] in shown and leak["detail"] in (tmp_path / "page.html").read_text()
    assert status(at=NOW + 9 * DAY)["acme"]["audit_failures"] is None


def test_a_table_of_dates_is_drawn_by_the_day(configure, gapwatch, status, tmp_path):
    days = (NOW.date() - back * DAY for back in range(1, 40))
    (tmp_path / "ads.csv").write_text("day\n" + "".join(f"{day}\n" * 50 for day in days))
    configure(tables=[{"name": "ads", "path": "ads.csv", "time_column": "day"}])
    gapwatch("check", at=NOW, code=0)
    ads = status("--days", "90", "--html", "ads.html")["ads"]
    assert (ads["verdict"], ads["volume"]["share_of_expected"]) == ("healthy", 1)
    assert "Up to 50 rows a day" in (tmp_path / "ads.html").read_text()
    gapwatch("status", "--days", "1", "--html", "ads.html", at=NOW, code=0)
