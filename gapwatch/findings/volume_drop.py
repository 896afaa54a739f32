"""Far fewer events than usual: all of them, or one watched event."""

from collections.abc import Iterator

from gapwatch.core.measure import Grain, Measure
from gapwatch.findings.case import Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.missing_events import words
from gapwatch.findings.missing_events.base import MissingEvents
from gapwatch.findings.observation import Observation
from gapwatch.findings.stale import is_stale

# A count of visitors would need `user_pseudo_id`, which would double the cost of every check.
SESSIONS = Measure("sessions", "COUNTIF(event_name = 'session_start')", Grain.BUCKET)


class VolumeDrop(MissingEvents):
    code = "volume_drop"
    test = "drop"
    measures = (SESSIONS,)

    def drops(self, seen: Observation) -> Iterator[Finding]:
        return (self.name(drop, seen) for drop in seen.drops if not drop.subject.where and not is_stale(drop, seen))

    def headline(self, finding: Finding, telling: Telling) -> str:
        return words.headline(finding, telling)
