"""Signs that a reconciliation cannot be taken at its word: IDs that do not match, and sources with holes."""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, tzinfo

from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.core.text import counted, local_time
from gapwatch.core.time import DAY, Window
from gapwatch.ga4.listing import Listing
from gapwatch.orders.matching.match import FEWEST_STRAYS, IdFit, Match, Matching
from gapwatch.orders.matching.status import OrderReason, OrderStatus
from gapwatch.orders.order import Purchase
from gapwatch.orders.source import FetchedOrders, overlap

# The reasons of an order that may be a purchase whose ID matches none.
MAYBE = (OrderReason.MAYBE_OTHER_ID, OrderReason.ID_LOST)

logger = logging.getLogger("gapwatch")


def find_poor_fits(
    matching: Matching, matches: Sequence[Match], covered: Window | None, window: Window, zone: tzinfo
) -> dict[Window, IdFit]:
    """The spans in which most purchases match no order, by the window that each casts doubt on.

    The days around must not outvote a format that changed inside the window, so each day is tested too. There,
    the unmatched purchases must be enough to be the missing orders: in an outage, a few strays are the majority.
    """
    if covered is None:
        return {}
    if (fit := matching.fit(covered)).is_poor:
        return {Window(min(covered.start, window.start), max(covered.end, window.end)): fit}
    times = [each.order.created_at for each in matches if each.status is OrderStatus.MISSING or each.reason in MAYBE]
    days = Counter(moment.astimezone(zone).date() for moment in times)
    missing = {Window.of_day(day, zone): count for day, count in days.items()}
    missing[window] = sum(moment in window for moment in times)
    fits = {span: matching.fit(part) for span in missing if (part := overlap(span, covered))}
    return {
        span: fit
        for span, fit in fits.items()
        if fit.is_poor and fit.unmatched >= max(FEWEST_STRAYS, missing[span] / 2)
    }


def defer_if_unmatchable(each: Match, poor_fits: dict[Window, IdFit]) -> Match:
    is_in_doubt = each.status is OrderStatus.MISSING and any(each.order.created_at in span for span in poor_fits)
    return each.deferred(OrderReason.UNMATCHABLE) if is_in_doubt else each


def unmatchable(matching: Matching, poor_fits: dict[Window, IdFit], window: Window) -> GapwatchError | None:
    spans = [span for span in poor_fits if overlap(span, window)]
    if not spans:
        return None
    worst = max(spans, key=lambda span: poor_fits[span].unmatched)
    fit = poor_fits[worst]
    example = next(each for each in matching.unmatched if each.transaction_ids and each.at in worst).transaction_ids[0]
    fix = "Check that these are this property's orders, all of them, and what the tag sends as transaction_id."
    if any(each.order.is_id_lost for each in matching.matches):
        fix = (
            "The orders lack their Id, which a spreadsheet rounds (6.79848E+12), and their names are not enough. "
            "Export them again, and do not save the file from Excel."
        )
    share = f"{fit.unmatched:,} of GA4's {counted(fit.matched + fit.unmatched, 'purchase')}"
    # A careless tag may send the buyer's email address.
    such_as = "" if "@" in example else f", such as {example[:60]!r}"
    return GapwatchError(f"The transaction IDs cannot be matched: no order matches {share}{such_as}.", fix)


def warn_if_uncovered(entry: Property, fetched: FetchedOrders, window: Window, zone: tzinfo, now: datetime) -> None:
    if not (fetched.covered and overlap(fetched.covered, window)):
        logger.warning("%s: the orders do not cover this window, so nothing in it could be checked.", entry.name)
    elif text := short_coverage(fetched.covered, window, zone, now):
        logger.warning("%s: %s", entry.name, text)


def short_coverage(covered: Window | None, window: Window, zone: tzinfo, now: datetime) -> str | None:
    """Which part of the window the orders cover, if that is clearly not all of it.

    A shop has quiet hours, but a day with no order at the window's edge suggests a short file or a stalled sync.
    """
    part = covered and overlap(covered, window)
    if not part or max(part.start - window.start, min(window.end, now) - part.end) <= DAY:
        return None
    return f"the orders cover only {local_time(part.start, zone)} to {local_time(part.end, zone)}."


def warn_of_absences(
    entry: Property, matches: Sequence[Match], purchases: Sequence[Purchase], listing: Listing, zone: tzinfo
) -> None:
    """Warn if the export has no purchases, or no table for a day: it can lack what GA4 has."""
    lacking = (each for each in matches if each.status is OrderStatus.MISSING or each.reason is OrderReason.NO_TABLE)
    days = {each.order.created_at.astimezone(zone).date() for each in lacking}
    if days and not purchases:
        logger.warning(
            "%s: the export has no purchase in or around this window. Does GA4's BigQuery link leave them out?",
            entry.name,
        )
    if absent := sorted(day for day in days if not listing.shard(day)):
        logger.warning(
            "%s: the export has no table for %s%s. Either GA4 collected nothing then, or the export is late or off.",
            entry.name,
            absent[0],
            f" and {counted(len(absent) - 1, 'later day')}" if absent[1:] else "",
        )
