"""Where buckets fall in local time, and sums over runs of them."""

from dataclasses import dataclass
from datetime import timedelta, tzinfo

import numpy as np
from numpy.typing import NDArray

from gapwatch.core.lazy import lazy
from gapwatch.core.series import Floats, Series
from gapwatch.core.time import DAY, EPOCH, HOUR, floor
from gapwatch.detect.special_days import SpecialDays

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

# Keeps zero out of logarithms, and is more than the rounding error of a running total.
TINY = 1e-3


@dataclass(frozen=True, eq=False)
class Calendar:
    """Each bucket's local day, counted from the first, and its place in that day by the wall clock."""

    width: timedelta
    day: Indices
    slot: Indices
    # For each day: whether it is a holiday, a sale or the like, and whether it may be far quieter than its weekday.
    is_special: Flags
    may_be_quiet: Flags

    @classmethod
    def of(cls, series: Series, zone: tzinfo, special_days: SpecialDays) -> "Calendar":
        width, step = series.width.total_seconds(), max(series.width, HOUR)
        first = floor(series.start, HOUR)
        moments = (first + step * n for n in range((series.end - first) // step + 2))
        offsets = np.array([(moment.astimezone(zone).utcoffset() or timedelta()).total_seconds() for moment in moments])
        middles = (series.start - first).total_seconds() + width * (np.arange(series.counts.size) + 0.5)
        local = (first - EPOCH).total_seconds() + middles + offsets[(middles // step.total_seconds()).astype(int)]
        day, slot = np.divmod((local // width).astype(np.intp), DAY // series.width)
        # Where the clocks go back at midnight, the date can go back too.
        day = np.maximum.accumulate(day)
        special = [special_days.on(EPOCH.date() + DAY * number) for number in range(day[0], day[-1] + 1)]
        is_special = np.array([one is not None for one in special])
        may_be_quiet = np.array([one is not None and one.may_be_quiet for one in special])
        return cls(series.width, day - day[0], slot, is_special, may_be_quiet)

    @property
    def per_day(self) -> int:
        return DAY // self.width

    def buckets(self, span: timedelta) -> int:
        """How many buckets it takes to cover a span; at least one."""
        return max(-(-span // self.width), 1)

    @lazy
    def day_starts(self) -> Indices:
        return np.searchsorted(self.day, np.arange(self.day[-1] + 1))

    def daily(self, combine: np.ufunc, values: Floats) -> Floats:
        """The last axis reduced to one value a day, with the days as the first axis."""
        reduced: Floats = combine.reduceat(values, self.day_starts, axis=-1).T
        return reduced

    def hourly(self, rows: Floats | Flags) -> Floats:
        """Rows of buckets, summed for each day, row and hour of the day."""
        hour = self.buckets(HOUR)
        days, hours = self.day[-1] + 1, self.per_day // hour
        cells = self.day * hours + self.slot // hour
        firsts = np.flatnonzero(np.diff(cells, prepend=-1))
        sums = np.zeros((days * hours, len(rows)))
        sums[cells[firsts]] = np.add.reduceat(rows, firsts, axis=-1, dtype=float).T
        return sums.reshape(days, hours, -1).swapaxes(1, 2)

    def by_day(self, values: Floats) -> Floats:
        """One row a day. An hour that the clocks skip is NaN, and of one that they repeat, the second is kept."""
        grid = np.full((self.day[-1] + 1, self.per_day), np.nan)
        grid[self.day, self.slot] = values
        return grid


def running(values: Floats) -> Floats:
    """Totals before each index, so that `values[a:b]` sums to `totals[b] - totals[a]`."""
    return np.concatenate([[0.0], np.cumsum(values)])


def delayed(values: Floats, by: int, fill: float = 0.0) -> Floats:
    """Each value moved `by` places later along the first axis."""
    moved = np.full_like(values, fill)
    moved[by:] = values[: max(len(values) - by, 0)]
    return moved


def trailing(totals: Floats, length: int) -> Floats:
    """From running totals, the sum of the `length` buckets that end with each one."""
    return (totals - delayed(totals, length))[1:]


def earlier(rows: Floats, lags: range) -> Floats:
    """For each row, the rows that many places before it, along a new last axis. NaN before the first."""
    padded = np.concatenate([np.full((lags[-1], *rows.shape[1:]), np.nan), rows])
    picked: Floats = padded[np.arange(len(rows))[:, None] + lags[-1] - np.array(lags)]
    return np.moveaxis(picked, 1, -1)


def with_neighbours(values: Floats) -> Floats:
    """Along the last axis, each value plus the two beside it."""
    sums = values.copy()
    sums[..., 1:] += values[..., :-1]
    sums[..., :-1] += values[..., 1:]
    return sums


def quantile(samples: Floats, share: float) -> Floats:
    """Along the last axis, leaving out NaN. numpy's nanquantile loops in Python, and is a hundred times slower."""
    ordered, size = np.sort(samples, axis=-1).ravel(), samples.shape[-1]
    place = share * np.maximum(size - 1 - np.count_nonzero(np.isnan(samples), axis=-1), 0)
    firsts = np.arange(0, ordered.size, size).reshape(samples.shape[:-1])
    low, high = (ordered[firsts + rank.astype(int)] for rank in (np.floor(place), np.ceil(place)))
    between: Floats = low + (high - low) * (place % 1)
    return between


def ratio(top: Floats, bottom: Floats, otherwise: float = np.nan) -> Floats:
    result = np.full(np.broadcast_shapes(top.shape, bottom.shape), float(otherwise))
    np.divide(top, bottom, out=result, where=bottom > 0)
    return result


def mean(samples: Floats) -> Floats:
    """Along the last axis, leaving out NaN."""
    known = ~np.isnan(samples)
    return ratio(np.where(known, samples, 0).sum(axis=-1), known.sum(axis=-1))


def deviance(observed: Floats, expected: Floats) -> Floats:
    """How far a count is from what was expected, in standard deviations of a Poisson count. Never negative."""
    seen, due = observed + TINY, expected + TINY
    return np.sqrt(np.maximum(2 * (due - seen + seen * np.log(seen / due)), 0))


def latest(flags: Flags) -> Indices:
    """For each place, the last place up to it that is flagged; -1 before the first."""
    return np.maximum.accumulate(np.where(flags, np.arange(flags.size), -1))
