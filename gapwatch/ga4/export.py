"""One property's export, wherever it is kept."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import TypeVar

from gapwatch.core.errors import GapwatchError, NotFoundError
from gapwatch.core.lazy import lazy
from gapwatch.ga4.listing import Listing, Shard
from gapwatch.warehouse.protocol import Warehouse

T = TypeVar("T")


class Export:
    """A GA4 export's daily and intraday tables, in BigQuery or in local files."""

    def __init__(self, warehouse: Warehouse, dataset: str, label: str) -> None:
        """Open nothing yet. `label` is what the user calls the export: the dataset or the path."""
        self.warehouse = warehouse
        self.dataset = dataset
        self.label = label

    @lazy
    def listing(self) -> Listing:
        listing = Listing.of(self.warehouse.list_tables(self.dataset))
        if not listing.days:
            raise GapwatchError(
                f"{self.label} has no events_YYYYMMDD or events_intraday_YYYYMMDD tables.",
                "Check the name, and the link under GA4's Admin > BigQuery links. A new link takes up to a day.",
            )
        return listing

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
