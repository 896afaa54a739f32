"""Faults of known truth, in sequence and in pairs: each is named once, and nothing else is."""

from datetime import datetime

import pytest

from gapwatch.core.time import DAY, HOUR
from tests.fakes import damage
from tests.fakes.shop import NOW, outage

# Midnight in New York, three days before NOW's.
FIRST = NOW.replace(hour=4, second=0) - 3 * DAY


@pytest.fixture
def told(gapwatch):
    """Every finding of the three days, side effects included."""

    def backtest(shop):
        shop.publish(NOW)
        alerts = gapwatch("backtest", "--from", FIRST.isoformat(), "--format", "json", at=NOW, code=0).json["alerts"]
        return [one for alert in alerts for one in alert["findings"]]

    return backtest


def assert_each_is_told(findings, faults, within):
    """`faults` are what broke, from when, until when, and what else its finding must say."""
    left = list(findings)
    for breakage, start, end, more in faults:
        (found,) = [
            one
            for one in left
            if (breakage.finding | more).items() <= one.items()
            if start < datetime.fromisoformat(one["alerted_at"]) <= start + within
        ]
        left.remove(found)
        assert abs(datetime.fromisoformat(found["started_at"]) - start) <= 2 * HOUR, found
        assert abs(datetime.fromisoformat(found["ended_at"]) - end) <= 2 * HOUR, found
    assert left == []


def at(day, hour):
    return FIRST + day * DAY + hour * HOUR


def test_faults_of_purchases(shop_with, told):
    faults = [
        (damage.twice("purchase"), at(0, 8), at(0, 13), {"where": []}),
        (damage.IN_CENTS, at(0, 16), at(0, 21), {"where": []}),
        (damage.NO_CURRENCY, at(1, 8), at(1, 13), {}),
        (damage.NO_ITEMS, at(1, 9), at(1, 14), {}),
        (damage.ALL_THE_SAME, at(1, 16), at(1, 21), {}),
        (damage.NO_ID, at(2, 7), at(2, 11), {}),
    ]
    on_desktops = damage.NO_VALUE, at(2, 12), at(2, 22), {"where": [{"device_category": "desktop"}]}
    shop = shop_with(
        *(breakage.during(start, end) for breakage, start, end, _ in faults),
        damage.NO_VALUE.during(*on_desktops[1:3], "device.category = 'desktop'"),
        days=7,
        traffic={"events": {"page_view": 0.6, "view_item": 0.36, "purchase": 0.04}},
    )
    assert_each_is_told(told(shop), [*faults, on_desktops], within=3 * HOUR)


def test_faults_of_tagging(shop_with, told):
    faults = [
        (damage.twice("page_view"), at(0, 7), at(0, 13), {}),
        (damage.renamed("view_item", "product_seen"), at(0, 10), at(0, 15), {}),
        (damage.NO_SOURCE, at(0, 17), at(0, 22), {}),
        (damage.NO_USER, at(1, 8), at(1, 12), {}),
        (damage.twice("user_engagement", seconds=6), at(1, 14), at(1, 22), {}),
        (damage.FROM_PAYPAL, at(2, 7), at(2, 13), {}),
        (damage.BOTS, at(2, 15), at(2, 20), {"severity": "warning"}),
    ]
    gone = damage.Breakage("", "", {"kind": "volume_drop", "event": "view_item"}), at(2, 8), at(2, 12), {"observed": 0}
    shop = shop_with(
        *(breakage.during(start, end) for breakage, start, end, _ in faults),
        faults=[outage(*gone[1:3], event="view_item")],
        days=7,
    )
    assert_each_is_told(told(shop), [*faults, gone], within=4 * HOUR)


def test_a_flood_hides_no_loss_of_real_visitors(shop_with, told):
    # Nine people in ten go, and bots take their place.
    people = "user_pseudo_id NOT LIKE 'bot%' AND hash(user_pseudo_id) % 10 < 9"
    as_bots = damage.Breakage(people, f"{damage.BOTS.change.replace('bot', 'robot')}, 'page_view' AS event_name", {})
    shop = shop_with(
        damage.BOTS.during(at(2, 8), NOW), as_bots.during(at(2, 14), NOW), days=10, entry={"events": ["page_view"]}
    )
    flood, loss = told(shop)
    assert (flood["kind"], loss["kind"], loss["event"]) == ("flood", "volume_drop", None)
    assert at(2, 14) < datetime.fromisoformat(loss["alerted_at"]) <= at(2, 16)


def test_what_has_always_been_so_one_testers_orders_and_one_busy_visitor_raise_nothing(shop_with, told):
    forever = FIRST - 9 * DAY, NOW
    one_tester = "'tester' AS user_pseudo_id, 'purchase' AS event_name"
    device = "device.web_info.browser = 'Chrome' AND device.operating_system = 'Windows'"
    rows = "event_name = 'page_view' AND device.web_info.hostname = 'shop.example'"
    tests = damage.Breakage(rows, one_tester, {}, is_added=True)
    one_device = "{'category': 'desktop', 'operating_system': 'Windows', 'web_info': device.web_info} AS device"
    declined = f"{damage.NO_USER.change}, {one_device}, {{'country': 'France', 'continent': 'Europe'}} AS geo"
    in_chrome = "device.web_info.browser = 'Chrome' AND event_name != 'purchase'"
    one_who_declined = damage.Breakage(in_chrome, declined, {}, is_added=True)
    shop = shop_with(
        one_who_declined.during(at(2, 12), at(2, 13.5)),
        damage.twice("view_item").during(*forever),
        damage.EMAILS.during(*forever),
        damage.NO_CURRENCY.during(*forever),
        tests.during(at(1, 12), at(1, 12.5), f"{device} AND geo.country = 'United States'"),
        days=7,
    )
    assert told(shop) == []
