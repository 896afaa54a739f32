"""What a shop's tag usually does, learned from the purchases that are known to be its orders."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Generic, TypeVar

from gapwatch.orders.matching.identity import IdFormat, formats_of
from gapwatch.orders.matching.value import BASES, ValueBasis, bases_of
from gapwatch.orders.order import Order, Purchase

T = TypeVar("T")
Example = tuple[Purchase, Order]

# Enough to outvote a stray purchase, and few enough to follow a change at once.
NEIGHBOURS = 5
SAMPLE_SIZE = 2000


class Convention(Generic[T]):
    """One choice that the tag makes, and may change. Each example votes for all the choices that explain it."""

    def __init__(self, choices: Iterable[T], examples: Sequence[Example], explain: Callable[[Purchase, Order], set[T]]):
        """Learn from the `examples`, which are in the order of their purchases' times."""
        times = [purchase.at for purchase, _ in examples]
        # Past each of these, the nearest examples are one place further on.
        self._midways = [old + (new - old) / 2 for old, new in zip(times, times[NEIGHBOURS:], strict=False)]
        self._neighbours = min(NEIGHBOURS, len(times))
        self._votes = cache(lambda index: frozenset(explain(*examples[index])))
        self._winner = cache(self._elect)
        sample = [self._votes(index) for index in range(0, len(examples), len(examples) // SAMPLE_SIZE + 1)]
        votes = Counter(choice for fitting in sample for choice in fitting)
        self._ranked = sorted(choices, key=lambda choice: -votes[choice])
        self.usual: T | None = self._ranked[0] if votes else None
        self.is_erratic = 2 * sum(map(bool, sample)) < len(sample)

    def at(self, moment: datetime) -> T | None:
        """The choice of the purchases nearest in time. None when there is nothing to learn from."""
        first = bisect_left(self._midways, moment)
        return self._winner(*map(self._votes, range(first, first + self._neighbours)))

    def _elect(self, *ballots: frozenset[T]) -> T | None:
        votes = Counter(choice for fitting in ballots for choice in fitting)
        return max(self._ranked, key=votes.__getitem__) if votes else self.usual


class TagConventions:
    """The ID format, value and client IDs that a shop's tag sends."""

    def __init__(self, examples: Iterable[Example]) -> None:
        """Learn from the examples. Filled purchases and refunds are left out: they are not the tag's."""
        taught = sorted(
            (example for example in examples if not (example[0].is_filled or example[0].is_refund)),
            key=lambda example: example[0].at,
        )
        self.id_format: Convention[IdFormat] = Convention(
            IdFormat, taught, lambda purchase, order: formats_of(purchase.transaction_ids, order)
        )
        self.value_basis: Convention[ValueBasis] = Convention(
            BASES, [pair for pair in taught if pair[0].value], bases_of
        )
        agreed = [event.client_id == order.client_id for event, order in taught if event.client_id and order.client_id]
        # With server-managed cookies, GA4's client ID is not the one that the theme stores.
        self.client_ids_agree = 2 * sum(agreed) > len(agreed)
