"""What an alarm test is given."""

from dataclasses import dataclass
from datetime import timedelta

from gapwatch.config.detection import Sensitivity
from gapwatch.model.series import Floats
from gapwatch.monitor.baseline import Baseline
from gapwatch.monitor.sums import Sums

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
