"""Falls from a surge back to about the ordinary level, which counts alone cannot tell from the end of a sale."""

import numpy as np

from gapwatch.core.time import HOUR
from gapwatch.detect.buckets import deviance, ratio
from gapwatch.detect.forecasted import ForecastedSeries
from gapwatch.detect.steps import SURGE_ABOVE

# The surge is measured over this long, and its end is looked for this far back.
SURGE_SPAN = 3 * HOUR


def surge_end(series: ForecastedSeries, moment: int) -> int | None:
    """The likeliest start of such a fall in the hours before `moment`, if there is a clear one."""
    sums, span = series.sums, series.calendar.buckets(SURGE_SPAN)
    starts = np.arange(max(moment - span, span), moment - 1)
    if not starts.size:
        return None
    seen_before, due_before = (totals[starts] - totals[starts - span] for totals in (sums.observed, sums.usual))
    level = ratio(seen_before, due_before, 0)
    observed, usual = (totals[moment] - totals[starts] for totals in (sums.observed, sums.usual))
    has_fallen = (level > SURGE_ABOVE) & (observed < series.depth * level * usual)
    is_clear = has_fallen & series.is_beyond_clumping(observed, level * usual, series.calendar.day[moment - 1])
    return int(starts[np.argmax(is_clear * deviance(observed, level * usual))]) if is_clear.any() else None
