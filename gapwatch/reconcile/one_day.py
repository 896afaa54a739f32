"""One day's tracking, for a test that is run every day and must be cheap."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.time import Window
from gapwatch.core.watchdog import within
from gapwatch.detect.order_causes import cells_of
from gapwatch.detect.tracking import Cell, TrackedDay
from gapwatch.ga4.export import Export
from gapwatch.ga4.purchases import read_purchases
from gapwatch.orders.matching.match import Match, match
from gapwatch.orders.matching.timing import AT_ONCE, NEAR, TAG_DELAY
from gapwatch.orders.order import NO_CURRENCY, Purchase
from gapwatch.orders.read import known_kinds, orders_of, read_orders
from gapwatch.orders.source import FetchedOrders, overlap
from gapwatch.reconcile import warnings
from gapwatch.reconcile.losses import groups_of, telling

# They are stored. The orders of any further cells count as being in no group.
MOST_CELLS = 100


@dataclass
class DayTracker:
    """Matches a property's orders to its export, one day and one query at a time."""

    config: Config
    entry: Property
    export: Export
    zone: tzinfo
    now: datetime
    # One day cannot tell a channel that has lost its tag from one that never had it, so this grows from day to day.
    seen_kinds: Set[str]
    # How long the shop may take to give a day's orders, before TimeoutError.
    patience: timedelta

    def track(self, day: date, incidents: Sequence[Window]) -> TrackedDay | None:
        """None if the orders do not cover the day, which costs no query of the export."""
        whole = Window.of_day(day, self.zone)
        # The purchase of an order at either end of the day may be in another day's table.
        inner = Window(whole.start + AT_ONCE, whole.end - TAG_DELAY)
        fetched = self._orders(whole, ())
        if not (fetched.covered and overlap(fetched.covered, inner)):
            return None
        purchases = self.export.read([day], lambda shards: read_purchases(self.export.warehouse, shards))
        if orders_of(self.entry).has("csv"):
            fetched = self._orders(whole, purchases)
        matching = match(fetched.orders, purchases, known_kinds(self.entry, self.seen_kinds), fetched.covered)
        self.seen_kinds = matching.visibility.seen_kinds.union(self.seen_kinds)
        poor_fits = warnings.find_poor_fits(matching, matching.matches, fetched.covered, whole, self.zone)
        outside: list[Match] = []
        inside: list[Match] = []
        for each in telling([warnings.defer_if_unmatchable(each, poor_fits) for each in matching.matches]):
            if each.order.created_at in inner:
                (inside if any(each.order.created_at in span for span in incidents) else outside).append(each)
        return TrackedDay(day, self._cells(outside), self._cells(inside))

    def _orders(self, day: Window, purchases: Sequence[Purchase]) -> FetchedOrders:
        return within(
            self.patience.total_seconds(),
            lambda: read_orders(
                self.config,
                self.entry,
                day,
                self.zone,
                self.now,
                margin=NEAR,
                with_details=False,
                purchases=purchases,
                # For a file that names none, until GA4's purchases are read.
                currency=NO_CURRENCY,
                is_quiet=True,
            ),
        )

    def _cells(self, matches: Sequence[Match]) -> tuple[Cell, ...]:
        orders = [
            (tuple(group for group in groups_of(each.order, self.zone) if group[0] != "day"), not each.is_tagged)
            for each in matches
        ]
        largest = dict(sorted(cells_of(orders).items(), key=lambda cell: -cell[1].orders)[:MOST_CELLS])
        return tuple(
            cells_of((groups if groups in largest else (), is_missing) for groups, is_missing in orders).items()
        )
