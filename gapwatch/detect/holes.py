"""Holes: partial losses that could not be told from a slow day while they lasted, but ended with a step back up."""

import numpy as np

from gapwatch.core.series import BUCKET, Floats
from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.detect.buckets import Flags, Indices
from gapwatch.detect.forecasted import ForecastedSeries
from gapwatch.detect.windows import Windows

# A step is measured over this long on either side. One more bucket shows that it is not still to come.
EDGE = 30 * MINUTE
SEEN_AFTER = EDGE + BUCKET
# Real visitors leave shorter holes, as in a shower.
SHORTEST, LONGEST = 4 * HOUR, DAY
# The standard deviations that its two steps must add up to.
NEEDED = 6


def find_holes(series: ForecastedSeries) -> Indices:
    """For each bucket, the length back to the start of a hole that is first seen with it; 0 if none is."""
    calendar = series.calendar
    # A part has the rest to be judged against, and wider buckets show no step.
    if series.sums.rest is not None or series.is_batch or calendar.width > BUCKET:
        return np.zeros(series.counts.size, np.intp)
    holes = _between_steps(series)
    holes = holes.where(_is_deep(series, holes))
    evidence = _steps_at(series, holes.stops) - _steps_at(series, holes.starts)
    found = np.flatnonzero(evidence > NEEDED * series.strictness)
    # Of those that end together, the weightiest has the likeliest start.
    by_weight = found[np.argsort(-evidence[found])]
    best = by_weight[np.unique(holes.stops[by_weight], return_index=True)[1]]
    seen_at = holes.stops[best] + calendar.buckets(SEEN_AFTER)
    return series.shortest(Windows(holes.rows[best], holes.starts[best], seen_at))


def _between_steps(series: ForecastedSeries) -> Windows:
    """Every window, as long as a hole may be, that begins with a step down and ends with a step up."""
    calendar, reach = series.calendar, series.calendar.buckets(EDGE)
    moments = np.arange(reach, series.counts.size - reach + 1)
    steps = _steps_at(series, moments)
    downs, ups = moments[_peaks(-steps)], moments[_peaks(steps)]
    lengths = ups - downs[:, None]
    firsts, lasts = np.nonzero((lengths >= calendar.buckets(SHORTEST)) & (lengths <= calendar.buckets(LONGEST)))
    return Windows(np.zeros_like(firsts), downs[firsts], ups[lasts])


def _sides(series: ForecastedSeries, moments: Indices) -> tuple[Windows, Windows]:
    reach, rows = series.calendar.buckets(EDGE), np.zeros_like(moments)
    return Windows(rows, moments - reach, moments), Windows(rows, moments, moments + reach)


def _steps_at(series: ForecastedSeries, moments: Indices) -> Floats:
    return series.step_between(*_sides(series, moments))


def _peaks(steps: Floats) -> Indices:
    """The places at which a step is over one standard deviation, and greater than on either side."""
    middle = steps[1:-1]
    return np.flatnonzero((middle > 1) & (middle >= steps[:-2]) & (middle > steps[2:])) + 1


def _is_deep(series: ForecastedSeries, holes: Windows) -> Flags:
    """Whether each is as far under the levels on both sides, the forecast and a quiet day as a step must be."""
    sums, (before, _), (_, after) = series.sums, _sides(series, holes.starts), _sides(series, holes.stops)
    level = np.minimum(np.minimum(sums.level(before.sum, 1), sums.level(after.sum, 1)), 1)
    observed, expected = holes.sum(sums.observed), level * holes.sum(sums.usual)
    is_low = (observed < series.depth * expected) & series.is_clearly_under(holes, holes.sum(sums.least))
    return is_low & series.is_beyond_clumping(observed, expected, series.calendar.day[holes.stops])
