"""What real shops, tags and logs do, and the total that the view must still give."""

import pytest

from gapwatch.core.time import DAY
from tests.fakes import events, sgtm, shopify
from tests.fakes.sgtm import minute

MINUTES_A_DAY = 1440


def reasons(shop, key):
    return sorted(each["reason_code"] for each in shop.ran.json[key])


def test_orders_that_no_tag_could_see_are_not_recovered_but_kinds_that_ga4_usually_has_are(shop):
    app, cash = {"sourceName": "3890849"}, {"displayFinancialStatus": "PENDING", "paymentGatewayNames": ["cod"]}
    for number, kind in enumerate([app, cash] * 3, 910):
        shop.order(number, number - 2400, number, **kind)
        shop.tracked(number, number - 2400, number)
    unseen = [{"sourceName": name} for name in ("amazon", "faire", "iphone", "quick_sale", "subscription_contract")]
    unseen += [{"sourceName": "1", "app": {"name": name}} for name in ("Loop Returns & Exchanges", "Matrixify")]
    unseen += [{"displayFinancialStatus": status} for status in ("PENDING", "VOIDED", "EXPIRED")]
    for number, kind in enumerate([{}, app, cash, *unseen], 1):
        shop.order(1000 + number, number, 10 * number, **kind)
    assert [value for _, _, value in shop.recover()] == ["10.00", "20.00", "30.00"]
    assert sum(shop.ran.json["left_out"].values()) == len(unseen)
    overruled = {"shopify": shopify.SETTINGS, "tracked": "faire", "untracked": "3890849"}
    assert [value for _, _, value in shop.recover(orders=overruled)] == ["10.00", "30.00", "50.00"]
    assert reasons(shop, "removed") == ["untracked_kind"]


def test_a_channel_that_first_shows_in_the_outage_is_left_undecided_and_named(shop):
    shop.order(1001, 1, 10, sourceName="4455")
    assert shop.recover() == []
    assert reasons(shop, "not_booked") == ["unknown_kind"]
    assert "4455 (1 order). Set orders.tracked" in " ".join(shop.ran.json["warnings"])


def test_test_hits_and_hits_with_no_order_are_listed_and_not_booked(shop):
    shop.order(1001, 1, 10)
    shop.logged(1001, 1, 10)
    shop.logged("T1", 2, 20_000, client="2.1", ep_debug_mode="true")
    shop.logged("T2", 3, 30_000, client="3.1", tt="internal")
    shop.entries.append(sgtm.request_entry(minute(4), sgtm.purchase_hit("T3", 40_000, cid="4.1"), status=403))
    assert shop.recover(sources=["sgtm"]) == [("1001", "sgtm", "10.00")]
    shop.logged("T4", 5, 50_000, client="5.1")
    shop.recover()
    assert reasons(shop, "not_booked") == ["debug_hit", "internal_hit", "no_order", "refused_hit"]
    assert shop.united() == [10]


def test_a_sale_counts_once_under_any_id_and_from_any_device_before_and_after_a_rerun(shop):
    for number in range(1, 9):
        shop.order(1000 + number, 5 * number, 10 * number)
    for number in (1, 2, 3):
        shop.tracked(f"checkout-{number}", 5 * number, 10 * number, client=f"{number}.1")
    shop.tracked(1004, 20, 40, client="4.1")
    shop.tracked(1004, 200, 40, client="4.2")
    shop.recover()
    # What follows reaches the export only after the run.
    shop.tracked("unrelated", 25, 50, client="5.1")
    shop.tracked(1006, 30, 60, client="6.1", ecommerce={"purchase_revenue": 60.0})
    shop.tracked(1007, 5 * MINUTES_A_DAY, 70, client="7.1")
    shop.tracked(1008, 40, 80, client="8.1", params={"gapfill": 1})
    shop.tracked(1008, 2 * MINUTES_A_DAY, 80, client="8.2")
    assert shop.united() == list(range(10, 90, 10))
    shop.recover()
    assert shop.united() == list(range(10, 90, 10))


@pytest.mark.parametrize("broken_id", ["0", "1001"])
def test_buyers_who_share_an_id_all_count_and_so_does_an_earlier_shop(shop, broken_id):
    old = [events.purchase(minute(0) - 120 * DAY, 1001 + n, 7.0 + n, user=f"old.{n}") for n in range(3)]
    shop.events += old
    for number in range(1, 19):
        shop.order(1000 + number, 3 * number, 10 * number)
        shop.tracked(broken_id, 3 * number, 10 * number, client=f"{number}.1")
        shop.tracked(broken_id, 3 * MINUTES_A_DAY + number, 200 + number, client=f"{number}.2")
    shop.recover()
    assert shop.united() == [*range(10, 190, 10), *range(201, 219)]
    assert shop.in_view("value", "purchase_date < '2026-08-01'") == [(7,), (8,), (9,)]


def test_a_hit_and_its_purchase_are_one_under_a_stuck_id_and_a_servers_own_client_id(shop):
    for number in (1, 2, 3):
        shop.order(1000 + number, 10 * number, 10 * number, f"{number}.1")
        shop.logged(1001, 10 * number, 10 * number, f"{number}.1")
    shop.tracked(1001, 10, 10, client="server.1")
    shop.recover()
    assert shop.united() == [10, 20, 30]


def test_one_column_can_be_summed_across_currencies_and_rows_name_their_order(shop):
    del shop.events[1:], shop.admin.orders[:]

    def sell(number, at, in_euros, currency):
        rate = {"EUR": 1, "SEK": 10}[currency]
        shop.order(number, at, in_euros, f"{number}.1", currency="EUR", presentment=(currency, str(rate)))
        figures = {"purchase_revenue": in_euros * rate, "purchase_revenue_in_usd": in_euros * 1.25}
        if at < 0:
            shop.tracked(number, at, in_euros * rate, f"{number}.1", currency=currency, ecommerce=figures)

    for number in range(901, 907):
        sell(number, number - 2400, number, "SEK" if number % 2 else "EUR")
    sell(1001, 1, 40, "EUR")
    sell(1002, 2, 80, "SEK")
    shop.recover()
    columns = "value_in_usd, value, currency, order_name, channel, session_id"
    assert shop.in_view(columns, "purchase_date = '2026-09-01'") == [
        (50, 40, "EUR", "#1001", "web", "1788270000"),
        (100, 800, "SEK", "#1002", "web", "1788270000"),
    ]


def test_ids_are_kept_only_where_fill_would_send_them(shop):
    for number, consent in enumerate(["opt-out", "reject", "nein"], 1):
        shop.order(1000 + number, number, 10 * number, "1.1", attributes={"analytics_consent": consent})
    shop.order(1004, 4, 40, "4.1", country="DE")
    shop.logged(1004, 4, 40, "4.1")
    shop.order(1005, 5, 50, "5.1", country="DE", attributes={"analytics_consent": "granted"})
    shop.order(1006, 6, 60, "6.1", country="US")
    shop.recover()
    kept = [(row["user_pseudo_id"], row["recovery"]["session_id"]) for row in shop.table()]
    assert kept == [(None, None)] * 4 + [("5.1", "1788270000"), ("6.1", "1788270000")]
