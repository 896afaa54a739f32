"""A breakdown with floods of bots taken out, so that one neither looks like a loss of all the rest, nor hides one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gapwatch.core.breakdown import ENGAGED, EVERYTHING, LANDING_EVENTS, VISITS, Breakdown, visits_with
from gapwatch.core.lazy import lazy
from gapwatch.core.series import Floats
from gapwatch.core.subject import Segment
from gapwatch.detect.buckets import Flags, earlier, quantile, ratio, running, trailing
from gapwatch.detect.segments.usual import PER_DAY, QUARTERS

# A flood is this many times the usual visits, and this many times those that the engaged ones would suggest.
SURGE, TOO_IDLE = 1.3, 1.6
# Allows for chance in a small count.
SPARE_VISITS = 3
DAYS_COMPARED = range(1, 15)


@dataclass(frozen=True, eq=False)
class People:
    """Reads a breakdown. During a flood, only the visits that did more than load a page are counted."""

    breakdown: Breakdown

    def values(self, measure: str, segments: Sequence[Segment], first: int, last: int) -> Floats:
        values = self.breakdown.values(measure, segments, first, last)
        is_flooded = self.flooded(first, last)
        if is_flooded.any() and measure == VISITS:
            values[..., is_flooded] = self.breakdown.values(ENGAGED, segments, first, last)[..., is_flooded]
        elif is_flooded.any() and measure in map(visits_with, LANDING_EVENTS):
            values[..., is_flooded] = 0
        return values

    def flooded(self, first: int, last: int) -> Flags:
        start, is_flooded = self._floods
        return np.isin(np.arange(first, last), start + np.flatnonzero(is_flooded))

    @lazy
    def _floods(self) -> tuple[int, Flags]:
        blocks = [block for block in self.breakdown.blocks if block.size]
        first = min((block.first for block in blocks), default=0) // PER_DAY * PER_DAY
        last = -(-max((block.first + block.size for block in blocks), default=1) // PER_DAY) * PER_DAY
        visits, engaged = (self.breakdown.values(name, [EVERYTHING], first, last)[0, 0] for name in (VISITS, ENGAGED))
        by_day = ratio(visits.reshape(-1, PER_DAY).sum(axis=1), engaged.reshape(-1, PER_DAY).sum(axis=1))
        per_engaged = np.repeat(quantile(earlier(by_day, DAYS_COMPARED), 0.5), PER_DAY)
        is_flooded = np.zeros(visits.size, bool)
        for length in (1, QUARTERS):
            seen, active = (trailing(running(counts), length) for counts in (visits, engaged))
            usual = quantile(earlier(np.where(seen > 0, seen, np.nan).reshape(-1, PER_DAY), DAYS_COMPARED), 0.5).ravel()
            is_flooded |= (seen > SURGE * usual) & (seen > TOO_IDLE * per_engaged * (active + SPARE_VISITS))
        return first, is_flooded
