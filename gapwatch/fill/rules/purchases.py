"""What to do about each order's purchase."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from gapwatch.config.fill import Fill, Renewals
from gapwatch.core.lazy import lazy
from gapwatch.core.time import Window
from gapwatch.fill.entry import DUE_AFTER, OLDEST, Delivery, EntryKind, EntryStatus, LedgerEntry, OrderKey
from gapwatch.fill.reasons import Answer, AnswerStatus, FillReason, Why
from gapwatch.fill.rules.eligibility import consent_refusal, kind_of
from gapwatch.fill.rules.event import Body, VisitorIds, body_of, visitor_of
from gapwatch.fill.rules.proof import Proof
from gapwatch.orders.matching.identity import spellings
from gapwatch.orders.matching.match import Match, Matching, OrderStatus
from gapwatch.orders.matching.pairing import NEAR, TAG_DELAY
from gapwatch.orders.order import Consent, Order, Purchase


@dataclass(frozen=True)
class Decision:
    """An entry for the ledger, and the request to make if it may be sent now."""

    entry: LedgerEntry
    # Set only when this run's evidence allows the send. An entry that was planned earlier may have none.
    # A purchase's items are added later, since they cost much more to read than the rest of an order.
    body: Body | None = None


def unmatchable(matching: Matching, span: Window) -> Why | None:
    """Why nothing at all may be sent in this run, if so."""
    fit = matching.fit(span)
    if fit.is_poor:
        return Why(FillReason.IDS_UNMATCHED, (fit.unmatched, fit.matched + fit.unmatched))
    if not fit.matched:
        return Why(FillReason.ID_FORMAT_UNKNOWN)
    return None


@dataclass(frozen=True)
class PurchaseRules:
    """Decides whether each order's purchase is sent, skipped or left to wait."""

    settings: Fill
    matching: Matching
    proof: Proof
    # What `unmatchable` said.
    held_because: Why | None
    is_development_store: bool
    # When the ledger was created.
    watching_since: datetime
    # A daily table can lack a purchase that the stream had shown.
    tracked_before: Container[tuple[str, datetime]]
    # Client IDs by `Order.customer_key`.
    subscribers: Mapping[str, str]

    def decide(self, found: Match, known: LedgerEntry | None) -> Decision | Answer:
        """The order's entry for the ledger, or only an answer if it has no place in the history.

        `known` is the entry that the ledger has for it already.
        """
        order = found.order
        if known and known.sent_at:
            return Decision(known)
        if filled := next((purchase for purchase in found.purchases if purchase.is_filled), None):
            return Decision(self._sent_by_a_lost_ledger(order, filled))
        if self.is_tracked(found):
            return Answer(AnswerStatus.TRACKED)
        if order.is_test:
            return Answer(AnswerStatus.NOT_LISTED, Why(FillReason.TEST_ORDER))
        if order.cancelled_at:
            return Answer(AnswerStatus.NOT_LISTED, Why(FillReason.CANCELLED))
        if (kind := kind_of(order, self.settings)) is None:
            return Answer(AnswerStatus.NOT_LISTED, Why(FillReason.KIND_OFF))
        if self.proof.now - order.created_at < DUE_AFTER:
            return Answer(AnswerStatus.WAITING, Why(FillReason.TOO_RECENT))
        return self._missing(found, kind, known)

    def is_tracked(self, found: Match) -> bool:
        order = found.order
        return bool(
            found.purchases or (order.name, order.created_at) in self.tracked_before or self.proof.reported.has(order)
        )

    def id_problem(self, since: datetime) -> Why | None:
        if self.held_because is None and self.matching.fit(Window(since, self.proof.now)).is_poor:
            return Why(FillReason.LATER_IDS_UNMATCHED)
        return self.held_because

    def refusal(self, order: Order, known: LedgerEntry | None) -> Why | None:
        """Why the order may not be sent for want of consent, if so.

        A refusal that was once seen stands, even if the source later loses the attribute.
        """
        if known and known.reason is FillReason.DECLINED:
            return Why(FillReason.DECLINED)
        return consent_refusal(order, self.settings)

    def visitor(self, order: Order) -> VisitorIds:
        return visitor_of(order, self._first_client_id(order))

    def planned(self, entry: LedgerEntry, order: Order, kind: Why) -> LedgerEntry:
        why = Why(FillReason.VALIDATION_ONLY) if self.is_development_store else kind
        aliases = dict.fromkeys(filter(None, (entry.transaction_id, *spellings(order).values())))
        return replace(entry.because(why), aliases=tuple(aliases))

    def _missing(self, found: Match, kind: Why, known: LedgerEntry | None) -> Decision | Answer:
        order, now = found.order, self.proof.now
        entry = self._entry(order)
        is_too_old = now - order.created_at > OLDEST
        id_problem = self.id_problem(order.created_at)
        if obstacle := id_problem or self.proof.lacking(order.created_at):
            if known:
                return Decision(known.aged(now))
            ran_out_of_time = is_too_old and not id_problem and order.created_at + OLDEST > self.watching_since
            if not ran_out_of_time:
                return Answer(AnswerStatus.NOT_JUDGED if is_too_old else AnswerStatus.WAITING, obstacle)
        if why := self.refusal(order, known):
            return Decision(entry.skipped(why))
        if found.status is OrderStatus.PENDING or self._may_be_unmatched(order):
            return Decision(entry.skipped(Why(FillReason.MAYBE_TRACKED)))
        if is_too_old:
            return Decision(
                known if known and known.status is EntryStatus.FAILED else entry.skipped(Why(FillReason.TOO_OLD))
            )
        if entry.transaction_id is None:
            return Answer(AnswerStatus.WAITING, Why(FillReason.NO_ID_FIELD))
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
        """Whether the order might be a nearby purchase whose ID matches no order.

        After a brief change of format, most purchases match again, and only this protects the orders of that time.
        """
        first = bisect_left(self._unmatched, order.created_at - NEAR, key=_time)
        last = bisect_right(self._unmatched, order.created_at + NEAR, key=_time)
        near = [purchase for purchase in self._unmatched[first:last] if not self._is_anothers(purchase, order)]
        return self.matching.might_be(near)(order)

    def _is_anothers(self, purchase: Purchase, order: Order) -> bool:
        """Whether the purchase is plainly another buyer's.

        A new tag may bring new client IDs along with its new format, so the time must differ too.
        """
        is_other_client = self.matching.client_ids_agree and len({purchase.client_id, order.client_id} - {None}) == 2
        return bool(purchase.transaction_ids) and is_other_client and abs(purchase.at - order.created_at) > TAG_DELAY

    @lazy
    def _unmatched(self) -> list[Purchase]:
        return sorted(self.matching.unmatched, key=_time)


def _time(purchase: Purchase) -> datetime:
    return purchase.at
