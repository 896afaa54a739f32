"""Gaps, or runs of empty buckets, that are longer than chance explains, measured in the events that were due."""

from dataclasses import dataclass

import numpy as np

from gapwatch.core.series import BUCKET, Floats
from gapwatch.core.time import HOUR
from gapwatch.detect.baseline import MONTH
from gapwatch.detect.buckets import Flags, Indices, delayed, earlier, latest, ratio, running, trailing
from gapwatch.detect.dips import DEEP_BELOW
from gapwatch.detect.forecasted import ForecastedSeries
from gapwatch.detect.spread import typical

# The threshold is this many times a typical day's worst gap, and at least this many events.
TIMES_WORST_GAP, LEAST_DUE = 3, 12
# It is also at least some clumps: more of them where a day has too few to show a long gap.
CLUMPS_A_DAY, LEAST_CLUMPS = (2, 8), (8, 3)
# The last hour's level has to outweigh this many clumps at the day's, and counts as no more than this.
PRIOR_CLUMPS, HIGHEST_LEVEL = 6, 1.2
# A table's loads may be smaller than that, so a run of missed ones alarms once its chance is under this.
SELDOM = 0.002
# On a weekday never seen before, only a busy series can alarm: one with this many events due in this long,
# and this share of its buckets filled.
BUSY_DUE, BUSY_SPAN, BUSY_FILLED = 60, 2 * HOUR, 0.9
# An event or a platform can be set against the rest, which shows a quiet weekday. That takes two days of history.
YOUNG_PART_DUE, YOUNG_PART_DAYS = 25, 2


@dataclass(frozen=True, eq=False)
class Gaps:
    # For each bucket, the length of the gap that ends with it, if that is too long; else 0.
    lengths: Indices
    # For each day, the events that must be due for a gap to alarm.
    thresholds: Floats


def find_gaps(series: ForecastedSeries, dealt_with: int) -> Gaps:
    """A gap that runs on past the moment `dealt_with` is measured afresh from there."""
    sums, baseline, calendar = series.sums, series.baseline, series.baseline.calendar
    has_events = series.counts > 0
    starts, stops = latest(has_events) + 1, np.arange(1, has_events.size + 1)
    starts[dealt_with:] = np.maximum(starts[dealt_with:], dealt_with)

    def in_the_gap(totals: Floats) -> Floats:
        return totals[stops] - totals[starts]

    lengths, due = stops - starts, in_the_gap(sums.least)
    # A gap counts once, on the day that it ends, so a long outage is one odd day.
    ended = np.where(has_events, delayed(due, 1), np.nan)
    worst = np.nan_to_num(typical(calendar.daily(np.fmax, ended)))
    least = _least_for_loads(series, ended) if series.is_batch else _least_for_clumps(series)
    thresholds = np.maximum(TIMES_WORST_GAP * worst, least)
    is_comparable = (baseline.days_known >= YOUNG_PART_DAYS) & (sums.rest is not None)
    when_young = np.where(is_comparable, YOUNG_PART_DUE, BUSY_DUE)
    thresholds = np.maximum(thresholds, when_young * ~baseline.is_seasoned) * series.strictness
    # Less is due if the series was low already, or if the rest is.
    level = _level_lately(series)[np.maximum(starts - 1, 0)]
    if sums.rest is not None:
        level = np.minimum(level, sums.level_of_rest(in_the_gap))
    is_too_long = due * level > thresholds[calendar.day]
    # The export's lag is the rest of `stale_after`.
    is_stale = _is_busy(series, starts) & (lengths >= calendar.buckets(series.stale_after - BUCKET))
    return Gaps(lengths * (is_too_long & ((baseline.is_seasoned | is_comparable)[calendar.day] | is_stale)), thresholds)


def _level_lately(series: ForecastedSeries) -> Floats:
    """For each bucket, the level of the hour that ends with it. With few sessions to go by, it is the last day's."""
    sums, calendar = series.sums, series.calendar
    observed, usual = (trailing(totals, calendar.buckets(HOUR)) for totals in (sums.observed, sums.usual))
    prior = PRIOR_CLUMPS * series.clumping[calendar.day]
    level = (observed + prior * np.minimum(series.last_day, 1)) / (usual + prior)
    lately: Floats = np.clip(level, DEEP_BELOW, 1 if series.is_batch else HIGHEST_LEVEL)
    return lately


def _least_for_clumps(series: ForecastedSeries) -> Floats:
    """For each day, the events of as many sessions as would very seldom fail to come."""
    a_day = np.nan_to_num(series.baseline.week_ahead).mean(axis=1) * series.calendar.per_day
    clumps = np.interp(a_day / series.clumping, CLUMPS_A_DAY, LEAST_CLUMPS)
    least: Floats = np.maximum(clumps * series.clumping, LEAST_DUE)
    return least


def _is_busy(series: ForecastedSeries, gap_starts: Indices) -> Flags:
    """Whether many events were due lately, and had been coming steadily: one long session is not a busy site."""
    span = series.calendar.buckets(BUSY_SPAN)
    filled = trailing(running((series.counts > 0).astype(float)), span)[np.maximum(gap_starts - 1, 0)]
    is_steady = (filled >= BUSY_FILLED * span) | series.is_batch
    return is_steady & (trailing(series.sums.cautious, span) >= BUSY_DUE)


def _least_for_loads(series: ForecastedSeries, ended: Floats) -> Floats:
    """For each day, the rows of as many loads as a loader with this record would very seldom miss in a row."""
    calendar, rows = series.baseline.calendar, np.diff(series.sums.cautious)
    due, squares, missed = (
        np.nansum(earlier(calendar.daily(np.add, each), MONTH), axis=1)
        for each in (rows, rows**2, np.nan_to_num(ended))
    )
    load = ratio(squares, due, LEAST_DUE)
    chance_of_a_miss = (np.minimum(missed, due) + load / 2) / (due + load)
    least: Floats = np.minimum(load * np.log(SELDOM) / np.log(chance_of_a_miss), LEAST_DUE)
    return least
