"""Where each entry stands, worst first."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from enum import IntEnum
from statistics import mode

from gapwatch.alerts.silences import Silence
from gapwatch.check.entry_record import EntryRecord
from gapwatch.core.lazy import lazy
from gapwatch.core.text import Remark
from gapwatch.core.time import DAY, Window, parse_zone
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.detect.tracking import TrackedDay, tracking_rate
from gapwatch.findings.standing import Grade, Result
from gapwatch.incidents.incident import Incident
from gapwatch.status.volume import Volume

# The codes of the remarks that say that the data is not as usual, though nothing has alerted.
NOTABLE = ("slow_fall", "stop_accepted")


class Rank(IntEnum):
    """The groups of the list, worst first."""

    CRITICAL = 0
    WARNING = 1
    UNKNOWN = 2
    HAD_INCIDENT = 3
    QUIET = 4


@dataclass(frozen=True)
class Standing:
    """One entry in the review."""

    name: str
    is_ga4: bool
    verdict: Verdict
    record: EntryRecord
    # Why it is not known how the entry is now: it has not been checked lately, or the check could not tell.
    doubt: Remark | None
    # Those that are open, worst first; then those that touched the period, newest first.
    incidents: tuple[Incident, ...]
    silences: tuple[Silence, ...]
    # None if the cache has no counts for the period.
    volume: Volume | None
    period: Window

    @lazy
    def zone(self) -> tzinfo:
        last = self.record.last_check
        return parse_zone(last.zone) if last else self.incidents[0].tzinfo if self.incidents else UTC

    @property
    def open(self) -> list[Incident]:
        return [incident for incident in self.incidents if not incident.resolved_at]

    @property
    def faults(self) -> list[Incident]:
        """The open incidents, then the closed ones that were not dismissed, costliest first."""
        closed = (one for one in self.incidents if one.resolved_at and not one.is_dismissed)
        return self.open + sorted(closed, key=lambda incident: -incident.events_lost)

    @lazy
    def tracked_days(self) -> list[TrackedDay]:
        """The days of the period whose orders have been matched."""
        return [one for one in self.record.tracking if one.day >= self.period.start.astimezone(self.zone).date()]

    @lazy
    def tracking_rate(self) -> float | None:
        return tracking_rate(self.tracked_days)

    @property
    def audit_failures(self) -> list[Result] | None:
        """The standing rules that failed at the last daily read. None if there has been none lately."""
        audit = self.record.audit
        return audit.graded(Grade.FAIL) if audit and audit.made_at >= self.period.start - DAY else None

    @property
    def remarks(self) -> tuple[Remark, ...]:
        return self.record.last_check.remarks if self.record.last_check else ()

    @property
    def notable(self) -> list[Remark]:
        return [remark for remark in self.remarks if remark.code in NOTABLE]

    @property
    def rank(self) -> Rank:
        if self.open:
            return Rank.CRITICAL if any(one.severity is Severity.CRITICAL for one in self.open) else Rank.WARNING
        if self.verdict is Verdict.UNKNOWN:
            return Rank.UNKNOWN
        return Rank.HAD_INCIDENT if self.faults else Rank.QUIET

    @property
    def order(self) -> tuple[int, int, bool, bool, str]:
        verdict = list(Verdict).index(self.verdict) if self.open else 0
        return self.rank, verdict, not self.notable, not self.audit_failures, self.name.casefold()


@dataclass(frozen=True)
class Review:
    """The entries over a period that ends now."""

    period: Window
    standings: list[Standing]

    @property
    def at(self) -> datetime:
        return self.period.end

    @property
    def days(self) -> int:
        return (self.period.end - self.period.start).days

    @property
    def zone(self) -> tzinfo:
        """The one that most of the entries are in."""
        return mode(standing.zone for standing in self.standings)

    def count(self, *ranks: Rank) -> int:
        return sum(standing.rank in ranks for standing in self.standings)
