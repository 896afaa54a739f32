"""What to do about each order's purchase."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from gapwatch.config.fill import Fill, Renewals
from gapwatch.core.lazy import lazy
from gapwatch.core.time import Window
from gapwatch.fill.entry import DUE_AFTER, OLDEST, Delivery, EntryKind, EntryStatus, LedgerEntry, OrderKey
from gapwatch.fill.reasons import Answer, AnswerStatus, FillReason, Why
from gapwatch.fill.rules.eligibility import consent_refusal, kind_of, not_a_sale
from gapwatch.fill.rules.event import Body, VisitorIds, body_of, is_client_id, visitor_of
from gapwatch.fill.rules.proof import Proof
from gapwatch.orders.matching.identity import spellings
from gapwatch.orders.matching.match import Match, Matching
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
    fit = matching.fit(span, by_id=True)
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
        if reason := not_a_sale(order, self.matching.visibility):
            return Answer(AnswerStatus.NOT_LISTED, Why(reason))
        if (kind := kind_of(order, self.settings, self.matching.visibility)) is None:
            return Answer(AnswerStatus.NOT_LISTED, Why(FillReason.KIND_OFF))
        if self.proof.now - order.created_at < DUE_AFTER:
            return Answer(AnswerStatus.WAITING, Why(FillReason.TOO_RECENT))
        return self._missing(found, kind, known)

    def is_tracked(self, found: Match) -> bool:
        order = found.order
        # While most IDs match no order, these may be another shop's purchases, so only an ID proves anything.
        has_purchase = found.is_matched_by_id or bool(found.purchases and not self.held_because)
        return has_purchase or (order.name, order.created_at) in self.tracked_before or self.proof.reported.has(order)

    def id_problem(self, since: datetime) -> Why | None:
        if self.held_because is None and self.matching.fit(Window(since, self.proof.now), by_id=True).is_poor:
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
        known = self.matching.conventions.client_id_in_ga4(order)
        return visitor_of(
            replace(order, client_id=known) if is_client_id(known) else order, self._first_client_id(order)
        )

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
        if self._doubt(order) or self._find_lookalike(order):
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

    @lazy
    def _doubt(self) -> Callable[[Order], object]:
        return self.matching.doubts.among(self.matching.unmatched)

    @lazy
    def _find_lookalike(self) -> Callable[[Order], Purchase | None]:
        """Finds a purchase that an order might be, more warily than `reconcile` does, as nothing takes a send back.

        After a brief change of format, most purchases match again, and only this protects the orders of that time.
        What looks like a repeat from another device may be the next buyer's, under a stuck ID.
        """
        repeats = (
            event
            for each in self.matching.matches
            for event in each.purchases[1:]
            if event.client_id != each.purchases[0].client_id and event.value and not event.is_filled
        )
        return self.matching.doubts.lookalikes.finder([*self.matching.unmatched, *repeats], is_wary=True)
