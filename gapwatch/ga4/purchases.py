"""The purchase and refund events that the export holds."""

import re
from collections.abc import Sequence
from decimal import Decimal

from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import from_micros
from gapwatch.ga4.listing import Shard
from gapwatch.orders.order import NO_ID, Consent, Item, Purchase, amount_of, transaction_ids
from gapwatch.warehouse.protocol import Query, Row, Warehouse
from gapwatch.warehouse.templates import render

# The query reads `event_params`, so a month in one query would pass the default cap on bytes.
SHARDS_PER_QUERY = 7
CONSENTS = {"Yes": Consent.GRANTED, "No": Consent.DENIED}
WHOLE_DOUBLE = re.compile(r"\d{1,15}\.0|\d(\.\d+)?e\+\d\d")


def purchases_query(shards: Sequence[Shard], *, with_items: bool = False) -> Query:
    return render("purchases", shards=shards, with_items=with_items)


def read_purchases(
    warehouse: Warehouse, shards: Sequence[Shard], *, with_items: bool = False, progress: Progress = unreported
) -> list[Purchase]:
    """The tables' purchases and refunds, oldest first. An event that is there twice comes twice."""
    purchases: list[Purchase] = []
    for start in range(0, len(shards), SHARDS_PER_QUERY):
        progress("Reading purchases", start, len(shards))
        query = purchases_query(shards[start : start + SHARDS_PER_QUERY], with_items=with_items)
        purchases += map(_purchase, warehouse.query(query))
    return sorted(purchases, key=lambda purchase: purchase.at)


def _digits(parameter: str | None) -> str | None:
    """A parameter's digits. They may have been stored as a double, which comes back as 1001.0."""
    return str(int(Decimal(parameter))) if parameter and WHOLE_DOUBLE.fullmatch(parameter) else parameter


def _text(value: str | None) -> str | None:
    return None if value is None or value in NO_ID else value


def _purchase(row: Row) -> Purchase:
    return Purchase(
        at=from_micros(row["event_timestamp"]),
        transaction_ids=transaction_ids(row["transaction_id"], _digits(row["transaction_param"])),
        value=amount_of(row["value_param"] if row["revenue"] is None else row["revenue"]),
        currency=_text(row["currency"]) and row["currency"].upper(),
        tax=amount_of(row["tax"]),
        shipping=amount_of(row["shipping"]),
        client_id=_text(row["user_pseudo_id"]),
        session_id=_digits(row["session_id"]),
        consent=CONSENTS.get(row["analytics_storage"], Consent.UNKNOWN),
        items=tuple(map(item_of, row.get("items") or ())),
        is_refund=row["event_name"] == "refund",
        is_filled=_digits(row["gapfill"]) == "1",
        is_provisional=not row["is_daily"],
        table_day=row["table_day"],
        value_in_usd=amount_of(row["value_in_usd"]),
    )


def item_of(item: Row) -> Item:
    return Item(
        id=_text(item["item_id"]),
        name=_text(item["item_name"]),
        quantity=item["quantity"] or 1,
        price=amount_of(item["price"]),
        variant=_text(item["item_variant"]),
        brand=_text(item["item_brand"]),
        category=_text(item["item_category"]),
    )
