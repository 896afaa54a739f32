"""Learning the constant text that a tag puts around an order's number or ID, as in ACME-1001."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gapwatch.orders.matching.identity import IdFormat
from gapwatch.orders.matching.pairing import NEAR
from gapwatch.orders.matching.value import bases_of
from gapwatch.orders.order import Order, Purchase

FEWEST_EXAMPLES = 5
DIGITS = re.compile(r"\d+")


class Affix(NamedTuple):
    """The text before and after an order's number or ID."""

    prefix: str
    core: IdFormat
    suffix: str

    def applied(self, order: Order) -> Order:
        core = self.core.spell(order)
        return replace(order, affixed_id=f"{self.prefix}{core}{self.suffix}") if core else order


def learn_affix(orders: Sequence[Order], unmatched: Sequence[Purchase]) -> Affix | None:
    """The affix that explains the most orders, if those are too many for chance."""
    tagged = [each for each in unmatched if each.shows_id_format]
    if len(tagged) < FEWEST_EXAMPLES:
        return None
    explained: dict[Affix, set[str]] = defaultdict(set)
    for affix, order in _examples(orders, tagged):
        explained[affix].add(order.name)
    best = max(explained, key=lambda affix: len(explained[affix]), default=None)
    return best if best and len(explained[best]) >= FEWEST_EXAMPLES else None


def _examples(orders: Sequence[Order], purchases: Sequence[Purchase]) -> Iterator[tuple[Affix, Order]]:
    owners = {order.number: (IdFormat.NUMBER, order) for order in orders}
    owners |= {order.id: (IdFormat.ID, order) for order in orders}
    for purchase in purchases:
        for digits in (found for text in purchase.transaction_ids for found in DIGITS.finditer(text)):
            if (owner := owners.get(digits[0])) and _is_plainly(purchase, owner[1]):
                yield Affix(digits.string[: digits.start()], owner[0], digits.string[digits.end() :]), owner[1]


def _is_plainly(purchase: Purchase, order: Order) -> bool:
    """Whether more than the number ties the purchase to the order.

    A sister shop's UK-1001 has the number too, and may even have the time.
    """
    is_same_client = order.client_id is not None and order.client_id == purchase.client_id
    return abs(purchase.at - order.created_at) <= NEAR and (is_same_client or bool(bases_of(purchase, order)))
