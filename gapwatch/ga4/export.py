"""One property's export, wherever it is kept."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import TypeVar

from gapwatch.core.errors import GapwatchError, NotFoundError
from gapwatch.core.lazy import lazy
from gapwatch.ga4.columns import is_present, leaves, select_list
from gapwatch.ga4.listing import Listing, Shard
from gapwatch.warehouse.protocol import Warehouse
from gapwatch.warehouse.table import Table

T = TypeVar("T")


class Export:
    """A GA4 export's daily and intraday tables, in BigQuery or in local files."""

    def __init__(self, warehouse: Warehouse, dataset: str, label: str) -> None:
        """Open nothing yet. `label` is what the user calls the export: the dataset or the path."""
        self.warehouse = warehouse
        self.dataset = dataset
        self.label = label
        # The tables that have been described, by name and without their columns.
        self.described: dict[str, Table] = {}
        self._leaves: dict[str, frozenset[str]] = {}

    @lazy
    def listing(self) -> Listing:
        listing = Listing.of(self.warehouse.list_tables(self.dataset))
        if not listing.days:
            raise GapwatchError(
                f"{self.label} has no events_YYYYMMDD or events_intraday_YYYYMMDD tables.",
                "Check the name, and the link under GA4's Admin > BigQuery links. A new link takes up to a day.",
            )
        return listing

    def describe(self, shard: Shard) -> Table:
        """A table's size and last change, as they were when first asked for."""
        name = shard.table.name
        if name not in self.described:
            table = self.warehouse.describe(shard.table.id)
            paths = frozenset(leaves(table.columns))
            # Most tables have the same columns, and a fleet has thousands of tables.
            self._leaves[name] = next((known for known in self._leaves.values() if known == paths), paths)
            self.described[name] = replace(table, columns=())
        return self.described[name]

    def select_list(self, shard: Shard, names: Sequence[str]) -> list[str]:
        """What to select from a table, for these short names of columns."""
        if names:
            self.describe(shard)
        return select_list(names, self._leaves.get(shard.table.name, frozenset()))

    def has_any(self, shard: Shard, names: Sequence[str]) -> bool:
        """Whether a table has any of these columns, by their short names."""
        self.describe(shard)
        return any(is_present(name, self._leaves[shard.table.name]) for name in names)

    def read(self, days: Iterable[date], reader: Callable[[list[Shard]], T]) -> T:
        """Call `reader` with one table for each of the days that has one, which may be none at all.

        Google deletes an intraday table when the daily one arrives, so a table that has gone means listing again.
        """
        days = list(days)
        try:
            return reader(self.listing.shards(days))
        except NotFoundError:
            if self.__dict__.pop("listing", None) is None:
                raise
            return reader(self.listing.shards(days))
