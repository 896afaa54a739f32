"""Why a transaction that the export lacks gets no row, or loses the one that it had."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from gapwatch.core.time import Window
from gapwatch.orders.matching.match import Matching
from gapwatch.orders.matching.status import OrderReason
from gapwatch.orders.matching.timing import NEAR, SAME_MOMENT, between, time_of
from gapwatch.orders.order import Order, Purchase
from gapwatch.recover.merge.group import TransactionGroup
from gapwatch.recover.merge.sources import SourceData

# Logs that lack this many of the table's hits, and show none of them, are another server's and not a correction.
HITS_OF_ANOTHER_LOG = 3
# With one of these, GA4 may have lost the sale after all.
UNDECIDED = (
    OrderReason.MAYBE_WITHOUT_ID,
    OrderReason.MAYBE_OTHER_ID,
    OrderReason.SHARED_ID,
    OrderReason.ID_LOST,
    OrderReason.UNKNOWN_KIND,
)


class RowReason(StrEnum):
    """Why there is no row, beside the reasons of an order and of a junk hit."""

    NO_ORDER = "no_order"
    NOT_IN_LOGS = "not_in_logs"
    NOT_IN_EXPORT = "not_in_export"
    UNDONE = "undone"


class Objections:
    """Judges the groups of one run. A reason is a code: an OrderReason, a RowReason or a junk hit's."""

    def __init__(
        self, groups: Sequence[TransactionGroup], matching: Matching, sources: SourceData, window: Window
    ) -> None:
        self._sources, self._window = sources, window
        self._visibility = matching.visibility
        self._junk = sorted((hit for hit, _ in sources.junk), key=time_of)
        self._junk_reasons = {id(hit): reason for hit, reason in sources.junk}
        logged = [each for each in groups if each.stored and each.is_in_sgtm and sources.logs_would_show(each.at)]
        self._is_same_log = len(logged) < HITS_OF_ANOTHER_LOG or any(map(_has_fresh_hit, logged))

        orderless = [each for each in groups if not each.order and each.events]
        # A purchase with a hit of its own is not that of any other hit.
        self._unlogged = _first_events(each for each in orderless if each.is_in_export and not each.is_in_sgtm)
        counted = [each for each in orderless if each.is_in_export or (each.stored and not self._of_hit(each))]
        self._doubt = matching.doubts.among(_first_events(counted))
        self._doubt_of_logged = matching.doubts.among(self._unlogged)

    def of(self, each: TransactionGroup) -> str | None:
        if each.is_in_export:
            return None
        if each.order:
            return self._of_order(each, each.order)
        return self._of_hit(each) if each.events else RowReason.NOT_IN_EXPORT

    def _orders_lack(self, each: TransactionGroup) -> bool:
        """Whether the orders would have this one, if it were real. Outside the window, its row is another run's."""
        covered = self._sources.covered
        return bool(covered and each.at in covered and each.at in self._window and not self._sources.is_unmatchable)

    def _of_order(self, each: TransactionGroup, order: Order) -> str | None:
        if not each.is_order_fresh:
            return RowReason.NO_ORDER if self._orders_lack(each) else None
        if reason := self._why_unseen(each, order):
            return reason
        if each.events:
            return self._doubt_of_logged(order)
        return OrderReason.UNMATCHABLE if self._sources.is_unmatchable and not each.stored else self._doubt(order)

    def _why_unseen(self, each: TransactionGroup, order: Order) -> OrderReason | None:
        reason = self._visibility.objection(order)
        if reason in (None, OrderReason.TEST, OrderReason.CANCELLED):
            return reason
        if each.events:
            # Its hit shows that the tag did see it, which leaves only whether it was paid.
            return OrderReason.UNPAID if self._visibility.of_payment(order) is OrderReason.UNPAID else None
        # The run that stored it had the days around it to learn from, and this one may have fewer.
        was_judged = any(not row.is_unchecked for row in each.stored)
        return None if was_judged and (reason is OrderReason.UNKNOWN_KIND or each.at not in self._window) else reason

    def _of_hit(self, each: TransactionGroup) -> str | None:
        first, is_fresh = each.events[0], _has_fresh_hit(each)
        if each.stored and not is_fresh:
            for junk in between(self._junk, first.at - SAME_MOMENT, first.at + SAME_MOMENT):
                if junk.value == first.value and set(junk.transaction_ids) <= set(first.transaction_ids):
                    return self._junk_reasons[id(junk)]
            if self._is_same_log and first.at in self._window and self._sources.logs_would_show(first.at):
                return RowReason.NOT_IN_LOGS
        if self._sources.orders is not None and (not each.stored or self._orders_lack(each)):
            return RowReason.NO_ORDER
        for exported in between(self._unlogged, first.at - NEAR, first.at + NEAR):
            if _may_be_one(first, exported):
                has_ids = first.transaction_ids and exported.transaction_ids
                return OrderReason.MAYBE_OTHER_ID if has_ids else OrderReason.MAYBE_WITHOUT_ID
        return None


def _first_events(groups: Iterable[TransactionGroup]) -> list[Purchase]:
    return sorted((each.events[0] for each in groups), key=time_of)


def _has_fresh_hit(each: TransactionGroup) -> bool:
    return any(sighting.is_in_sgtm and not sighting.is_stored for sighting in each.sightings)


def _may_be_one(hit: Purchase, exported: Purchase) -> bool:
    """Whether a hit may be a purchase nearby in the export, which the server gave another ID or none."""
    is_same_moment = abs(hit.at - exported.at) <= SAME_MOMENT
    if hit.transaction_ids and exported.transaction_ids:
        return is_same_moment and hit.value == exported.value
    is_same_buyer = hit.client_id is not None and hit.client_id == exported.client_id
    return is_same_buyer or hit.value == exported.value or (is_same_moment and not (hit.value and exported.value))
