"""Orders in a BigQuery table."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

from gapwatch.config.orders import Orders
from gapwatch.core.errors import GapwatchError
from gapwatch.core.lazy import lazy
from gapwatch.core.time import DAY, Window, parse_time, parse_zone
from gapwatch.orders import table_columns
from gapwatch.orders.attributes import Visitor, campaign_in
from gapwatch.orders.order import Amounts, Item, Order, amount_of
from gapwatch.orders.source import (
    FetchedOrders,
    OrdersRequest,
    countries,
    from_first_to_last,
    gateways_of,
    is_renewal,
    is_test,
    number_in,
    payment_of,
)
from gapwatch.warehouse.protocol import Query, Row, Warehouse
from gapwatch.warehouse.templates import render

REQUIRED = ("created_at", "total")
DETAILS = ("line_items", "landing_site")
MAPPING_FIX = "Name the right column under orders.columns."


class OrderTable:
    """Reads orders from a table, whichever tool wrote it."""

    def __init__(self, warehouse: Warehouse, table_id: str, settings: Orders) -> None:
        self.warehouse = warehouse
        self._id = table_id
        self._settings = settings
        self._mapped = {fact: (path,) for fact, path in settings.columns.mapping.items()}

    @lazy
    def _columns(self) -> dict[str, table_columns.ColumnLocation]:
        columns = table_columns.locate_all(
            {**table_columns.ORDER, **self._mapped}, self.warehouse.describe(self._id).columns
        )
        currency = () if self._settings.currency else ("currency",)
        for name in (*self._mapped, *REQUIRED, *currency, "id" if "id" in columns else "name"):
            if name not in columns:
                wanted = f"{self._mapped[name][0]!r}" if name in self._mapped else f"for an order's {name}"
                raise GapwatchError(f"{self._id} has no column {wanted}.", f"Name it as orders.columns.{name}.")
        if (kind := columns["created_at"].type) not in ("TIMESTAMP", "DATETIME", "STRING"):
            raise GapwatchError(f"In {self._id}, an order's created_at is a {kind}, not a time.", MAPPING_FIX)
        return columns

    @lazy
    def _neighbours(self) -> set[str]:
        """The names of the dataset's tables, if this is Fivetran's, which keeps attributes and lines apart."""
        dataset, _, name = self._id.rpartition(".")
        if name != "order" or "id" not in self._columns:
            return set()
        return {table.name for table in self.warehouse.list_tables(dataset)}

    def query(self, span: Window, *, with_details: bool = True, child: dict[str, object] | None = None) -> Query:
        columns = {name: column for name, column in self._columns.items() if with_details or name not in DETAILS}
        start, end = span.start, span.end
        if columns["created_at"].type != "TIMESTAMP":
            # Its zone may not be UTC, so the query takes a day more and `read` trims the rows.
            start, end = start - DAY, end + DAY
        if columns["created_at"].type == "DATETIME":
            start, end = start.replace(tzinfo=None), end.replace(tzinfo=None)
        return render("orders", table_id=self._id, columns=columns, start=start, end=end, child=child)

    def _children(
        self, names: Sequence[str], candidates: table_columns.Candidates, span: Window
    ) -> dict[str | None, list[Row]]:
        rows = defaultdict(list)
        for name in filter(self._neighbours.__contains__, names):
            table_id = f"{self._id.rpartition('.')[0]}.{name}"
            columns = table_columns.locate_all(candidates, self.warehouse.describe(table_id).columns)
            for row in self.warehouse.query(self.query(span, child={"table_id": table_id, "columns": columns})):
                if not row.get("deleted"):
                    rows[_text(row["order_id"])].append(row)
        return rows

    def read(self, request: OrdersRequest) -> FetchedOrders:
        request.progress("Reading orders", 0, None)
        if self._settings.timezone:
            request = replace(request, zone=parse_zone(self._settings.timezone))
        span = request.span
        rows = self.warehouse.query(self.query(span, with_details=request.with_details))
        # In append mode, Airbyte adds a row each time that an order changes.
        by_age = sorted(rows, key=lambda row: _time(row.get("updated_at"), request.zone) or span.start)
        latest = {_text(row.get("id")) or _text(row.get("name")): row for row in by_age}
        children = {
            "attribute_rows": self._children(table_columns.ATTRIBUTE_TABLES, table_columns.ATTRIBUTE, span),
            "tag_rows": self._children(table_columns.TAG_TABLES, table_columns.ATTRIBUTE, span),
        }
        if request.with_details:
            children["line_rows"] = self._children(table_columns.LINE_TABLES, table_columns.LINE, span)
            children["url_rows"] = self._children(table_columns.URL_TAG_TABLES, table_columns.ATTRIBUTE, span)
        defaults = {"currency": self._settings.currency}
        orders = [
            self._order(defaults | row | {name: found.get(key) for name, found in children.items()}, request)
            for key, row in latest.items()
            if not row.get("deleted")
        ]
        covered = from_first_to_last([order.created_at for order in orders], span)
        return FetchedOrders(
            sorted((each for each in orders if each.created_at in span), key=lambda each: each.created_at), covered
        )

    def _order(self, row: Row, request: OrdersRequest) -> Order:
        order_id = (_text(row.get("id")) or "").rpartition("/")[2] or None
        name, amounts = _text(row.get("name")) or order_id, _amounts(row)
        created_at = _time(row["created_at"], request.zone)
        if not (name and amounts and created_at):
            raise GapwatchError(
                f"In {self._id}, order {name or '(unnamed)'} lacks a name, total or currency.", MAPPING_FIX
            )
        visitor = _visitor(row, request)
        channel = (_text(row.get("channel")) or "").lower() or None
        tags = [row.get("tags"), *(tag.get("value") for tag in row["tag_rows"] or ())]
        country, other_country = countries(_text(row.get(key)) for key in ("country", "other_country"))
        return Order(
            id=order_id,
            name=name,
            created_at=created_at,
            amounts=amounts,
            presentment=_amounts(row, "presentment_"),
            number=_text(row.get("number")) or number_in(name),
            confirmation_number=_text(row.get("confirmation_number")),
            checkout_token=_text(row.get("checkout_token")),
            is_shopify=self._columns["total"].steps[0].lower().startswith(table_columns.SHOPIFY_TOTAL),
            cancelled_at=_time(row.get("cancelled_at"), request.zone),
            payment=payment_of(_text(row.get("status"))),
            payment_method=_payment_method(row.get("payment_method")),
            refunded=amount_of(row.get("refunded")) or None,
            is_test=is_test(row.get("test")),
            channel=channel,
            is_renewal=is_renewal(channel, str(tags)),
            country=country,
            other_country=other_country,
            client_id=visitor.client_id,
            session_id=visitor.session_id,
            consent=visitor.consent,
            campaign=visitor.campaign,
            items=tuple(map(_item, row.get("line_rows") or _records(row.get("line_items")))),
        )


def _text(value: object) -> str | None:
    if isinstance(value, float | Decimal) and value % 1 == 0:
        value = int(value)
    return None if value is None else str(value).strip() or None


def _time(value: object, zone: tzinfo) -> datetime | None:
    if isinstance(value, datetime):
        return value.replace(tzinfo=value.tzinfo or zone).astimezone(UTC)
    if isinstance(value, str | date) and value:
        return parse_time(str(value).replace(" UTC", "Z"), zone)
    return None


def _amounts(row: Row, prefix: str = "") -> Amounts | None:
    currency = _text(row.get(f"{prefix}currency"))
    total, *others = (amount_of(row.get(prefix + name)) for name in ("total", "subtotal", "tax", "shipping"))
    return Amounts(currency.upper(), total, *others) if currency and total is not None else None


def _records(value: Any) -> list[Row]:
    """An array of records, as itself or as JSON. An object stands for its names and values."""
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return []
    if isinstance(value, dict):
        return [{"name": name, "value": each} for name, each in value.items()]
    return [record for record in value if isinstance(record, dict)] if isinstance(value, list) else []


def _payment_method(value: Any) -> str | None:
    """The payment method's name. Shopify lists an order's gateways, which a table holds as an array or as JSON."""
    if isinstance(value, str) and value.startswith("["):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return gateways_of(map(str, value)) if isinstance(value, list) else _text(value)


def _attributes(row: Row, request: OrdersRequest) -> Iterator[tuple[str, str]]:
    columns = request.attributes.column_names
    yield from ((name, text) for column, name in columns.items() if (text := _text(row.get(column))))
    for record in row["attribute_rows"] or _records(row.get("attributes")):
        value = record.get("value")
        text = json.dumps(value, default=str) if isinstance(value, dict | list) else _text(value)
        yield str(record.get("name") or record.get("key")), text or ""


def _visitor(row: Row, request: OrdersRequest) -> Visitor:
    landing_query = str(row.get("landing_site") or "").partition("?")[2]
    parameters = dict(parse_qsl(landing_query)) | {
        tag.get("name"): tag.get("value") for tag in row.get("url_rows") or ()
    }
    return request.attributes.read(_attributes(row, request), campaign_in(parameters))


def _item(line: Row) -> Item:
    quantity = int(amount_of(line.get("quantity")) or 1)
    price, discount = amount_of(line.get("price")), amount_of(line.get("total_discount"))
    if price is None and (line_total := amount_of(line.get("line_total"))) is not None:
        price = amount_of(line_total / quantity) if quantity else line_total
    return Item(
        id=_text(line.get("sku")),
        name=_text(line.get("title") or line.get("name")),
        quantity=quantity,
        price=amount_of(price - discount / quantity) if price and discount and quantity else price,
        variant=_text(line.get("variant_title")),
        brand=_text(line.get("vendor")),
    )
