"""One day's tracking, for a test that is run every day and must be cheap."""

from collections.abc import Set
from dataclasses import dataclass
from datetime import date, datetime, tzinfo

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.time import Window
from gapwatch.detect.order_causes import Cells, Group, Tally, by_group, cells_of, total_of
from gapwatch.ga4.export import Export
from gapwatch.ga4.purchases import read_purchases
from gapwatch.orders.matching.match import match
from gapwatch.orders.matching.status import OrderStatus
from gapwatch.orders.matching.timing import AT_ONCE, NEAR, TAG_DELAY
from gapwatch.orders.read import known_kinds, read_orders
from gapwatch.orders.source import overlap
from gapwatch.reconcile import warnings
from gapwatch.reconcile.losses import groups_of, telling


@dataclass(frozen=True)
class DayTracking:
    """A day's orders that a tag should have seen, and those that it missed. Buyers who declined are left out."""

    day: date
    # For `find_causes`. The cells of several days can be put in one mapping, since each has its day.
    cells: Cells
    # Orders that could not be judged.
    undecided: int
    # The kinds of order that the tag is now known to see. Pass them on to the next day, and to `count_online_orders`.
    seen_kinds: frozenset[str]
    # False when it was read from an intraday table.
    is_final: bool

    @property
    def total(self) -> Tally:
        return total_of(self.cells)

    @property
    def groups(self) -> dict[Group, Tally]:
        """The same by each dimension and value, such as ("payment_method", "Klarna")."""
        return by_group(self.cells)


def track_day(
    config: Config,
    entry: Property,
    export: Export,
    zone: tzinfo,
    day: date,
    now: datetime,
    seen_kinds: Set[str] = frozenset(),
) -> DayTracking | None:
    """Match one day's orders to its table, with one query. None if it has no table, or the orders do not cover it.

    One day cannot tell a channel that has lost its tag from one that never had it, so give the earlier `seen_kinds`.
    """
    purchases = export.read([day], lambda shards: read_purchases(export.warehouse, shards))
    if (shard := export.listing.shard(day)) is None:
        return None
    whole = Window.of_day(day, zone)
    fetched = read_orders(config, entry, whole, zone, now, margin=NEAR, with_details=False, purchases=purchases)
    # The purchase of an order at either end of the day may be in another day's table.
    inner = Window(whole.start + AT_ONCE, min(whole.end, now - NEAR) - TAG_DELAY)
    if not (fetched.covered and overlap(fetched.covered, inner)):
        return None
    matching = match(fetched.orders, purchases, known_kinds(entry, seen_kinds), fetched.covered)
    poor_fits = warnings.find_poor_fits(matching, matching.matches, fetched.covered, whole, zone)
    matches = [warnings.defer_if_unmatchable(each, poor_fits) for each in matching.matches]
    matches = [each for each in matches if each.order.created_at in inner]
    return DayTracking(
        day,
        cells_of((groups_of(each.order, zone), not each.is_tagged) for each in telling(matches)),
        undecided=sum(each.status is OrderStatus.PENDING for each in matches),
        seen_kinds=matching.visibility.seen_kinds.union(seen_kinds),
        is_final=shard.is_daily,
    )
