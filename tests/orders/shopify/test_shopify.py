from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
import time_machine

from gapwatch.config.load import load
from gapwatch.config.orders import Shopify
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.http import TransientError
from gapwatch.core.time import Window
from gapwatch.orders.order import Amounts, Campaign, Consent
from gapwatch.orders.read import count_online_orders, read_orders, read_reversed_orders
from gapwatch.orders.shopify import reader
from gapwatch.orders.shopify.client import ShopifyClient
from gapwatch.orders.shopify.queries import SCOPES
from tests.fakes import shopify as fake
from tests.fakes.events import purchase
from tests.fakes.server import CUT_OFF, HANG, Reply
from tests.fakes.shopify import SETTINGS, FakeShopify, order

MIDNIGHT = datetime(2026, 9, 1, tzinfo=UTC)
DAY = Window(MIDNIGHT, MIDNIGHT + timedelta(days=1))
NOW = MIDNIGHT + timedelta(days=5)
CREDENTIALS = {"shop": "acme", "client_id": fake.CLIENT_ID, "client_secret": fake.CLIENT_SECRET}


def minute(count):
    return MIDNIGHT + timedelta(minutes=count)


@pytest.fixture
def shopify():
    with FakeShopify() as server, time_machine.travel(NOW):
        server.orders += [order(1001, minute(1)), order(1002, minute(2))]
        yield server


@pytest.fixture
def connect(shopify, configure):
    def config_and_entry(settings=SETTINGS, **entry):
        entry = {"name": "acme", "path": "export", "orders": {"shopify": settings}} | entry
        config = load(configure({"shopify": shopify.url}, properties=[entry]))
        return config, config.properties[0]

    return config_and_entry


@pytest.fixture
def read(connect):
    return lambda *args, **entry: read_orders(*connect(*args, **entry), DAY, UTC, NOW).orders


def test_reconciling(shopify, shop, reconcile):
    shopify.orders += [order(1003, minute(3), test=True), order(1004, minute(24 * 60))]
    entry = shop({"shopify": SETTINGS}, [purchase(minute(1), "XP1001CT")])
    document = reconcile(entry, endpoints={"shopify": shopify.url}).json
    assert [each["status"] for each in document["orders"]] == ["tracked", "missing", "excluded"]
    assert "lineItems" not in shopify.queries[0]["query"]


def test_all_of_an_order(shopify, read):
    node = order(
        7,
        minute(0),
        presentment=("EUR", "0.9"),
        country="ZZ",
        id="gid://shopify/Order/90071992547409931",
        shippingAddress={"countryCodeV2": "DE"},
        attributes={"ga_client_id": "1.22", "ok": "granted", "empty": None},
        tags=["Subscription Recurring Order"],
        customerJourneySummary={"lastVisit": {"utmParameters": {"source": "news", "medium": None, "campaign": "fall"}}},
    )
    fake.refund(node, "9.5", minute(9))
    shopify.orders = [node]
    (found,) = read(fill={"api_secret": "x", "consent_attribute": "ok"})
    assert (found.id, found.country, found.is_renewal) == ("90071992547409931", "DE", True)
    assert found.presentment == Amounts("EUR", *map(Decimal, ("40.50", "36.00", "0.00", "4.50")))
    assert (found.client_id, found.consent, found.campaign) == ("1.22", Consent.GRANTED, Campaign("news", None, "fall"))
    assert [(item.id, item.price, item.presentment_price) for item in found.items] == [("MUG-1", 40, 36)]
    assert [(str(refund.amount), refund.created_at) for refund in found.refunds] == [("9.50", minute(9))]


def test_pages_shrink_to_the_cost_limit_and_long_orders_are_read_whole(shopify, read):
    shopify.largest_page = 20
    shopify.orders = [order(number, minute(number)) for number in range(1, 50)]
    shopify.orders[3]["lines"] = [fake.line(sku=str(count)) for count in range(60)]
    orders = read()
    assert [each.number for each in orders] == [str(number) for number in range(1, 50)]
    assert [item.id for item in orders[3].items] == [str(count) for count in range(60)]


def test_a_search_past_shopifys_limit_starts_again(shopify, read, monkeypatch):
    monkeypatch.setattr(reader, "SEARCH_LIMIT", 30)
    monkeypatch.setattr(reader, "LARGEST_PAGE", 10)
    shopify.search_limit = 30
    shopify.orders = [order(number, minute(number // 7)) for number in range(100)]
    assert len({each.id for each in read()}) == len(read()) == 100
    shopify.orders = [order(number, minute(0)) for number in range(40)]
    with pytest.raises(GapwatchError, match="of one second"):
        read()


def page(nodes, cursor=None, more=False):
    return Reply({"data": {"orders": {"nodes": nodes, "pageInfo": {"hasNextPage": more, "endCursor": cursor}}}})


def test_an_ignored_filter_adds_no_orders(shopify, read):
    shopify.always = page([order(1, minute(-1)), order(2, minute(0)), order(3, DAY.end)])
    assert [each.name for each in read()] == ["#2"]


@pytest.mark.parametrize(
    "fault",
    [
        fake.throttled(),
        fake.error("INTERNAL_SERVER_ERROR"),
        Reply("", 429, {"Retry-After": "2.0"}),
        Reply("", 503),
        Reply("<html>"),
        Reply({"data": None}),
        CUT_OFF,
        page([], "0", more=True),
    ],
)
def test_a_passing_fault_loses_nothing_and_a_lasting_one_is_an_error(shopify, read, fault):
    shopify.faults.append(fault)
    assert len(read()) == 2
    shopify.always = fault
    with pytest.raises(GapwatchError, match="Shopify"):
        read()


def test_throttling_waits_for_the_bucket_and_silence_times_out(shopify):
    client = ShopifyClient(Shopify(**SETTINGS), shopify.url, attempts=1, timeout=0.2)
    shopify.faults += [fake.throttled(), HANG]
    with pytest.raises(TransientError) as throttling:
        client.graphql(SCOPES)
    assert throttling.value.wait_seconds == 2
    with pytest.raises(TransientError, match="did not answer"):
        client.graphql(SCOPES)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply({"errors": "Invalid token"}, 401), "token"),
        (Reply("", 403), "allowlist"),
        (Reply({"errors": f"No such token: {fake.TOKEN}"}), "No such token"),
        (fake.error("ACCESS_DENIED", data=page([]).body["data"]), "protected customer data"),
        (fake.error("MAX_COST_EXCEEDED"), "too costly"),
        (page([{"id": "1"}]), "shape"),
    ],
)
def test_refusals_name_the_cause_and_never_the_token(shopify, shop, reconcile, reply, message):
    shopify.always = reply
    ran = reconcile(shop({"shopify": SETTINGS}), endpoints={"shopify": shopify.url}, code=3)
    assert message in ran.err
    assert fake.TOKEN not in ran.err + ran.out


def test_orders_past_60_days_need_their_scope(shopify, shop, reconcile):
    def run(days, code):
        at = MIDNIGHT + timedelta(days=days)
        return reconcile(shop({"shopify": SETTINGS}), endpoints={"shopify": shopify.url}, at=at, code=code)

    assert len(run(59, 0).json["orders"]) == 2
    assert "read_all_orders" in run(90, 3).err
    shopify.scopes.add("read_all_orders")
    assert len(run(90, 0).json["orders"]) == 2


@pytest.mark.parametrize(("token_seconds", "grants"), [(86_399, 1), (30, 2)])
def test_client_credentials_last_as_long_as_shopify_says(shopify, read, token_seconds, grants):
    shopify.token_seconds = token_seconds
    shopify.orders = [order(number, minute(number)) for number in range(251)]
    assert len(read(CREDENTIALS)) == 251
    assert len(shopify.tokens) == 1 + grants
    with pytest.raises(GapwatchError, match="refused the client credentials"):
        read(CREDENTIALS | {"client_secret": "wrong"})


@pytest.mark.parametrize("shop", ["Acme", "https://acme.myshopify.com/admin", "admin.shopify.com/store/acme"])
def test_the_shop_as_people_type_it(shop):
    assert Shopify(shop=shop, token="x").shop == "acme.myshopify.com"


@pytest.mark.parametrize("settings", [SETTINGS | {"shop": "acme.example"}, {"shop": "acme"}, CREDENTIALS | SETTINGS])
def test_bad_settings(connect, settings):
    with pytest.raises(UsageError, match=r"myshopify\.com address|either token"):
        connect(settings)


def test_customers_are_asked_for_only_to_link_renewals_and_kept_as_a_hash(shopify, read):
    customer = {"id": "gid://shopify/Customer/4242424242"}
    shopify.orders = [
        order(1, minute(1), customer=customer, lines=[fake.line(sellingPlan={"name": "Monthly"})]),
        order(2, minute(2), customer=customer, sourceName="subscription_contract"),
        order(3, minute(3), customer=customer),
    ]
    assert [each.customer_key for each in read(fill={"api_secret": "x"})] == [None] * 3
    shopify.scopes.add("read_customers")
    first, renewal, other = (each.customer_key for each in read(fill={"api_secret": "x", "renewals": "first_customer"}))
    assert (first, other) == (renewal, None)
    assert "4242424242" not in first


def test_refunded_and_cancelled_orders(shopify, connect):
    shopify.orders += [order(1003, minute(-9999)), order(1004, minute(4), updatedAt="2026-09-05T00:00:00Z")]
    fake.refund(shopify.orders[0], "5", minute(50))
    fake.cancel(shopify.orders[1], minute(200))
    fake.refund(shopify.orders[2], "5", minute(200))
    found = read_reversed_orders(*connect(), minute(100), UTC, NOW)
    assert [each.name for each in found] == ["#1003", "#1002"]


def test_a_page_that_times_out_is_asked_for_smaller_even_when_throttled_too(shopify, read):
    shopify.slowest_page = 40
    shopify.faults.extend([None, fake.throttled()])
    assert [each.name for each in read()] == ["#1001", "#1002"]
    assert shopify.queries[-1]["variables"]["n"] <= 40


def test_an_api_version_that_shopify_has_retired_is_told_once(shopify, read, caplog):
    read()
    assert caplog.messages == []
    shopify.version = "2027-04"
    read()
    assert ["answers as 2027-04" in message for message in caplog.messages] == [True]


def test_counting_online_orders(shopify, connect):
    shopify.orders += [order(n, minute(n), sourceName=name) for n, name in enumerate(["pos", "subscription_contract"])]
    shopify.orders += [order(5, minute(5), sourceName="amazon"), order(6, minute(6), displayFinancialStatus="VOIDED")]
    assert count_online_orders(*connect(), DAY) == 2
    shopify.orders += [order(n, minute(n), sourceName="3890849") for n in (7, 8, 9)]
    assert count_online_orders(*connect(), DAY) is None
    assert count_online_orders(*connect(), DAY, seen_kinds={"channel:3890849"}) == 5
    assert count_online_orders(*connect(orders={"shopify": SETTINGS, "tracked": ["3890849", "amazon"]}), DAY) == 6
    assert count_online_orders(*connect(orders={"csv": "orders.csv"}), DAY) is None
    assert count_online_orders(*connect(orders=None), DAY) is None


@pytest.mark.parametrize("fault", [HANG, Reply("", 503), fake.throttled(), page([{}])])
def test_counting_asks_once_and_never_fails(shopify, connect, monkeypatch, fault):
    monkeypatch.setattr("gapwatch.orders.read.COUNT_SECONDS", 0.3)
    shopify.faults.append(fault)
    assert count_online_orders(*connect(), DAY) is None
    assert len(shopify.requests) <= 1
