"""The days that one look judges, and what was counted in each of their steps."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

import numpy as np

from gapwatch.core.breakdown import EVENT_NAME, EVERYTHING, QUARTER, quarter_of
from gapwatch.core.lazy import lazy
from gapwatch.core.series import BUCKET, Floats
from gapwatch.core.subject import Segment
from gapwatch.core.tally import Group, Tally
from gapwatch.core.time import DAY, EPOCH, HOUR, floor
from gapwatch.detect.buckets import Flags, Indices
from gapwatch.detect.shares import Shares
from gapwatch.findings.observation import Observation

# With the day that is judged. The parameters cost far more to read, so less of them is.
DAYS, DAYS_OF_PARAMETERS = 15, 7
# The layers of a breakdown. Apps upload late, so a share that differs between the two is judged on each apart.
WEB, APPS = 0, 1


class Pace(StrEnum):
    """How often some columns are read. Each is named for the method of a kind that judges them."""

    EVERY_CHECK = "at_every_check"
    HOURLY = "hourly"
    DAILY = "daily"


WIDTHS = {Pace.EVERY_CHECK: BUCKET, Pace.HOURLY: QUARTER, Pace.DAILY: HOUR}
# The longest that passes between two looks, beyond what does between two checks.
WAITS = {Pace.EVERY_CHECK: timedelta(), Pace.HOURLY: HOUR, Pace.DAILY: DAY}


def look_of(seen: Observation, pace: Pace) -> datetime | None:
    """The end of what a check judges at a pace. None if it has not read those columns, or no look is due."""
    if pace is Pace.EVERY_CHECK:
        return seen.until if seen.measured else None
    if pace is Pace.HOURLY:
        looks = [one for one in seen.looks if one >= floor(seen.segments.since, QUARTER)] if seen.segments else []
    else:
        looks = [one for one in seen.daily_looks if seen.since < one <= seen.until or one == seen.until]
    return floor(looks[-1], WIDTHS[pace]) if looks else None


@dataclass(frozen=True, eq=False)
class Period:
    """Whole days from `start`. Of `seen`, only the counts are read, so one period serves every look of its last day."""

    seen: Observation
    pace: Pace
    start: datetime
    days: int

    @classmethod
    def ending_after(cls, look: datetime, seen: Observation, pace: Pace) -> "Period":
        if pace is Pace.DAILY:
            return cls(seen, pace, look - DAYS_OF_PARAMETERS * DAY, DAYS_OF_PARAMETERS)
        return cls(seen, pace, floor(look - timedelta.resolution, DAY) - (DAYS - 1) * DAY, DAYS)

    @property
    def width(self) -> timedelta:
        return WIDTHS[self.pace]

    @property
    def per_day(self) -> int:
        return DAY // self.width

    @property
    def size(self) -> int:
        return self.days * self.per_day

    @lazy
    def hours(self) -> Indices:
        """The hour of each step, in UTC."""
        return ((self.start - EPOCH) // self.width + np.arange(self.size)) // (HOUR // self.width) % 24

    def time_of(self, step: int) -> datetime:
        return self.start + step * self.width

    def step_of(self, moment: datetime) -> int:
        """How many whole steps have passed by a moment, kept within the period."""
        return min(max((moment - self.start) // self.width, 0), self.size)

    def steps(self, start: datetime, end: datetime) -> slice:
        """Those that share any time with a span."""
        return slice(self.step_of(start), self.step_of(end + self.width - timedelta.resolution))

    def measured(self, measure: str) -> Floats:
        """One of the measures of each bucket."""
        series, values = self.seen.measured[measure], np.zeros(self.size)
        known = series.counts[series.index_of(self.start) : series.index_of(self.time_of(self.size))]
        first = self.step_of(series.start)
        values[first : first + known.size] = np.nan_to_num(known)
        return values

    def of_visits(self, measure: str) -> Floats:
        """One of the measures of visits, by layer."""
        assert self.seen.segments
        return _layers(self.seen.segments.breakdown.values(measure, [EVERYTHING], *self.quarters))[:, 0]

    def by_event(self, measure: str) -> dict[str, Floats]:
        """A measure of each event name, by layer."""
        assert self.seen.by_event
        names: list[Segment] = [((EVENT_NAME, name),) for name in self.event_names]
        values = _layers(self.seen.by_event.values(measure, names, *self.quarters))
        return dict(zip(self.event_names, values.swapaxes(0, 1), strict=True))

    def tallied(self, tally: Tally) -> dict[Group, Floats]:
        """A tally's groups. One that was never seen reads as zeros."""
        assert self.seen.tallies
        return self.seen.tallies.hourly(tally, self.start, self.size)

    def where_streamed(self, shares: Shares) -> Shares:
        """With no cases in the intraday tables, if none of them has a sound one: they may leave the field empty."""
        is_streamed: Flags = np.zeros(self.size, bool)
        for window in self.seen.intraday:
            is_streamed[self.steps(window.start, window.end)] = True
        return (
            shares if (shares.cases - shares.bad)[is_streamed].any() else shares.scaled(np.where(is_streamed, 0.0, 1.0))
        )

    @property
    def quarters(self) -> tuple[int, int]:
        return quarter_of(self.start), quarter_of(self.time_of(self.size))

    @lazy
    def event_names(self) -> list[str]:
        """Those in the period's tables, and those that are being followed."""
        assert self.seen.by_event
        names = {segment[0][1] for segment in self.seen.by_event.days_seen(*self.quarters)}
        known = (name for one in self.seen.going_on for name in (one.subject.event, one.renamed_to))
        return sorted(names.union(filter(None, known)))

    @lazy
    def stand_ins(self) -> set[str]:
        """The new names of renamings that were not accepted. It is good news when one of these stops."""
        return {
            one.renamed_to for one in (*self.seen.earlier, *self.seen.going_on) if one.renamed_to and not one.new_normal
        }


def _layers(all_and_web: Floats) -> Floats:
    return np.stack([all_and_web[1], all_and_web[0] - all_and_web[1]])
