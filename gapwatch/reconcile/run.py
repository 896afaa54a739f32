"""Which of a window's orders GA4 lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.core.lazy import lazy
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import DAY, MINUTE, Window
from gapwatch.ga4.coverage import Coverage
from gapwatch.ga4.export import Export
from gapwatch.ga4.purchases import read_purchases
from gapwatch.orders.matching.identity import IdFormat
from gapwatch.orders.matching.match import Match, Matching, match
from gapwatch.orders.matching.status import OrderReason, OrderStatus
from gapwatch.orders.matching.timing import TAG_DELAY
from gapwatch.orders.matching.totals import OrderTotal, by_currency, totals_by_status, usual_tracking_rate
from gapwatch.orders.matching.value import ValueBasis
from gapwatch.orders.order import Order, Purchase
from gapwatch.orders.read import known_kinds, read_orders
from gapwatch.orders.source import overlap
from gapwatch.reconcile import warnings

# The days around the window teach what a total outage cannot. The wider one is read if the first has no purchase.
MARGINS = (3 * DAY, 14 * DAY)
# How long rows take to land, unless the config knows better.
EXPORT_LAG = 20 * MINUTE


@dataclass(frozen=True)
class Reconciliation:
    """A window's orders, each with whether GA4 has it."""

    name: str
    window: Window
    zone: tzinfo
    # The window's orders, oldest first.
    matches: list[Match]
    # These five are of the window and the days around it.
    around: list[Match]
    days_read: list[date]
    matching: Matching
    purchases: list[Purchase]
    covered: Window | None
    # Whether the source of orders knows of any part of the window.
    is_covered: bool
    is_final: bool
    usual_tracking_rate: float | None
    # Set when the IDs cannot be matched. The orders in doubt are then pending, not missing.
    error: GapwatchError | None

    @lazy
    def sums(self) -> dict[str, dict[OrderStatus, OrderTotal]]:
        return totals_by_status(self.matches)

    @lazy
    def missing(self) -> list[Order]:
        return [each.order for each in self.matches if each.status is OrderStatus.MISSING]

    @property
    def missing_revenue(self) -> dict[str, Decimal]:
        return by_currency((order.amounts.currency, order.amounts.total) for order in self.missing)

    @property
    def missing_with_client_id(self) -> int:
        return sum(bool(order.client_id) for order in self.missing)

    @property
    def id_format(self) -> IdFormat | None:
        """The tag's ID format as the window ended."""
        return self.matching.conventions.id_format.at(self.window.end)

    @property
    def value_basis(self) -> ValueBasis | None:
        return self.matching.conventions.value_basis.at(self.window.end)

    @property
    def unmatched_purchases(self) -> int:
        """How many transaction IDs in the window are no order's."""
        span = self.covered and overlap(self.covered, self.window)
        return self.matching.fit(span).unmatched if span else 0


def reconcile(
    config: Config,
    entry: Property,
    export: Export,
    zone: tzinfo,
    window: Window,
    now: datetime,
    *,
    with_details: bool = False,
    progress: Progress = unreported,
) -> Reconciliation:
    """Find which of the window's orders the export lacks.

    `with_details` reads the items of orders and purchases, and the orders' refunds and campaigns.
    """
    margin, days_read, purchases = _purchases_around(export, window, zone, with_details, progress)
    fetched = read_orders(
        config,
        entry,
        window,
        zone,
        now,
        margin=margin,
        with_details=with_details,
        purchases=purchases,
        progress=progress,
    )
    warnings.warn_if_uncovered(entry, fetched, window, zone, now)
    progress("Matching", 0, None)
    matching = match(fetched.orders, purchases, known_kinds(entry), fetched.covered)
    coverage = Coverage(export.listing, now.astimezone(zone).date())
    too_recent = now - TAG_DELAY - max(entry.export_lag or EXPORT_LAG, EXPORT_LAG)

    def wait(order: Order) -> OrderReason | None:
        if order.created_at > too_recent:
            return OrderReason.TOO_RECENT
        return None if all(map(coverage.covers, _days_of(order, zone))) else OrderReason.NO_TABLE

    matches = [
        each.deferred(wait(each.order)) if each.status is OrderStatus.MISSING else each for each in matching.matches
    ]
    poor_fits = warnings.find_poor_fits(matching, matches, fetched.covered, window, zone)
    matches = [warnings.defer_if_unmatchable(each, poor_fits) for each in matches]
    inside = [each for each in matches if each.order.created_at in window]
    warnings.warn_of_absences(entry, inside, purchases, export.listing, zone)
    is_covered = bool(fetched.covered and overlap(fetched.covered, window))
    error = warnings.unmatchable(matching, poor_fits, window)
    return Reconciliation(
        entry.name,
        window,
        zone,
        inside,
        matches,
        days_read,
        matching,
        purchases,
        fetched.covered,
        is_covered,
        is_final=is_covered and not error and window.end <= now and _is_settled(inside, coverage, zone),
        usual_tracking_rate=usual_tracking_rate(
            (each for each in matches if each.order.created_at not in window), zone
        ),
        error=error,
    )


def _purchases_around(
    export: Export, window: Window, zone: tzinfo, with_items: bool, progress: Progress
) -> tuple[timedelta, list[date], list[Purchase]]:
    """The margin in which orders are worth reading, the days that were read, and their purchases."""
    purchases: list[Purchase] = []
    read: set[date] = set()
    for margin in MARGINS:
        days = [day for day in window.widened(margin + TAG_DELAY).days(zone) if day not in read]
        read.update(days)
        purchases += export.read(
            days, lambda shards: read_purchases(export.warehouse, shards, with_items=with_items, progress=progress)
        )
        if any(each.shows_id_format for each in purchases):
            return margin, sorted(read), purchases
    return MARGINS[0], sorted(read), purchases


def _days_of(order: Order, zone: tzinfo) -> set[date]:
    """The days whose tables could hold the order's purchase."""
    return {(order.created_at + delay).astimezone(zone).date() for delay in (timedelta(), TAG_DELAY)}


def _is_settled(matches: Sequence[Match], coverage: Coverage, zone: tzinfo) -> bool:
    days: set[date] = set()
    for each in matches:
        if each.status is OrderStatus.TRACKED:
            days.add(each.order.created_at.astimezone(zone).date())
        elif each.reason in (OrderReason.TOO_RECENT, OrderReason.NO_TABLE):
            return False
        elif each.status is not OrderStatus.EXCLUDED:
            days |= _days_of(each.order, zone)
    return all(map(coverage.is_settled, days))
