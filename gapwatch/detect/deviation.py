"""What a detector reports: a stretch of time in which a series is not as expected."""

from dataclasses import dataclass
from datetime import datetime

from gapwatch.core.subject import TOTAL, Subject

# With no more than this share of what was expected, a series has stopped, and has had only stragglers.
STRAY_SHARE = 0.05


@dataclass(frozen=True)
class Relapse:
    """A further sudden fall during a drop. `expected` is by the forecast from before the whole drop."""

    started_at: datetime
    expected: float
    observed: int
    ended_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Deviation:
    """Observed against expected, from `started_at` to its end or else to `counted_until`."""

    started_at: datetime
    expected: float
    observed: int
    subject: Subject = TOTAL
    counted_until: datetime | None = None
    # When the data came back or, with `new_normal`, when the new level came to count as usual.
    ended_at: datetime | None = None
    new_normal: bool = False
    # The share of expected that has been arriving lately.
    share: float = 0.0
    # The baseline when it began, with which it can be followed for longer than the history.
    usual_per_day: float = 0.0
    # Set while nothing at all is arriving, though something is due.
    empty_since: datetime | None = None
    relapses: tuple[Relapse, ...] = ()

    def overlaps(self, other: "Deviation") -> bool:
        """Whether the two share any time."""
        is_over_first = self.ended_at is not None and self.ended_at <= other.started_at
        begins_after = other.ended_at is not None and other.ended_at <= self.started_at
        return self.started_at == other.started_at or not (is_over_first or begins_after)
