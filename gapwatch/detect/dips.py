"""Dips: falls that are too deep to be fewer visitors, however gradually they came."""

from functools import partial

import numpy as np

from gapwatch.core.series import Floats
from gapwatch.core.time import DAY
from gapwatch.detect.buckets import Indices, trailing
from gapwatch.detect.forecasted import ForecastedSeries
from gapwatch.detect.windows import Chance, Windows

# A series has collapsed under this share of a quiet day.
COLLAPSED_BELOW = 0.15
# A whole day or week, or a table's load, is deep under this share.
DEEP_BELOW = 0.5
WORTH_A_NOTE_BELOW = 0.75


def chance_of_dips(series: ForecastedSeries) -> Chance:
    """How far a series falls short of its forecast, or a part of its share of the rest."""
    return series.chance(series.usual * np.minimum(series.rest, 1))


def find_dips(series: ForecastedSeries) -> Indices:
    """For each bucket, the length of the shortest window ending with it that is too low; 0 if none is."""
    grid = series.grid
    expected = grid.sums(series.sums.least) * np.minimum(series.rest, 1)
    depths = np.full(grid.lengths.size, DEEP_BELOW if series.is_batch else COLLAPSED_BELOW)
    if not series.is_batch:
        # The forecast follows a slow fall down, so the longest window, a whole day, is set against the month.
        expected[-1], depths[-1] = _by_the_month(series, grid.lengths[-1]), DEEP_BELOW
    low = grid.where(series.observed < depths[:, None] * expected)
    low = low.where(series.is_more_than_late(low))
    return series.shortest(chance_of_dips(series).exceeded(low, low.pick(expected), series.strictness))


def find_low_weeks(series: ForecastedSeries) -> Indices:
    """The same for whole weeks. Erratic traffic has days at half its level, but not seven in a row."""
    calendar, week = series.calendar, series.calendar.buckets(7 * DAY)
    observed, expected = trailing(series.sums.observed, week), _by_the_month(series, week)
    is_low = (observed < DEEP_BELOW * expected) & series.is_beyond_clumping(observed, expected, calendar.day)
    stops = np.flatnonzero(is_low) + 1
    return series.shortest(Windows(np.zeros_like(stops), stops - week, stops))


def _by_the_month(series: ForecastedSeries, length: int) -> Floats:
    """For each bucket, what the month's level gives for the run of this length that ends with it."""
    summed = partial(trailing, length=length)
    return summed(series.sums.monthly) * np.minimum(series.sums.level_of_rest(summed, by_the_month=True), 1)


def slow_fall(series: ForecastedSeries, moment: int) -> float | None:
    """The share of the month's level that the day up to `moment` had, if that is low enough to mention."""
    calendar, sums = series.calendar, series.sums
    start, last = max(moment - calendar.per_day, 0), calendar.day[max(moment - 1, 0)]
    observed, monthly = (totals[[moment]] - totals[start] for totals in (sums.observed, sums.monthly))
    is_low = (observed < WORTH_A_NOTE_BELOW * monthly) & series.is_beyond_clumping(observed, monthly, last)
    is_ordinary = series.baseline.is_seasoned & ~calendar.may_be_quiet
    return float(observed[0] / monthly[0]) if is_low[0] and is_ordinary[[calendar.day[start], last]].all() else None
