"""Counts of an export's rows that meet a condition, by hour. They come from the daily read of `event_params`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import StrEnum

import numpy as np

from gapwatch.core.series import Floats
from gapwatch.core.time import EPOCH, HOUR

# What a count is kept under: an event's name and a label, each empty where the tally has none.
Group = tuple[str, str]
# The label of the groups that were too many and too small to keep apart.
OTHER = "(other)"


class Rows(StrEnum):
    """What a tally counts. `sql/tally_macros.sql` gives the columns of each."""

    EVENTS = "events"
    # One for each parameter of each event.
    PARAMETERS = "parameters"
    PURCHASES = "purchases"
    # The events that have a user, each beside that user's last of the same name.
    REPEATS = "repeats"
    # One for each of the web's users on each day.
    VISITORS = "visitors"


@dataclass(frozen=True)
class Tally:
    """The rows that meet a GoogleSQL condition, counted under a label that is GoogleSQL too."""

    name: str
    rows: Rows
    where: str = "TRUE"
    by: str = "''"
    is_by_event: bool = False
    # The key of the parameter that the column has_parameter is about.
    parameter: str | None = None
    # A column, and the values of it to which the rows are narrowed. They are users' text, so the query escapes them.
    only: tuple[str, tuple[str, ...]] | None = None

    def of(self, column: str, values: Iterable[str]) -> "Tally":
        return replace(self, only=(column, tuple(values)))


EVENTS = Tally("events", Rows.EVENTS, is_by_event=True)
PARAMETERS = Tally("parameters", Rows.PARAMETERS, "has_value", "parameter", is_by_event=True)


@dataclass(frozen=True, eq=False)
class DayTallies:
    """One table's tallies."""

    day: date
    read_at: datetime
    # By tally and group: an hour since 1970 and its count, again and again, with commas between.
    cells: Mapping[str, Mapping[Group, str]]

    def counts(self, tally: Tally) -> Counter[Group]:
        groups = self.cells.get(tally.name, {})
        return Counter({group: sum(map(int, text.split(",")[1::2])) for group, text in groups.items()})

    @property
    def total(self) -> int:
        return self.counts(EVENTS).total()


@dataclass(frozen=True, eq=False)
class Tallies:
    """The tallies of several tables, oldest first, read as one."""

    days: Sequence[DayTallies]

    def counts(self, tally: Tally) -> Counter[Group]:
        return sum((day.counts(tally) for day in self.days), Counter())

    def total(self, tally: Tally) -> int:
        return self.counts(tally).total()

    def by_event(self, tally: Tally) -> Counter[str]:
        return _by_part(self.counts(tally), 0)

    def by_label(self, tally: Tally) -> Counter[str]:
        return _by_part(self.counts(tally), 1)

    def hourly(self, tally: Tally, start: datetime, hours: int) -> defaultdict[Group, Floats]:
        """Each group's count in each of some hours. A group that was never seen has zeros."""
        series: defaultdict[Group, Floats] = defaultdict(lambda: np.zeros(hours))
        for day in self.days:
            for group, text in day.cells.get(tally.name, {}).items():
                pairs = _pairs(text)
                places = pairs[:, 0] - (start - EPOCH) // HOUR
                is_inside = (places >= 0) & (places < hours)
                if is_inside.any():
                    series[group][places[is_inside]] += pairs[is_inside, 1]
        return series


def _pairs(text: str) -> np.typing.NDArray[np.int64]:
    return np.fromstring(text, np.int64, sep=",").reshape(-1, 2)


def _by_part(counts: Counter[Group], part: int) -> Counter[str]:
    sums: Counter[str] = Counter()
    for group, count in counts.items():
        sums[group[part]] += count
    return sums
