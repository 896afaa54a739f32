"""One transaction's sightings: the records that the export, the logs and earlier runs have of it.

A group with no order takes part in matching as a stand-in order.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from gapwatch.orders.matching.match import OrderReason
from gapwatch.orders.order import Amounts, Order, Purchase
from gapwatch.recover.transaction import Source, Transaction


@dataclass(slots=True)
class TransactionGroup:
    """All the records of one transaction, with its order if that is known."""

    order: Order | None = None
    # False when only an earlier run saw the order.
    is_order_fresh: bool = False
    sightings: list[Transaction] = field(default_factory=list)
    # Why it might be another group's purchase, in which case only the export's word would put it in the table.
    may_be_duplicate: OrderReason | None = None

    @property
    def events(self) -> list[Transaction]:
        """The sightings that are of a purchase event, not of the order."""
        return [each for each in self.sightings if each.source is not Source.SHOPIFY and not each.is_superseded]

    @property
    def is_in_export(self) -> bool:
        return any(each.source is Source.EXPORT and not each.is_superseded for each in self.sightings)


def orders_of(groups: Iterable[TransactionGroup]) -> list[Order]:
    return [each.order for each in groups if each.order]


def stand_ins(groups: Sequence[TransactionGroup]) -> list[Order]:
    firsts = (min(each.events or each.sightings, key=lambda sighting: sighting.at) for each in groups)
    return [stand_in(first, str(place)) for place, first in enumerate(firsts)]


def stand_in(purchase: Purchase, order_id: str) -> Order:
    amounts = Amounts(purchase.currency or "", purchase.value or Decimal())
    return Order(order_id, f"#{order_id}", purchase.at, amounts, client_id=purchase.client_id)
