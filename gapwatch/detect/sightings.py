"""From findings, and what GA4 Realtime saw, to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from gapwatch.core.series import BUCKET
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import MINUTE, Window, floor
from gapwatch.core.verdict import Verdict
from gapwatch.findings.finding import Finding, FindingKind

OLDEST_REALTIME_MINUTE = 29
# Realtime is known to undercount by half at times.
SHOWN_SHARE = 0.35
# With fewer missing than this, Realtime's silence could be chance.
MISSING_TO_CONFIRM = 4
# While everything is missing from the export, Realtime's silence on one event counts if this many were due.
DUE_TO_SINGLE_OUT = 20
NORMAL_SHARE = 0.85


@dataclass(frozen=True)
class Sighting:
    """One subject over the same few minutes, in the export and in GA4 Realtime."""

    subject: Subject
    expected: float
    exported: float
    realtime: int

    @property
    def is_shown(self) -> bool:
        """Realtime has the very events that the export lacks."""
        extra = self.realtime - self.exported
        is_more = extra > 2 * self.exported**0.5
        if self.realtime >= NORMAL_SHARE * self.expected:
            return is_more and extra >= SHOWN_SHARE * self.exported / 2
        # Where both are low, Realtime must hold far more than the export, or they are two views of one loss.
        return is_more and extra >= max(self.exported, SHOWN_SHARE * (self.expected - self.exported))

    @property
    def is_absent(self) -> bool:
        return not self.is_shown and self.expected - self.exported >= MISSING_TO_CONFIRM

    @property
    def is_dead(self) -> bool:
        return not self.realtime and not self.exported and self.expected >= DUE_TO_SINGLE_OUT


def witness_minutes(started_at: datetime, until: datetime, now: datetime) -> tuple[Window, int, int]:
    """The judged buckets to compare, and the same minutes as Realtime counts them: first and last, in minutes ago.

    Later minutes are left out, or the end of an outage would look like a stalled export. When the export lags by more
    than Realtime remembers, Realtime's oldest minutes stand in.
    """
    last = min((floor(now, MINUTE) - until) // MINUTE + 1, OLDEST_REALTIME_MINUTE - 4)
    buckets = max(min((until - started_at) // BUCKET, (OLDEST_REALTIME_MINUTE + 1 - last) // 5), 1)
    return Window(until - buckets * BUCKET, until), last + 5 * buckets - 1, last


def is_export_stalled(sightings: Sequence[Sighting]) -> bool:
    """Realtime clears only what it shows. An event too rare to tell goes with the total."""
    shown = {sighting.subject for sighting in sightings if sighting.is_shown}
    return bool(shown) and all(s.is_shown or (TOTAL in shown and not s.is_absent) for s in sightings)


def is_loss_confirmed(sightings: Sequence[Sighting]) -> bool:
    """Realtime lacks the events too. Not so when it has the rest of them: then most of the gap is only late."""
    return any(one.is_absent for one in sightings) and not any(s.subject == TOTAL and s.is_shown for s in sightings)


def classify(findings: Sequence[Finding], sightings: Sequence[Sighting], *, could_tell: bool) -> Verdict:
    """The first that applies of collection, processing and reporting."""
    kinds = {finding.kind for finding in findings}
    if any(kind.is_about_stream for kind in kinds):
        return Verdict.PROCESSING if is_export_stalled(sightings) else Verdict.COLLECTION
    if kinds - {FindingKind.REPORTS_EMPTY}:
        return Verdict.PROCESSING
    if kinds:
        return Verdict.REPORTING
    return Verdict.HEALTHY if could_tell else Verdict.UNKNOWN
