"""What a shop's tag usually does, learned from the purchases that are known to be its orders."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import Generic, TypeVar

from gapwatch.core.lazy import lazy
from gapwatch.orders.matching.identity import IdFormat, formats_of
from gapwatch.orders.matching.timing import time_of
from gapwatch.orders.matching.value import BASES, ValueBasis, bases_if_rescaled, bases_of, is_comparable
from gapwatch.orders.order import Order, Purchase

T = TypeVar("T")
Example = tuple[Purchase, Order]

# Enough to outvote a stray purchase, and few enough to follow a change at once.
NEIGHBOURS = 5
SAMPLE_SIZE = 2000
IN_CENTS = Decimal(100)


class Examples:
    """Purchases with their orders, in the order of the purchases' times. Two lists are far smaller than many pairs."""

    def __init__(self, examples: Iterable[Example]) -> None:
        ordered = sorted(examples, key=lambda example: example[0].at)
        self.purchases = [purchase for purchase, _ in ordered]
        self.orders = [order for _, order in ordered]

    def __len__(self) -> int:
        return len(self.purchases)

    def __iter__(self) -> Iterator[Example]:
        return zip(self.purchases, self.orders, strict=True)


class Convention(Generic[T]):
    """One choice that the tag makes, and may change. Each example votes for all the choices that explain it."""

    def __init__(self, choices: Iterable[T], examples: Examples, explain: Callable[[Purchase, Order], set[T]]):
        self._purchases = examples.purchases
        self._neighbours = min(NEIGHBOURS, len(examples))
        self._votes = cache(lambda index: frozenset(explain(examples.purchases[index], examples.orders[index])))
        self._winner = cache(self._elect)
        sample = [self._votes(index) for index in range(0, len(examples), len(examples) // SAMPLE_SIZE + 1)]
        votes = Counter(choice for fitting in sample for choice in fitting)
        self._ranked = sorted(choices, key=lambda choice: -votes[choice])
        self.usual: T | None = self._ranked[0] if votes else None

    def at(self, moment: datetime) -> T | None:
        """The choice of the purchases nearest in time. None when there is nothing to learn from."""
        after = bisect_left(self._purchases, moment, key=time_of)
        first, last = max(after - self._neighbours, 0), min(after, len(self._purchases) - self._neighbours)
        while first < last and moment - self._time(first) > self._time(first + self._neighbours) - moment:
            first += 1
        return self._winner(*map(self._votes, range(first, first + self._neighbours)))

    def _time(self, index: int) -> datetime:
        return self._purchases[index].at

    def _elect(self, *ballots: frozenset[T]) -> T | None:
        votes = Counter(choice for fitting in ballots for choice in fitting)
        return max(self._ranked, key=votes.__getitem__) if votes else self.usual


class TagConventions:
    """The ID format, value and client IDs that a shop's tag sends."""

    def __init__(self, examples: Iterable[Example]) -> None:
        """Learn from the examples. Filled purchases and refunds are left out: they are not the tag's."""
        self._taught = taught = Examples(each for each in examples if not (each[0].is_filled or each[0].is_refund))
        valued = Examples(example for example in taught if is_comparable(*example))
        self.id_format: Convention[IdFormat] = Convention(
            IdFormat, taught, lambda purchase, order: formats_of(purchase.transaction_ids, order)
        )
        self.value_basis: Convention[ValueBasis] = Convention(
            BASES, valued, lambda event, order: bases_of(event, order) or bases_if_rescaled(event, order, IN_CENTS)
        )
        self._value_fits = Convention((True, False), valued, lambda *example: {bool(bases_of(*example))})
        agreed = [event.client_id == order.client_id for event, order in taught if event.client_id and order.client_id]
        # With server-managed cookies, GA4's client ID is not the one that the theme stores.
        self.client_ids_agree = 2 * sum(agreed) > len(agreed)

    def has_odd_values(self, moment: datetime) -> bool:
        """Whether the tag's values around then are mostly none of their orders' amounts."""
        return self._value_fits.at(moment) is False

    def client_id_in_ga4(self, order: Order) -> str | None:
        """GA4's client ID for the order's buyer: the order's own, unless a purchase of theirs shows another."""
        return order.client_id if self.client_ids_agree else self._server_ids.get(order.client_id, order.client_id)

    @lazy
    def _server_ids(self) -> dict[str | None, str]:
        return {
            order.client_id: event.client_id for event, order in self._taught if order.client_id and event.client_id
        }
