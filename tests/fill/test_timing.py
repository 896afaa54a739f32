import time
from datetime import date, datetime

import pytest

from gapwatch.config.load import load
from gapwatch.core.time import HOUR, MINUTE, Window
from gapwatch.core.verdict import Verdict
from gapwatch.incidents import storage as incidents
from gapwatch.state.store import open_store
from tests.fakes.analytics import FakeAnalytics, refusal
from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.incidents import drop, incident

# The clock starts at 15:00 on the 15th, so an order of 16 to 39 hours ago is of the 14th, and one to 63 of the 13th.
THE_12TH, THE_13TH, THE_14TH = (date(2026, 9, day) for day in (12, 13, 14))


def test_from_26_to_70_hours(approved):
    orders = {hours: approved.order(hours) for hours in (25.9, 26.1, 69.9, 70.1)}
    approved.run()
    assert approved.history() == {
        orders[26.1].name: "sent",
        orders[69.9].name: "sent",
        orders[70.1].name: "skipped: older than 70 hours",
    }
    approved.wait(1)
    approved.run()
    assert approved.ga4.ids == [orders[hours].id for hours in (69.9, 26.1, 25.9)]


def test_an_order_that_passes_70_hours_during_a_run_is_not_sent(approved, monkeypatch):
    """A run times itself by the monotonic clock, which here moves only when an event is sent, by an hour."""
    first, second = approved.order(69.6), approved.order(69.5)
    began = time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: began + HOUR.total_seconds() * len(approved.ga4.sent))
    approved.run()
    assert approved.history()[first.name] == "sent"
    assert approved.history()[second.name] == "skipped: older than 70 hours"
    assert second.id not in approved.ga4.ids


@pytest.mark.parametrize("runs_meanwhile", [True, False])
def test_an_order_that_passes_70_hours_during_a_pause_is_not_sent(approved, runs_meanwhile):
    approved.run()
    approved.fill("pause")
    old, young = approved.order(60), approved.order(5)
    if runs_meanwhile:
        assert approved.run()["mode"] == "paused"
    approved.wait(48)
    approved.fill("resume")
    approved.run()
    assert approved.history() == {old.name: "skipped: older than 70 hours", young.name: "sent"}


def test_without_the_daily_table_the_intraday_one_counts_from_50_hours(approved):
    approved.last_daily = THE_12TH
    waits, overdue = approved.order(49), approved.order(51)
    assert approved.run()["waiting"] == {"GA4 has no complete data from after its hour yet": 1}
    assert approved.ga4.ids == [overdue.id]
    approved.last_daily = None
    approved.run()
    assert approved.ga4.ids == [overdue.id, waits.id]


def test_a_streaming_only_property_does_not_wait(approved):
    approved.last_daily = date.min
    order = approved.order(27)
    approved.run()
    assert approved.ga4.ids == [order.id]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu", "America/Los_Angeles"])
def test_an_order_just_before_local_midnight_needs_the_next_days_table(approved, zone):
    approved.set_zone(zone)
    if zone == "America/Los_Angeles":
        approved.views_an_hour = 4
        approved.set_up(timezone=None)
    approved.last_daily = THE_13TH
    midnight = datetime(2026, 9, 14, tzinfo=approved.zone)
    tracked, late, earlier = (approved.order(at=midnight - gap) for gap in (MINUTE / 6, 40 * MINUTE, 2 * HOUR))
    approved.track(tracked, at=midnight + MINUTE / 6)
    approved.run()
    assert approved.ga4.ids == [earlier.id]
    approved.last_daily = THE_14TH
    approved.run()
    assert approved.ga4.ids == [earlier.id, late.id]


@pytest.mark.parametrize("last_daily", [None, THE_12TH, date.min])
def test_a_silent_export_proves_nothing(approved, last_daily):
    approved.last_daily = last_daily
    approved.silence = Window(approved.now - 58 * HOUR, approved.now + 100 * HOUR)
    order = approved.order(55)
    assert approved.run()["entries"] == []
    approved.wait(20)
    approved.run()
    assert approved.history()[order.name] == "skipped: older than 70 hours"
    assert approved.ga4.requests == []


@pytest.mark.parametrize(
    ("last_daily", "silent_from", "is_sent"), [(None, 58, True), (THE_12TH, 58, False), (None, 63, False)]
)
def test_a_hole_to_the_end_of_the_day_counts_only_in_a_daily_table(approved, last_daily, silent_from, is_sent):
    approved.last_daily = last_daily
    approved.silence = Window(approved.now - silent_from * HOUR, approved.now - 39 * HOUR)
    order = approved.order(55)
    # An outage's orders are held until near their deadline.
    approved.last_daily = last_daily or THE_14TH
    approved.wait(0 if last_daily else 12)
    waiting = approved.run()["waiting"]
    assert (order.id in approved.ga4.ids) == is_sent
    assert ("the export has no whole table for its day" in waiting) == (silent_from == 63)


@pytest.mark.parametrize("is_filled_in", [True, False])
def test_an_outages_orders_are_held_while_google_may_fill_it_in(approved, is_filled_in):
    approved.silence = Window(approved.now - 33 * HOUR, approved.now - 27 * HOUR)
    order = approved.order(30, tracked=True)
    for _ in range(2):
        assert "outage" in str(approved.run()["waiting"])
        approved.wait(18)
    if is_filled_in:
        approved.silence = None
    approved.run()
    assert (order.id in approved.ga4.ids) != is_filled_in


def test_a_daily_table_far_smaller_than_its_stream_proves_nothing(approved):
    approved.views_an_hour = 4
    approved.last_daily = THE_13TH
    approved.run()
    approved.last_daily = None
    approved.silence = Window(approved.now - 38 * HOUR, approved.now - 17 * HOUR)
    approved.order(30)
    approved.run()
    assert approved.ga4.requests == []


def test_a_purchase_that_the_stream_showed_and_the_daily_table_lacks_stays_tracked(approved):
    approved.order(5, tracked=True)
    approved.run()
    approved.events.pop()
    approved.wait(24)
    assert approved.run()["entries"] == []


def test_an_unreadable_export_is_an_error_and_a_notice_the_third_time(approved):
    approved.order(30)
    approved.publish()
    (approved.export / "events_20260914.parquet").write_bytes(b"not parquet")
    for _ in range(3):
        assert "events_20260914" in approved.fill("run", code=3).err
    assert approved.ga4.requests == []
    assert ["keeps failing" in post.headline for post in approved.slack.posts] == [True]


def record_incident(world, kind, started_at, ended_at=None, day=None):
    finding = drop(kind=kind, started_at=started_at, expected=100, day=day)
    verdict = Verdict.REPORTING if kind == "reports_empty" else Verdict.PROCESSING
    times = {"started_at": started_at, "opened_at": started_at, "ended_at": ended_at, "resolved_at": ended_at}
    with open_store(load(world.config)) as store:
        incidents.save(store, incident("acme", finding, zone="UTC", verdict=verdict, **times))


def test_an_hour_under_a_processing_incident_waits_for_its_end_and_the_daily_table(approved):
    before, during = approved.order(60), approved.order(55)
    began = approved.now - 56 * HOUR
    record_incident(approved, "stale", began)
    approved.run()
    record_incident(approved, "stale", began, ended_at=began + 3 * HOUR)
    approved.last_daily = THE_12TH
    approved.run()
    assert approved.ga4.ids == [before.id]
    approved.last_daily = None
    approved.run()
    assert approved.ga4.ids == [before.id, during.id]


def test_an_overdue_daily_table_puts_its_own_day_under_the_incident(approved):
    _, other_day = approved.order(55), approved.order(30)
    record_incident(approved, "daily_overdue", approved.now - HOUR, day=THE_13TH)
    approved.run()
    assert approved.ga4.ids == [other_day.id]


@pytest.fixture
def api(approved):
    """The Data API, four hours behind, on a property whose daily tables have stopped."""
    with FakeAnalytics() as api:
        approved.last_daily = THE_12TH
        approved.set_up(ga4_api=True, endpoints=api.endpoints)
        api.reported = [{"at": approved.now - hours * HOUR, "eventName": "page_view"} for hours in range(4, 100)]
        api.reported += [reported(order) for order in approved.orders if order.at < approved.now - 4 * HOUR]
        yield api


def reported(order, transaction_id=None):
    return {"at": order.at, "eventName": "purchase", "transactionId": transaction_id or order.id}


def test_the_data_api_is_complete_data(approved, api):
    only_in_reports, missing = approved.order(30), approved.order(31)
    api.reported.append(reported(only_in_reports, only_in_reports.name))
    approved.run()
    assert approved.history() == {missing.name: "sent"}


def test_from_50_hours_it_is_enough_that_the_data_api_still_lacks_the_order(approved, api):
    approved.silence = Window(approved.now - 52 * HOUR, approved.now)
    api.reported = [event for event in api.reported if event["at"] < approved.silence.start]
    approved.order(49)
    overdue = approved.order(51)
    approved.run()
    assert approved.ga4.ids == [overdue.id]


@pytest.mark.parametrize("flaw", ["behind", "empty", "thresholded", "few purchases", "no ID", "incident", "refusing"])
def test_a_flawed_data_api_proves_nothing(approved, api, flaw):
    order = approved.order(30)
    match flaw:
        case "behind":
            api.reported = [event for event in api.reported if event["at"] <= order.at]
        case "empty":
            api.reported = []
        case "thresholded":
            api.metadata = {"subjectToThresholding": True}
        case "few purchases":
            api.reported = [event for event in api.reported if event["eventName"] != "purchase"]
        case "no ID":
            api.reported.append(reported(order, "(not set)"))
        case "incident":
            record_incident(approved, "reports_empty", approved.now - HOUR, day=THE_14TH)
        case "refusing":
            api.always = refusal(429, "RESOURCE_EXHAUSTED")
    approved.run(code=3 if flaw == "refusing" else 0)
    assert approved.ga4.requests == []


def test_event_params_is_read_once_for_each_version_of_a_daily_table(approved, tmp_path):
    with FakeBigQuery(tmp_path / "bigquery") as bigquery:
        approved.export = bigquery.dataset("shop.analytics_1")
        approved.set_up(path=None, dataset="shop.analytics_1", endpoints={"bigquery": bigquery.url})

        def reads():
            return sum("event_params" in job.sql and "events_20260914" in job.sql for job in bigquery.queries)

        order = approved.order(20)
        approved.run()
        approved.wait(1)
        approved.run()
        assert reads() == 1
        approved.track(order)
        approved.wait(7)
        approved.run()
        assert (reads(), approved.ga4.sent) == (2, [])
