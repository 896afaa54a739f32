"""Gaps, or runs of empty buckets, that are longer than chance explains, measured in the events that were due."""

from dataclasses import dataclass

import numpy as np

from gapwatch.core.series import BUCKET, Floats
from gapwatch.core.time import HOUR
from gapwatch.detect.buckets import Indices, delayed, earlier, latest, ratio, trailing
from gapwatch.detect.dips import PAST_DAYS, Dips, typical
from gapwatch.detect.forecasted import ForecastedSeries

# The threshold is this many times a typical day's worst gap, and at least this many events.
TIMES_WORST_GAP = 3
LEAST_DUE = 12
# A table's loads may be smaller than that, so a run of missed ones alarms once its chance is under this.
SELDOM = 0.002
# On a weekday never seen before, only a busy series can alarm: one with this many events due in this long.
BUSY_DUE, BUSY_SPAN = 60, 2 * HOUR
# An event or a platform can be set against the rest, which shows a quiet weekday. That takes two days of history.
YOUNG_PART_DUE, YOUNG_PART_DAYS = 25, 2


@dataclass(frozen=True, eq=False)
class Gaps:
    # For each bucket, the length of the gap that ends with it, if that is too long; else 0.
    lengths: Indices
    # For each day, the events that must be due for a gap to alarm.
    thresholds: Floats


def find_gaps(series: ForecastedSeries, dips: Dips) -> Gaps:
    sums, baseline, calendar = series.sums, series.baseline, series.baseline.calendar
    has_events = series.counts > 0
    starts, stops = latest(has_events) + 1, np.arange(1, has_events.size + 1)
    lengths, due = stops - starts, sums.cautious[stops] - sums.cautious[starts]
    # A gap counts once, on the day that it ends, so a long outage is one odd day.
    ended = np.where(has_events, delayed(due, 1), np.nan)
    worst = typical(calendar.daily(np.fmax, ended))
    # Events come in clumps, such as sessions. The square of one bucket's worst dip is about ten clumps.
    thresholds = np.maximum(TIMES_WORST_GAP * worst, dips.worst[:, 0] ** 2)
    thresholds = np.maximum(thresholds, _least_for_loads(series, ended) if series.is_batch else LEAST_DUE)
    is_comparable = (baseline.days_known >= YOUNG_PART_DAYS) & (sums.whole is not None)
    when_young = np.where(is_comparable, YOUNG_PART_DUE, BUSY_DUE)
    thresholds = np.maximum(thresholds, when_young * ~baseline.is_seasoned) * series.strictness
    is_too_long = due * sums.share_of_rest(starts, stops) > thresholds[calendar.day]
    is_busy = trailing(sums.cautious, calendar.buckets(BUSY_SPAN)) >= BUSY_DUE
    # The export's lag is the rest of `stale_after`.
    is_stale = is_busy & (lengths >= calendar.buckets(series.stale_after - BUCKET))
    return Gaps(lengths * (is_too_long & ((baseline.is_seasoned | is_comparable)[calendar.day] | is_stale)), thresholds)


def _least_for_loads(series: ForecastedSeries, ended: Floats) -> Floats:
    """For each day, the rows of as many loads as a loader with this record would very seldom miss in a row."""
    calendar, rows = series.baseline.calendar, np.diff(series.sums.cautious)
    due, squares, missed = (
        np.nansum(earlier(calendar.daily(np.add, each), PAST_DAYS), axis=1)
        for each in (rows, rows**2, np.nan_to_num(ended))
    )
    load = ratio(squares, due, LEAST_DUE)
    chance_of_a_miss = (np.minimum(missed, due) + load / 2) / (due + load)
    least: Floats = np.minimum(load * np.log(SELDOM) / np.log(chance_of_a_miss), LEAST_DUE)
    return least
