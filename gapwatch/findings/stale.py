"""No events at all for `stale_after`, when some were due."""

from collections.abc import Iterator

from gapwatch.core.subject import TOTAL
from gapwatch.core.verdict import Verdict
from gapwatch.detect.baseline import CRITICAL_BELOW
from gapwatch.detect.deviation import STRAY_SHARE, Deviation
from gapwatch.findings.case import Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.missing_events import words
from gapwatch.findings.missing_events.base import MissingEvents
from gapwatch.findings.observation import Observation


class Stale(MissingEvents):
    code = "stale"
    test = "drop"

    def drops(self, seen: Observation) -> Iterator[Finding]:
        return (self.name(drop, seen) for drop in seen.drops if is_stale(drop, seen))

    def headline(self, finding: Finding, telling: Telling) -> str:
        if finding.ended_at or telling.case.verdict is Verdict.PROCESSING:
            return words.headline(finding, telling)
        name, since = telling.name(TOTAL), telling.span(finding.started_at, None)
        had_only_stragglers = finding.observed <= STRAY_SHARE * finding.expected
        return f"no {name} {since}" if had_only_stragglers else f"{name} low {since}, and now stopped"


def is_stale(drop: Deviation, seen: Observation) -> bool:
    stale_after = seen.stream.tuning.stale_after
    if drop.subject != TOTAL or drop.empty_since is None or stale_after is None:
        return False
    return seen.at - drop.empty_since >= stale_after and drop.share < CRITICAL_BELOW
