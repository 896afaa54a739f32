"""The Measurement Protocol request for an order. It is built from a fixed list of fields, none of them personal."""

import hashlib
import json
import re
from decimal import Decimal
from itertools import accumulate
from typing import Any, NamedTuple

from gapwatch.core.time import to_micros
from gapwatch.fill.entry import LedgerEntry
from gapwatch.orders.matching.item_ids import ItemIds
from gapwatch.orders.order import Order

Body = dict[str, Any]

LONGEST_VALUE = 100
MAX_ITEMS = 200
# Of the 130 kB that a request may have.
MAX_ITEM_BYTES = 120_000
# Attributes are written by the buyer's browser, so anything else might be anything.
CLIENT_ID = re.compile(r"[0-9]{1,20}\.[0-9]{1,20}")
SESSION_ID = re.compile(r"[0-9]{1,18}")


class VisitorIds(NamedTuple):
    """The client and session IDs that an event is sent under."""

    client_id: str
    session_id: str | None


def is_client_id(text: str | None) -> bool:
    return bool(text and CLIENT_ID.fullmatch(text))


def visitor_of(order: Order, first_client_id: str | None = None) -> VisitorIds:
    """The order's own IDs, else stable ones made from it.

    A renewal's attributes are copies from its first order, so it has `first_client_id` or a made one.
    """
    placed = str(int(order.created_at.timestamp()))
    client_id = first_client_id if order.is_renewal else order.client_id
    if client_id and is_client_id(client_id):
        session_id = None if order.is_renewal else order.session_id
        return VisitorIds(client_id, session_id if session_id and SESSION_ID.fullmatch(session_id) else placed)
    digest = hashlib.sha256(f"{order.name} {placed}".encode(errors="replace")).digest()
    return VisitorIds(f"{int.from_bytes(digest[:4]) >> 1}.{placed}", placed)


def itemized(body: Body, order: Order, item_ids: ItemIds) -> Body:
    """A purchase's body with as many of the order's items as a request can hold."""
    (event,) = body["events"]
    in_shop_currency = event["params"]["currency"] == order.amounts.currency
    items = [
        _fields(
            item_id=item.id,
            item_name=item.name,
            item_variant=item.variant,
            item_brand=item.brand,
            item_category=item.category,
            price=item.price if in_shop_currency else item.presentment_price,
            quantity=item.quantity,
        )
        for item in map(item_ids.as_sent, order.items)
        if item.id or item.name
    ][:MAX_ITEMS]
    sizes = accumulate(len(json.dumps(item)) for item in items)
    fitting = [item for item, size in zip(items, sizes, strict=True) if size <= MAX_ITEM_BYTES]
    return body | {"events": [event | {"params": event["params"] | {"items": fitting}}]}


def body_of(entry: LedgerEntry, visitor: VisitorIds, **more: object) -> Body:
    params = _fields(currency=entry.currency, value=entry.value, session_id=visitor.session_id, **more)
    # The ID is never cut short, which would make it another ID: validation refuses one that is too long.
    params |= {"transaction_id": entry.transaction_id, "engagement_time_msec": 1, "gapfill": 1}
    return {
        "client_id": visitor.client_id,
        "timestamp_micros": to_micros(entry.at),
        "events": [{"name": entry.kind.event_name, "params": params}],
    }


def _fields(**fields: object) -> dict[str, object]:
    return {name: _value(value) for name, value in fields.items() if value is not None and value != ""}


def _value(value: object) -> object:
    if isinstance(value, Decimal):
        return float(value)
    return value[:LONGEST_VALUE] if isinstance(value, str) else value
