"""Falls in the share of a shop's orders that GA4 has, from one day to the next. It is statistics on counts alone."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from gapwatch.detect.order_causes import Cells, Group, OrderCount, find_causes, log_tail, total_of, without

# A fall is looked for in the last day, the last two, and so on up to this many.
LONGEST_RUN = 7
FEWEST_USUAL_DAYS = 3
# The test is made for each run on every day, so this is about one false alert in ten years.
FALSE_ALARM = 0.00005
# In points of the tracking rate.
LEAST_FALL = 0.1
# How much likelier the usual rate must be than the fallen one, for a fall to be over.
ODDS_TO_RECOVER = 100
# No outage picks its victims by these, as it may by country.
CHOSEN_BY_THE_BUYER = ("payment_method", "channel")

# Some orders' groups, and how many of them there were and were missing.
Cell = tuple[tuple[Group, ...], OrderCount]


@dataclass(frozen=True)
class TrackedDay:
    """A day's orders that a tag should have seen. Buyers who declined analytics are left out."""

    day: date
    cells: tuple[Cell, ...]
    # The orders that were placed during a loss that has been told already.
    cells_in_incidents: tuple[Cell, ...] = ()

    @property
    def total(self) -> OrderCount:
        return total_of(_added((*self.cells, *self.cells_in_incidents)))


@dataclass(frozen=True)
class TrackingFall:
    """From `since`, the tag has missed more of a group's orders than it did before, or more of all orders."""

    group: Group | None
    since: date
    usual_rate: float
    log_chance: float


def tracking_rate(days: Iterable[TrackedDay]) -> float | None:
    """The share of the days' orders that the tag sent. None if there were none."""
    total = total_of(_added(cell for day in days for cell in (*day.cells, *day.cells_in_incidents)))
    return total.tracked / total.orders if total.orders else None


def count_of(days: Iterable[TrackedDay], group: Group | None, set_aside: Collection[Group] = ()) -> OrderCount:
    """A group's orders, or all orders outside incidents, less those of the groups that are set aside."""
    cells = (cell for day in days for cell in (*day.cells, *(day.cells_in_incidents if group else ())))
    return total_of(without(_added(cell for cell in cells if not group or group in cell[0]), set_aside))


def new_cause(days: Sequence[TrackedDay], earliest: date, set_aside: Collection[Group]) -> TrackingFall | None:
    """The group that most clearly goes missing more often than the rest, and did not use to."""
    falls = []
    for before, recent in _splits(days, earliest):
        for group, count, log_chance in _standing_out(recent, set_aside):
            was = count_of(before, group, set_aside)
            usual = was if was.orders else count_of(before, None, set_aside)
            if _has_fallen(count, usual):
                falls.append(TrackingFall(group, recent[0].day, usual.tracked / usual.orders, log_chance))
    return _clearest(falls)


def general_fall(days: Sequence[TrackedDay], earliest: date, set_aside: Collection[Group]) -> TrackingFall | None:
    """A fall in the rate of all orders but those set aside."""
    falls = []
    for before, recent in _splits(days, earliest):
        usual, count = count_of(before, None, set_aside), count_of(recent, None, set_aside)
        if _has_fallen(count, usual):
            log_chance = log_tail(count, count.plus(usual))
            falls.append(TrackingFall(None, recent[0].day, usual.tracked / usual.orders, log_chance))
    return _clearest(falls)


def is_back(count: OrderCount, usual_rate: float, fallen_rate: float) -> bool:
    """Whether some orders show the usual rate again, and by enough to rule out the fallen one."""
    if not count.orders or usual_rate - count.tracked / count.orders >= LEAST_FALL:
        return False
    # A rate of exactly 0 or 1 would let one order decide.
    usual, fallen = min(usual_rate, 0.99), min(max(fallen_rate, 0.05), usual_rate - LEAST_FALL / 2)
    log_odds = count.tracked * math.log(usual / fallen) + count.missing * math.log((1 - usual) / (1 - fallen))
    return log_odds >= math.log(ODDS_TO_RECOVER)


def _splits(days: Sequence[TrackedDay], earliest: date) -> Iterator[tuple[Sequence[TrackedDay], Sequence[TrackedDay]]]:
    """Each way to part the days into those that show what is usual, and a recent run."""
    for start in range(max(FEWEST_USUAL_DAYS, len(days) - LONGEST_RUN), len(days)):
        if days[start].day >= earliest:
            yield days[:start], days[start:]


def _standing_out(
    days: Sequence[TrackedDay], set_aside: Collection[Group]
) -> Iterator[tuple[Group, OrderCount, float]]:
    """The causes among the days' orders. Those placed during an incident are compared only with each other."""
    outside = _added(cell for day in days for cell in day.cells)
    inside = _added(
        (tuple(group for group in groups if group[0] in CHOSEN_BY_THE_BUYER or group in set_aside), count)
        for day in days
        for groups, count in day.cells_in_incidents
    )
    for cells in (outside, inside):
        for cause in find_causes(without(cells, set_aside), FALSE_ALARM):
            yield (cause.dimension, cause.value), OrderCount(cause.orders, cause.missing), cause.log_chance


def _has_fallen(count: OrderCount, usual: OrderCount) -> bool:
    """Whether the rate is lower by enough to matter, and by more than chance."""
    if not (count.orders and usual.orders) or usual.tracked / usual.orders - count.tracked / count.orders < LEAST_FALL:
        return False
    return log_tail(count, count.plus(usual)) <= math.log(FALSE_ALARM)


def _clearest(falls: Iterable[TrackingFall]) -> TrackingFall | None:
    return min(falls, key=lambda fall: fall.log_chance, default=None)


def _added(cells: Iterable[Cell]) -> Cells:
    sums: dict[tuple[Group, ...], OrderCount] = {}
    for groups, count in cells:
        sums[groups] = sums.get(groups, OrderCount(0, 0)).plus(count)
    return sums
