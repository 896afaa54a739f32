"""Reading a window's sources for `recover`."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, tzinfo
from functools import partial

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.progress import Progress
from gapwatch.core.subject import PURCHASE
from gapwatch.core.time import DAY, Window
from gapwatch.ga4.export import Export
from gapwatch.ga4.purchases import read_purchases
from gapwatch.orders.matching.identity import spellings
from gapwatch.orders.matching.timing import NEAR
from gapwatch.orders.order import Purchase
from gapwatch.orders.read import known_kinds
from gapwatch.reconcile.earlier import earlier_purchases
from gapwatch.reconcile.run import Reconciliation, reconcile
from gapwatch.recover.logged_purchases import LoggedPurchases
from gapwatch.recover.merge.sources import SourceData
from gapwatch.sgtm.event import LoggedEvent
from gapwatch.sgtm.hit_reader import LoggedTraffic
from gapwatch.sgtm.read import SgtmLogs


@dataclass(frozen=True)
class Gathered:
    """What the sources show of a window. A source that the config lacks leaves None."""

    sources: SourceData
    reconciliation: Reconciliation | None
    traffic: LoggedTraffic | None
    hits: LoggedPurchases


@dataclass(frozen=True)
class Gatherer:
    """Reads a property's export, orders and logs."""

    config: Config
    entry: Property
    export: Export
    zone: tzinfo
    now: datetime
    progress: Progress

    def gather(self, window: Window, take_others: Callable[[Iterator[LoggedEvent]], None] | None = None) -> Gathered:
        """Read the window. The logs' other events go straight to `take_others`, if given: there may be millions."""
        entry, found, traffic, hits = self.entry, None, None, LoggedPurchases()
        if entry.orders:
            found = reconcile(
                self.config, entry, self.export, self.zone, window, self.now, with_details=True, progress=self.progress
            )
        days = found.days_read if found else window.widened(DAY).days(self.zone)
        sources = self._with_orders(found) if found else SourceData(self._purchases(days))
        settled = self.export.listing.daily.keys() & days
        if entry.sgtm:
            logs = SgtmLogs(self.config, entry, window, self.now, self.progress, margin=NEAR)
            others = hits.sift(logs.events(only=None if take_others else PURCHASE), window)
            (take_others or partial(deque, maxlen=0))(others)
            traffic = logs.traffic
            sources = replace(sources, sgtm=hits.purchases, junk=hits.junk, logs_would_show=traffic.would_show)
        # With orders, only a purchase that matches none can be an old page opened again.
        suspects = [*(found.matching.unmatched if found else sources.export), *_hits_of_no_order(sources)]
        earlier = earlier_purchases(self.export, (each for each in suspects if each.at in window), days[0])
        return Gathered(
            replace(sources, export=[*earlier, *sources.export], settled_days=settled), found, traffic, hits
        )

    def _purchases(self, days: list[date]) -> list[Purchase]:
        warehouse = self.export.warehouse
        return self.export.read(
            days, lambda shards: read_purchases(warehouse, shards, with_items=True, progress=self.progress)
        )

    def _with_orders(self, found: Reconciliation) -> SourceData:
        return SourceData(
            found.purchases,
            orders=[each.order for each in found.matching.matches],
            covered=found.covered,
            is_unmatchable=bool(found.error),
            known_kinds=known_kinds(self.entry),
            consent_countries=self.entry.fill.consent_countries if self.entry.fill else (),
        )


def _hits_of_no_order(sources: SourceData) -> list[Purchase]:
    orders = (sources.orders or ()) if sources.sgtm else ()
    spelled = {text for order in orders for text in spellings(order).values()}
    return [hit for hit in sources.sgtm if spelled.isdisjoint(hit.transaction_ids)]
