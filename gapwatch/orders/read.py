"""A property's orders, from whichever source it has."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from typing import Any

from gapwatch.config.fill import Renewals
from gapwatch.config.orders import SOURCES, Orders
from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import Window
from gapwatch.core.watchdog import within
from gapwatch.orders import admin_csv, table
from gapwatch.orders.attributes import DEFAULT_CONSENT_NAME, AttributeReader
from gapwatch.orders.matching.match import is_online
from gapwatch.orders.order import Order
from gapwatch.orders.shopify.client import ShopifyClient
from gapwatch.orders.shopify.reader import VISIBLE, read_from_shopify, read_kinds
from gapwatch.orders.source import FetchedOrders, OrdersRequest
from gapwatch.warehouse.connect import connect_bigquery

# All that `check` spares for the question, since an alert is waiting.
COUNT_SECONDS = 3.0
ADD_ORDERS = f"Add orders, with one of {', '.join(SOURCES)}."


def orders_of(entry: Property) -> Orders:
    if entry.orders is None:
        raise UsageError(f"{entry.name} has no orders in the config.", ADD_ORDERS)
    return entry.orders


def open_order_table(config: Config, entry: Property, table_id: str) -> table.OrderTable:
    warehouse = connect_bigquery(entry, config.endpoints.bigquery, table_id)
    return table.OrderTable(warehouse, table_id, orders_of(entry).columns)


def _read(config: Config, entry: Property, request: OrdersRequest) -> FetchedOrders:
    """Read from the property's source. A new one is a module here, its key in `Orders`, and a line below."""
    readers: dict[str, Callable[[Any], FetchedOrders]] = {
        "csv": lambda path: admin_csv.read(path, request),
        "shopify": lambda shop: read_from_shopify(ShopifyClient(shop, config.endpoints.shopify), request),
        "table": lambda table_id: open_order_table(config, entry, table_id).read(request),
    }
    orders = orders_of(entry)
    source = next(filter(orders.has, SOURCES))
    return readers[source](getattr(orders, source))


def _request(entry: Property, window: Window, zone: tzinfo, now: datetime) -> OrdersRequest:
    names, fill = orders_of(entry).attributes, entry.fill
    consent_name = fill.consent_attribute if fill else DEFAULT_CONSENT_NAME
    return OrdersRequest(
        window, zone, now, AttributeReader(names.client_id, names.session_id, consent_name, entry.measurement_id)
    )


def read_orders(
    config: Config,
    entry: Property,
    window: Window,
    zone: tzinfo,
    now: datetime,
    *,
    margin: timedelta = timedelta(),
    with_details: bool = True,
    progress: Progress = unreported,
) -> FetchedOrders:
    """The orders created in the window and, as far as the source can see, within `margin` of it.

    Details are the items, the refunds and Shopify's own record of the campaign.
    """
    links_renewals = entry.fill is not None and entry.fill.renewals is Renewals.FIRST_CUSTOMER
    request = replace(
        _request(entry, window, zone, now),
        margin=margin,
        with_details=with_details,
        with_customers=with_details and links_renewals,
        progress=progress,
    )
    return _read(config, entry, request)


def read_reversed_orders(config: Config, entry: Property, since: datetime, zone: tzinfo, now: datetime) -> list[Order]:
    """The orders of the last 60 days that were cancelled or refunded since then, or refunded at a time not known."""
    request = replace(_request(entry, Window(now - VISIBLE, now), zone, now), changed_since=since)
    return [
        order
        for order in _read(config, entry, request).orders
        if (order.cancelled_at and order.cancelled_at >= since)
        or any((refund.created_at or now) >= since for refund in order.refunds)
    ]


def count_online_orders(config: Config, entry: Property, window: Window) -> int | None:
    """How many orders came through a checkout. None unless Shopify itself answers at once: a copy may be behind."""
    with suppress(GapwatchError, TimeoutError):
        if shop := orders_of(entry).shopify:
            client = ShopifyClient(shop, config.endpoints.shopify, attempts=1, timeout=COUNT_SECONDS)
            return within(COUNT_SECONDS, lambda: sum(map(is_online, read_kinds(client, window))))
    return None
