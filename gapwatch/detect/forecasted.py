"""What an alarm test is given."""

from dataclasses import dataclass
from datetime import timedelta

from gapwatch.config.detection import Sensitivity
from gapwatch.core.series import Floats
from gapwatch.detect.baseline import Baseline
from gapwatch.detect.sums import Sums

STRICTNESS = {Sensitivity.LOW: 1.3, Sensitivity.NORMAL: 1.0, Sensitivity.HIGH: 0.85}


@dataclass(frozen=True, eq=False)
class Sample:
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
        """A factor on every bar."""
        return STRICTNESS[self.sensitivity]
