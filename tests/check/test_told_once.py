"""One loss is one message, under the right name, however many tests and series come to see it."""

from datetime import datetime

import pytest

from gapwatch.core.time import DAY, HOUR, MINUTE
from tests.fakes.shop import BEGAN, NOW, WITH_AN_APP, outage

at = datetime.fromisoformat


@pytest.mark.parametrize(
    ("what", "headline"),
    [
        ({}, "🔴 acme (worse): no events since 11:00 EDT"),
        ({"event": "page_view"}, "🔴 acme: no page_view events since 11:00 EDT"),
    ],
)
@pytest.mark.parametrize("seed", [1, 2])
def test_a_stop_during_a_half_loss_is_critical_at_once_and_told_once(watch, slack, what, headline, seed):
    faults = [outage(BEGAN + HOUR, kept=0.5), outage(BEGAN + DAY, **what)]
    shop = watch(faults=faults, traffic={"platforms": {"WEB": 0.7, "IOS": 0.3}, "seed": seed}, app_lag=HOUR)
    for moment in (NOW, NOW + 20 * HOUR, NOW + DAY + 25 * MINUTE):
        shop.check(moment)
    assert slack.headlines[1:] == [headline]
    shop.check(NOW + DAY + 6 * HOUR)
    assert len(slack.posts) == 2


def test_a_late_app_that_stops_just_after_the_web_is_told_once_it_has_had_time(watch, slack):
    faults = [outage(BEGAN + HOUR, platform="WEB"), outage(BEGAN + 80 * MINUTE, platform="IOS")]
    shop = watch(faults=faults, traffic=WITH_AN_APP, app_lag=HOUR)
    for minutes in (0, 75, 240, 600):
        shop.check(NOW + minutes * MINUTE)
    assert slack.headlines == ["🔴 acme: no web events since 12:00 EDT", "🔴 acme (worse): no events since 12:20 EDT"]


def test_the_loss_of_the_web_is_more_than_where_a_dead_tag_lies(watch, slack):
    faults = [outage(BEGAN + HOUR, event="add_to_cart"), outage(BEGAN + 110 * MINUTE, platform="WEB")]
    shop = watch(faults=faults, traffic=WITH_AN_APP, app_lag=HOUR)
    for minutes in (0, 105, 125):
        shop.check(NOW + minutes * MINUTE)
    assert len(slack.posts) == 2 and "no web events" in slack.posts[1].headline
    assert "located" not in slack.posts[1].headline


def test_a_half_loss_on_the_web_is_not_told_again_as_a_dip_hours_later(watch, slack):
    began = BEGAN + 585 * MINUTE
    faults = [outage(began, began + HOUR, platform="WEB", kept=0.5)]
    traffic = {"platforms": {"WEB": 0.7, "IOS": 0.3}, "seed": 1}
    shop = watch(faults=faults, traffic=traffic, app_lag=HOUR, detailed=True)
    shop.check()
    shop.check(NOW + 2 * DAY)
    (post,) = slack.posts
    assert "web events down" in post.headline


def test_the_web_that_stays_low_after_the_app_is_back_is_not_told_again_by_its_segments(watch, slack):
    faults = [outage(BEGAN, BEGAN + 30 * HOUR, platform="IOS"), outage(BEGAN + 20 * MINUTE, platform="WEB", kept=0.1)]
    shop = watch(faults=faults, traffic={"platforms": {"WEB": 0.7, "IOS": 0.3}, "seed": 3}, detailed=True)
    for days in (0, 1, 3):
        shop.check(NOW + days * DAY)
    assert [headline[:19] for headline in slack.headlines] == ["🔴 acme: events down"]


def test_the_days_of_a_long_loss_that_ends_just_after_midnight_are_not_told_as_small_tables(watch, slack):
    end = at("2026-09-19T04:55Z")
    shop = watch(faults=[outage(BEGAN + HOUR, end, kept=0.1), outage(end - 4 * HOUR, end)])
    shop.check()
    shop.check(end + 20 * HOUR)
    assert slack.posts and not any("daily table" in headline for headline in slack.headlines)


@pytest.mark.parametrize(("platform", "kept"), [("WEB", 0), ("IOS", 0), ("IOS", 0.1)])
def test_an_accepted_platform_is_not_told_again_as_a_lost_segment(watch, gapwatch, slack, platform, kept):
    faults = [outage(BEGAN, platform=platform, kept=kept)]
    shop = watch(faults=faults, traffic={"platforms": {"WEB": 0.7, "IOS": 0.3}}, detailed=True, days=9)
    shop.check(NOW + 5 * HOUR)
    gapwatch("incidents", "accept", "acme", at=NOW + 5 * HOUR, code=0)
    assert shop.check(NOW + 15 * HOUR)["verdict"] == "healthy"
    assert "new normal" in slack.posts[-1].headline


@pytest.mark.parametrize("platform", [None, "WEB"])
def test_two_days_at_a_tenth_are_one_alert_and_one_recovery(watch, slack, platform):
    faults = [outage(BEGAN + HOUR, BEGAN + 55 * HOUR, platform=platform, kept=0.1)]
    traffic = {"platforms": {"WEB": 0.7, "IOS": 0.3}, "seed": 1}
    shop = watch(faults=faults, traffic=traffic, app_lag=HOUR, detailed=True)
    for hours in (0, 10, 74):
        shop.check(NOW + hours * HOUR)
    assert [headline[0] for headline in slack.headlines] == ["🔴", "✅"], slack.headlines
    assert f"acme: {'web ' if platform else ''}events down" in slack.posts[0].headline


def test_a_short_outage_of_the_web_is_not_told_again_when_the_apps_have_uploaded(watch, slack):
    shop = watch(traffic=WITH_AN_APP, app_lag=HOUR, faults=[outage(BEGAN, BEGAN + 30 * MINUTE, platform="WEB")])
    for minutes in range(0, 180, 15):
        shop.check(NOW + minutes * MINUTE)
    assert [headline[0] for headline in slack.headlines] == ["🔴", "✅"]


def test_a_pause_with_no_event_due_is_not_told_when_an_accepted_loss_is_back(watch, gapwatch, slack):
    began, accepted = at("2026-09-20T00:00Z"), at("2026-09-20T13:55:30Z")
    faults = [outage(began, began + 30 * HOUR, kept=0.1), outage(began + 15 * HOUR, began + 18 * HOUR)]
    shop = watch(faults=faults, traffic={"platforms": {"WEB": 0.7, "IOS": 0.3}, "seed": 3}, app_lag=HOUR, detailed=True)
    shop.check()
    shop.check(accepted)
    gapwatch("incidents", "accept", "acme", at=accepted, code=0)
    shop.check(began + 36 * HOUR)
    assert slack.posts and not any("purchase" in headline for headline in slack.headlines)


def test_a_tag_that_stays_dead_when_an_accepted_loss_is_back_is_told(watch, gapwatch, slack):
    shop = watch(faults=[outage(BEGAN, BEGAN + DAY, kept=0.1), outage(BEGAN + 20 * HOUR, event="purchase")])
    shop.check(NOW + 2 * HOUR)
    gapwatch("incidents", "accept", "acme", at=NOW + 2 * HOUR, code=0)
    assert shop.check(NOW + DAY + 4 * HOUR)["verdict"] == "collection"
    assert len(slack.posts) == 3 and "no purchase events" in slack.posts[2].headline


def test_app_events_from_just_before_a_tag_died_do_not_make_it_the_webs_alone(watch, slack):
    began = at("2026-09-18T12:35Z")
    traffic = {"platforms": {"WEB": 0.7, "IOS": 0.3}, "seed": 2}
    shop = watch(faults=[outage(began, began + HOUR, event="add_to_cart")], traffic=traffic, app_lag=HOUR)
    for hours in (-1, 2, 5):
        shop.check(began + hours * HOUR)
    (headline,) = slack.headlines
    assert "no add_to_cart events" in headline


def test_a_night_without_most_of_what_a_low_web_has_left_is_told_as_worse(watch, slack):
    began = at("2026-09-18T04:10Z")
    faults = [outage(BEGAN, platform="WEB", kept=0.1), outage(began, began + 8 * HOUR, platform="IOS", kept=0.15)]
    shop = watch(faults=faults, traffic={"platforms": {"WEB": 0.7, "IOS": 0.3}, "seed": 3}, app_lag=HOUR)
    shop.check(NOW + 2 * HOUR)
    shop.check(began + 4 * HOUR)
    assert len(slack.posts) == 2 and "(worse)" in slack.posts[1].headline


def test_a_second_relapse_is_not_taken_for_a_deeper_one_that_is_over(watch, slack):
    first, second = BEGAN + 3 * HOUR, BEGAN + 50 * HOUR
    shop = watch(faults=[outage(BEGAN, kept=0.5), outage(first, first + DAY), outage(second, kept=0.15)])
    shop.check(second)
    told = len(slack.posts)
    shop.check(second + HOUR)
    (headline,) = slack.headlines[told:]
    assert "(worse)" in headline and "since 13:00 EDT" in headline


def test_a_half_lost_tag_is_not_dated_back_to_an_outage_that_is_over(watch, slack):
    stopped, halved = at("2026-09-15T18:05Z"), at("2026-09-16T20:05Z")
    faults = [outage(stopped, stopped + 9 * HOUR), outage(halved, event="add_to_cart", kept=0.5)]
    shop = watch(faults=faults, traffic={"seed": 2})
    for moment in (NOW, halved - HOUR, halved + 8 * HOUR):
        shop.check(moment)
    assert len(slack.posts) == 2 and "since Wed 16 Sep 16:" in slack.headlines[1], slack.headlines
