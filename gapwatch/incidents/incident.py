"""An incident, and the changes to it that people are told of."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from gapwatch.core.verdict import Severity, Verdict
from gapwatch.findings.finding import Finding
from gapwatch.incidents.assessment import Evidence


class Ending(StrEnum):
    RECOVERED = "recovered"
    NEW_NORMAL = "new_normal"


class Settlement(StrEnum):
    """What the daily table showed of a hole in the stream."""

    LOST = "lost"
    PARTLY_LOST = "partly_lost"
    ARRIVED_LATE = "arrived_late"


@dataclass(frozen=True)
class Incident:
    # Short and fixed, since people type it.
    id: str
    name: str
    zone: str
    verdict: Verdict
    severity: Severity
    started_at: datetime
    opened_at: datetime
    # The latest figures for everything that has been part of it.
    findings: tuple[Finding, ...]
    confirmed: bool = False
    is_ga4: bool = True
    # An estimate: expected less observed, with no event counted twice.
    events_lost: int = 0
    # When the data came back, and when gapwatch saw that it had.
    ended_at: datetime | None = None
    resolved_at: datetime | None = None
    ending: Ending | None = None
    settlement: Settlement | None = None
    # What events_lost was before a daily table corrected it.
    stream_lacked: int | None = None


class Change(StrEnum):
    OPENED = "opened"
    WORSENED = "worsened"
    SPREAD = "spread"
    RECLASSIFIED = "reclassified"
    REMINDER = "reminder"
    RESOLVED = "resolved"
    SETTLED = "settled"


ENDINGS = (Change.RESOLVED, Change.SETTLED)


@dataclass(frozen=True)
class GoogleStatus:
    """What Google's status feed said of Analytics. No summaries means that it listed no open incident."""

    read_at: datetime
    summaries: tuple[str, ...]


@dataclass(frozen=True)
class Transition:
    """One entry in an incident's timeline, with the incident as it stood afterwards."""

    change: Change
    at: datetime
    incident: Incident
    # The findings that this change is about: for SPREAD, the new ones.
    findings: tuple[Finding, ...] = ()
    evidence: Evidence = field(default_factory=Evidence)
    # Online orders placed since the incident started. None: not asked, or no answer.
    orders_since_start: int | None = None
    google_status: GoogleStatus | None = None


@dataclass(frozen=True)
class Notice:
    """A message for the agency that is not an incident, such as "cannot check acme". Clients never get one."""

    name: str
    at: datetime
    headline: str
    detail: str = ""
    severity: Severity = Severity.WARNING
    # The end of what an earlier notice told of: same severity, so the same people hear it, but no alarm.
    is_good_news: bool = False
