"""Windows of 5 minutes to a day, and the test of whether one is lower than chance explains."""

from dataclasses import dataclass

import numpy as np

from gapwatch.core.lazy import lazy
from gapwatch.core.series import Floats
from gapwatch.core.time import HOUR, MINUTE
from gapwatch.detect.buckets import Calendar, Flags, Indices, deviance
from gapwatch.detect.spread import usual_shortfall

LENGTHS = tuple(minutes * MINUTE for minutes in (5, 10, 15, 20, 30, 40, 60, 90, 120, 180, 240, 360, 720, 1440))
# A shortfall is beyond chance at this many times the usual one.
BEYOND_CHANCE = 5


@dataclass(frozen=True, eq=False)
class Windows:
    """Some windows: each one's row among the lengths, and the buckets from its start up to its stop."""

    rows: Indices
    starts: Indices
    stops: Indices

    def where(self, is_kept: Flags) -> "Windows":
        return Windows(self.rows[is_kept], self.starts[is_kept], self.stops[is_kept])

    def sum(self, totals: Floats) -> Floats:
        """From running totals, each window's sum."""
        return totals[self.stops] - totals[self.starts]

    def pick(self, grid: Floats) -> Floats:
        """From a value for every window, those of these."""
        return grid[self.rows, self.stops - 1]


@dataclass(frozen=True, eq=False)
class Grid:
    """Every window of a series: one row for each length, and one column for each bucket that it may end with."""

    calendar: Calendar

    @lazy
    def lengths(self) -> Indices:
        """In buckets."""
        return np.unique([self.calendar.buckets(length) for length in LENGTHS])

    def sums(self, totals: Floats) -> Floats:
        """From running totals, each window's sum."""
        return _runs(totals, self.lengths, np.zeros_like(self.lengths))

    def lead_ins(self, totals: Floats) -> Floats:
        """From running totals, the sum of the stretch before each window: twice as long as it, and at least an hour."""
        return _runs(totals, np.maximum(2 * self.lengths, self.calendar.buckets(HOUR)), self.lengths)

    def where(self, is_kept: Flags) -> Windows:
        rows, lasts = np.nonzero(is_kept)
        return Windows(rows, np.maximum(lasts + 1 - self.lengths[rows], 0), lasts + 1)


@dataclass(frozen=True, eq=False)
class Chance:
    """How far the windows of a `Grid` fall short of what is expected of them by chance alone."""

    observed: Floats
    expected: Floats
    # For each day.
    clumping: Floats
    calendar: Calendar

    def exceeded(self, windows: Windows, expected: Floats, margins: Floats | float) -> Windows:
        """The windows whose shortfall from `expected` is beyond chance, by these margins."""
        observed, lasts = windows.pick(self.observed), windows.stops - 1
        days, hours = self.calendar.day[lasts], self.calendar.slot[lasts] // self.calendar.buckets(HOUR)
        squares = (observed < expected) * (deviance(observed, expected) / (BEYOND_CHANCE * margins)) ** 2
        is_beyond = squares > self.clumping[days]
        # The usual shortfall is slow to work out, and seldom needed.
        if is_beyond.any():
            is_beyond &= squares > self._usual_shortfall[days, windows.rows, hours]
        return windows.where(is_beyond)

    @lazy
    def thresholds(self) -> Floats:
        """For each day, length and hour at which a window ends: the deviance that is beyond chance."""
        thresholds: Floats = BEYOND_CHANCE * np.sqrt(self._usual_shortfall)
        return thresholds

    @lazy
    def _usual_shortfall(self) -> Floats:
        return usual_shortfall(self.observed, self.expected, self.calendar)


def _runs(totals: Floats, lengths: Indices, delays: Indices) -> Floats:
    """For each length, the sums of the runs that end so many buckets before each one. Each row is written once."""
    reach, size = int((lengths + delays).max()), totals.size - 1
    padded = np.concatenate([np.zeros(reach), totals[1:]])
    sums = np.empty((lengths.size, size))
    for row, length, first in zip(sums, lengths, reach - delays, strict=True):
        np.subtract(padded[first : first + size], padded[first - length : first - length + size], out=row)
    return sums
