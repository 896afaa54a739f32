"""Orders from Shopify's Admin API."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from hashlib import sha256
from typing import Any

from gapwatch.core.errors import GapwatchError
from gapwatch.core.time import DAY, MINUTE, Window
from gapwatch.orders.attributes import AttributeReader, campaign_in
from gapwatch.orders.order import Amounts, Item, Order, Refund, amount_of
from gapwatch.orders.shopify import queries
from gapwatch.orders.shopify.client import ShopifyClient, TooCostlyError
from gapwatch.orders.source import (
    FetchedOrders,
    OrdersRequest,
    countries,
    gateways_of,
    is_renewal,
    number_in,
    overlap,
    payment_of,
)

Node = dict[str, Any]

# What the scope read_orders sees.
VISIBLE = 60 * DAY
LARGEST_PAGE = 250
# A page this small that times out is not too large: Shopify is down.
SMALL_PAGE = 31
# Shopify pages no further through one search.
SEARCH_LIMIT = 25_000
EMPTY_PAGES_ALLOWED = 10


def read_from_shopify(client: ShopifyClient, request: OrdersRequest) -> FetchedOrders:
    parts = [queries.SUMMARY, queries.DETAILS * request.with_details, queries.CUSTOMER * request.with_customers]
    orders = []
    with _expecting_the_schema():
        span = _visible_span(client, request)
        for node in _search(client, queries.orders_query(*parts), span, request.changed_since) if span else ():
            orders.append(_order(node, _lines(client, node), request))
            done = orders[-1].created_at - request.span.start
            request.progress("Reading orders", done // MINUTE, (request.span.end - request.span.start) // MINUTE)
    return FetchedOrders(sorted(orders, key=lambda order: order.created_at), span)


def read_kinds(client: ShopifyClient, window: Window, attributes: AttributeReader) -> Iterator[Order]:
    """The quickest list of orders: each has its time, its kind and its client ID, and nothing else."""
    with _expecting_the_schema():
        for node in _search(client, queries.orders_query(), window):
            client_id = attributes.read(_attributes(node)).client_id
            yield Order(None, "", amounts=Amounts("", Decimal()), client_id=client_id, **_kind(node))


@contextmanager
def _expecting_the_schema() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError):
        raise GapwatchError("Shopify's reply does not have the shape that was asked for.", "Try again later.") from None


def _visible_span(client: ShopifyClient, request: OrdersRequest) -> Window | None:
    """The part of the span that the app may see. It raises if the window itself is out of sight.

    Older orders are simply absent from a search, which would read as "nothing missing".
    """
    oldest = request.now - VISIBLE
    if request.window.start < oldest:
        scopes = client.graphql(queries.SCOPES)["currentAppInstallation"]["accessScopes"]
        if not any(scope["handle"] == "read_all_orders" for scope in scopes):
            raise GapwatchError(
                f"The window starts over {VISIBLE.days} days ago, and this Shopify app cannot see orders that old.",
                "Give it the scope read_all_orders, or use the admin's CSV export as orders.csv.",
            )
        oldest = request.span.start
    return overlap(request.span, Window(oldest, request.now + MINUTE))


class _Pager:
    """Follows a connection's cursors, in the largest pages that Shopify will answer, and answer in time."""

    def __init__(self, client: ShopifyClient, query: str, *path: str) -> None:
        self.client, self.query, self.path = client, query, path
        self.size = LARGEST_PAGE

    def pages(self, after: str | None = None, **variables: str) -> Iterator[list[Node]]:
        cursors, empty_pages = {after}, 0
        while True:
            page = self._page(variables | {"after": after})
            yield page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return
            after, empty_pages = page["pageInfo"]["endCursor"], 0 if page["nodes"] else empty_pages + 1
            if after is None or after in cursors or empty_pages > EMPTY_PAGES_ALLOWED:
                raise GapwatchError(
                    "Shopify says that there are more orders, but does not send them.", "Try again later."
                )
            cursors.add(after)

    def _page(self, variables: dict[str, str | None]) -> Node:
        try:
            page = self.client.graphql(self.query, variables | {"n": self.size}, can_shrink=self.size > SMALL_PAGE)
        except TooCostlyError:
            if self.size == 1:
                raise
            self.size //= 2
            return self._page(variables)
        for key in self.path:
            page = page[key]
        return page


def _term(name: str, moment: datetime) -> str:
    return f"{name}'{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}'"


def _search(client: ShopifyClient, query: str, span: Window, changed_since: datetime | None = None) -> Iterator[Node]:
    """Each order of the span, once. Near the limit on a search, a new one starts at the last order read."""
    pager = _Pager(client, query, "orders")
    # Terms are in whole seconds, so the end is rounded up.
    terms = [_term("created_at:<", span.end + timedelta(microseconds=999_999))]
    terms += [_term("updated_at:>=", changed_since)] if changed_since else []
    seen: set[str] = set()
    start = span.start
    while True:
        count, last = 0, start
        for nodes in pager.pages(q=" ".join([_term("created_at:>=", start), *terms])):
            for node in nodes:
                last = _time(node["createdAt"])
                # Shopify ignores a filter that it does not understand.
                if last in span and node["id"] not in seen:
                    seen.add(node["id"])
                    yield node
            count += len(nodes)
            if count + pager.size > SEARCH_LIMIT:
                break
        else:
            return
        if last <= start:
            raise GapwatchError(f"Shopify will not list over {SEARCH_LIMIT:,} orders of one second.", "Use orders.csv.")
        start = last


def _lines(client: ShopifyClient, node: Node) -> list[Node]:
    if not (first_page := node.get("lineItems")):
        return []
    lines = list(first_page["nodes"])
    if first_page["pageInfo"]["hasNextPage"]:
        pager = _Pager(client, queries.MORE_LINES, "order", "lineItems")
        lines += (line for page in pager.pages(first_page["pageInfo"]["endCursor"], id=node["id"]) for line in page)
    return lines


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def _at(node: Node | None, *path: str) -> Any:
    """The value down a path of fields, any of which may be null."""
    for key in path:
        node = node and node.get(key)
    return node


def _money(node: Node, field: str, side: str = "shopMoney") -> Decimal | None:
    return amount_of(_at(node, field, side, "amount"))


def _amounts(node: Node, side: str) -> Amounts | None:
    total = _money(node, "totalPriceSet", side)
    others = (_money(node, field, side) for field in ("subtotalPriceSet", "totalTaxSet", "totalShippingPriceSet"))
    return None if total is None else Amounts(node["totalPriceSet"][side]["currencyCode"], total, *others)


def _kind(node: Node) -> dict[str, Any]:
    channel = (node.get("sourceName") or "").lower() or None
    return {
        "created_at": _time(node["createdAt"]),
        "cancelled_at": _time(node["cancelledAt"]) if node.get("cancelledAt") else None,
        "is_test": bool(node.get("test")),
        "payment": payment_of(node.get("displayFinancialStatus")),
        "payment_method": gateways_of(node.get("paymentGatewayNames") or ()),
        "channel": channel,
        "app_name": _at(node, "app", "name"),
        "is_renewal": is_renewal(channel, ",".join(node.get("tags") or ())),
    }


def _attributes(node: Node) -> Iterator[tuple[str, str]]:
    return ((attribute["key"], attribute["value"] or "") for attribute in node.get("customAttributes") or ())


def _item(line: Node) -> Item:
    def price(side: str) -> Decimal | None:
        discounted = _money(line, "discountedUnitPriceAfterAllDiscountsSet", side)
        return _money(line, "originalUnitPriceSet", side) if discounted is None else discounted

    return Item(
        id=line.get("sku") or None,
        name=line["title"],
        quantity=line["quantity"],
        price=price("shopMoney"),
        variant=line.get("variantTitle"),
        brand=line.get("vendor"),
        presentment_price=price("presentmentMoney"),
    )


def _refund(refund: Node) -> Refund:
    return Refund(
        id=refund["id"].rpartition("/")[2],
        created_at=_time(refund["createdAt"]) if refund.get("createdAt") else None,
        amount=_money(refund, "totalRefundedSet") or Decimal(),
    )


def _order(node: Node, lines: list[Node], request: OrdersRequest) -> Order:
    kind, amounts = _kind(node), _amounts(node, "shopMoney")
    if amounts is None:
        raise ValueError("an order has no total")
    visitor = request.attributes.read(
        _attributes(node),
        campaign_in(
            _at(node, "customerJourneySummary", "lastVisit", "utmParameters") or {}, ("source", "medium", "campaign")
        ),
    )
    country, other_country = countries(_at(node, key, "countryCodeV2") for key in ("billingAddress", "shippingAddress"))
    is_subscription = kind["is_renewal"] or any(line.get("sellingPlan") for line in lines)
    customer = _at(node, "customer", "id") if is_subscription else None
    return Order(
        id=node["id"].rpartition("/")[2],
        name=node["name"],
        amounts=amounts,
        presentment=_amounts(node, "presentmentMoney"),
        number=str(node.get("number") or "") or number_in(node["name"]),
        confirmation_number=node.get("confirmationNumber"),
        refunded=_money(node, "totalRefundedSet") or None,
        customer_key=sha256(customer.encode()).hexdigest()[:32] if customer else None,
        country=country,
        other_country=other_country,
        client_id=visitor.client_id,
        session_id=visitor.session_id,
        consent=visitor.consent,
        campaign=visitor.campaign,
        items=tuple(map(_item, lines)),
        refunds=tuple(map(_refund, node.get("refunds") or ())),
        **kind,
    )
