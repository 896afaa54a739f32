"""Purchases that reached GA4 with no value get their orders' values."""

import pytest

# Each order's number, minute and subtotal, and the value that the tag sent.
SALES = (1001, 10, 40, None), (1002, 25, 55, 0), (1003, 50, 70, None)


def sell(shop, has_ids=False, has_clients=False):
    for number, at, value, sent in SALES:
        shop.order(number, at, value, client=has_clients and f"{number}.1")
        shop.tracked(number if has_ids else "(not set)", at, sent, client=f"{number}.1")


@pytest.mark.parametrize("known_by", [{"has_ids": True}, {"has_clients": True}, {}], ids=["ID", "client ID", "time"])
def test_purchases_that_lost_their_values_get_them_back_and_count_once(shop, known_by):
    sell(shop, **known_by)
    rows = shop.recover(sources=["orders"])
    assert [row[1:] for row in rows] == [("ga4_export", "40.00"), ("ga4_export", "55.00"), ("ga4_export", "70.00")]
    assert "values_replaced" in shop.ran.json["warning_codes"]
    assert shop.in_view("value_in_usd", "purchase_date >= '2026-09-01'") == [(40,), (55,), (70,)]


def test_time_alone_gives_no_value_where_another_order_may_be_the_purchase(shop):
    sell(shop)
    shop.order(1004, 30, 900)
    assert not any(value and float(value) for _, _, value in shop.recover(sources=["orders"]))
    assert "undecided" in shop.ran.json["warning_codes"]
