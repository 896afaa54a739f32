"""The gate's answer for one entry."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from gapwatch.core.errors import GapwatchError
from gapwatch.core.text import Remark
from gapwatch.findings.finding import Finding


class DayStatus(StrEnum):
    COMPLETE = "complete"
    DAMAGED = "damaged"
    PENDING = "pending"


@dataclass(frozen=True)
class GateResult:
    """What one entry's day is like, and why."""

    name: str
    # None if "yesterday" could not be worked out.
    day: date | None
    status: DayStatus
    reasons: tuple[Remark, ...]
    findings: tuple[Finding, ...] = ()
    # The IDs of the stored incidents behind the findings.
    incidents: tuple[str, ...] = ()
    error: GapwatchError | None = None
