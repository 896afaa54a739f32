"""A property's orders, from whichever source it has."""

from collections import Counter
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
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
from gapwatch.orders import csv_file, table
from gapwatch.orders.attributes import DEFAULT_CONSENT_NAME, AttributeReader
from gapwatch.orders.matching.status import OrderReason
from gapwatch.orders.matching.visibility import KnownKinds, Visibility, words_of
from gapwatch.orders.order import Order, Purchase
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


def known_kinds(entry: Property, seen_before: Set[str] = frozenset()) -> KnownKinds:
    """What the config says of the kinds of order that the tag sees, with what was learned before."""
    tracked, untracked = (entry.orders.tracked, entry.orders.untracked) if entry.orders else ((), ())
    return KnownKinds(frozenset(map(words_of, tracked)), frozenset(map(words_of, untracked)), seen_before)


def open_order_table(config: Config, entry: Property, table_id: str) -> table.OrderTable:
    warehouse = connect_bigquery(entry, config.endpoints.bigquery, table_id)
    return table.OrderTable(warehouse, table_id, orders_of(entry))


def _read(config: Config, entry: Property, request: OrdersRequest) -> FetchedOrders:
    """Read from the property's source. A new one is a module here, its key in `Orders`, and a line below."""
    readers: dict[str, Callable[[Any], FetchedOrders]] = {
        "csv": lambda _: csv_file.read(orders, request),
        "shopify": lambda shop: read_from_shopify(ShopifyClient(shop, config.endpoints.shopify), request),
        "table": lambda table_id: open_order_table(config, entry, table_id).read(request),
    }
    orders = orders_of(entry)
    source = next(filter(orders.has, SOURCES))
    return readers[source](getattr(orders, source))


def _attribute_reader(entry: Property) -> AttributeReader:
    names, fill = orders_of(entry).attributes, entry.fill
    consent_name = fill.consent_attribute if fill else DEFAULT_CONSENT_NAME
    return AttributeReader(names.client_id, names.session_id, consent_name, entry.measurement_id)


def read_orders(
    config: Config,
    entry: Property,
    window: Window,
    zone: tzinfo,
    now: datetime,
    *,
    margin: timedelta = timedelta(),
    with_details: bool = True,
    purchases: Sequence[Purchase] = (),
    currency: str | None = None,
    is_quiet: bool = False,
    progress: Progress = unreported,
) -> FetchedOrders:
    """The orders created in the window and, as far as the source can see, within `margin` of it.

    Details are the items, the refunds and Shopify's own record of the campaign. GA4's `purchases`, and failing those
    `currency`, stand in for what a file does not say.
    """
    links_renewals = entry.fill is not None and entry.fill.renewals is Renewals.FIRST_CUSTOMER
    request = OrdersRequest(
        window,
        zone,
        now,
        _attribute_reader(entry),
        purchases=purchases,
        currency=currency,
        is_quiet=is_quiet,
        margin=margin,
        with_details=with_details,
        with_customers=with_details and links_renewals,
        progress=progress,
    )
    return _read(config, entry, request)


def read_reversed_orders(
    config: Config, entry: Property, since: datetime, zone: tzinfo, now: datetime, purchases: Sequence[Purchase] = ()
) -> list[Order]:
    """The orders of the last 60 days that were cancelled or refunded since then."""
    window, attributes = Window(now - VISIBLE, now), _attribute_reader(entry)
    request = OrdersRequest(window, zone, now, attributes, changed_since=since, purchases=purchases)
    return [
        order
        for order in _read(config, entry, request).orders
        if (order.cancelled_at and order.cancelled_at >= since)
        or any((refund.created_at or now) >= since for refund in order.refunds)
    ]


def count_online_orders(
    config: Config, entry: Property, window: Window, seen_kinds: Set[str] = frozenset()
) -> int | None:
    """How many orders a tag should have seen. `seen_kinds` is what `Visibility` learned on earlier days.

    None unless Shopify itself answers at once, since a copy may be behind, and None if that cannot be told of most.
    """
    with suppress(GapwatchError, TimeoutError):
        if shop := orders_of(entry).shopify:
            client = ShopifyClient(shop, config.endpoints.shopify, attempts=1, timeout=COUNT_SECONDS)
            orders = read_kinds(client, window, _attribute_reader(entry))
            visibility = Visibility(known_kinds(entry, seen_kinds))
            objections = within(COUNT_SECONDS, lambda: Counter(map(visibility.objection, orders)))
            return objections[None] if objections[None] >= objections[OrderReason.UNKNOWN_KIND] else None
    return None
