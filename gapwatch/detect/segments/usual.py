"""What each segment usually has: its odds against all the rest, and its own count, for each hour of the day.

Odds ignore holidays and sales, which move every segment alike. Hours and days are UTC's, as a day's delay is all that
matters here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gapwatch.core.series import Floats
from gapwatch.detect.buckets import Flags, quantile, ratio

# Two weeks before yesterday, as a look reaches into it.
DAYS, HOURS, QUARTERS = 15, 24, 4
PER_DAY = HOURS * QUARTERS
FEWEST_DAYS, ENOUGH_DAYS = 3, 7
# A segment must be this much of the whole to be judged, since a far smaller one may be missing from a day's answer.
SMALLEST_SHARE = 0.01
# A day on which the odds were this many times higher or lower than usual says nothing of the hours.
ODD_DAY = 1.7
# The cautious level is that of a poor day, so that the end of a campaign is no loss.
CAUTIOUS_QUANTILE = 0.25
# An app's version has no history of poor days, so it is given a usual one.
VERSION_CAUTION = 0.85
# An hour's own odds have to outweigh this many visits at the day's.
PRIOR_VISITS = 6
# A day says something of a segment if it had this many others, and this share of the usual day's.
FEWEST_OTHERS, WHOLE_DAY = 5, 0.2
# A visitor who stays is in several quarters, which explains this much spread. The rest is the odds' own wandering.
MOST_CLUMPING = 2.0
WANDER_HOURS, LEAST_WANDER = 4, 0.01


@dataclass(frozen=True, eq=False)
class Usual:
    """By layer (all platforms, then the web alone) and segment; and for the first two, by hour too."""

    odds: Floats
    # In a quarter of an hour.
    counts: Floats
    # The cautious odds as a share of the usual. Zero for a segment that is not judged.
    caution: Floats
    # How many times more the counts vary than chance would have it, and the variance of the odds over some hours.
    clumping: Floats
    wander: Floats

    @classmethod
    def of(cls, values: Floats, whole: Floats, is_ignored: Flags, follows_yesterday: Sequence[bool]) -> "Usual":
        """From DAYS of `values`, by layer, segment and quarter. `is_ignored` is by segment and day."""
        own = values.reshape(*values.shape[:2], DAYS, HOURS, QUARTERS).sum(axis=-1)
        rest = np.maximum(whole.reshape(2, -1, DAYS, HOURS, QUARTERS).sum(axis=-1) - own, 0)
        own_by_day, rest_by_day = own.sum(axis=-1), rest.sum(axis=-1)
        all_by_day = own_by_day + rest_by_day
        is_known = (rest_by_day >= FEWEST_OTHERS) & (all_by_day >= WHOLE_DAY * all_by_day.mean(axis=-1, keepdims=True))
        levels = np.where(is_known & ~is_ignored, ratio(own_by_day, rest_by_day), np.nan)

        # An app's users move to each new version within days.
        is_recent = np.array(follows_yesterday, bool)
        median = np.nan_to_num(quantile(levels, 0.5))
        level = np.where(is_recent, np.nan_to_num(levels[..., -1]), median)
        poor_day = np.nan_to_num(quantile(levels, CAUTIOUS_QUANTILE))
        days_known = (~np.isnan(levels)).sum(axis=-1)
        is_judged = (days_known >= FEWEST_DAYS) & (level >= SMALLEST_SHARE)
        # One that is on its way out will have shrunk again, for up to two days.
        shrunk = np.nan_to_num(ratio(levels[..., -1], levels[..., -2], 1), nan=1) ** 2
        caution = (
            np.minimum(np.where(is_recent, VERSION_CAUTION * np.minimum(shrunk, 1), ratio(poor_day, median, 0)), 1)
            * is_judged
        )

        is_ordinary = (levels <= ODD_DAY * median[..., None]) & (levels * ODD_DAY >= median[..., None])
        weights = np.where(is_recent[:, None], ~np.isnan(levels), is_ordinary)[..., None]
        due = np.nan_to_num(levels)[..., None] * rest * weights
        shape = (around((own * weights).sum(axis=-2)) + PRIOR_VISITS) / (around(due.sum(axis=-2)) + PRIOR_VISITS)

        fitted = due * shape[..., None, :]
        variance = fitted * (1 + ratio(fitted, rest, 0))
        misses = ratio(((own * weights - fitted) ** 2).sum(axis=-1), variance.sum(axis=-1))
        clumping = np.clip(np.nan_to_num(quantile(misses, 0.5)), 1, MOST_CLUMPING)
        seen, owed, chance = (
            one.reshape(*own.shape[:2], -1, WANDER_HOURS).sum(axis=-1) for one in (own * weights, fitted, variance)
        )
        # A share is as telling at night, so each stretch weighs by its count and not by its square.
        excess = ratio((seen - owed) ** 2 - clumping[..., None] * chance, owed + PRIOR_VISITS, 0).sum(axis=-1)
        wander = np.maximum(ratio(excess, ratio(owed**2, owed + PRIOR_VISITS).sum(axis=-1), 0), LEAST_WANDER)
        # A few days understate how far a segment strays.
        clumping *= np.sqrt(np.maximum(ENOUGH_DAYS / np.maximum(days_known, 1), 1))

        rest_by_hour = ratio(around((rest * weights).sum(axis=-2)), weights.sum(axis=-2) * 2 * QUARTERS, 0)
        odds = level[..., None] * shape
        return cls(odds, odds * rest_by_hour, caution, clumping, wander)


def around(hours: Floats) -> Floats:
    """Each hour, with half of each of its neighbours."""
    smooth: Floats = hours + (np.roll(hours, 1, axis=-1) + np.roll(hours, -1, axis=-1)) / 2
    return smooth


def as_telling_as(rest: Floats, wander: Floats | float) -> Floats:
    """The count of others that would fix a segment's expectation as well as these do, were its odds steady."""
    return rest / (1 + wander * rest)


def evidence(observed: Floats, expected: Floats, rest: Floats) -> Floats:
    """The log likelihood ratio that a segment's share is what was seen, and not what was expected of it."""
    tiny = 1e-9
    seen, due = observed + rest + tiny, expected + rest + tiny
    own = observed * np.log((observed + tiny) / (expected + tiny))
    weight: Floats = own - (observed + rest) * np.log(seen / due)
    return weight
