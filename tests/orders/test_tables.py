"""Orders and purchases in BigQuery."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from gapwatch.config.load import load
from gapwatch.core.errors import GapwatchError
from gapwatch.core.time import Window
from gapwatch.ga4.connect import open_export
from gapwatch.ga4.purchases import read_purchases
from gapwatch.orders.order import Campaign, Consent, Item, Purchase
from gapwatch.orders.read import read_orders
from gapwatch.warehouse.local.writes import save_rows
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.table import Column
from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.events import event, purchase, write_days
from tests.fakes.googlesql import assert_same_rows

AT = datetime(2026, 9, 1, 14, tzinfo=UTC)
DAY = Window.of_day(AT.date(), UTC)
TYPES = {str: "STRING", int: "INT64", float: "FLOAT64", bool: "BOOL", Decimal: "NUMERIC"}
ORDER = {"id": 771001, "name": "#1001", "created_at": AT, "test": False, "source_name": "web"}
REST = ORDER | {"number": 1, "order_number": 1001, "total_price": 45.1, "subtotal_price": 40.1, "currency": "USD"}


def column(name, value):
    if isinstance(value, list):
        return Column(name, "STRUCT", True, column(name, value[0]).fields)
    if isinstance(value, dict):
        return Column(name, "STRUCT", fields=tuple(column(*field) for field in value.items()))
    if isinstance(value, datetime):
        return Column(name, "TIMESTAMP" if value.tzinfo else "DATETIME")
    return Column(name, TYPES[type(value)])


@pytest.fixture
def bigquery(tmp_path):
    with FakeBigQuery(tmp_path / "bigquery") as server:
        yield server
        # Every query that a test ran must be valid GoogleSQL, and mean the same there.
        for job in list(server.queries):
            assert_same_rows(Query("orders", job.sql), server)


@pytest.fixture
def write(bigquery):
    folder = bigquery.dataset("p.shopify")

    def table(name, *rows):
        cells = {key: value for row in rows for key, value in row.items() if value is not None}
        save_rows(folder / f"{name}.parquet", [column(*cell) for cell in cells.items()], rows, {})

    return table


@pytest.fixture
def read(bigquery, configure):
    def orders(table, zone=UTC, **source):
        entry = {"name": "acme", "path": "export", "orders": {"table": f"p.shopify.{table}"} | source}
        config = load(configure({"bigquery": bigquery.url}, properties=[entry]))
        return read_orders(config, config.properties[0], DAY, zone, DAY.end).orders

    return orders


def test_fivetrans_rest_schema(write, read):
    live = REST | {"_fivetran_deleted": False, "billing_address_country_code": "DE"}
    write("order", live, live | {"id": 2, "_fivetran_deleted": True}, live | {"id": 3, "created_at": DAY.end})
    write("order_note_attribute", {"order_id": 771001, "name": "ga_client_id", "value": '"5.16"'})
    write("order_line", {"order_id": 771001, "title": "Mug", "quantity": 2, "price": 21.05, "total_discount": 2.0})
    write("order_url_tag", {"order_id": 771001, "key": "utm_source", "value": "news"})
    (order,) = read("order")
    assert order.campaign == Campaign("news")
    assert (order.id, order.number, order.country, order.client_id) == ("771001", "1001", "DE", "5.16")
    assert (str(order.amounts.total), order.items) == ("45.10", (Item(None, "Mug", 2, Decimal("20.05")),))


def test_fivetrans_graphql_schema(write, read):
    money = {"shop_amount": 45.0, "shop_currency_code": "USD", "pres_amount": 40.5, "pres_currency_code": "EUR"}
    write("order", ORDER | {f"total_price_set_{key}": value for key, value in money.items()} | {"cancelled_at": AT})
    write("order_custom_attribute", {"order_id": 771001, "key": "analytics_consent", "value": "denied"})
    write("order_tag", {"order_id": 771001, "index": 1, "value": "Subscription Recurring Order"})
    totals = {"original_total_set_shop_amount": 42.0, "total_discount_set_shop_amount": 2.0}
    write("order_line", {"order_id": 771001, "title": "Mug", "quantity": 2} | totals)
    (order,) = read("order")
    assert (order.is_renewal, order.items[0].price) == (True, 20)
    assert (order.amounts.total, order.presentment.currency, order.presentment.total) == (45, "EUR", Decimal("40.5"))
    assert (order.number, order.consent, order.cancelled_at) == ("1001", Consent.DENIED, AT)


@pytest.mark.parametrize("nested", [json.dumps, lambda value: value], ids=["JSON", "records"])
def test_airbyte_in_append_mode(write, read, nested):
    row = REST | {
        "total_price": Decimal("45.1"),
        "updated_at": AT,
        "landing_site": "/mugs?utm_source=news&utm_medium=email",
        "billing_address": nested({"country_code": "FR", "name": "A Buyer"}),
        "note_attributes": nested([{"name": "gift", "value": "yes"}, {"name": "_elevar__ga", "value": "GA1.1.5.16"}]),
        "line_items": nested([{"sku": "MUG-1", "title": "Mug", "quantity": 1, "price": "40.10"}]),
    }
    write("orders", row | {"updated_at": AT + timedelta(hours=1), "cancelled_at": AT}, row)
    (order,) = read("orders")
    assert (order.cancelled_at, order.country, order.client_id) == (AT, "FR", "5.16")
    assert (order.campaign, order.items) == (Campaign("news", "email"), (Item("MUG-1", "Mug", 1, Decimal("40.1")),))


@pytest.mark.parametrize("placed", [AT.replace(hour=10, tzinfo=None), "2026-09-01T10:00:00-04:00"])
def test_a_column_mapping(write, read, placed):
    row = {"Ref": "EN1001", "placed": placed, "money": {"gross": "45.00", "code": "usd"}, "cid": "5.16", "ok": True}
    write("sales", row)
    columns = {"name": "ref", "created_at": "placed", "total": "money.gross", "currency": "money.code"}
    (order,) = read("sales", ZoneInfo("America/New_York"), columns=columns | {"client_id": "cid", "consent": "ok"})
    assert (order.id, order.name, order.created_at, order.amounts.currency) == (None, "EN1001", AT, "USD")
    assert (order.client_id, order.consent) == ("5.16", Consent.GRANTED)


@pytest.mark.parametrize(
    ("rows", "columns", "message"),
    [
        ([ORDER], {}, "no column for an order's total"),
        ([REST], {"tax": "vat"}, "no column 'vat'"),
        ([REST], {"created_at": "id"}, "INT64, not a time"),
        ([REST, REST | {"id": 2, "name": "#2", "total_price": None}], {}, "order #2 lacks"),
    ],
)
def test_a_table_that_cannot_be_read(write, read, rows, columns, message):
    write("orders", *rows)
    with pytest.raises(GapwatchError, match=message):
        read("orders", columns=columns)


def test_reconciling_in_bigquery(bigquery, write, reconcile):
    write("order", REST, REST | {"id": 771002, "name": "#1002", "order_number": 1002})
    write_days(bigquery.dataset("p.analytics_1"), [purchase(AT, 771002)])
    entry = {"name": "acme", "dataset": "p.analytics_1", "timezone": "UTC", "orders": {"table": "p.shopify.order"}}
    document = reconcile(entry, endpoints={"bigquery": bigquery.url}).json
    assert document["missing"] == {"orders": 1, "revenue": {"USD": "45.10"}}


def test_all_of_a_purchase_and_a_refund(bigquery, configure):
    later = AT + timedelta(days=1)
    rows = [
        event(AT),
        purchase(
            AT,
            1001,
            0.1 + 0.2,
            "usd",
            params={"gapfill": 1},
            session=17,
            items=[{"item_id": "MUG-1", "item_name": "(not set)", "price": 0.3}],
            privacy_info={"analytics_storage": "Yes"},
        ),
        event(later, "refund", user=None, params={"transaction_id": "#1001", "value": 5}),
    ]
    write_days(bigquery.dataset("p.analytics_1"), rows, intraday=["20260902"])
    config = load(configure({"bigquery": bigquery.url}, properties=[{"name": "acme", "dataset": "p.analytics_1"}]))
    export = open_export(config, config.properties[0])
    assert read_purchases(export.warehouse, export.listing.shards(export.listing.days), with_items=True) == [
        Purchase(
            AT,
            ("1001",),
            Decimal("0.30"),
            "USD",
            client_id="1.1",
            session_id="17",
            consent=Consent.GRANTED,
            items=(Item("MUG-1", None, 1, Decimal("0.30")),),
            is_filled=True,
            table_day=AT.date(),
        ),
        Purchase(later, ("#1001",), Decimal(5), is_refund=True, is_provisional=True, table_day=later.date()),
    ]
