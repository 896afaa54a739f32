from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gapwatch.core.time import Window
from gapwatch.orders.matching.identity import IdFormat, spellings
from gapwatch.orders.matching.match import IdFit, match
from gapwatch.orders.matching.status import OrderReason
from gapwatch.orders.matching.value import AmountPart, ValueBasis
from gapwatch.orders.order import Amounts, Order, Purchase

START = datetime.fromisoformat("2026-09-01T00:00Z")
ALWAYS = Window(START - timedelta(days=99), START + timedelta(days=99))


def at(minutes):
    return START + timedelta(minutes=minutes)


def order(number, minutes=0, total=45, **fields):
    amounts = Amounts("USD", Decimal(total), Decimal(total - 5), Decimal(0), Decimal(5))
    made = Order(f"77{number}", f"#EN{number}", at(minutes), amounts, number=str(number))
    return replace(made, **{"confirmation_number": f"X{number}", "checkout_token": f"t{number}"} | fields)


def purchase(transaction_id, minutes=0, value=45, **fields):
    ids = (str(transaction_id),) if transaction_id else ()
    return Purchase(at(minutes), ids, value and Decimal(value), **{"currency": "USD"} | fields)


def statuses(orders, purchases):
    return [each.status for each in match(orders, purchases).matches]


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ("771001", "771002"),
        ("1001", "1002"),
        ("#EN1001", "#EN1002"),
        ("EN1001", "EN1002"),
        ("gid://shopify/Order/771001", "gid://shopify/Order/771002"),
        ("gid://shopify/OrderIdentity/771001", "gid://shopify/OrderIdentity/771002"),
        ("X1001", "X1002"),
        ("t1001", "t1002"),
    ],
)
def test_each_format_is_matched_and_learned(sent, expected):
    orders = [order(1001), order(1002, 60)]
    matching = match(orders, [purchase(sent)])
    assert [each.status for each in matching.matches] == ["tracked", "missing"]
    assert matching.transaction_id(orders[1]) == expected


@pytest.mark.parametrize(
    ("sent", "count", "late", "value", "expected"),
    [
        ("ACME-{}", 5, 1, 45, "ACME-1009"),
        ("shop2_77{}_web", 5, 1, 40, "shop2_771009_web"),
        pytest.param("ACME-{}", 4, 1, 45, None, id="too few"),
        pytest.param("UK-{}", 9, 40, 45, None, id="a sister shop's times"),
        pytest.param("UK-{}", 9, 1, 17, None, id="a sister shop's values"),
        pytest.param("{0}-{0}", 9, 1, 45, None, id="not constant"),
    ],
)
def test_a_constant_prefix_or_suffix_is_learned(sent, count, late, value, expected):
    orders = [order(1000 + hour, 60 * hour) for hour in range(10)]
    matching = match(orders, [purchase(sent.format(1000 + hour), 60 * hour + late, value) for hour in range(count)])
    assert matching.transaction_id(matching.matches[9].order) == expected
    assert sum(each.is_matched_by_id for each in matching.matches) == (count if expected else 0)
    # Time and value tie a purchase to its order, but teach no spelling.
    assert sum(each.status == "tracked" for each in matching.matches) == (count if late == 1 and value != 17 else 0)


def test_the_format_and_the_value_may_change_midway():
    orders = [order(1000 + hour, 60 * hour) for hour in range(20)]
    purchases = [purchase(1000 + hour, 60 * hour, 45) for hour in range(14)]
    purchases += [purchase(f"77{1000 + hour}", 60 * hour, 40) for hour in range(14, 19)]
    matching = match(orders, purchases)
    assert matching.conventions.id_format.usual is IdFormat.NUMBER
    assert [matching.transaction_id(orders[index]) for index in (3, 19)] == ["1003", "771019"]
    assert [matching.basis_for(orders[index]).value(orders[index]) for index in (3, 19)] == [45, 40]


def test_filled_purchases_and_refunds_teach_nothing():
    events = [purchase(1001, is_filled=True), purchase(1002, is_refund=True), purchase(9, 60, is_filled=True)]
    matching = match([order(1001), order(1002)], events)
    assert [(each.status, each.reason) for each in matching.matches] == [
        ("tracked", OrderReason.FILLED),
        ("missing", None),
    ]
    assert matching.matches[1].refunds == (events[1],)
    assert (matching.conventions.id_format.usual, matching.conventions.value_basis.usual, matching.fit(ALWAYS)) == (
        None,
        None,
        IdFit(0, 0),
    )


def test_a_tag_purchase_is_kept_beside_a_filled_one():
    events = [purchase(1001, is_filled=True), purchase("771001", 3000)]
    (only,) = match([order(1001)], events).matches
    assert (only.purchases, only.is_tagged, only.reason) == (tuple(events), True, None)


@pytest.mark.parametrize(
    ("value", "currency", "basis"),
    [
        ("120.00", "USD", ValueBasis(AmountPart.TOTAL)),
        ("110.004", "USD", ValueBasis(AmountPart.SUBTOTAL)),
        ("90", None, ValueBasis(AmountPart.NET)),
        ("99", "EUR", ValueBasis(AmountPart.SUBTOTAL, in_buyers_currency=True)),
        ("120", "EUR", None),
    ],
)
def test_the_value_basis_is_learned(value, currency, basis):
    amounts, presentment = Amounts("USD", *map(Decimal, (120, 110, 20, 10))), Amounts("EUR", Decimal(108), Decimal(99))
    orders = [order(1001, amounts=amounts, presentment=presentment)]
    assert match(orders, [purchase(1001, 0, value, currency=currency)]).conventions.value_basis.usual == basis


def test_one_orders_number_is_anothers_id():
    orders = [order(1001, id="1002"), order(1002, 1), order(1003, 2)]
    assert statuses(orders, [purchase(1002, 1), purchase(1003, 2)]) == ["missing", "tracked", "tracked"]
    assert statuses(orders, [purchase(1002, 1), purchase("771003", 2)]) == ["tracked", "missing", "tracked"]


def test_a_number_that_two_orders_share():
    first, second = order(1001, id="1", name="1001-A"), order(1001, 600, id="2", name="1001-B")
    assert statuses([first, second], [purchase(1001, 601)]) == ["missing", "tracked"]
    twins = match([first, replace(second, created_at=at(1))], [purchase(1001, 1)])
    assert [each.reason for each in twins.matches] == [OrderReason.SHARED_ID] * 2


def test_another_shops_purchase_with_the_same_number():
    orders, own = [order(1001), order(1002)], purchase(1002)
    assert statuses(orders, [own, purchase(1001, -3000)]) == ["missing", "tracked"]
    assert statuses(orders, [own, purchase(1001, 300, 19)]) == ["pending", "tracked"]
    assert statuses(orders, [own, purchase(1001, 3000, 45)]) == ["tracked", "tracked"]


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (purchase(None, 1, 45, client_id="a"), ["tracked", "missing", "missing", "missing"]),
        (purchase(None, 1, None, client_id="a"), ["tracked", "missing", "missing", "missing"]),
        (purchase(None, 1, 45), ["pending", "pending", "missing", "missing"]),
        (purchase(None, 1, "39.99", client_id="z"), ["pending", "pending", "missing", "missing"]),
        (purchase(None, 1, None), ["pending", "pending", "pending", "missing"]),
        (purchase(None, 1, 41, currency="EUR"), ["pending", "pending", "pending", "missing"]),
        (purchase(None, 1, 7, client_id="a"), ["pending", "missing", "missing", "missing"]),
        (purchase(None, 1, None, is_refund=True), ["missing"] * 4),
    ],
)
def test_a_purchase_with_no_id(event, expected):
    orders = [order(1, 0, client_id="a"), order(2, 31, client_id="b"), order(3, 5, total=99), order(4, 32)]
    assert statuses(orders, [event]) == expected


def test_two_orders_of_one_client_leave_a_purchase_with_no_id_in_doubt():
    orders = [order(1, 0, client_id="a"), order(2, 5, client_id="a")]
    assert statuses(orders, [purchase(None, 5, client_id="a")]) == ["pending", "pending"]


@pytest.mark.parametrize(("known_client", "status"), [("a", "missing"), ("from the server", "pending")])
def test_another_client_id_rules_an_order_out_only_where_client_ids_agree(known_client, status):
    orders = [order(1, -500, client_id="a"), order(2, client_id="b")]
    events = [purchase(1, -500, client_id=known_client), purchase(None, 0, None, client_id="z")]
    assert statuses(orders, events) == ["tracked", status]


def test_a_value_rules_nothing_out_where_the_tags_values_fit_no_basis():
    assert statuses([order(1, -500), order(2)], [purchase(1, -500, 3), purchase(None, 0, 7)]) == ["tracked", "pending"]


def test_the_fit_counts_distinct_ids_in_a_span():
    events = [purchase(1, 0), purchase(1, 90), purchase("x", 60), purchase("x", 61), purchase(None, 70)]
    matching = match([order(1)], events)
    assert (matching.fit(ALWAYS), matching.fit(ALWAYS).is_poor) == (IdFit(1, 1), False)
    assert matching.fit(Window(at(30), at(99))).is_poor


@given(
    st.lists(
        st.tuples(st.integers(0, 5000), st.lists(st.sampled_from([None, *spellings(order(1))]), max_size=3)),
        max_size=12,
    )
)
def test_an_order_that_was_sent_is_never_missing_and_no_purchase_is_lost(plan):
    orders = [order(1000 + index, minutes) for index, (minutes, _) in enumerate(plan)]
    events = [
        purchase(id_format and spellings(each)[id_format], minutes + 1)
        for each, (minutes, formats) in zip(orders, plan, strict=True)
        for id_format in formats
    ]
    matching = match(orders, events)
    for each, (_, formats) in zip(matching.matches, plan, strict=True):
        assert (each.status == "tracked") == any(formats)
        assert each.status != "missing" or not formats
    assert sum(len(each.purchases) for each in matching.matches) + len(matching.unmatched) == len(events)
