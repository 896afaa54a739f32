"""What the missing orders have in common, if anything. It is statistics on counts alone."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

# A dimension and its value, such as ("payment_method", "Klarna").
Group = tuple[str, str]

# The chance that anything is named when all orders go missing alike.
FALSE_ALARM = 0.005
# Among many orders the smallest difference is beyond chance, so a cause must also miss this much more than the rest.
LEAST_EXCESS, LEAST_RATIO, PLAIN_EXCESS = 0.05, 2.0, 0.25
MOST_CAUSES = 10
# How each dimension follows the word "orders".
PHRASES = {
    "payment_method": "paid by {}",
    "channel": "from the channel {}",
    "country": "from {}",
    "currency": "in {}",
    "day": "of {}",
}
LONGEST_VALUE = 60


class OrderCount(NamedTuple):
    """A count of orders, and of those among them that GA4 lacks."""

    orders: int
    missing: int

    @property
    def tracked(self) -> int:
        return self.orders - self.missing

    def plus(self, other: "OrderCount") -> "OrderCount":
        return OrderCount(self.orders + other.orders, self.missing + other.missing)


class Cause(NamedTuple):
    """A group whose orders go missing clearly more often than the rest."""

    dimension: str
    value: str
    orders: int
    missing: int
    # The logarithm of the chance that so many would be missing if the group did not matter.
    log_chance: float


# Orders by all the groups that they are in together. That shows which groups are the same orders by another name.
Cells = Mapping[tuple[Group, ...], OrderCount]


def find_causes(cells: Cells, false_alarm: float = FALSE_ALARM) -> list[Cause]:
    """The groups that go missing clearly more often than the rest, likeliest first.

    The strongest is named and its orders set aside before the next is tried, so a group that only shares its orders,
    as Sweden does with Klarna, is not named too. Of two groups with the same orders, the first in the cells is.
    """
    totals = by_group(cells)
    threshold = math.log(false_alarm / max(len(totals), 1))
    named: list[Group] = []
    while len(named) < MOST_CAUSES:
        chances = _log_chances(without(cells, named))
        strongest = min(chances, key=chances.__getitem__, default=None)
        if strongest is None or chances[strongest] > threshold:
            break
        named.append(strongest)
    causes = []
    for group in list(named):
        # One that was named early may only have stood for two that were named after it.
        chance = _log_chances(without(cells, set(named) - {group})).get(group, 0)
        if chance <= threshold:
            causes.append(Cause(*group, *totals[group], chance))
        else:
            named.remove(group)
    return sorted(causes, key=lambda cause: cause.log_chance)


def cells_of(orders: Iterable[tuple[tuple[Group, ...], bool]]) -> dict[tuple[Group, ...], OrderCount]:
    """Cells from each order's groups, and whether it is missing."""
    counts = Counter(orders)
    return {
        groups: OrderCount(counts[groups, True] + counts[groups, False], counts[groups, True]) for groups, _ in counts
    }


def phrase(dimension: str, value: str) -> str:
    """Such as "paid by Klarna"."""
    return PHRASES[dimension].format(value[:LONGEST_VALUE])


def by_group(cells: Cells) -> dict[Group, OrderCount]:
    sums: dict[Group, list[int]] = defaultdict(lambda: [0, 0])
    for groups, tally in cells.items():
        for group in groups:
            sums[group][0] += tally.orders
            sums[group][1] += tally.missing
    return {group: OrderCount(*counts) for group, counts in sums.items()}


def total_of(cells: Cells) -> OrderCount:
    return OrderCount(sum(tally.orders for tally in cells.values()), sum(tally.missing for tally in cells.values()))


def without(cells: Cells, groups: Collection[Group]) -> Cells:
    gone = set(groups)
    return {cell: tally for cell, tally in cells.items() if gone.isdisjoint(cell)}


def _log_chances(cells: Cells) -> dict[Group, float]:
    total = total_of(cells)
    return {group: log_tail(tally, total) for group, tally in by_group(cells).items() if _stands_out(tally, total)}


def _stands_out(group: OrderCount, total: OrderCount) -> bool:
    if group.orders == total.orders:
        return False
    rate, others = group.missing / group.orders, (total.missing - group.missing) / (total.orders - group.orders)
    return rate - others >= PLAIN_EXCESS or (rate - others >= LEAST_EXCESS and rate >= LEAST_RATIO * others)


def log_tail(group: OrderCount, total: OrderCount) -> float:
    """Fisher's exact test: the log of the chance that this many of the missing orders, or more, are the group's."""
    tracked = total.tracked
    log_first = _log_choose(total.missing, group.missing) + _log_choose(tracked, group.orders - group.missing)
    term = tail = 1.0
    for count in range(group.missing, min(group.orders, total.missing)):
        term *= (total.missing - count) * (group.orders - count) / ((count + 1) * (tracked - group.orders + count + 1))
        tail += term
    return log_first - _log_choose(total.orders, group.orders) + math.log(tail)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
