"""An incident, and the changes to it that people are told of."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from gapwatch.core.time import MINUTE, Window
from gapwatch.core.verdict import Severity
from gapwatch.findings.case import Case
from gapwatch.findings.finding import Finding
from gapwatch.findings.tracking_drop import TrackingDrop
from gapwatch.incidents.evidence import Evidence

# A tag may fail a little before a drop is seen to begin.
LOSS_MARGIN = 15 * MINUTE


@dataclass(frozen=True, kw_only=True)
class Told:
    """What people were last given to know of a condition."""

    # The check that first saw it. In a replayed gap, that is the check that would have.
    first_seen_at: datetime
    severity: Severity
    # How far it had been counted. A relapse that begins after that is news.
    counted_until: datetime
    # The events of a usual day that its subject had. A subject that grows well beyond it is news.
    size: float = 0.0
    # False while it is only a side effect of another condition, and has had no message of its own.
    has_own_message: bool = True
    # The start of a relapse that was told, and whose end has not been.
    relapse_at: datetime | None = None
    is_end_told: bool = False


@dataclass(frozen=True, kw_only=True)
class Condition(Finding):
    """A finding that is being followed from check to check, and what was last told of it."""

    told: Told


@dataclass(frozen=True, kw_only=True)
class Incident(Case):
    """Conditions that began together, grouped so that they are told together."""

    findings: tuple[Condition, ...]
    # Who has taken it on. For the team only.
    owner: str | None = None
    # The latest note that was marked as the cause, which the client's report gives.
    cause: str | None = None

    @property
    def going_on(self) -> tuple[Condition, ...]:
        return tuple(condition for condition in self.findings if not condition.ended_at)

    def purchase_losses(self, now: datetime) -> list[Window]:
        """The times at which it cost purchases, as the export's counts showed."""
        takes_purchases = any(one.subject.event in (None, "purchase") for one in self.findings)
        if not (self.events_lost and takes_purchases) or self.findings[0].group == TrackingDrop.group:
            return []
        return [span.widened(LOSS_MARGIN) for span in self.affected(now)]

    def latest_of(self, findings: Iterable[Finding]) -> tuple[Condition, ...]:
        """The present figures of some earlier findings or relapses of this incident, each once."""
        episodes = [episode for condition in self.findings for episode in condition.episodes]
        latest: list[Condition] = []
        for finding in findings:
            # A start may have moved a little since.
            same = (one for one in episodes if one.identity == finding.identity)
            nearest = min(same, key=lambda one: abs(one.started_at - finding.started_at), default=None)
            latest += [nearest] if nearest and nearest not in latest else []
        return tuple(latest)


class Change(StrEnum):
    """Why an incident gets a message."""

    OPENED = "opened"
    WORSENED = "worsened"
    SPREAD = "spread"
    LOCATED = "located"
    IMPROVED = "improved"
    RECLASSIFIED = "reclassified"
    REMINDER = "reminder"
    RESOLVED = "resolved"
    SETTLED = "settled"
    ACKNOWLEDGED = "acknowledged"
    NOTED = "noted"
    DISMISSED = "dismissed"


ENDINGS = (Change.RESOLVED, Change.SETTLED, Change.DISMISSED)
# What the team says among itself. It changes nothing about the data, and no client or pager hears it.
COMMENTS = (Change.ACKNOWLEDGED, Change.NOTED)


@dataclass(frozen=True)
class Comment:
    """Who made a change by hand, and their note or reason."""

    by: str
    text: str = ""
    is_cause: bool = False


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
    # What this change is about: for SPREAD the new findings, and for WORSENED perhaps only a relapse.
    findings: tuple[Finding, ...] = ()
    evidence: Evidence = field(default_factory=Evidence)
    # Online orders placed since the incident started. None: not asked, or no answer.
    orders_since_start: int | None = None
    google_status: GoogleStatus | None = None
    # Where a gap was replayed: when a check would have seen this.
    due_at: datetime | None = None
    # Set where a person made the change. For the team only.
    comment: Comment | None = None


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
    code: str = "notice"
    # Shared by a problem and its good news, so that the one can close the page that the other opened.
    topic: str = ""
