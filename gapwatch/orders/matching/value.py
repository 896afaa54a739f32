"""Which of an order's amounts a shop's tag sends as the purchase's value."""

from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum

from gapwatch.orders.order import Amounts, Order, Purchase, cents_of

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


def bases_if_rescaled(purchase: Purchase, order: Order, factor: Decimal) -> set[ValueBasis]:
    """The bases on which the purchase's value is `factor` times the order's, as 100 is for a value in cents."""
    return bases_of(replace(purchase, value=purchase.value / factor), order) if purchase.value else set()


def is_comparable(purchase: Purchase, order: Order) -> bool:
    """Whether the purchase has a value in a currency in which the order's amounts are known."""
    currencies = (None, order.amounts.currency, order.presentment and order.presentment.currency)
    return bool(purchase.value) and purchase.currency in currencies


def is_other_value(purchase: Purchase, order: Order) -> bool:
    """Whether the purchase's value is known to be none of the order's amounts."""
    if purchase.value in (order.amounts.total, order.amounts.subtotal) and purchase.currency == order.amounts.currency:
        return False
    return is_comparable(purchase, order) and not bases_of(purchase, order)


def possible_cents(order: Order) -> set[int]:
    """Every value, in cents, that a tag might send for the order."""
    bases = BASES if order.presentment else BASES[: len(AmountPart)]
    return {cents_of(basis.value(order)) for basis in bases}


def cents_around(value: Decimal) -> range:
    """The value in cents, give or take the one that rounding can add."""
    return range(cents_of(value) - 1, cents_of(value) + 2)
