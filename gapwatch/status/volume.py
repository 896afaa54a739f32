"""An entry's observed and expected totals over the review's period."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from gapwatch.check.hourly_totals import HourlyTotals
from gapwatch.core.series import Floats
from gapwatch.core.time import Window


@dataclass(frozen=True)
class Volume:
    """The totals of every bucket of the period."""

    totals: HourlyTotals

    @classmethod
    def of(cls, stored: HourlyTotals | None, period: Window) -> "Volume | None":
        totals = stored and stored.between(period.start, period.end)
        return cls(totals) if totals and not np.isnan(totals.counts[0]).all() else None

    @property
    def observed(self) -> int:
        return round(float(np.nansum(self.totals.counts[0])))

    @property
    def share(self) -> float | None:
        """Observed over expected, in the buckets where both are known."""
        return self.shares(1)[0]

    def shares(self, parts: int) -> list[float | None]:
        """The same for each of so many even parts of the period."""
        counts = self.totals.counts
        known = np.where(np.isnan(counts).any(axis=0), 0, counts)
        # Where there are fewer buckets than parts, `reduceat` repeats a bucket.
        sums = np.add.reduceat(known, np.arange(parts) * counts.shape[1] // parts, axis=1)
        return [observed / expected if expected else None for observed, expected in sums.T.tolist()]

    def means(self, most: int) -> tuple[Floats, timedelta]:
        """The two rows in at most so many columns, each the mean of its buckets; and the width of a column."""
        counts = self.totals.counts
        size = -(-counts.shape[1] // most)
        # Whole days, where shorter columns would draw the swing from day to night as stripes.
        size = size if size <= 2 else 24
        padded = np.pad(counts, ((0, 0), (-counts.shape[1] % size, 0)), constant_values=np.nan)
        return padded.reshape(2, -1, size).mean(axis=2), self.totals.width * size
