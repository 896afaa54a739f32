"""The purchase and refund events that the export holds."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal
from functools import cache, lru_cache, partial
from typing import Any

from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import from_micros
from gapwatch.ga4.listing import Shard
from gapwatch.orders.order import NO_ID, Consent, Item, Purchase, amount_of, transaction_ids
from gapwatch.warehouse.protocol import InvalidQueryError, Query, Row, TooManyBytesError, Warehouse
from gapwatch.warehouse.templates import render

# A few tables are named, so that one that has just been deleted fails the query. Many are read through a wildcard.
MOST_NAMED = 7
FEWEST_FOR_A_WILDCARD = 22
# BigQuery lets a query read 1,000 tables.
MOST_IN_A_WILDCARD = 900
# A local query's rows are all held at once.
ROWS_AT_A_TIME = 100_000
# A query may be 1 MB long.
MOST_IDS_IN_A_QUERY = 4000
CONSENTS = {"Yes": Consent.GRANTED, "No": Consent.DENIED}
WHOLE_DOUBLE = re.compile(r"\d{1,15}\.0|\d(\.\d+)?e\+\d\d")


def purchases_query(shards: Sequence[Shard], *, with_items: bool = False, ids: Collection[str] = ()) -> Query:
    """The query for the tables' purchases. Over MOST_NAMED must all be of one kind: daily, intraday or fresh.

    With `ids`, it reads no parameters, which makes it a tenth of the price, and keeps to purchases with those IDs.
    """
    # `events_20*` passes by the intraday tables, and any view of the user's that is named `events_…`.
    wildcard = f"{shards[0].table.id[:-6]}*" if len(shards) > MOST_NAMED else None
    listed = sorted(ids) if len(ids) <= MOST_IDS_IN_A_QUERY else ()
    return render("purchases", shards=shards, wildcard=wildcard, with_items=with_items, is_narrow=bool(ids), ids=listed)


def read_purchases(
    warehouse: Warehouse,
    shards: Sequence[Shard],
    *,
    with_items: bool = False,
    ids: Collection[str] = (),
    progress: Progress = unreported,
) -> list[Purchase]:
    """The tables' purchases and refunds, oldest first. An event that is there twice comes twice.

    `with_items` adds their items and their session IDs.
    """
    query = partial(purchases_query, with_items=with_items, ids=ids)
    # Amounts, currencies and dates repeat, and a million purchases then share the objects.
    purchase_of = partial(_purchase, lru_cache(2**16)(amount_of), cache(lambda value: value))
    purchases: list[Purchase] = []
    # The first query, of the newest tables, shows how many more can be read at once.
    size, done = MOST_NAMED, 0
    for kind in _by_kind(shards):
        while kind:
            progress("Reading purchases", done, len(shards))
            batch, kind = kind[-size:], kind[:-size]
            purchases += map(purchase_of, _rows(warehouse, batch, query))
            done += len(batch)
            if len(shards) >= FEWEST_FOR_A_WILDCARD:
                size = max(MOST_NAMED, min(ROWS_AT_A_TIME * done // (len(purchases) + 1), MOST_IN_A_WILDCARD))
    purchases.sort(key=lambda purchase: purchase.at)
    return purchases


def _by_kind(shards: Sequence[Shard]) -> list[list[Shard]]:
    """The newest tables, which Google may delete at any time, and then each set that one wildcard can match."""
    ordered = sorted(shards, key=lambda shard: shard.day)
    if len(ordered) < FEWEST_FOR_A_WILDCARD:
        return [ordered]
    kinds: dict[str, list[Shard]] = defaultdict(list)
    for shard in ordered[:-MOST_NAMED]:
        kinds[shard.table.id[:-6]].append(shard)
    return [ordered[-MOST_NAMED:], *kinds.values()]


def _in_parts(shards: Sequence[Shard], size: int) -> list[Sequence[Shard]]:
    return [shards[start : start + size] for start in range(0, len(shards), size)]


def _rows(warehouse: Warehouse, shards: Sequence[Shard], query: Callable[[Sequence[Shard]], Query]) -> Iterator[Row]:
    """The query's rows, from smaller queries if it is refused. A refusal costs nothing."""
    try:
        return warehouse.query(query(shards))
    except TooManyBytesError:
        if len(shards) == 1:
            raise
        size = (len(shards) + 1) // 2
    except InvalidQueryError:
        # A wildcard fails on a view that it matches, and on tables whose column types differ.
        if len(shards) <= MOST_NAMED:
            raise
        size = MOST_NAMED
    return (row for part in _in_parts(shards, size) for row in _rows(warehouse, part, query))


def _digits(parameter: str | None) -> str | None:
    """A parameter's digits. They may have been stored as a double, which comes back as 1001.0."""
    return str(int(Decimal(parameter))) if parameter and WHOLE_DOUBLE.fullmatch(parameter) else parameter


def _text(value: str | None) -> str | None:
    return None if value is None or value in NO_ID else value


def _purchase(amount: Callable[[object], Decimal | None], same: Callable[[Any], Any], row: Row) -> Purchase:
    return Purchase(
        at=from_micros(row["event_timestamp"]),
        transaction_ids=transaction_ids(row["transaction_id"], _digits(row.get("transaction_param"))),
        value=amount(row.get("value_param") if row["revenue"] is None else row["revenue"]),
        currency=same(_text(row.get("currency")) and row["currency"].upper()),
        tax=amount(row.get("tax")),
        shipping=amount(row.get("shipping")),
        client_id=_text(row["user_pseudo_id"]),
        session_id=_digits(row.get("session_id")),
        consent=CONSENTS.get(row.get("analytics_storage", ""), Consent.UNKNOWN),
        items=tuple(map(item_of, row.get("items") or ())),
        is_refund=row["event_name"] == "refund",
        is_filled=_digits(row.get("gapfill")) == "1",
        is_provisional=not row["is_daily"],
        table_day=same(row["table_day"]),
        value_in_usd=amount(row["value_in_usd"]),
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
