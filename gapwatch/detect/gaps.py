"""Silences that are longer than chance explains, measured in the events that were due."""

from dataclasses import dataclass

import numpy as np

from gapwatch.core.series import BUCKET, Floats
from gapwatch.core.time import HOUR
from gapwatch.detect.buckets import Indices, delayed, earlier, latest, ratio, trailing
from gapwatch.detect.dips import PAST_DAYS, Dips, typical
from gapwatch.detect.sample import Sample

# The bar is this many times a typical day's worst silence, and at least this many events.
TIMES_WORST_SILENCE = 3
LEAST_DUE = 12
# A table's loads may be smaller than that, so a run of missed ones alarms once its chance is under this.
SELDOM = 0.002
# On a weekday never seen before, only a busy series can alarm: one with this many events due in this long.
BUSY_DUE, BUSY_SPAN = 60, 2 * HOUR


@dataclass(frozen=True, eq=False)
class Silences:
    # For each bucket, the length of the silence that ends with it, if that is too long; else 0.
    lengths: Indices
    # For each day, the events that must be due for a silence to alarm.
    bars: Floats


def find_silences(sample: Sample, dips: Dips) -> Silences:
    sums, baseline, calendar = sample.sums, sample.baseline, sample.baseline.calendar
    has_events = sample.counts > 0
    starts, stops = latest(has_events) + 1, np.arange(1, has_events.size + 1)
    lengths, due = stops - starts, sums.cautious[stops] - sums.cautious[starts]
    # A silence counts once, on the day that it ends, so a long outage is one odd day.
    ended = np.where(has_events, delayed(due, 1), np.nan)
    worst = typical(calendar.daily(np.fmax, ended))
    # Events come in clumps, such as sessions. The square of one bucket's worst dip is about ten clumps.
    bars = np.maximum(TIMES_WORST_SILENCE * worst, dips.worst[:, 0] ** 2)
    bars = np.maximum(bars, _least_for_loads(sample, ended) if sample.is_batch else LEAST_DUE)
    bars = np.maximum(bars, BUSY_DUE * ~baseline.is_seasoned) * sample.strictness
    is_too_long = due * sums.share_of_rest(starts, stops) > bars[calendar.day]
    is_busy = trailing(sums.cautious, calendar.buckets(BUSY_SPAN)) >= BUSY_DUE
    # The export's lag is the rest of `stale_after`.
    is_stale = is_busy & (lengths >= calendar.buckets(sample.stale_after - BUCKET))
    return Silences(lengths * (is_too_long & (baseline.is_seasoned[calendar.day] | is_stale)), bars)


def _least_for_loads(sample: Sample, ended: Floats) -> Floats:
    """For each day, the rows of as many loads as a loader with this record would very seldom miss in a row."""
    calendar, rows = sample.baseline.calendar, np.diff(sample.sums.cautious)
    due, squares, missed = (
        np.nansum(earlier(calendar.daily(np.add, each), PAST_DAYS), axis=1)
        for each in (rows, rows**2, np.nan_to_num(ended))
    )
    load = ratio(squares, due, LEAST_DUE)
    chance_of_a_miss = (np.minimum(missed, due) + load / 2) / (due + load)
    least: Floats = np.minimum(load * np.log(SELDOM) / np.log(chance_of_a_miss), LEAST_DUE)
    return least
