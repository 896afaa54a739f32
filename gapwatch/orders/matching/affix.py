"""Learning the constant text that a tag puts around an order's number or ID, as in ACME-1001 or 000001001."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gapwatch.orders.matching.identity import IdFormat
from gapwatch.orders.matching.timing import NEAR
from gapwatch.orders.matching.value import bases_of
from gapwatch.orders.order import Order, Purchase

FEWEST_EXAMPLES = 5
DIGITS = re.compile(r"\d+")


class Affix(NamedTuple):
    """The text before and after an order's number or ID."""

    prefix: str
    core: IdFormat
    suffix: str
    # Zeros fill the number up to this many digits.
    width: int = 0

    def applied(self, order: Order) -> Order:
        core = self.core.spell(order)
        return replace(order, affixed_id=f"{self.prefix}{core.zfill(self.width)}{self.suffix}") if core else order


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
    sent = {digits for each in purchases for text in each.transaction_ids for digits in DIGITS.findall(text)}
    sent |= {digits.lstrip("0") for digits in sent}
    owners = {order.number: (IdFormat.NUMBER, order) for order in orders if order.number in sent}
    owners |= {order.id: (IdFormat.ID, order) for order in orders if order.id in sent}
    for purchase in purchases:
        for digits in (found for text in purchase.transaction_ids for found in DIGITS.finditer(text)):
            width = 0 if digits[0] in owners else len(digits[0])
            owner = owners.get(digits[0].lstrip("0") if width else digits[0])
            if owner and _is_plainly(purchase, owner[1]):
                prefix, suffix = digits.string[: digits.start()], digits.string[digits.end() :]
                yield Affix(prefix, owner[0], suffix, width), owner[1]


def _is_plainly(purchase: Purchase, order: Order) -> bool:
    """Whether more than the number ties the purchase to the order.

    A sister shop's UK-1001 has the number too, and may even have the time.
    """
    is_same_client = order.client_id is not None and order.client_id == purchase.client_id
    return abs(purchase.at - order.created_at) <= NEAR and (is_same_client or bool(bases_of(purchase, order)))
