"""What is wrong with a property, and how badly."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum

from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.verdict import Severity


class FindingKind(StrEnum):
    VOLUME_DROP = "volume_drop"
    STALE = "stale"
    PLATFORM_DOWN = "platform_down"
    FIXED_RULE = "fixed_rule"
    DAILY_OVERDUE = "daily_overdue"
    DAILY_SHORT = "daily_short"
    REPORTS_EMPTY = "reports_empty"

    @property
    def is_about_stream(self) -> bool:
        """Found by the detector in the counts, rather than in the table listing or GA4's reports."""
        return self not in (FindingKind.DAILY_OVERDUE, FindingKind.DAILY_SHORT, FindingKind.REPORTS_EMPTY)


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong. `expected` and `observed` are counts since `started_at`, or of `day` if it is set."""

    kind: FindingKind
    severity: Severity
    started_at: datetime
    expected: float
    observed: int
    subject: Subject = TOTAL
    day: date | None = None
    # The rest is for findings about the stream. First, the share of expected that has been arriving lately.
    share: float = 0.0
    # The baseline when it began, and where the counts end: with these it can be followed for longer than the history.
    usual_per_day: float = 0.0
    counted_until: datetime | None = None
    # When the data came back or, with `new_normal`, when the lower level came to count as usual.
    ended_at: datetime | None = None
    new_normal: bool = False
