import pytest

from gapwatch.core.time import HOUR, to_micros

BOTH = {"refunds": True, "cancellations": True}


def refunded(world):
    """The values of the refund events sent. An order's total is 45, and GA4 holds its subtotal of 40."""
    return [body["events"][0]["params"]["value"] for body in world.ga4.sent if body["events"][0]["name"] == "refund"]


def test_both_are_off_by_default(approved):
    approved.order(60, tracked=True, refunds=[(30, "9.00")])
    approved.order(61, tracked=True, cancelled=30)
    assert approved.run()["entries"] == []


def test_each_partial_refund_is_sent_once_as_the_purchases_own_client(approved):
    approved.set_up(fill={"refunds": True})
    order = approved.order(500, client_id="4.4", refunds=[(31, "9.00"), (5, "18.00")])
    approved.track(order, transaction_id=order.name, user="9.9")
    entries = approved.run()["entries"]
    assert [(e["name"], e["kind"], e["status"]) for e in entries] == [(f"{order.name} (refund)", "refund", "sent")]
    (body,) = approved.ga4.sent
    assert (body["client_id"], body["timestamp_micros"]) == ("9.9", to_micros(approved.now - 31 * HOUR))
    assert approved.ga4.params[0].items() >= {"transaction_id": order.name, "currency": "USD", "gapfill": 1}.items()
    approved.deliver()
    for _ in range(2):
        approved.wait(24)
        approved.run()
    assert refunded(approved) == [8.0, 16.0]


@pytest.mark.parametrize(
    ("settings", "refunds", "cancelled", "values"),
    [
        (BOTH, [], 30, [40.0]),
        (BOTH, [(30, "45.00")], 30, [40.0]),
        (BOTH, [(32, "9.00")], 30, [8.0, 32.0]),
        (BOTH, [(30, "45.00")], 32, [40.0]),
        ({"cancellations": True}, [(30, "45.00")], 30, [40.0]),
        ({"refunds": True}, [(30, "30.00"), (31, "30.00")], 30, [26.67, 13.33]),
    ],
)
def test_an_order_is_never_deducted_twice(approved, settings, refunds, cancelled, values):
    approved.set_up(fill=settings)
    approved.order(60, tracked=True, refunds=refunds, cancelled=cancelled)
    approved.run()
    approved.set_up(fill=BOTH)
    approved.run()
    assert refunded(approved) == values


def test_a_refund_after_a_cancellation_that_was_sent_has_nothing_left(approved):
    approved.set_up(fill=BOTH)
    order = approved.order(60, tracked=True, cancelled=30, refunds=[(6, "45.00")])
    approved.run()
    approved.wait(24)
    approved.run()
    assert approved.history() == {
        f"{order.name} (cancellation)": "sent",
        f"{order.name} (refund)": "skipped: refund already in GA4",
    }


@pytest.mark.parametrize(("value_in_ga4", "values"), [(9.0, [16.0]), (8.0, [16.0]), (None, []), (3.0, [])])
def test_a_refund_that_ga4_has_or_may_have_is_skipped(approved, value_in_ga4, values):
    approved.set_up(fill=BOTH)
    order = approved.order(60, tracked=True, refunds=[(33, "9.00"), (30, "18.00")])
    approved.refund_event(approved.now - 33 * HOUR, order.id, value_in_ga4)
    entries = approved.run()["entries"]
    assert entries[0]["reason"] == "refund already in GA4"
    assert refunded(approved) == values


def test_skipped_refunds(approved):
    approved.set_up(fill=BOTH)
    expected = {
        f"{approved.order(60, cancelled=30).name} (cancellation)": "no purchase in GA4, so no refund needed",
        f"{approved.order(61, tracked=True, cancelled=30, consent='denied').name} (cancellation)": (
            "the buyer declined analytics"
        ),
        f"{approved.order(90, tracked=True, refunds=[(75, '5.00')]).name} (refund)": "older than 70 hours",
    }
    approved.order(62, source="pos", refunds=[(30, "5.00")])
    approved.order(64, test=True, tracked=True, refunds=[(30, "5.00")])
    assert {entry["name"]: entry["reason"] for entry in approved.run()["entries"]} == expected
    assert approved.ga4.requests == []


def test_a_filled_purchases_refund_follows_it(approved):
    approved.set_up(fill=BOTH)
    order = approved.order(60, refunds=[(30, "9.00")])
    approved.run()
    assert approved.history() == {order.name: "sent", f"{order.name} (refund)": "planned"}
    approved.run()
    purchase, refund = approved.ga4.sent
    assert refund["client_id"] == purchase["client_id"]
    assert (approved.ga4.ids, refunded(approved)) == ([order.id] * 2, [8.0])


def test_a_lost_ledgers_refund_in_the_export_is_not_sent_again(approved):
    approved.set_up(fill=BOTH)
    approved.order(60, tracked=True, refunds=[(30, "9.00")])
    approved.run()
    approved.deliver()
    approved.lose_state()
    approved.fill("approve", "--first-use")
    approved.run()
    assert refunded(approved) == [8.0]
