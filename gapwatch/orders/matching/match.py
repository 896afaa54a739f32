"""The one matching of a shop's orders to GA4's purchases, on which `reconcile`, `recover` and `fill` all rest."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from gapwatch.core.lazy import lazy
from gapwatch.core.time import Window
from gapwatch.orders.matching.affix import learn_affix
from gapwatch.orders.matching.circumstances import Circumstances
from gapwatch.orders.matching.identity import formats_of
from gapwatch.orders.matching.lookalikes import Lookalikes
from gapwatch.orders.matching.pairing import Pairing
from gapwatch.orders.matching.status import OrderReason, OrderStatus
from gapwatch.orders.matching.tag_conventions import TagConventions
from gapwatch.orders.matching.timing import time_of
from gapwatch.orders.matching.value import ValueBasis
from gapwatch.orders.matching.visibility import NOTHING_KNOWN, KnownKinds, Visibility
from gapwatch.orders.order import Consent, Order, Purchase

# Fewer unmatched purchases than this, in one day or window, are strays rather than a new format.
FEWEST_STRAYS = 3
ALL_TIME = Window(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))
# Any other order that GA4 has is tracked, though no tag was expected to see it.
EXCLUDED_EVEN_IN_GA4 = (OrderReason.TEST, OrderReason.CANCELLED, OrderReason.POINT_OF_SALE, OrderReason.DRAFT)


@dataclass(frozen=True, slots=True)
class Match:
    """One order and what GA4 has of it. An excluded order keeps its events too."""

    order: Order
    status: OrderStatus
    reason: OrderReason | None = None
    # Oldest first, with repeats and filled ones.
    purchases: tuple[Purchase, ...] = ()
    refunds: tuple[Purchase, ...] = ()
    # Whether a tag should have seen it.
    is_expected: bool = True
    # Whether one of its purchases carries its ID, and was not only tied to it by its circumstances.
    is_matched_by_id: bool = False

    @property
    def is_tagged(self) -> bool:
        """Whether the shop's own tag sent it, whatever `fill` did."""
        return _is_tagged(self.purchases)

    def deferred(self, reason: OrderReason | None) -> "Match":
        """The match, made pending if it is missing and there is a reason not to judge it yet."""
        return (
            replace(self, status=OrderStatus.PENDING, reason=reason)
            if reason and self.status is OrderStatus.MISSING
            else self
        )


@dataclass(frozen=True)
class IdFit:
    """How many of the tag's distinct purchases match an order. Those with no ID say nothing of the ID format."""

    matched: int
    unmatched: int

    @property
    def is_poor(self) -> bool:
        """Whether over half match no order, so that the IDs are in a format that gapwatch does not know."""
        return self.unmatched > self.matched


@dataclass(frozen=True)
class Doubts:
    """Tells which orders might be purchases that no order has."""

    lookalikes: Lookalikes
    # Purchases, each with an order that it might be although it is not near, and the reason.
    far: list[tuple[Purchase, Order, OrderReason | None]]

    def among(self, purchases: Iterable[Purchase]) -> Callable[[Order], OrderReason | None]:
        """A function that gives the reason why an order might be one of these purchases, if it might."""
        counted = {id(purchase): purchase for purchase in purchases}
        find_near = self.lookalikes.finder(counted.values())
        far = {id(order): (purchase, reason) for purchase, order, reason in self.far if id(purchase) in counted}

        def doubt(order: Order) -> OrderReason | None:
            purchase, reason = far.get(id(order)) or (find_near(order), None)
            if reason or purchase is None:
                return reason
            if not purchase.transaction_ids:
                return OrderReason.MAYBE_WITHOUT_ID
            return OrderReason.ID_LOST if order.is_id_lost else OrderReason.MAYBE_OTHER_ID

        return doubt


@dataclass(frozen=True)
class Matching:
    """The result of matching: each order's status, the purchases left over, and the tag's conventions."""

    # One for each order, in the order given. Each order now has its `affixed_id`, if the tag sends such.
    matches: list[Match]
    # The events of each purchase that belongs to no order, with or without an ID. Refunds are left out.
    strays: list[list[Purchase]]
    conventions: TagConventions
    visibility: Visibility
    doubts: Doubts

    @property
    def unmatched(self) -> list[Purchase]:
        return [event for stray in self.strays for event in stray]

    def transaction_id(self, order: Order) -> str | None:
        """The ID that the tag would have sent. None if the format is not known, or the order lacks that field."""
        id_format = self.conventions.id_format.at(order.created_at)
        return id_format.spell(order) if id_format else None

    def basis_for(self, order: Order) -> ValueBasis:
        """The basis that the tag would have used; by default the total, in the shop's currency."""
        return self.conventions.value_basis.at(order.created_at) or ValueBasis()

    def fit(self, span: Window, *, by_id: bool = False) -> IdFit:
        """How many of the purchases first seen in `span` match an order. The orders must cover the span.

        With `by_id`, one that only its circumstances tie to an order counts as unmatched.
        """
        spelled, tied, strays = (bisect_left(at, span.end) - bisect_left(at, span.start) for at in self._first_seen)
        return IdFit(spelled, tied + strays) if by_id else IdFit(spelled + tied, strays)

    @lazy
    def _first_seen(self) -> tuple[list[datetime], list[datetime], list[datetime]]:
        def times(purchases: Iterable[Sequence[Purchase]]) -> list[datetime]:
            firsts = (next((event.at for event in events if event.shows_id_format), None) for events in purchases)
            return sorted(filter(None, firsts))

        spelled = times(each.purchases for each in self.matches if each.is_matched_by_id)
        tied = times(each.purchases for each in self.matches if each.purchases and not each.is_matched_by_id)
        return spelled, tied, times(self.strays)


def match(
    orders: Sequence[Order],
    purchases: Sequence[Purchase],
    known: KnownKinds = NOTHING_KNOWN,
    covered: Window | None = ALL_TIME,
) -> Matching:
    """Match the orders to the purchases. `covered` is the time for which `orders` are all the shop's orders.

    It knows no clock: the caller defers the missing orders that the export does not cover yet.
    """
    pairing = Pairing(orders, purchases)
    if affix := learn_affix(orders, pairing.unmatched):
        orders = list(map(affix.applied, orders))
        pairing = Pairing(orders, purchases)
    had_id = list(map(_is_tagged, pairing.events))
    lookalikes = Lookalikes(orders, pairing.conventions)
    circumstances = Circumstances(pairing, lookalikes, covered)
    tagged = list(map(_is_tagged, pairing.events))
    # Where few IDs fit an order, the purchases that were paired without one have the most to teach.
    conventions = TagConventions(pairing.examples()) if 2 * sum(had_id) < sum(tagged) else pairing.conventions
    examples = (pair for pair in zip(orders, tagged, strict=True) if covered and pair[0].created_at in covered)
    visibility = Visibility(known, examples)
    doubts = Doubts(lookalikes, _far_doubts(pairing, circumstances))
    doubt = doubts.among(stray[0] for stray in circumstances.strays)
    matches = [
        _judged(order, events, is_by_id, visibility.objection(order), doubt)
        for order, events, is_by_id in zip(orders, pairing.events, had_id, strict=True)
    ]
    return Matching(matches, circumstances.strays, conventions, visibility, doubts)


def _is_tagged(events: Iterable[Purchase]) -> bool:
    return any(not (event.is_filled or event.is_refund) for event in events)


def _far_doubts(pairing: Pairing, circumstances: Circumstances) -> list[tuple[Purchase, Order, OrderReason | None]]:
    far: list[tuple[Purchase, Order, OrderReason | None]] = []
    for stray in circumstances.strays:
        if (index := circumstances.possible_late_owner(stray[0])) is not None:
            far += [(event, pairing.orders[index], None) for event in stray]
    for purchase, candidates in pairing.contested:
        far += [(purchase, pairing.orders[index], OrderReason.SHARED_ID) for index in candidates]
    return far


def _judged(
    order: Order,
    events: tuple[Purchase, ...],
    had_id: bool,
    objection: OrderReason | None,
    doubt: Callable[[Order], OrderReason | None],
) -> Match:
    events = tuple(sorted(events, key=time_of)) if len(events) > 1 else events
    refunds = tuple(event for event in events if event.is_refund)
    bought = tuple(event for event in events if not event.is_refund) if refunds else events
    reason: OrderReason | None
    is_by_id = had_id and _is_tagged(bought)
    if objection in EXCLUDED_EVEN_IN_GA4 or (objection not in (None, OrderReason.UNKNOWN_KIND) and not bought):
        status, reason = OrderStatus.EXCLUDED, objection
    elif bought:
        status, reason = OrderStatus.TRACKED, None if is_by_id else _how_tracked(order, bought)
    elif reason := objection or doubt(order):
        status = OrderStatus.PENDING
    else:
        status, reason = OrderStatus.MISSING, OrderReason.CONSENT_DENIED if order.consent is Consent.DENIED else None
    return Match(order, status, reason, bought, refunds, objection is None, is_by_id)


def _how_tracked(order: Order, purchases: Sequence[Purchase]) -> OrderReason | None:
    tagged = [purchase for purchase in purchases if not purchase.is_filled]
    if not tagged:
        return OrderReason.FILLED
    if any(formats_of(purchase.transaction_ids, order) for purchase in tagged):
        return None
    is_by_client = order.client_id and any(purchase.client_id == order.client_id for purchase in tagged)
    if is_by_client:
        return OrderReason.MATCHED_WITHOUT_ID
    return OrderReason.MATCHED_BY_VALUE if any(purchase.value for purchase in tagged) else OrderReason.MATCHED_BY_TIME
