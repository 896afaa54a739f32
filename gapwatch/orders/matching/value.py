"""Which of an order's amounts a shop's tag sends as the purchase's value."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from gapwatch.orders.order import Amounts, Order, Purchase

# Tags add prices up in floating point.
TOLERANCE = Decimal("0.011")


class AmountPart(StrEnum):
    """Which of an order's sums is meant."""

    TOTAL = "total"
    SUBTOTAL = "subtotal"
    # Differs from the subtotal where prices include tax.
    NET = "total_less_tax_and_shipping"


@dataclass(frozen=True)
class ValueBasis:
    """A way to get a purchase's value from its order: which sum, and in whose currency."""

    part: AmountPart = AmountPart.TOTAL
    in_buyers_currency: bool = False

    def amounts(self, order: Order) -> Amounts:
        """The order's currency, tax and shipping on this basis."""
        return order.presentment if self.in_buyers_currency and order.presentment else order.amounts

    def value(self, order: Order) -> Decimal:
        amounts = self.amounts(order)
        if self.part is AmountPart.TOTAL:
            return amounts.total
        if self.part is AmountPart.SUBTOTAL and amounts.subtotal is not None:
            return amounts.subtotal
        return amounts.total - (amounts.tax or 0) - (amounts.shipping or 0)


# Where the purchases fit two equally well, the earlier one is taken.
BASES = tuple(ValueBasis(part, in_buyers_currency) for in_buyers_currency in (False, True) for part in AmountPart)


def bases_of(purchase: Purchase, order: Order) -> set[ValueBasis]:
    """The bases on which the order is worth what the purchase says."""
    if purchase.value is None:
        return set()
    return {
        basis
        for basis in BASES
        if abs(basis.value(order) - purchase.value) <= TOLERANCE
        and purchase.currency in (None, basis.amounts(order).currency)
    }
