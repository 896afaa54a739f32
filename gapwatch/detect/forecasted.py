"""A series beside its forecasts, as each test for drops is given it."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from gapwatch.config.detection import Sensitivity
from gapwatch.core.series import Floats
from gapwatch.detect.baseline import Baseline
from gapwatch.detect.buckets import Indices, ratio, running

STRICTNESS = {Sensitivity.LOW: 1.3, Sensitivity.NORMAL: 1.0, Sensitivity.HIGH: 0.85}


@dataclass(frozen=True, eq=False)
class Sums:
    """Running totals of a series and its two forecasts. Buckets that are not known are left out of all three."""

    observed: Floats
    usual: Floats
    cautious: Floats
    # For an event or a platform: the total that it is part of.
    whole: "Sums | None"

    @classmethod
    def of(cls, counts: Floats, baseline: Baseline, whole: "Sums | None") -> "Sums":
        rows = (counts, baseline.usual, baseline.cautious)
        observed, usual, cautious = (running(np.where(np.isnan(counts), 0, row)) for row in rows)
        return cls(observed, usual, cautious, whole)

    def share_of_rest(self, starts: Indices, stops: Indices) -> Floats:
        """How much of its usual count all the rest of the total had in each run. At most 1."""
        if self.whole is None:
            return np.ones(starts.size)
        observed, usual = (
            whole[stops] - whole[starts] - (part[stops] - part[starts])
            for whole, part in ((self.whole.observed, self.observed), (self.whole.usual, self.usual))
        )
        # A part that is all of the total leaves its drops to the total.
        return np.where(observed > 0, np.minimum(ratio(observed, usual, 1), 1), 0)


@dataclass(frozen=True, eq=False)
class ForecastedSeries:
    """One series, its forecast and its settings."""

    counts: Floats
    sums: Sums
    baseline: Baseline
    sensitivity: Sensitivity
    stale_after: timedelta
    # Each bucket that has rows is a whole load, or a whole day.
    is_batch: bool

    @property
    def strictness(self) -> float:
        """A factor on every threshold."""
        return STRICTNESS[self.sensitivity]
