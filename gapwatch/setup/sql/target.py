"""An entry of the config, with what is needed to fill in a query for it."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from datetime import date, datetime, tzinfo

from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.lazy import lazy
from gapwatch.core.time import DAY, parse_zone
from gapwatch.ga4.connect import open_export, zone_of
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Listing, Shard
from gapwatch.warehouse.connect import connect_folders
from gapwatch.warehouse.protocol import Query, Warehouse
from gapwatch.warehouse.table import Table

ASSUMED_DAYS = 30


@dataclass
class Target:
    """A property at a moment, with its export and zone."""

    config: Config
    entry: Property
    now: datetime

    @lazy
    def export(self) -> Export:
        return open_export(self.config, self.entry)

    @lazy
    def zone(self) -> tzinfo:
        return zone_of(self.config, self.entry, self.export, self.now, near=self.now.date())

    @property
    def today(self) -> date:
        return self.now.astimezone(self.zone).date()

    def list_tables(self) -> Listing:
        """List the tables now, so that an export that is out of reach fails once and not for each query."""
        return self.export.listing

    def at(self, moment: datetime) -> "Target":
        """The same export and zone, at another time."""
        other = copy(self)
        other.now = moment
        return other

    def route(self, build: "Builder") -> "RoutedQuery | None":
        built = build(self)
        return RoutedQuery(built, self.export.warehouse) if isinstance(built, Query) else built

    def shards(self, days: int = 1) -> list[Shard]:
        """The tables of the last `days` local days. Never empty: failing those, the nearest table stands in."""
        listing = self.export.listing
        recent = listing.shards(self.today - DAY * back for back in reversed(range(days)))
        return recent or listing.shards([min(listing.days, key=lambda day: abs(day - self.today))])


class OfflineTarget(Target):
    """A target that assumes the usual tables, for printing SQL when BigQuery cannot be asked."""

    @lazy
    def export(self) -> Export:
        dataset = str(self.entry.dataset)
        names = [f"events_{self.today - DAY * back:%Y%m%d}" for back in range(1, ASSUMED_DAYS)]
        names.append(f"events_intraday_{self.today:%Y%m%d}")
        export = Export(connect_folders({}), dataset, dataset)
        export.listing = Listing.of(Table(f"{dataset}.{name}", self.now) for name in names)
        return export

    @lazy
    def zone(self) -> tzinfo:
        return parse_zone(self.entry.timezone or "UTC")


@dataclass
class TableTarget:
    """An entry of `tables` at a moment."""

    config: Config
    entry: WatchedTable
    now: datetime


@dataclass(frozen=True)
class RoutedQuery:
    """A query with the warehouse that runs it. A bare Query runs in the export's."""

    query: Query
    warehouse: Warehouse


Builder = Callable[[Target], Query | RoutedQuery | None]
