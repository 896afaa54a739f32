"""Far fewer events than usual from one platform, while the others carry on."""

from collections.abc import Iterator

from gapwatch.findings.case import Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.missing_events import words
from gapwatch.findings.missing_events.base import MissingEvents
from gapwatch.findings.observation import Observation


class PlatformDown(MissingEvents):
    code = "platform_down"
    test = "drop"

    def drops(self, seen: Observation) -> Iterator[Finding]:
        return (self.name(drop, seen) for drop in seen.drops if drop.subject.platform)

    def headline(self, finding: Finding, telling: Telling) -> str:
        return words.headline(finding, telling)
