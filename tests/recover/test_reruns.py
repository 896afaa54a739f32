"""Revenue is never counted twice, nor lost, whatever comes after the first run."""

import pytest

from tests.fakes import events, shopify
from tests.fakes.sgtm import minute

ORDER_ID = shopify.FIRST_ID + 1001
SPELLINGS = [
    "1001",
    "#1001",
    ORDER_ID,
    f"gid://shopify/Order/{ORDER_ID}",
    f"gid://shopify/OrderIdentity/{ORDER_ID}",
    "XP1001CT",
]
ONLY_IN_A_PARAMETER = {"ecommerce": {"purchase_revenue": 10.0}}


@pytest.fixture
def mixed(shop):
    for number, value in ((1001, 10), (1002, 20), (1003, 30), (1004, 40)):
        shop.order(number, value, value, client=f"{value}.1")
    shop.logged(1002, 20, 20, client="20.1", dl="https://shop.example/?utm_source=news", pr1="idTEE~pr20")
    for at in (30, 30, 1500):
        shop.tracked(1003, at, 30)
    return shop


def test_a_rerun_changes_nothing_even_with_fewer_sources(mixed):
    mixed.recover()
    table = mixed.table()
    assert len(table) == 4
    for sources in (["orders", "sgtm"], ["orders"], ["sgtm"]):
        mixed.recover(sources=sources)
        assert mixed.table() == table
    mixed.entries.clear()
    mixed.recover(sources=["sgtm"], span=(-3000, 3000))
    assert [row for row in mixed.table() if row["event_date"] == "20260901"] == table
    assert mixed.united() == [10, 20, 30, 40]


@pytest.mark.parametrize("order", [("orders", "sgtm"), ("sgtm", "orders")])
def test_sources_in_turn_and_overlapping_windows_add_up_to_one_run(mixed, order):
    whole = mixed.recover("--dry-run")
    for span in ((0, 35), (15, 60)):
        for source in order:
            mixed.recover(sources=[source], span=span)
    assert [(row["ecommerce"]["transaction_id"], row["source"]) for row in mixed.table()] == [row[:2] for row in whole]
    assert mixed.united() == [10, 20, 30, 40]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_ga4_may_deliver_the_purchase_later_under_any_spelling(shop, spelling):
    shop.order(1001, 1, 10)
    shop.recover()
    shop.tracked(spelling, 1, 10, params={"gapfill": 1})
    shop.tracked("1001", 2000, 10, client="2.2")
    assert shop.united() == [10]
    assert [source for _, source, _ in shop.recover(sources=["sgtm"])] == ["ga4_export"]
    assert shop.united() == [10]


def test_logs_in_another_format_than_the_stored_rows_are_known_without_the_orders(shop):
    shop.order(1001, 1, 10)
    shop.recover(sources=["orders"])
    shop.logged(SPELLINGS[3], 1, 10)
    assert shop.recover(sources=["sgtm"]) == [(SPELLINGS[3], "sgtm", "10.00")]


@pytest.mark.parametrize(
    ("logged", "exported", "client"),
    [("#1001", "1001", None), (SPELLINGS[4], ORDER_ID, None), ("1001", "changed by the server", "7.7")],
)
def test_with_no_orders_at_all_another_spelling_is_still_known(shop, logged, exported, client):
    shop.logged(logged, 1, 10, client=client)
    shop.recover(sources=["sgtm"])
    shop.tracked(exported, 1, 10, client=client)
    assert shop.united() == [10]
    assert shop.recover(sources=["sgtm"]) == [(str(exported), "ga4_export", "10.00")]


def test_logs_in_an_unknown_format_do_not_double_the_stored_rows(shop):
    shop.order(1001, 1, 10)
    shop.recover(sources=["orders"])
    shop.logged("a-checkout-token", 1, 10)
    assert shop.recover(sources=["sgtm"]) == [("a-checkout-token", "sgtm", "10.00")]
    assert shop.united() == [10]


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize(
    ("known_client", "purchase"),
    [
        ("7.7", {"transaction_id": 1001, "client": "7.7"} | ONLY_IN_A_PARAMETER),
        (None, {"transaction_id": 1001} | ONLY_IN_A_PARAMETER),
        ("7.7", {"transaction_id": 1001, "client": "set by the server"} | ONLY_IN_A_PARAMETER),
        (
            "7.7",
            {"transaction_id": 1001, "client": "7.7", "ecommerce": {"transaction_id": "x", "purchase_revenue": 10}},
        ),
        ("7.7", {"transaction_id": "(not set)", "client": "7.7"}),
        (None, {"transaction_id": None, "client": None}),
    ],
)
def test_the_view_knows_a_purchase_whose_id_it_cannot_see(shop, is_late, known_client, purchase):
    shop.order(1001, 1, 10, client=known_client)
    if is_late:
        shop.recover()
    shop.tracked(at=1, value=10, **purchase)
    if is_late:
        assert shop.united() == [10]
    assert [source for _, source, _ in shop.recover()] == ["ga4_export"]
    assert shop.united() == [10]


def test_a_like_purchase_that_is_known_to_be_another_stays_in_the_view(shop):
    shop.order(1001, 55, 10)
    for number, at in ((1002, 65), (1003, 70)):
        shop.order(number, at, 10)
        shop.tracked(number, at, 10, client=f"{number}.1", **ONLY_IN_A_PARAMETER)
    shop.recover()
    assert shop.united() == [10, 10, 10]
    assert len(shop.recover(sources=["sgtm"], span=(0, 120))) == 3
    assert shop.united() == [10, 10, 10]


def test_provisional_rows_are_replaced_from_the_daily_table(shop):
    shop.intraday.add("20260901")
    shop.order(1001, 1, 10)
    shop.order(1002, 2, 20)
    shop.logged(1003, 3, 30)
    for number, value in ((1001, 10), (1002, 20), (1003, 30), (1004, 40), (None, 50)):
        shop.tracked(number, value / 10, value, client=f"{value}.1")
    shop.recover()
    assert [row["provisional"] for row in shop.ran.json["purchases"]] == [True] * 5
    assert shop.united() == [10, 20, 30, 40, 50]

    shop.intraday.clear()
    del shop.events[-5:]
    shop.tracked(1001, 1, 11)
    shop.tracked(None, 5, 50, client="50.1")
    shop.entries.clear()
    assert shop.united() == [10, 20, 30, 40, 50]
    assert shop.recover(sources=["sgtm"]) == [
        ("1001", "ga4_export", "11.00"),
        ("1002", "shopify", "20.00"),
        ("1003", "sgtm", "30.00"),
        (None, "ga4_export", "50.00"),
    ]
    assert not any(row["provisional"] for row in shop.ran.json["purchases"])
    assert shop.united() == [11, 20, 30, 50]


def test_a_provisional_row_is_not_kept_beside_a_daily_one_that_lost_its_id(shop):
    shop.intraday.add("20260901")
    shop.order(1001, 1, 10)
    shop.tracked(1001, 1, 10)
    shop.recover()
    shop.intraday.clear()
    shop.events.pop()
    shop.tracked(None, 2, 10, client=None)
    assert shop.recover() == [(None, "ga4_export", "10.00")]


def test_rows_outlive_the_export_tables_that_they_came_from(mixed):
    first = mixed.recover()
    mixed.events = [events.event(minute(3000))]
    assert mixed.recover(sources=["sgtm"]) == first


def test_an_order_cancelled_since_leaves_the_table(shop):
    order = shop.order(1001, 1, 10)
    shop.recover()
    shopify.cancel(order, minute(500))
    assert (shop.recover(), shop.united()) == ([], [])


def test_a_spreadsheet_that_lost_the_id_does_not_add_the_order_again(shop, tmp_path):
    shop.order(1001, 1, 10)
    shop.recover()
    header = "Name,Id,Created at,Currency,Total,Subtotal,Shipping,Taxes\n"
    rows = [
        f"{o['name']},6.1E+12,{o['createdAt']},USD,{o['totalPriceSet']['shopMoney']['amount']},,5,0"
        for o in shop.admin.orders
    ]
    (tmp_path / "orders.csv").write_text(header + "\n".join(rows))
    assert shop.recover(sources=[], orders={"csv": "orders.csv"}) == [("1001", "shopify", "10.00")]
    shop.tracked(ORDER_ID, 1, 10)
    assert shop.united() == [10]
