"""How far a series strays by chance, learned from its last four weeks.

Both measures are variances, as multiples of a Poisson count's, and are never under one.
"""

import numpy as np

from gapwatch.core.series import Floats
from gapwatch.core.time import MINUTE
from gapwatch.detect.baseline import MONTH
from gapwatch.detect.buckets import Calendar, delayed, deviance, earlier, quantile, ratio, trailing, with_neighbours

# About as long as a session, so that most of one's events fall in the same stretch.
CLUMP_SPAN = 30 * MINUTE
# The forecast of a small count is itself off by chance.
FORECAST_NOISE = 0.5
# One hour has few samples, so the whole day's figure has this weight in it.
WHOLE_DAY_WEIGHT = 0.1


def typical(daily: Floats) -> Floats:
    """For each day, the median of the month before it, which a fault now and then does not move."""
    return quantile(earlier(daily, MONTH), 0.5)


def clumping(observed: Floats, usual: Floats, calendar: Calendar) -> Floats:
    """For each day, how many events come together, as in a session. The counts are given as running totals.

    It shows in how much each stretch differs from the one before, which the day's level does not affect.
    """
    span = calendar.buckets(CLUMP_SPAN)
    misses, seen = trailing(observed - usual, span), trailing(observed, span)
    squares, both_seen = (misses - delayed(misses, span)) ** 2, seen + delayed(seen, span)
    squares, both_seen = (calendar.daily(np.add, each * (calendar.day > 0)) for each in (squares, both_seen))
    clumps: Floats = np.fmax(typical(ratio(squares, both_seen)), 1) + FORECAST_NOISE
    return clumps


def usual_shortfall(observed: Floats, expected: Floats, calendar: Calendar) -> Floats:
    """For each day, length of window and hour of the day: how far a window falls short, when it does.

    That covers the drift of traffic and the forecast's own error. The counts have one row for each length.
    """
    # A surge says nothing of how low a series goes. The first two days have no forecast to speak of.
    is_short = (observed < expected) & (expected > 1) & (calendar.day > 1)
    squares, samples = (calendar.hourly(rows) for rows in (is_short * deviance(observed, expected) ** 2, is_short))
    whole_day = typical(ratio(squares.sum(axis=-1), samples.sum(axis=-1)))[..., None]
    near_the_hour = typical(ratio(with_neighbours(squares), with_neighbours(samples)))
    near_the_hour = np.where(np.isnan(near_the_hour), whole_day, near_the_hour)
    variances: Floats = np.fmax(WHOLE_DAY_WEIGHT * whole_day + (1 - WHOLE_DAY_WEIGHT) * near_the_hour, 1)
    return variances
