"""The one matching of a shop's orders to GA4's purchases, on which `reconcile`, `recover` and `fill` all rest."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from gapwatch.core.lazy import lazy
from gapwatch.core.time import Window
from gapwatch.orders.matching.affix import learn_affix
from gapwatch.orders.matching.identity import IdFormat
from gapwatch.orders.matching.pairing import Pairing
from gapwatch.orders.matching.tag_conventions import Convention
from gapwatch.orders.matching.value import ValueBasis
from gapwatch.orders.order import Consent, Order, Purchase


class OrderStatus(StrEnum):
    """Whether GA4 has an order."""

    TRACKED = "tracked"
    MISSING = "missing"
    PENDING = "pending"
    EXCLUDED = "excluded"


class OrderReason(StrEnum):
    """Why an order has its status, as a code. `REASON_TEXTS` has the words."""

    # Tracked
    FILLED = "filled"
    MATCHED_WITHOUT_ID = "matched_without_id"
    # Missing
    CONSENT_DENIED = "declined"
    RENEWAL = "renewal"
    # Pending
    MAYBE_WITHOUT_ID = "maybe_without_id"
    SHARED_ID = "shared_id"
    ID_LOST = "id_lost"
    TOO_RECENT = "too_recent"
    NO_TABLE = "no_table"
    UNMATCHABLE = "unmatchable"
    # Excluded
    TEST = "test_order"
    CANCELLED = "cancelled"
    POINT_OF_SALE = "point_of_sale"
    DRAFT = "draft_order"


REASON_TEXTS = {
    OrderReason.FILLED: "sent by gapwatch fill",
    OrderReason.MATCHED_WITHOUT_ID: "matched by client ID, time and value",
    OrderReason.CONSENT_DENIED: "the buyer declined analytics",
    OrderReason.RENEWAL: "subscription renewal",
    OrderReason.MAYBE_WITHOUT_ID: "may be a purchase that GA4 has with no ID",
    OrderReason.SHARED_ID: "its ID is on a purchase that may be another order's",
    OrderReason.ID_LOST: "its ID was rounded by a spreadsheet",
    OrderReason.TOO_RECENT: "too recent to judge",
    OrderReason.NO_TABLE: "the export has no table for its day",
    OrderReason.UNMATCHABLE: "transaction IDs cannot be matched",
    OrderReason.TEST: "test order",
    OrderReason.CANCELLED: "cancelled",
    OrderReason.POINT_OF_SALE: "point of sale",
    OrderReason.DRAFT: "draft order",
}
# Fewer unmatched purchases than this, in one day or window, are strays rather than a new format.
FEWEST_STRAYS = 3
OFFLINE_CHANNELS = {"pos": OrderReason.POINT_OF_SALE, "shopify_draft_order": OrderReason.DRAFT}


@dataclass(frozen=True, slots=True)
class Match:
    """One order and what GA4 has of it. An excluded order keeps its events too."""

    order: Order
    status: OrderStatus
    reason: OrderReason | None = None
    # Oldest first, with repeats and filled ones.
    purchases: tuple[Purchase, ...] = ()
    refunds: tuple[Purchase, ...] = ()

    @property
    def is_tagged(self) -> bool:
        """Whether the shop's own tag sent it, whatever `fill` did."""
        return any(not purchase.is_filled for purchase in self.purchases)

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
class Matching:
    """The result of matching: each order's status, the purchases left over, and the tag's conventions."""

    # One for each order, in the order given. Each order now has its `affixed_id`, if the tag sends such.
    matches: list[Match]
    # Purchases that belong to no order, with or without an ID. Repeats are kept; refunds are not.
    unmatched: list[Purchase]
    # Each has `.usual` and `.at(time)`, which are None when no purchase of the tag's taught it.
    id_format: Convention[IdFormat]
    value_basis: Convention[ValueBasis]
    # Whether GA4's client IDs are known to be the ones on the orders.
    client_ids_agree: bool
    # Makes a test of whether an order might be one of some purchases, going by time, client and value.
    might_be: Callable[[Iterable[Purchase]], Callable[[Order], bool]]

    def transaction_id(self, order: Order) -> str | None:
        """The ID that the tag would have sent. None if the format is not known, or the order lacks that field."""
        id_format = self.id_format.at(order.created_at)
        return id_format.spell(order) if id_format else None

    def basis_for(self, order: Order) -> ValueBasis:
        """The basis that the tag would have used; by default the total, in the shop's currency."""
        return self.value_basis.at(order.created_at) or ValueBasis()

    def fit(self, span: Window) -> IdFit:
        """How many of the purchases first seen in `span` match an order. The orders must cover the span."""
        return IdFit(*(bisect_left(times, span.end) - bisect_left(times, span.start) for times in self._first_seen))

    @lazy
    def _first_seen(self) -> tuple[list[datetime], list[datetime]]:
        matched = (next((one.at for one in each.purchases if one.shows_id_format), None) for each in self.matches)
        latest_first = sorted(self.unmatched, key=lambda purchase: purchase.at, reverse=True)
        unmatched = {each.transaction_ids[0]: each.at for each in latest_first if each.shows_id_format}
        return sorted(filter(None, matched)), sorted(unmatched.values())


def exclusion(order: Order) -> OrderReason | None:
    """Why GA4 should not have the order, if it should not."""
    if order.is_test:
        return OrderReason.TEST
    return OrderReason.CANCELLED if order.cancelled_at else OFFLINE_CHANNELS.get(order.channel or "")


def is_online(order: Order) -> bool:
    """Whether someone went through a checkout for it. Subscriptions renew even when the site is down."""
    return not (exclusion(order) or order.is_renewal)


def match(orders: Sequence[Order], purchases: Sequence[Purchase]) -> Matching:
    """Match the orders to the purchases.

    It knows no clock: the caller defers the missing orders that the export does not cover yet.
    """
    pairing = Pairing(orders, purchases)
    if affix := learn_affix(orders, pairing.unmatched):
        orders = list(map(affix.applied, orders))
        pairing = Pairing(orders, purchases)
    unmatched = [purchase for purchase in pairing.unmatched if not purchase.is_refund]
    may_have_no_id = pairing.might_be(purchase for purchase in unmatched if not purchase.transaction_ids)
    may_be_unmatched = pairing.might_be(unmatched if any(order.id is None for order in orders) else ())

    def judge(index: int, order: Order, bought: Sequence[Purchase]) -> tuple[OrderStatus, OrderReason | None]:
        if reason := exclusion(order):
            return OrderStatus.EXCLUDED, reason
        if bought:
            return OrderStatus.TRACKED, _how_tracked(bought)
        if index in pairing.contested:
            return OrderStatus.PENDING, OrderReason.SHARED_ID
        if may_have_no_id(order):
            return OrderStatus.PENDING, OrderReason.MAYBE_WITHOUT_ID
        if order.id is None and may_be_unmatched(order):
            return OrderStatus.PENDING, OrderReason.ID_LOST
        if order.consent is Consent.DENIED:
            return OrderStatus.MISSING, OrderReason.CONSENT_DENIED
        return OrderStatus.MISSING, OrderReason.RENEWAL if order.is_renewal else None

    matches = []
    for index, order in enumerate(orders):
        events = sorted(pairing.events.get(index, ()), key=lambda event: event.at)
        bought = tuple(event for event in events if not event.is_refund)
        refunds = tuple(event for event in events if event.is_refund)
        matches.append(Match(order, *judge(index, order, bought), bought, refunds))
    conventions = pairing.conventions
    return Matching(
        matches,
        unmatched,
        conventions.id_format,
        conventions.value_basis,
        conventions.client_ids_agree,
        pairing.might_be,
    )


def _how_tracked(purchases: Sequence[Purchase]) -> OrderReason | None:
    if any(purchase.shows_id_format for purchase in purchases):
        return None
    return OrderReason.FILLED if all(purchase.is_filled for purchase in purchases) else OrderReason.MATCHED_WITHOUT_ID
