"""Collection, processing or reporting."""

from datetime import date, timedelta

import pytest

from gapwatch.core.time import DAY, HOUR, MINUTE, midnight
from gapwatch.ga4.api import ONE_ATTEMPT
from tests.fakes import analytics as fake
from tests.fakes.analytics import refusal
from tests.fakes.server import CUT_OFF, HANG, Reply
from tests.fakes.shop import NOW, outage

BEGAN = NOW.replace(second=0) - 2 * HOUR
YESTERDAY = date(2026, 9, 14)


def seen_by_ga4(shop, until=NOW, *, days=12, **options):
    return fake.seen_by_ga4(shop, midnight(NOW.date() - (days - 1) * DAY, shop.traffic.zone), until, **options)


def reports_asked(analytics):
    return sum(request.path.endswith(":runReport") for request in analytics.requests)


@pytest.fixture
def shop(watch, analytics):
    shop = watch(with_api=True, traffic={"events_per_day": 60_000})
    analytics.reported = seen_by_ga4(shop, NOW - 4 * HOUR)
    analytics.realtime = seen_by_ga4(shop, NOW + HOUR, days=1)
    return shop


def test_a_stopped_stream_with_normal_realtime_is_a_stalled_export(shop, slack):
    shop.faults.append(outage(BEGAN))
    assert shop.check()["verdict"] == "processing"
    assert "stalled" in slack.posts[0].headline


def test_a_stopped_stream_that_realtime_lacks_too_is_confirmed(shop, analytics):
    shop.faults.append(outage(BEGAN))
    analytics.realtime = []
    result = shop.check()
    assert (result["verdict"], result["confirmed"]) == ("collection", True)


def test_realtime_clears_only_the_events_that_it_shows(shop, analytics):
    shop.faults.append(outage(BEGAN, event="purchase"))
    analytics.realtime = seen_by_ga4(shop, days=1, without=["purchase"])
    result = shop.check()
    assert (result["verdict"], [one["event"] for one in result["findings"]]) == ("collection", ["purchase"])


def test_a_stalled_export_does_not_clear_an_event_that_realtime_lacks(shop, analytics):
    shop.faults.append(outage(BEGAN))
    analytics.realtime = seen_by_ga4(shop, days=1, without=["add_to_cart"])
    result = shop.check()
    assert (result["verdict"], result["confirmed"]) == ("collection", False)
    assert "Realtime shows 0 add_to_cart events" in " ".join(result["steps"][0]["evidence"])


@pytest.mark.parametrize(("in_realtime", "verdict"), [(0.5, "collection"), (0.72, "collection"), (1, "processing")])
def test_half_the_events_missing_is_collection_unless_realtime_is_normal(shop, analytics, in_realtime, verdict):
    shop.faults.append(outage(BEGAN, kept=0.5))
    analytics.realtime = seen_by_ga4(shop, days=1, share=in_realtime)
    result = shop.check()
    assert (result["verdict"], result["findings"][0]["severity"]) == (verdict, "warning")


def test_the_first_minutes_of_a_recovery_do_not_look_like_a_stall(shop, analytics):
    back = BEGAN + 115 * MINUTE
    shop.faults.append(outage(BEGAN, back))
    analytics.realtime = [event for event in analytics.realtime if event["at"] >= back]
    assert shop.check()["verdict"] == "collection"


def test_a_stopped_stream_when_ga4_cannot_be_asked_is_unconfirmed_and_no_error(shop, analytics, slack):
    shop.faults.append(outage(BEGAN))
    analytics.always = refusal(429, "RESOURCE_EXHAUSTED")
    result = shop.check()
    assert (result["verdict"], result["confirmed"]) == ("collection", False)
    assert "out of quota" in " ".join(result["steps"][0]["evidence"])
    assert "daily table" in slack.posts[0].text


def test_low_realtime_beside_a_normal_stream_is_not_collection(shop, analytics):
    analytics.realtime = []
    assert shop.check()["verdict"] == "healthy"


@pytest.mark.parametrize(("behind", "share"), [(6, 1), (2, 0.8), (4, 0.4)])
def test_reports_that_are_behind_or_always_under_the_export_are_healthy(shop, analytics, behind, share):
    analytics.reported = seen_by_ga4(shop, NOW - behind * HOUR, share=share)
    analytics.page_rows = 100
    result = shop.check()
    assert (result["verdict"], result["steps"][2]["outcome"]) == ("healthy", "ok")


def test_reports_that_lack_a_day_are_reporting_until_they_catch_up(shop, analytics, slack):
    whole = analytics.reported
    analytics.reported = seen_by_ga4(shop, midnight(YESTERDAY, shop.traffic.zone))
    result = shop.check()
    assert (result["verdict"], result["findings"][0]["day"]) == ("reporting", "2026-09-14")
    analytics.reported = whole
    assert (shop.check(NOW + 5 * MINUTE)["verdict"], len(slack.posts)) == ("healthy", 2)


def test_a_report_with_no_rows_at_all_is_reporting(shop, analytics):
    analytics.reported = []
    assert shop.check()["verdict"] == "reporting"


def test_hours_that_the_report_merged_into_other_are_not_missing(shop, analytics):
    start = midnight(YESTERDAY, shop.traffic.zone)
    analytics.reported = [one | {"dateHour": "(other)"} if one["at"] >= start else one for one in analytics.reported]
    assert shop.check()["verdict"] == "healthy"


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        (refusal(403, "PERMISSION_DENIED"), "as a Viewer"),
        (refusal(429, "RESOURCE_EXHAUSTED"), "out of quota"),
        (refusal(503, "UNAVAILABLE"), "HTTP 503"),
        (Reply("<html>"), "no usable answer"),
        (Reply({"rowCount": 5}), "ended a report early"),
        (CUT_OFF, "no usable answer"),
        (HANG, "no usable answer"),
    ],
)
def test_reports_that_cannot_be_asked_are_not_called_healthy(watch, analytics, monkeypatch, fault, says):
    monkeypatch.setitem(ONE_ATTEMPT, "timeout", 0.3)
    analytics.always = fault
    result = watch(with_api=True, days=8).check(code=3)
    assert (result["verdict"], says in result["error"], reports_asked(analytics)) == ("unknown", True, 1)


def test_a_failing_api_is_spared_the_errors_that_would_lock_the_project_out(watch, analytics):
    analytics.always = refusal(503, "UNAVAILABLE")
    shop = watch(with_api=True, days=8)
    asked = []
    for minutes in (0, 5, 10, 15, 20, 55, 62):
        assert shop.check(NOW + minutes * MINUTE, code=3)["verdict"] == "unknown"
        asked.append(reports_asked(analytics))
    assert asked == [1, 2, 3, 4, 4, 4, 5]


def test_a_daily_table_well_past_its_usual_arrival_is_processing_until_it_comes(watch, slack):
    shop = watch(daily_after=6 * HOUR, held={YESTERDAY})
    assert shop.check()["verdict"] == "healthy"
    result = shop.check(NOW + 5 * HOUR)
    assert (result["verdict"], result["findings"][0]["kind"]) == ("processing", "daily_overdue")
    shop.held.clear()
    assert (shop.check(NOW + 6 * HOUR)["verdict"], len(slack.posts)) == ("healthy", 2)


def test_with_no_record_of_arrivals_a_table_is_overdue_after_30_hours(watch):
    shop = watch(held={YESTERDAY})
    ended = midnight(YESTERDAY + DAY, shop.traffic.zone)
    verdicts = []
    for hours in (29.5, 30.5):
        shop.publish(ended + hours * HOUR)
        for path in shop.folder.iterdir():
            path.touch()
        verdicts.append(shop.check(ended + hours * HOUR, publish=False)["verdict"])
    assert verdicts == ["healthy", "processing"]


def test_a_daily_table_far_smaller_than_its_intraday_twin_was_is_processing(watch):
    shop = watch()
    shop.check()
    shop.faults.append(outage(midnight(YESTERDAY, shop.traffic.zone), NOW - 11 * HOUR, kept=0.1))
    result = shop.check(NOW + 4 * HOUR)
    assert (result["verdict"], [one["kind"] for one in result["findings"]]) == ("processing", ["daily_short"])


@pytest.mark.parametrize(
    ("kept", "ended_late", "found"),
    [(0, timedelta(), ["daily_overdue"]), (0.1, timedelta(), ["daily_short"]), (0, 3 * HOUR, []), (0.1, 3 * HOUR, [])],
)
def test_with_no_twin_a_day_cut_out_at_midnight_is_the_tables_fault(watch, kept, ended_late, found):
    shop = watch()
    start = midnight(YESTERDAY - 3 * DAY, shop.traffic.zone)
    shop.faults.append(outage(start, start + DAY + ended_late, kept=kept))
    assert [one["kind"] for one in shop.check()["findings"]] == found


def test_above_a_million_events_a_day_the_export_limit_is_named(watch, slack):
    watch(days=3, traffic={"events_per_day": 1_300_000}, held={YESTERDAY - DAY, YESTERDAY}).check()
    assert "export limit may have paused" in slack.posts[0].text


def with_an_unexported_stream(shop, analytics, since=NOW - HOUR):
    """GA4 has a second stream, as busy as the exported one, which dies at NOW."""
    exported = fake.seen_by_ga4(shop, since, NOW, streamId="1")
    analytics.realtime = exported + fake.seen_by_ga4(shop, since, NOW + 2 * HOUR, streamId="2")
    history = (NOW - 12 * DAY, NOW)
    analytics.reported = [one for stream in "12" for one in fake.seen_by_ga4(shop, *history, streamId=stream)]
    shop.faults.append(outage(NOW))


def test_realtime_is_asked_only_about_the_streams_that_are_exported(shop, analytics):
    analytics.links[0]["exportStreams"] = ["properties/123456789/dataStreams/1"]
    with_an_unexported_stream(shop, analytics)
    result = shop.check(NOW + HOUR)
    assert (result["verdict"], result["confirmed"]) == ("collection", True)


def test_realtime_is_not_asked_about_events_that_the_link_excludes(shop, analytics):
    analytics.links[0]["excludedEvents"] = ["heartbeat"]
    analytics.realtime = [one | {"eventName": "heartbeat"} for one in analytics.realtime]
    shop.faults.append(outage(BEGAN))
    result = shop.check()
    assert (result["verdict"], result["confirmed"]) == ("collection", True)


@pytest.mark.parametrize("has_seen_it_healthy", [True, False])
def test_with_the_link_unread_the_usual_ratio_shows_that_realtime_has_more(shop, analytics, has_seen_it_healthy):
    analytics.refusals["/bigQueryLinks"] = refusal(403, "PERMISSION_DENIED")
    with_an_unexported_stream(shop, analytics)
    if has_seen_it_healthy:
        assert shop.check()["verdict"] == "healthy"
    result = shop.check(NOW + HOUR)
    assert (result["verdict"], result["confirmed"]) == ("collection", False)


def test_a_stream_taken_out_of_the_link_is_a_loss_and_no_stall(shop, analytics):
    analytics.realtime = [one | {"streamId": "2"} for one in analytics.realtime]
    assert shop.check()["verdict"] == "healthy"
    analytics.links[0]["exportStreams"] = ["properties/123456789/dataStreams/1"]
    shop.faults.append(outage(NOW + 5 * MINUTE))
    assert shop.check(NOW + 40 * MINUTE)["verdict"] == "collection"


@pytest.mark.parametrize(("has_seen_it_healthy", "verdict"), [(True, "processing"), (False, "collection")])
def test_a_stall_where_realtime_always_undercounts_is_never_confirmed(shop, analytics, has_seen_it_healthy, verdict):
    analytics.realtime = seen_by_ga4(shop, NOW + HOUR, days=1, share=0.3)
    shop.faults.append(outage(NOW))
    if has_seen_it_healthy:
        shop.check()
    result = shop.check(NOW + 40 * MINUTE)
    assert (result["verdict"], result["confirmed"]) == (verdict, False)


def test_reports_that_stay_empty_for_days_are_not_said_to_have_caught_up(shop, analytics, slack):
    analytics.reported = seen_by_ga4(shop, midnight(YESTERDAY, shop.traffic.zone))
    assert {shop.check(NOW + days * DAY)["verdict"] for days in (0, 3, 6)} == {"reporting"}
    assert len(slack.posts) == 1
