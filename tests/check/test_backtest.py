import json
from datetime import datetime

import pytest

from gapwatch.core.time import DAY, HOUR, MINUTE
from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.counts import Counts
from tests.fakes.shop import NOW, make_shop, outage

START = NOW.replace(second=0)


@pytest.fixture
def counts(tmp_path):
    return Counts().scale(0, 22.5, 22.625).scale(0, 28.75).write_csv(tmp_path / "counts.csv")


def test_counts_as_json(gapwatch, counts):
    first, second = gapwatch("backtest", "--counts", counts, "--format", "json", code=0).json["alerts"]
    assert (first["started_at"], first["opened_at"], first["resolved_at"]) == (
        "2026-06-23T12:00:00+00:00",
        "2026-06-23T12:10:00+00:00",
        "2026-06-23T15:20:00+00:00",
    )
    assert second["resolved_at"] is None


def test_the_table_gives_each_alerts_local_time_size_and_length(gapwatch, counts):
    lines = gapwatch("backtest", "--counts", counts, "--timezone", "Europe/Paris", code=0).out.splitlines()
    assert lines[0].startswith("counts.csv: 2 alerts in the 29 days to 30 Jun 2026")
    assert " ".join(lines[3].split()).startswith("Tue 23 Jun 14:10 total -100% critical 10 min 3 h")
    assert "still open" in lines[4]
    assert lines[5].startswith("Times are in Europe/Paris.")


@pytest.mark.parametrize(
    ("start", "end", "resolved"),
    [
        ("2026-06-23T12:10", "2026-06-24", ["2026-06-23T15:20:00+00:00"]),
        ("2026-06-23", "2026-06-23T13:00", [None]),
        ("2026-06-20", "2026-06-23T12:10", []),
        ("2026-06-23T12:11", "2026-06-29", []),
    ],
)
def test_from_is_inclusive_and_to_exclusive(gapwatch, counts, start, end, resolved):
    ran = gapwatch("backtest", "--counts", counts, "--from", start, "--to", end, "--format", "json", code=0)
    assert [alert["resolved_at"] for alert in ran.json["alerts"]] == resolved


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["acme"], "--counts is judged by itself"),
        (["--from", "2026-06-09", "--to", "2026-06-09"], "not before"),
        (["--from", "2030-01-01"], "Those read run from Mon 1 Jun 00:00 UTC 2026"),
        (["--to", "soon"], "is not a time"),
    ],
)
def test_bad_usage_names_the_cause(gapwatch, counts, args, message):
    assert message in gapwatch("backtest", "--counts", counts, *args, code=2).err


def test_the_page_draws_each_alert_and_keeps_names_as_text(gapwatch, counts, tmp_path):
    hostile = counts.rename(tmp_path / "<img src=x>.csv")
    assert gapwatch("backtest", "--counts", hostile, "--html", "page.html", "--format", "json", code=0).json["alerts"]
    page = (tmp_path / "page.html").read_text()
    assert page.count("<figure") == 3
    assert "&lt;img src=x&gt;.csv" in page
    assert "<img" not in page


def test_an_export_that_ended_long_ago_is_replayed_to_its_last_event(gapwatch, tmp_path):
    shop = make_shop(tmp_path / "export", days=9, faults=[outage(START - 5 * HOUR, START - 3 * HOUR)])
    shop.publish(NOW)
    ran = gapwatch("backtest", "--path", shop.folder, "--format", "json", at=NOW + 400 * DAY, code=0)
    assert [alert["started_at"] for alert in ran.json["alerts"]] == [(START - 5 * HOUR).isoformat()]


def test_a_property_in_bigquery(gapwatch, configure, tmp_path):
    shop = make_shop(tmp_path / "export", days=9, faults=[outage(START - 5 * HOUR, START - 3 * HOUR)])
    shop.publish(NOW)
    with FakeBigQuery(tmp_path / "bigquery") as bigquery:
        bigquery.dataset("acme-data.analytics_1", shop.folder)
        configure({"bigquery": bigquery.url}, properties=[{"name": "acme", "dataset": "acme-data.analytics_1"}])
        (alert,) = gapwatch("backtest", "acme", "--format", "json", at=NOW, code=0).json["alerts"]
    assert (alert["started_at"], alert["ended_at"]) == tuple((START - n * HOUR).isoformat() for n in (5, 3))


@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d"])
def test_a_table_that_missed_a_nightly_load(gapwatch, configure, tmp_path, spelling):
    loads = (START - 12 * HOUR - days * DAY for days in range(30) if days != 5)
    (tmp_path / "ads.csv").write_text("at,clicks\n" + "".join(f"{load:{spelling}},1\n" * 50 for load in loads))
    configure(tables=[{"name": "ads", "path": "ads.csv", "time_column": "at"}])
    (alert,) = gapwatch("backtest", "ads", "--format", "json", at=NOW, code=0).json["alerts"]
    assert (alert["started_at"][:10], alert["ended_at"][:10], alert["events_lost"]) == ("2026-09-10", "2026-09-11", 50)


def test_check_and_backtest_give_the_same_alerts(gapwatch, configure, tmp_path):
    faults = [
        outage(START + 5 * MINUTE, START + 25 * MINUTE),
        outage(START + 60 * MINUTE, START + 110 * MINUTE, event="page_view"),
        outage(START + 80 * MINUTE, START + 110 * MINUTE, event="add_to_cart"),
    ]
    traffic = {"events_per_day": 9_000, "events": {"page_view": 0.3, "add_to_cart": 0.3, "scroll": 0.4}}
    shop = make_shop(tmp_path / "export", days=44, faults=faults, traffic=traffic)
    configure(properties=[{"name": "acme", "path": shop.folder, "timezone": "America/New_York", "export_lag": "5m"}])
    for minutes in range(0, 150, 5):
        now = NOW + minutes * MINUTE
        shop.publish(now)
        gapwatch("check", at=now, code=0)

    def minute(text):
        return datetime.fromisoformat(text).replace(second=0, microsecond=0)

    def figures(alert):
        times = [minute(alert[key]) for key in ("started_at", "opened_at", "ended_at", "resolved_at")]
        findings = [{key: one[key] for key in one.keys() - {"alerted_at", "side_effect"}} for one in alert["findings"]]
        return times, alert["severity"], alert["events_lost"], json.dumps(findings, sort_keys=True)

    told = gapwatch("incidents", "list", "--format", "json", at=now, code=0).json["incidents"]
    replayed = gapwatch("backtest", "--from", START.isoformat(), "--format", "json", at=now, code=0).json["alerts"]
    assert [[message["change"] for message in alert["messages"]] for alert in replayed] == [
        ["opened", "resolved"],
        ["opened", "spread", "resolved"],
    ]
    assert sorted(map(figures, told)) == list(map(figures, replayed))
    alerted = {one["event"]: one["alerted_at"] for one in replayed[1]["findings"]}
    assert [alerted["page_view"], alerted["add_to_cart"]] == [one["at"] for one in replayed[1]["messages"][:2]]
