"""A series and its forecasts as running totals, from which any run of buckets is two look-ups."""

from dataclasses import dataclass

import numpy as np

from gapwatch.core.series import Floats
from gapwatch.detect.baseline import Baseline
from gapwatch.detect.buckets import Indices, ratio, running


@dataclass(frozen=True, eq=False)
class Sums:
    """Buckets that are not known are left out of all three."""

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
