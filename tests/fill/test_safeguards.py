from datetime import UTC, datetime

import pytest

from gapwatch.config.load import load
from gapwatch.core.errors import GapwatchError
from gapwatch.core.time import HOUR
from gapwatch.fill.probe import probe_fill
from tests.fakes.server import Reply


def send_and_wait(world, count, hours=73):
    orders = [world.order(30 + index / 100) for index in range(count)]
    world.run()
    world.deliver()
    world.wait(hours)
    return orders


def test_a_late_tag_is_marked_from_3_to_10_days_after_the_send(approved):
    doubled, single, too_late = send_and_wait(approved, 3, hours=70)
    approved.track(doubled, transaction_id=doubled.name, at=approved.now - HOUR)
    approved.run()
    assert set(approved.history().values()) == {"sent"}
    approved.wait(3)
    assert approved.run()["mode"] == "sending"
    approved.wait(7 * 24)
    approved.track(too_late)
    approved.run()
    marked = "skipped: counted twice: the shop's tag tracked it later"
    assert approved.history() == {doubled.name: marked, single.name: "sent", too_late.name: "sent"}
    assert approved.json("status")["revenue_restored"] == {"USD": "80.00"}


@pytest.mark.parametrize(("sends", "doubles", "pauses"), [(4, 2, False), (59, 3, True), (60, 3, False)])
def test_frequent_doubles_pause_and_tell_slack(approved, sends, doubles, pauses):
    for order in send_and_wait(approved, sends)[:doubles]:
        approved.track(order)
    approved.order(30)
    for _ in range(2):
        assert approved.run()["mode"] == ("paused" if pauses else "sending")
    assert len(approved.ga4.sent) == sends + (not pauses)
    assert [f"3 of the {sends} sends" in post.text for post in approved.slack.posts] == [True] * pauses
    approved.fill("resume")
    assert approved.run()["mode"] == "sending"


def test_sends_that_never_show_up_are_reported_until_they_do(approved):
    approved.order(30)
    approved.run()
    approved.wait(73)
    for _ in range(2):
        assert "api_secret" in approved.fill("run").err
    assert ["never showed up" in post.headline for post in approved.slack.posts] == [True]
    assert approved.json("status")["revenue_restored"] == {}
    config = load(approved.config)
    with pytest.raises(GapwatchError, match="never showed up"):
        probe_fill(config, config.properties[0], datetime.now(UTC))
    approved.deliver()
    assert approved.run()["warnings"] == []


def test_sends_that_never_show_up_pause_it_so_that_no_more_orders_are_used_up(approved):
    lost = approved.order(30)
    approved.run()
    approved.wait(73)
    waiting = approved.order(30)
    assert (approved.run()["mode"], approved.ga4.ids) == ("paused", [lost.id])
    approved.fill("resume")
    approved.run()
    assert approved.ga4.ids == [lost.id, waiting.id]
    assert approved.json("status")["revenue_restored"] == {}


def test_an_endpoint_that_keeps_failing_pauses_it_even_while_slack_is_down(approved):
    for hours in (32, 31, 30):
        approved.order(hours)
    approved.ga4.on_send = lambda body: Reply(status=503)
    approved.slack.always = Reply(status=400)
    for _ in range(3):
        approved.fill("run", code=None)
    status = approved.json("status")
    assert (status["mode"], len(approved.ga4.sent), status["revenue_restored"]) == ("paused", 2, {})


def test_an_unknown_id_format_holds_everything_until_purchases_match_again(approved):
    known = approved.id_of
    approved.retag(id_of=lambda order: f"x{order.id[::-1]}")
    order = approved.order(27)
    for _ in range(2):
        assert "match no order" in approved.fill("run").err
    assert (approved.ga4.requests, approved.history()) == ([], {})
    assert ["stopped sending" in post.headline for post in approved.slack.posts] == [True]
    approved.id_of = known
    for hours, is_held in ((20, True), (19, True), (3, False)):
        approved.wait(hours)
        assert bool(approved.run()["warnings"]) == is_held
    assert approved.history()[order.name] == "sent"
    assert approved.ga4.ids == [order.id]


def test_the_purchases_since_each_order_must_match_too_and_filled_ones_do_not_help(approved):
    changed = approved.now - 35 * HOUR
    approved.retag(id_of=lambda order: order.id if order.at < changed else f"x{order.id[::-1]}")
    for hours in range(1, 20):
        order = approved.order(hours)
        approved.track(order, transaction_id=order.id, params={"gapfill": 1})
    after = approved.order(30)
    assert approved.run()["warnings"] == []
    assert "purchases since then match no order" in approved.fill("status", "--order", after.name).out
    assert approved.ga4.requests == []


@pytest.mark.parametrize(("days_ago", "is_sent"), [(29, True), (31, False)])
def test_a_dead_tag_stops_nothing_while_one_purchase_in_30_days_matches(approved, days_ago, is_sent):
    approved.events.clear()
    approved.order(24 * days_ago, tracked=True)
    filled = approved.order(100)
    approved.track(filled, params={"gapfill": 1})
    order = approved.order(30)
    assert any("30 days" in warning for warning in approved.run()["warnings"]) != is_sent
    assert (order.id in approved.ga4.ids) == is_sent


def test_filled_purchases_do_not_hide_a_dead_tag_from_check(approved):
    approved.began, approved.orders, approved.events = approved.now - 9 * 24 * HOUR, [], []
    for third in range(9 * 24 * 3):
        approved.order(third / 3, tracked=third > 3 * 36)
    approved.run()
    approved.deliver()
    assert len(approved.ga4.sent) == 31
    (acme,) = approved.gapwatch("check", "--format", "json", at=approved.publish(), code=0).json["properties"]
    (finding,) = [finding for finding in acme["findings"] if finding["event"] == "purchase"]
    assert finding["observed"] == 0
    assert approved.now - datetime.fromisoformat(finding["started_at"]) > 35 * HOUR


def test_the_probe_only_validates(world):
    config = load(world.config)
    assert probe_fill(config, config.properties[0], datetime.now(UTC)).startswith("dry run; a sample event is valid")
    assert [request.path for request in world.ga4.requests] == ["/debug/mp/collect"]
    assert not world.state.exists()
