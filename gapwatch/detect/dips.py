"""Windows of 5 minutes to a day that are lower than chance explains.

Chance is measured, not assumed: a dip must be about twice the worst one of this series' typical day.
"""

from dataclasses import dataclass

import numpy as np

from gapwatch.config.detection import Sensitivity
from gapwatch.core.series import BUCKET, Floats
from gapwatch.core.time import HOUR, MINUTE
from gapwatch.detect.baseline import CRITICAL_BELOW
from gapwatch.detect.buckets import Flags, Indices, deviance, earlier, latest, quantile, ratio, running, trailing
from gapwatch.detect.forecasted import ForecastedSeries

WINDOWS = tuple(minutes * MINUTE for minutes in (5, 10, 15, 20, 30, 40, 60, 90, 120, 180, 240, 360, 720, 1440))
PAST_DAYS = range(1, 22)
# The share of its forecast that a dip must be under.
DEPTH = {Sensitivity.LOW: 0.55, Sensitivity.NORMAL: 0.65, Sensitivity.HIGH: 0.75}
# After a good week, the forecast counts as at most this many times the cautious one.
TIMES_CAUTIOUS = 1.15
# The threshold is this many times a typical day's worst dip...
TIMES_WORST_DIP = 2.3
# ...or this many times its average miss either way, or this many standard deviations, if that is more.
TIMES_AVERAGE_MISS = 2.4
LEAST_DEVIANCE = 5
# A fault is sudden: it falls to this share of the stretch before it. A dip that is not needs a higher threshold.
SUDDEN_BELOW, GRADUAL_ABOVE = 0.58, 0.8
GRADUAL_FACTOR = 2.5
# The stretch before counts as usual until it holds more events than this.
PRIOR_EVENTS = 10
# A sudden dip that reaches this share of the threshold may have been a fault, so it is not learned as chance.
SUSPECT_ABOVE = 0.55
# The extra margin after one week of history, which is gone after three.
YOUNG_MARGIN = 0.3
# A batch's size is one sample a day, so its average miss is all that there is to go by.
BATCH_TIMES_AVERAGE_MISS, BATCH_DEPTH = 4, 0.5


@dataclass(frozen=True, eq=False)
class Dips:
    # For each bucket, the length of the shortest window ending with it that is too low; 0 if none is.
    lengths: Indices
    # In buckets; and for each day and window, a typical day's worst dip and the threshold.
    windows: tuple[int, ...]
    worst: Floats
    thresholds: Floats


def typical(daily: Floats) -> Floats:
    """For each day, the median of the three weeks before it."""
    return np.nan_to_num(quantile(earlier(daily, PAST_DAYS), 0.5))


def find_dips(series: ForecastedSeries) -> Dips:
    calendar = series.baseline.calendar
    windows = tuple(sorted({calendar.buckets(window) for window in WINDOWS}))
    # One row a window. The first two days have no forecast to speak of.
    observed, usual = (np.stack([trailing(t, w) for w in windows]) for t in (series.sums.observed, series.sums.usual))
    misses, is_judged = deviance(observed, usual), (usual > 1) & (calendar.day > 1)
    dips = np.where(is_judged, misses * (observed < usual), np.nan)
    missed, judged = (calendar.daily(np.add, np.where(is_judged, each, 0.0)) for each in (misses, 1.0))
    average = typical(ratio(missed, judged))

    first_thresholds = TIMES_WORST_DIP * typical(calendar.daily(np.fmax, dips))
    suspects = running(_inside(series, _lengths(series, windows, dips, SUSPECT_ABOVE * first_thresholds)))
    is_clean = np.stack([trailing(suspects, window) == 0 for window in windows])
    worst = typical(calendar.daily(np.fmax, np.where(is_clean, dips, np.nan)))
    times_average = BATCH_TIMES_AVERAGE_MISS if series.is_batch else TIMES_AVERAGE_MISS
    thresholds = np.maximum(TIMES_WORST_DIP * worst, times_average * average)

    youth = np.interp(series.baseline.days_known, (7, PAST_DAYS[-1]), (YOUNG_MARGIN, 0))
    lengths = _lengths(series, windows, dips, thresholds * (1 + youth[:, None]), series.strictness)
    # A weekday never seen before may be a quiet weekend, so no window may reach into it.
    reach = np.arange(lengths.size) - latest(~series.baseline.is_seasoned[calendar.day])
    return Dips(lengths * (lengths <= reach), windows, worst, thresholds)


def _lengths(
    series: ForecastedSeries, windows: tuple[int, ...], dips: Floats, thresholds: Floats, strictness: float = 1
) -> Indices:
    day, thresholds = series.baseline.calendar.day, np.maximum(thresholds, LEAST_DEVIANCE) * strictness
    lengths = np.zeros(day.size, np.intp)
    for row, window in reversed(list(enumerate(windows))):
        over = np.flatnonzero(dips[row] > thresholds[:, row][day])
        lengths[over[_is_fault(series, over + 1, window, thresholds[day[over], row])]] = window
    return lengths


def _is_fault(series: ForecastedSeries, stops: Indices, window: int, thresholds: Floats) -> Flags:
    """Whether each window is deep enough, and either sudden and over its threshold, or far over it."""
    sums, calendar, starts = series.sums, series.baseline.calendar, np.maximum(stops - window, 0)
    observed, usual, cautious = (t[stops] - t[starts] for t in (sums.observed, sums.usual, sums.cautious))
    depth = min(DEPTH[series.sensitivity], BATCH_DEPTH if series.is_batch else 1)
    if window * calendar.width <= BUCKET:
        # The newest bucket is the one that late rows could still fill.
        depth = CRITICAL_BELOW
    forecast = sums.share_of_rest(starts, stops) * np.minimum(usual, TIMES_CAUTIOUS * cautious)
    lead_in = np.maximum(starts - max(window, calendar.buckets(HOUR)), 0)
    seen, due = (totals[starts] - totals[lead_in] + PRIOR_EVENTS for totals in (sums.observed, sums.usual))
    factor = np.interp(observed / usual * due / seen, (SUDDEN_BELOW, GRADUAL_ABOVE), (1, GRADUAL_FACTOR))
    is_fault: Flags = (observed < depth * forecast) & (deviance(observed, forecast) > factor * thresholds)
    return is_fault


def _inside(series: ForecastedSeries, lengths: Indices) -> Floats:
    """1 for each bucket inside such a window, on the day that it ends: earlier days have been learned by then."""
    calendar, places = series.baseline.calendar, np.arange(lengths.size)
    starts = np.maximum(places + 1 - lengths, calendar.day_starts[calendar.day])
    return np.where(np.minimum.accumulate(starts[::-1])[::-1] <= places, 1.0, 0.0)
