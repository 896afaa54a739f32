"""A table that is loaded in batches, made regular: each batch is counted at the time by which it is due."""

import numpy as np

from gapwatch.core.series import Floats
from gapwatch.core.time import HOUR
from gapwatch.detect.buckets import Calendar, Indices

PERIODS = tuple(hours * HOUR for hours in (24, 12, 8, 6, 4, 3, 2, 1, 0.5))
# Batches fill few buckets, and are short.
MOST_FILLED, LONGEST_BATCH = 0.25, 2 * HOUR
# How well their times must agree with a period: 1 is exactly, and 0 not at all.
LEAST_AGREEMENT = 0.7
# A few rows at a time could be orders in office hours, so they must keep much better time, and have done so often.
FEW, AGREEMENT_OF_FEW = 5, 0.95
# A batch may be later than nine in ten by their spread, and at least by a third of the period, up to this.
GRACE = 2 * HOUR


def regular_batches(counts: Floats, calendar: Calendar) -> Floats | None:
    """None unless the rows come in batches, on a schedule. A batch that is overdue stays where it is."""
    filled = np.flatnonzero(counts > 0)
    if not 0 < filled.size <= MOST_FILLED * counts.size:
        return None
    batches, has_few_rows = 1 + np.count_nonzero(np.diff(filled) > 1), np.median(counts[filled]) < FEW
    if filled.size / batches > calendar.buckets(LONGEST_BATCH) or (has_few_rows and batches < FEW):
        return None
    for period in (calendar.buckets(period) for period in PERIODS):
        pull = np.exp(2j * np.pi * calendar.slot[filled] / period).mean()
        if period > 2 and abs(pull) >= (AGREEMENT_OF_FEW if has_few_rows else LEAST_AGREEMENT):
            usual_slot = round(np.angle(pull) / (2 * np.pi) * period)
            lateness = (calendar.slot - usual_slot + period // 2) % period - period // 2
            early, late = np.quantile(lateness[filled], (0.1, 0.9))
            grace = max(late - early, min(period // 3, calendar.buckets(GRACE)))
            return _moved(counts, lateness, min(round(late + grace), (period - 1) // 2))
    return None


def _moved(counts: Floats, lateness: Indices, allowed: int) -> Floats:
    places, deadlines = np.arange(counts.size), np.append(np.flatnonzero(lateness == allowed), counts.size)
    targets = np.where(lateness > allowed, places, deadlines[np.searchsorted(deadlines, places)])
    moved = np.bincount(targets, np.nan_to_num(counts), counts.size + 1)[:-1]
    return np.where(np.isnan(counts), np.nan, moved)
