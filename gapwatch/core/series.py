"""Counts over time."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from gapwatch.core.subject import Subject

BUCKET = timedelta(minutes=5)

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Series:
    """Counts in even buckets from `start`, in UTC. NaN is a bucket that no table covers, which is not a zero."""

    subject: Subject
    start: datetime
    counts: Floats
    width: timedelta = BUCKET

    @property
    def end(self) -> datetime:
        return self.time_of(len(self.counts))

    def time_of(self, index: int) -> datetime:
        return self.start + self.width * index

    def index_of(self, moment: datetime) -> int:
        """How many whole buckets have ended by `moment`, kept within the series."""
        return min(max((moment - self.start) // self.width, 0), len(self.counts))


@dataclass(frozen=True)
class Trace:
    """Observed against expected counts, for charts. None is a bucket with no value."""

    subject: Subject
    start: datetime
    width_seconds: int
    observed: tuple[float | None, ...]
    expected: tuple[float | None, ...]
    # What is counted, where that is not the subject's events.
    title: str = ""

    @property
    def identity(self) -> tuple[Subject, str]:
        """What makes two traces the same chart, whenever each was drawn."""
        return self.subject, self.title

    @property
    def end(self) -> datetime:
        return self.start + timedelta(seconds=self.width_seconds * len(self.observed))

    @property
    def observed_total(self) -> float:
        return sum(filter(None, self.observed))

    @property
    def expected_total(self) -> float:
        return sum(filter(None, self.expected))
