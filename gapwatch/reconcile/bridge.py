"""The bridge from the shop's revenue to GA4's: each order and each purchase on the line that explains it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from gapwatch.core.lazy import lazy
from gapwatch.orders.matching.match import Match
from gapwatch.orders.matching.repeats import group_repeats
from gapwatch.orders.matching.status import OrderReason, OrderStatus
from gapwatch.orders.matching.value import TOLERANCE, is_other_value
from gapwatch.orders.order import NO_CURRENCY, Consent, Purchase
from gapwatch.reconcile.losses import Losses
from gapwatch.reconcile.run import Reconciliation

ZERO = Decimal("0.00")


class BridgeLine(StrEnum):
    """A reason for GA4's revenue to differ from the shop's, in the order in which they are shown."""

    UNSEEN = "no_tag_could_see"
    UNPAID = "unpaid"
    CANCELLED = "cancelled"
    DECLINED = "declined_consent"
    BLOCKING = "everyday_blocking"
    OUTAGES = "outages"
    CAUSE = "named_cause"
    UNDECIDED = "undecided"
    TAX_AND_SHIPPING = "tax_and_shipping"
    DIFFERENT_VALUES = "different_values"
    OTHER_CURRENCY = "other_currency"
    OTHER_PERIOD = "other_period"
    DUPLICATES = "duplicates"
    CANCELLED_IN_GA4 = "cancelled_in_ga4"
    NO_ORDER = "no_order"
    ROUNDING = "rounding"


class Entry(NamedTuple):
    """An order, a purchase, or an order with its purchase. Its line explains `ga4` less `shop`."""

    # None when the two agree.
    line: BridgeLine | None
    currency: str
    match: Match | None
    purchase: Purchase | None = None
    # False for a purchase that is listed apart from its order.
    is_order: bool = True

    @property
    def shop(self) -> Decimal:
        return self.match.order.amounts.total if self.match and self.is_order else ZERO

    @property
    def ga4(self) -> Decimal:
        return self.purchase.value if self.purchase and self.purchase.value else ZERO


@dataclass
class CurrencyBridge:
    """One currency's figures. `shop` and the `lines` add up to `ga4`."""

    shop: Decimal = ZERO
    ga4: Decimal = ZERO
    lines: dict[BridgeLine, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    # How many entries each line has.
    counts: Counter[BridgeLine] = field(default_factory=Counter)
    # Neither side is net of these: what the shop has refunded on the window's orders, and GA4's refund events in it.
    refunded_by_shop: Decimal = ZERO
    refunded_in_ga4: Decimal = ZERO

    def round(self) -> None:
        """Round as far as the shop does, since GA4's values may have more decimals, and keep the sum exact."""
        self.ga4, self.refunded_in_ga4 = self.ga4.quantize(self.shop), self.refunded_in_ga4.quantize(self.shop)
        self.lines = {line: self.lines[line].quantize(self.shop) + ZERO for line in BridgeLine if line in self.lines}
        if rest := self.ga4 - self.shop - sum(self.lines.values()):
            self.lines[BridgeLine.ROUNDING] = rest


@dataclass(frozen=True)
class Bridge:
    """Sorts a reconciliation's orders and purchases into lines."""

    result: Reconciliation
    losses: Losses
    # Older purchases that some with no order may be repeats of.
    earlier: Sequence[Purchase] = ()

    @lazy
    def currencies(self) -> dict[str, CurrencyBridge]:
        sums: dict[str, CurrencyBridge] = defaultdict(CurrencyBridge)
        for entry in self.entries():
            figures, shop, ga4 = sums[entry.currency], entry.shop, entry.ga4
            figures.shop += shop
            figures.ga4 += ga4
            if entry.line:
                figures.lines[entry.line] += ga4 - shop
                figures.counts[entry.line] += 1
        for order in (each.order for each in self.result.matches):
            if order.refunded:
                sums[order.amounts.currency].refunded_by_shop += order.refunded
        for event in self.result.purchases:
            if event.is_refund and event.value and event.at in self.result.window:
                sums[event.currency or self._usual_currency].refunded_in_ga4 += abs(event.value)
        for figures in sums.values():
            figures.round()
        # The shop's own currencies come before those that only GA4 has.
        return {currency: sums[currency] for currency in sorted(sums, key=lambda name: (not sums[name].shop, name))}

    def entries(self) -> Iterator[Entry]:
        """The window's orders, oldest first, and then its purchases that are not on an order's entry."""
        window = self.result.window
        apart: list[Entry] = []
        for each in self.result.around:
            inside = [event for event in each.purchases if event.at in window]
            is_own = each.order.created_at in window
            if is_own:
                yield (entry := self._order_entry(each, inside[0] if inside else None))
                if entry.purchase:
                    apart += (self._purchase_entry(BridgeLine.DUPLICATES, event, each) for event in inside[1:])
                    continue
            for event in inside:
                is_first = event is (inside if is_own else each.purchases)[0]
                line = _line_apart(each, is_own) if is_first else BridgeLine.DUPLICATES
                apart.append(self._purchase_entry(line, event, each))
        yield from sorted(
            [*apart, *self._stray_entries()], key=lambda entry: entry.purchase.at if entry.purchase else 0
        )

    def _order_entry(self, each: Match, purchase: Purchase | None) -> Entry:
        order, currency = each.order, each.order.amounts.currency
        if order.is_test or order.is_cancelled:
            return Entry(BridgeLine.CANCELLED, currency, each)
        if purchase is None:
            return Entry(BridgeLine.OTHER_PERIOD if each.purchases else self._why_absent(each), currency, each)
        if purchase.currency not in (None, currency):
            return Entry(BridgeLine.OTHER_CURRENCY, currency, each)
        if (purchase.value or ZERO) == order.amounts.total:
            return Entry(None, currency, each, purchase)
        is_other = not purchase.value or is_other_value(purchase, order)
        is_a_cent_off = abs((purchase.value or ZERO) - order.amounts.total) <= TOLERANCE
        return Entry(
            BridgeLine.DIFFERENT_VALUES if is_other or is_a_cent_off else BridgeLine.TAX_AND_SHIPPING,
            currency,
            each,
            purchase,
        )

    def _why_absent(self, each: Match) -> BridgeLine:
        if each.status is OrderStatus.EXCLUDED:
            return BridgeLine.UNPAID if each.reason is OrderReason.UNPAID else BridgeLine.UNSEEN
        if each.status is OrderStatus.PENDING:
            return BridgeLine.UNDECIDED
        if each.order.consent is Consent.DENIED:
            return BridgeLine.DECLINED
        cause = self.losses.cause_of(each.order)
        if self.losses.is_in_outage(each.order) or (cause and cause.dimension == "day"):
            return BridgeLine.OUTAGES
        return BridgeLine.CAUSE if cause else BridgeLine.BLOCKING

    def _purchase_entry(self, line: BridgeLine, event: Purchase, each: Match | None = None) -> Entry:
        currency = event.currency or (each.order.amounts.currency if each else self._usual_currency)
        return Entry(line, currency, each, event, is_order=False)

    def _stray_entries(self) -> Iterator[Entry]:
        strays = self.result.matching.strays
        regrouped = group_repeats([*self.earlier, *(stray[0] for stray in strays)])
        repeats = {id(event) for group in regrouped for event in group[1:]}
        for stray in strays:
            for event in stray:
                if event.at in self.result.window:
                    is_first = event is stray[0] and id(event) not in repeats
                    yield self._purchase_entry(BridgeLine.NO_ORDER if is_first else BridgeLine.DUPLICATES, event)

    @lazy
    def _usual_currency(self) -> str:
        """The currency of a purchase that names none, and has no order."""
        counts = Counter(each.order.amounts.currency for each in self.result.around)
        return counts.most_common(1)[0][0] if counts else NO_CURRENCY


def _line_apart(each: Match, is_own: bool) -> BridgeLine:
    """The line of an order's purchase that cannot be set against the order's total."""
    if each.order.is_test or each.order.is_cancelled:
        return BridgeLine.CANCELLED_IN_GA4
    return BridgeLine.OTHER_CURRENCY if is_own else BridgeLine.OTHER_PERIOD
