"""A series beside its forecasts, as each test for drops is given it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from gapwatch.config.detection import Sensitivity
from gapwatch.core.lazy import lazy
from gapwatch.core.series import Floats
from gapwatch.core.time import MINUTE
from gapwatch.detect.baseline import Baseline
from gapwatch.detect.buckets import Calendar, Flags, Indices, deviance, latest, ratio, running, trailing
from gapwatch.detect.spread import clumping
from gapwatch.detect.windows import BEYOND_CHANCE, Chance, Grid, Windows

STRICTNESS = {Sensitivity.LOW: 1.3, Sensitivity.NORMAL: 1.0, Sensitivity.HIGH: 0.85}
# The share of its level that a step must fall under.
DEPTH = {Sensitivity.LOW: 0.55, Sensitivity.NORMAL: 0.65, Sensitivity.HIGH: 0.75}
# It must also land under that share, and this much more, of a quiet day.
QUIET_DAY_MARGIN = 0.1
# A level leans on a prior until it has this many events to go by.
PRIOR_EVENTS = 20
PEAKS_LATE_BY = tuple(minutes * MINUTE for minutes in (15, 30, 45, 60))

# From running totals, the sums of some runs of buckets.
Summing = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Sums:
    """Running totals of a series and of `Baseline`'s forecasts. Buckets that are not known are left out of all."""

    observed: Floats
    usual: Floats
    monthly: Floats
    cautious: Floats
    least: Floats
    # For an event or a platform: all the rest of the total.
    rest: "Sums | None"

    @classmethod
    def of(cls, counts: Floats, baseline: Baseline, rest: "Sums | None") -> "Sums":
        rows = (counts, baseline.usual, baseline.monthly, baseline.cautious, baseline.least)
        observed, usual, monthly, cautious, least = (running(np.where(np.isnan(counts), 0, row)) for row in rows)
        return cls(observed, usual, monthly, cautious, least, rest)

    def level(self, summed: Summing, prior: Floats | float) -> Floats:
        """How much of its usual count the series had in some runs of buckets."""
        level, usual = summed(self.observed), summed(self.usual)
        # In place, as each may be megabytes.
        level += PRIOR_EVENTS * prior
        usual += PRIOR_EVENTS
        level /= usual
        return level

    def level_of_rest(self, summed: Summing, *, by_the_month: bool = False) -> Floats:
        """How much of its usual count all the rest of the total had in them. For the total itself, one."""
        if self.rest is None:
            return np.ones(())
        observed, usual = summed(self.rest.observed), summed(self.rest.monthly if by_the_month else self.rest.usual)
        # A part that is all of the total leaves its drops to the total.
        level = ratio(observed, usual, 1)
        level[observed <= 0] = 0
        return level


@dataclass(frozen=True, eq=False)
class ForecastedSeries:
    """One series, its forecast and its settings."""

    counts: Floats
    sums: Sums
    baseline: Baseline
    sensitivity: Sensitivity
    stale_after: timedelta
    # Each bucket that has rows is a whole load, or a whole day.
    is_batch: bool

    @property
    def calendar(self) -> Calendar:
        return self.baseline.calendar

    @property
    def strictness(self) -> float:
        """A factor on every threshold."""
        return STRICTNESS[self.sensitivity]

    @property
    def depth(self) -> float:
        return DEPTH[self.sensitivity]

    @lazy
    def clumping(self) -> Floats:
        return clumping(self.sums.observed, self.sums.usual, self.calendar)

    @lazy
    def last_day(self) -> Floats:
        """For each bucket, the level of the 24 hours that end with it; 1 unless that is clearly not their level."""
        observed, usual = (trailing(totals, self.calendar.per_day) for totals in (self.sums.observed, self.sums.usual))
        return np.where(self.is_beyond_clumping(observed, usual, self.calendar.day), ratio(observed, usual, 1), 1)

    @lazy
    def grid(self) -> Grid:
        return Grid(self.calendar)

    # These three have a value for each window of the grid.

    @lazy
    def observed(self) -> Floats:
        return self.grid.sums(self.sums.observed)

    @lazy
    def usual(self) -> Floats:
        return self.grid.sums(self.sums.usual)

    @lazy
    def rest(self) -> Floats:
        return np.broadcast_to(self.sums.level_of_rest(self.grid.sums), self.observed.shape)

    def scratch_copy(self) -> "ForecastedSeries":
        """A copy on which to work out those three, so that their megabytes are freed with it."""
        return replace(self)

    def chance(self, expected: Floats) -> Chance:
        return Chance(self.observed, expected, self.clumping, self.calendar)

    def is_beyond_clumping(self, observed: Floats, expected: Floats, days: Indices | int) -> Flags:
        """Whether counts on those days are further from what was expected than the clumping of events explains."""
        return deviance(observed, expected) > BEYOND_CHANCE * np.sqrt(self.clumping[days])

    def step_between(self, before: Windows, after: Windows) -> Floats:
        """How far the level rises from each window to the one after it, in standard deviations. A fall is negative."""
        seen_before, seen_after = before.sum(self.sums.observed), after.sum(self.sums.observed)
        due_before, due_after = before.sum(self.sums.usual), after.sum(self.sums.usual)
        level = ratio(seen_before + seen_after, due_before + due_after, 0)
        apart = np.hypot(deviance(seen_before, level * due_before), deviance(seen_after, level * due_after))
        step: Floats = np.sign(seen_after - level * due_after) * apart
        return step / np.sqrt(self.clumping[self.calendar.day[after.stops - 1]])

    def is_clearly_under(self, windows: Windows, quiet_day: Floats) -> Flags:
        """Whether each window is too far under a quiet day's count to be the end of a sale, a flood or a double."""
        return windows.sum(self.sums.observed) < (self.depth + QUIET_DAY_MARGIN) * quiet_day

    def is_more_than_late(self, windows: Windows, level: Floats | float = 1) -> Flags:
        """Whether each window is low even if the day's peaks, such as a newsletter's, are up to an hour late."""
        if self.is_batch:
            return np.ones(windows.starts.size, bool)
        lags = np.array([[self.calendar.buckets(lag)] for lag in PEAKS_LATE_BY])
        earlier = Windows(windows.rows, np.maximum(windows.starts - lags, 0), np.maximum(windows.stops - lags, 0))
        is_long = windows.stops - windows.starts > lags.max()
        is_low: Flags = is_long | self.is_clearly_under(windows, level * earlier.sum(self.sums.usual).min(axis=0))
        return is_low

    def shortest(self, windows: Windows) -> Indices:
        """For each bucket, the length of the shortest of the windows that end with it; 0 if none does."""
        # A weekday never seen before may be a quiet weekend, so no window may reach into it.
        unseen = latest(~self.baseline.is_seasoned[self.calendar.day])
        windows = windows.where(windows.starts > unseen[windows.stops - 1])
        lengths = np.full(self.counts.size, self.counts.size + 1)
        np.minimum.at(lengths, windows.stops - 1, windows.stops - windows.starts)
        return np.where(lengths > self.counts.size, 0, lengths)
