"""An export's purchases and refunds, with `event_params` read once for each version of a table."""

import json
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import from_micros, to_micros
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Shard
from gapwatch.ga4.purchases import read_purchases
from gapwatch.orders.order import Item, Purchase

FORMAT = 2

# IDs, time, value, currency, client ID, is a refund, was filled: all that matching needs.
Row = list[Any]


@dataclass
class CachedPurchases:
    """Reads an export's purchases and refunds through the cache."""

    export: Export
    memo: Memo
    today: date
    progress: Progress = unreported
    # The products in the tag's own purchases, in the tables read so far that no longer change.
    tag_items: set[Item] = field(default_factory=set)
    _rows: dict[str, list[Row]] = field(default_factory=dict)

    def of(self, days: Iterable[date], only: Set[str] | None = None) -> list[Purchase]:
        """The days' purchases and refunds. `only` keeps those that have one of these transaction IDs."""
        rows = self.export.read(days, self._read)
        return [_purchase(*row) for row in rows if only is None or not only.isdisjoint(row[0])]

    def _read(self, shards: list[Shard]) -> list[Row]:
        for done, shard in enumerate(shards):
            if shard.table.name not in self._rows:
                self.progress(f"Reading purchases in {self.export.label}", done, len(shards))
                self._rows[shard.table.name] = self._rows_of(shard)
        return [row for shard in shards for row in self._rows[shard.table.name]]

    def _rows_of(self, shard: Shard) -> list[Row]:
        # Described first, so that a rewrite in between is read again by the next run.
        table = self.export.warehouse.describe(shard.table.id)
        key, version = f"purchases:{shard.day}", f"{FORMAT} {table.name} {table.modified_at} {table.rows}"
        # While rows are streaming in, the table's metadata lags behind them.
        is_still = shard.is_daily or (shard.day < self.today and not table.is_streaming)
        if is_still and (stored := self.memo.get(key, version)):
            rows, products = json.loads(stored)
        else:
            purchases = read_purchases(self.export.warehouse, [shard], with_items=is_still)
            items = (item for event in purchases if not event.is_filled for item in event.items)
            rows, products = list(map(_row, purchases)), list({(item.id, item.name, item.variant) for item in items})
            if is_still:
                self.memo.put(key, version, json.dumps([rows, products]).encode())
        self.tag_items.update(Item(item_id, name, 1, None, variant) for item_id, name, variant in products)
        return list(rows)


def _row(event: Purchase) -> Row:
    value = None if event.value is None else str(event.value)
    when = to_micros(event.at)
    return [event.transaction_ids, when, value, event.currency, event.client_id, event.is_refund, event.is_filled]


def _purchase(
    ids: list[str], at: int, value: str | None, currency: str | None, client: str | None, refund: bool, filled: bool
) -> Purchase:
    amount = None if value is None else Decimal(value)
    return Purchase(from_micros(at), tuple(ids), amount, currency, client_id=client, is_refund=refund, is_filled=filled)
