"""What to do about each order's purchase."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from gapwatch.config.fill import Fill, Renewals
from gapwatch.core.lazy import lazy
from gapwatch.core.time import Window
from gapwatch.fill.entry import (
    DUE_AFTER,
    OLDEST,
    TRACKED,
    Delivery,
    EntryKind,
    EntryStatus,
    FillReason,
    LedgerEntry,
    OrderKey,
)
from gapwatch.fill.rules.eligibility import Why, consent_refusal, kind_of
from gapwatch.fill.rules.event import Body, VisitorIds, body_of, visitor_of
from gapwatch.fill.rules.proof import Proof
from gapwatch.orders.matching import match
from gapwatch.orders.matching.identity import spellings
from gapwatch.orders.matching.match import Match, Matching
from gapwatch.orders.matching.pairing import NEAR, TAG_DELAY
from gapwatch.orders.order import Consent, Order, Purchase


@dataclass(frozen=True)
class Unlisted:
    """The answer for an order that has no place in the history."""

    answer: str


@dataclass(frozen=True)
class Decision:
    entry: LedgerEntry
    # Set only when this run's evidence allows the send. An entry that was planned earlier may have none.
    # A purchase's items are added later, since they cost much more to read than the rest of an order.
    body: Body | None = None


def unmatchable(matching: Matching, span: Window) -> str | None:
    """Why nothing at all may be sent in this run, if so."""
    fit = matching.fit(span)
    if fit.is_poor:
        return (
            f"{fit.unmatched:,} of GA4's {fit.matched + fit.unmatched:,} recent purchases match no order, "
            "so the transaction ID format has changed or the orders are out of date"
        )
    if not fit.matched:
        return "no purchase from the shop's tag in 30 days matches an order, so its transaction ID format is not known"
    return None


@dataclass(frozen=True)
class PurchaseRules:
    settings: Fill
    matching: Matching
    proof: Proof
    # What `unmatchable` said.
    held_because: str | None
    is_development_store: bool
    # When the ledger was created.
    watching_since: datetime
    # A daily table can lack a purchase that the stream had shown.
    tracked_before: Container[tuple[str, datetime]]
    # Client IDs by `Order.customer_key`.
    subscribers: Mapping[str, str]

    def decide(self, found: Match, known: LedgerEntry | None) -> Decision | Unlisted:
        """`known` is the order's entry in the ledger."""
        order = found.order
        if known and known.sent_at:
            return Decision(known)
        if filled := next((purchase for purchase in found.purchases if purchase.is_filled), None):
            return Decision(self._sent_by_a_lost_ledger(order, filled))
        if self.is_tracked(found):
            return Unlisted(TRACKED)
        if order.is_test or order.cancelled_at:
            return Unlisted(f"not listed: {match.exclusion(order)}")
        if (kind := kind_of(order, self.settings)) is None:
            return Unlisted("not listed: its kind of order is turned off")
        if self.proof.now - order.created_at < DUE_AFTER:
            return Unlisted("waiting: not yet 26 hours old")
        return self._missing(found, kind, known)

    def is_tracked(self, found: Match) -> bool:
        order = found.order
        return bool(
            found.purchases or (order.name, order.created_at) in self.tracked_before or self.proof.reported.has(order)
        )

    def id_doubt(self, since: datetime) -> str | None:
        if self.held_because is None and self.matching.fit(Window(since, self.proof.now)).is_poor:
            return "most of GA4's purchases since then match no order"
        return self.held_because

    def refusal(self, order: Order, known: LedgerEntry | None) -> Why | None:
        """A refusal that was once seen stands, even if the source later loses the attribute."""
        if known and known.reason is FillReason.DECLINED:
            return Why(FillReason.DECLINED)
        return consent_refusal(order, self.settings)

    def visitor(self, order: Order) -> VisitorIds:
        return visitor_of(order, self._first_client_id(order))

    def planned(self, entry: LedgerEntry, order: Order, kind: Why) -> LedgerEntry:
        why = Why(FillReason.VALIDATION_ONLY) if self.is_development_store else kind
        aliases = dict.fromkeys(filter(None, (entry.transaction_id, *spellings(order).values())))
        return replace(entry, reason=why.reason, detail=why.detail, aliases=tuple(aliases))

    def _missing(self, found: Match, kind: Why, known: LedgerEntry | None) -> Decision | Unlisted:
        order, now = found.order, self.proof.now
        entry = self._entry(order)
        is_too_old = now - order.created_at > OLDEST
        id_doubt = self.id_doubt(order.created_at)
        if doubt := id_doubt or self.proof.lacking(order.created_at):
            if known:
                return Decision(known.aged(now))
            ran_out_of_time = is_too_old and not id_doubt and order.created_at + OLDEST > self.watching_since
            if not ran_out_of_time:
                return Unlisted(f"{'not judged' if is_too_old else 'waiting'}: {doubt}")
        if why := self.refusal(order, known):
            return Decision(entry.skipped(*why))
        if found.status is match.OrderStatus.PENDING or self._may_be_unmatched(order):
            return Decision(entry.skipped(FillReason.MAYBE_TRACKED))
        if is_too_old:
            return Decision(
                known if known and known.status is EntryStatus.FAILED else entry.skipped(FillReason.TOO_OLD)
            )
        if entry.transaction_id is None:
            return Unlisted("waiting: the orders source lacks the field that the tag uses as the transaction ID")
        if self._first_client_id(order):
            kind = Why(FillReason.RENEWAL_SAME_USER)
        entry = self.planned(entry, order, kind)
        amounts = self.matching.basis_for(order).amounts(order)
        return Decision(entry, body_of(entry, self.visitor(order), tax=amounts.tax, shipping=amounts.shipping))

    def _entry(self, order: Order) -> LedgerEntry:
        basis = self.matching.basis_for(order)
        return LedgerEntry(
            OrderKey.of(order),
            EntryKind.PURCHASE,
            order.created_at,
            EntryStatus.PLANNED,
            basis.value(order),
            basis.amounts(order).currency,
            has_consent=order.consent is Consent.GRANTED,
            transaction_id=self.matching.transaction_id(order),
        )

    def _sent_by_a_lost_ledger(self, order: Order, filled: Purchase) -> LedgerEntry:
        entry = self._entry(order)
        return replace(
            entry,
            at=filled.at,
            status=EntryStatus.SENT,
            value=entry.value if filled.value is None else filled.value,
            currency=filled.currency or entry.currency,
            transaction_id=next(iter(filled.transaction_ids), None),
            aliases=tuple(dict.fromkeys(spellings(order).values())),
            # The earliest that it can have been sent.
            sent_at=min(filled.at + DUE_AFTER, self.proof.now),
            delivery=Delivery.IN_EXPORT,
        )

    def _first_client_id(self, order: Order) -> str | None:
        is_wanted = order.is_renewal and self.settings.renewals is Renewals.FIRST_CUSTOMER
        return self.subscribers.get(order.customer_key or "") if is_wanted else None

    def _may_be_unmatched(self, order: Order) -> bool:
        """A purchase under an ID that matches no order says no more than one without.

        After a brief change of format, most purchases match again, and only this protects the orders of that time.
        """
        first = bisect_left(self._unmatched, order.created_at - NEAR, key=_time)
        last = bisect_right(self._unmatched, order.created_at + NEAR, key=_time)
        near = [purchase for purchase in self._unmatched[first:last] if not self._is_anothers(purchase, order)]
        return self.matching.might_be(near)(order)

    def _is_anothers(self, purchase: Purchase, order: Order) -> bool:
        """A new tag may bring new client IDs along with its new format, so the time must differ too."""
        is_other_client = self.matching.client_ids_agree and len({purchase.client_id, order.client_id} - {None}) == 2
        return bool(purchase.transaction_ids) and is_other_client and abs(purchase.at - order.created_at) > TAG_DELAY

    @lazy
    def _unmatched(self) -> list[Purchase]:
        return sorted(self.matching.unmatched, key=_time)


def _time(purchase: Purchase) -> datetime:
    return purchase.at
