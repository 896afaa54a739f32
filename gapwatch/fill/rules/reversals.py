"""What to do about an order's refunds and its cancellation. Together they never deduct more than the purchase."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from gapwatch.config.fill import Fill
from gapwatch.fill.entry import DUE_AFTER, OLDEST, Delivery, EntryKind, EntryStatus, LedgerEntry, OrderKey
from gapwatch.fill.reasons import FillReason, Why
from gapwatch.fill.rules.eligibility import kind_of
from gapwatch.fill.rules.event import VisitorIds, body_of
from gapwatch.fill.rules.purchases import Decision, PurchaseRules
from gapwatch.orders.matching.match import Match
from gapwatch.orders.matching.value import TOLERANCE
from gapwatch.orders.order import CENT, Consent, Order, Purchase


class Reversal(NamedTuple):
    """A refund or a cancellation."""

    kind: EntryKind
    at: datetime
    refund_id: str | None
    # In the shop's currency.
    amount: Decimal


class RefundablePurchase(NamedTuple):
    """The purchase as GA4 has it, or will once the dry run ends."""

    transaction_id: str | None
    value: Decimal
    currency: str
    client_id: str
    is_in_ga4: bool = True


def reversals_of(order: Order, settings: Fill) -> list[Reversal]:
    """The order's refunds and cancellation, as far as the settings turn them on.

    The cancellation comes last, since it takes whatever the refunds leave.
    """
    if order.is_test:
        return []
    reversals = sorted(
        Reversal(EntryKind.REFUND, refund.created_at, refund.id, refund.amount)
        for refund in order.refunds
        if settings.refunds and refund.created_at and refund.amount > 0
    )
    if settings.cancellations and order.cancelled_at:
        reversals.append(Reversal(EntryKind.CANCELLATION, order.cancelled_at, None, order.amounts.total))
    return reversals


def decide_reversals(
    rules: PurchaseRules, found: Match, known: Sequence[LedgerEntry], since: datetime
) -> Iterator[Decision]:
    """Decide whether each of an order's refunds, and its cancellation, is sent or skipped.

    `known` holds the order's entries in the ledger. Reversals from before `since` are not judged.
    """
    order, now = found.order, rules.proof.now
    purchase = next((entry for entry in known if entry.kind is EntryKind.PURCHASE), None)
    refundable = _refundable(rules, found, purchase)
    if refundable is None and kind_of(order, rules.settings, rules.matching.visibility) is None:
        return
    sent = [entry for entry in known if entry.sent_at and entry.kind is not EntryKind.PURCHASE]
    theirs = [event for event in found.refunds if not (event.is_filled and any(e.at == event.at for e in sent))]
    deductions = Deductions(order, refundable, theirs, sum((entry.value for entry in sent), Decimal()))
    for reversal in reversals_of(order, rules.settings):
        entry = deductions.entry(reversal)
        earlier = next((other for other in known if other.is_same_event(entry)), None)
        if (earlier and earlier.sent_at) or reversal.at < since or now - reversal.at < DUE_AFTER:
            continue
        if rules.id_problem(reversal.at) or rules.proof.lacking(reversal.at, is_purchase=False):
            continue
        if why := rules.refusal(order, purchase or earlier) or deductions.obstacle(reversal, entry.value, now):
            yield Decision(entry.skipped(why))
        elif refundable:
            deductions.deducted += entry.value
            body = body_of(entry, VisitorIds(refundable.client_id, None)) if refundable.is_in_ga4 else None
            yield Decision(rules.planned(entry, order, Why()), body)


def _refundable(rules: PurchaseRules, found: Match, entry: LedgerEntry | None) -> RefundablePurchase | None:
    order = found.order
    client_id = rules.visitor(order).client_id
    if rules.is_tracked(found):
        seen = found.purchases[0] if found.purchases else Purchase(order.created_at, ())
        basis = rules.matching.basis_for(order)
        return RefundablePurchase(
            next(iter(seen.transaction_ids), None) or rules.matching.transaction_id(order),
            basis.value(order) if seen.value is None else seen.value,
            seen.currency or basis.amounts(order).currency,
            seen.client_id or client_id,
        )
    if entry is None:
        return None
    is_validated = rules.is_development_store and entry.status is EntryStatus.SENT
    is_in_ga4 = is_validated or entry.delivery in (Delivery.ACCEPTED, Delivery.IN_EXPORT)
    if is_in_ga4 or entry.status is EntryStatus.PLANNED:
        return RefundablePurchase(entry.transaction_id, entry.value, entry.currency, client_id, is_in_ga4)
    return None


class Deductions:
    """What has been deducted from one order's purchase: by `fill`, and by `theirs`, GA4's other refund events."""

    def __init__(
        self, order: Order, refundable: RefundablePurchase | None, theirs: Sequence[Purchase], deducted: Decimal
    ) -> None:
        self.order = order
        self.refundable = refundable
        self.deducted = deducted
        self.in_ga4: set[str | None] = set()
        # An event that fits none of the shop's refunds could stand for any of them, or for the whole order.
        self.is_unclear = False
        for event in dict.fromkeys(theirs):
            fitting = [
                (abs((refund.created_at or event.at) - event.at), refund.id, refund.amount)
                for refund in order.refunds
                if refund.id not in self.in_ga4 and self._fits(event, refund.amount)
            ]
            if fitting:
                _, refund_id, amount = min(fitting)
                self.in_ga4.add(refund_id)
                self.deducted += self._share(amount)
            else:
                self.is_unclear = True

    def entry(self, reversal: Reversal) -> LedgerEntry:
        """The reversal's ledger entry, worth its share of the purchase, or as much of that as is left."""
        refundable = self.refundable
        entry = LedgerEntry(
            OrderKey.of(self.order),
            reversal.kind,
            reversal.at,
            EntryStatus.PLANNED,
            reversal.amount,
            self.order.amounts.currency,
            has_consent=self.order.consent is Consent.GRANTED,
            refund_id=reversal.refund_id,
        )
        if refundable is None:
            return entry
        value = max(min(self._share(reversal.amount), refundable.value - self.deducted), Decimal())
        return replace(entry, value=value, currency=refundable.currency, transaction_id=refundable.transaction_id)

    def obstacle(self, reversal: Reversal, value: Decimal, now: datetime) -> Why | None:
        if self.refundable is None or self.refundable.transaction_id is None:
            return Why(FillReason.NO_PURCHASE)
        if self.is_unclear or reversal.refund_id in self.in_ga4 or not value:
            return Why(FillReason.REFUND_IN_GA4)
        return Why(FillReason.TOO_OLD) if now - reversal.at > OLDEST else None

    def _share(self, amount: Decimal) -> Decimal:
        """What a refund of this amount deducts from the purchase in GA4.

        The shop refunds out of its total, and GA4 may hold the subtotal, or another currency.
        """
        total = self.order.amounts.total
        if self.refundable is None or not total or self.refundable.value == total:
            return amount
        return self.refundable.value if amount >= total else (amount * self.refundable.value / total).quantize(CENT)

    def _fits(self, event: Purchase, amount: Decimal) -> bool:
        return event.value is not None and any(
            abs(abs(event.value) - value) <= TOLERANCE for value in (amount, self._share(amount))
        )
