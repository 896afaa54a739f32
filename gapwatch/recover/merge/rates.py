"""Converting to USD, at the rates that the export and the shop themselves used."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from gapwatch.orders.order import Order, amount_of
from gapwatch.recover.merge.group import TransactionGroup
from gapwatch.recover.transaction import Source

USD = "USD"


class Rates:
    """Each currency's rate on each day, from the values that GA4 has converted."""

    def __init__(self, groups: Iterable[TransactionGroup]) -> None:
        # By currency and day: a sum in that currency, and the same in USD.
        self._sums: dict[str, dict[date, tuple[Decimal, Decimal]]] = defaultdict(dict)
        implied: list[tuple[str, date, Decimal, Decimal]] = []
        for each in groups:
            order = each.order if each.is_order_fresh else None
            for one in each.sightings:
                if one.source is Source.EXPORT and one.currency and one.value and one.value_in_usd:
                    self._add(one.currency, one.day, one.value, one.value_in_usd)
                    if order and (in_shops := _in_shops_currency(one.value, one.currency, order)):
                        implied.append((order.amounts.currency, one.day, in_shops, one.value_in_usd))
        # A shop may sell nothing in its own currency for days.
        for currency, day, value, in_usd in [one for one in implied if one[0] not in self._sums]:
            self._add(currency, day, value, in_usd)

    def _add(self, currency: str, day: date, value: Decimal, in_usd: Decimal) -> None:
        values, dollars = self._sums[currency].get(day, (Decimal(), Decimal()))
        self._sums[currency][day] = values + abs(value), dollars + abs(in_usd)

    def in_usd(self, value: Decimal, currency: str | None, day: date, order: Order | None = None) -> Decimal | None:
        """The value at the nearest day's rate. With none for its currency, it goes through the order's own rate."""
        if currency == USD or not value:
            return value
        if days := self._sums.get(currency or ""):
            values, dollars = days[min(days, key=lambda other: (abs(other - day), other))]
            return amount_of(value * dollars / values)
        if order and (in_shops := _in_shops_currency(value, currency, order)):
            return self.in_usd(in_shops, order.amounts.currency, day)
        return None


def _in_shops_currency(value: Decimal, currency: str | None, order: Order) -> Decimal | None:
    """A value in the buyer's currency, at the rate that the shop used for the order."""
    paid = order.presentment
    if paid and paid.total and currency == paid.currency != order.amounts.currency:
        return value * order.amounts.total / paid.total
    return None
