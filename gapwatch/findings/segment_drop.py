"""Far fewer visits than usual from a browser, a country, a hostname or another segment, while the rest carry on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from gapwatch.core.breakdown import QUARTER, quarter_of
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import Window, floor
from gapwatch.core.verdict import Severity
from gapwatch.detect.baseline import CRITICAL_BELOW
from gapwatch.detect.segments.course import SegmentLoss, trace
from gapwatch.findings.case import Case, Ending, Settlement, Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import C
from gapwatch.findings.missing_events import words
from gapwatch.findings.missing_events.base import MissingEvents
from gapwatch.findings.missing_events.where import segment_facts
from gapwatch.findings.observation import Observation
from gapwatch.findings.segment_losses import TEST, as_loss, next_look

# A dead segment wakes people only if it is this much of the visits or the revenue, or of one event.
CRITICAL_SIZE = 0.1
# A partial loss is on the edge of dead for long, and must not tip over by chance.
DEAD_BELOW = CRITICAL_BELOW / 2


class SegmentDrop(MissingEvents):
    code = "segment_drop"
    test = TEST
    is_in_stream = False

    def public_code(self, finding: Finding) -> str:
        return "platform_down" if finding.subject.platform and not finding.subject.event else "volume_drop"

    def drops(self, seen: Observation) -> Iterator[Finding]:
        for loss in seen.segment_losses.new:
            key = f"{loss.started_at.isoformat()} {loss.subject.label}"
            details = loss.details | ({} if seen.is_live else {"is_in_daily_table": True})
            yield self.finding(**vars(loss) | {"details": details}, severity=_severity(loss), key=key)

    def find(self, seen: Observation) -> Iterator[Finding]:
        # What has been told before was left out when they were worked out.
        return self.drops(seen)

    def follow(self, finding: Finding, seen: Observation) -> Finding:
        loss = seen.segment_losses.followed.get(finding.key)
        if loss is None or loss == as_loss(finding):
            return finding
        return finding.with_values_of(loss, severity=_severity(loss), details=finding.details | loss.details)

    def next_change(self, followed: Sequence[Finding], seen: Observation) -> datetime | None:
        return next_look(seen.stream.total, max(seen.until, seen.segments.since)) if seen.segments else None

    def explanation(self, finding: Finding, told: Sequence[Finding], seen: Observation) -> Finding | None:
        """Where a drop is confined to is news, even after the drop has been told."""
        at_the_time = [one for one in told if one.overlaps(finding)]
        same = [one for one in at_the_time if one.subject == finding.subject]
        # What is left of a collapse has another mix, so a segment that is only low in it shows nothing.
        collapses = [one for one in at_the_time if one.group == self.group and one.subject == TOTAL]
        collapses = [one for one in collapses if one.share < CRITICAL_BELOW <= finding.share]
        return next(iter(same + collapses), None)

    def settle(self, before: Case, case: C, seen: Observation) -> C:
        """The stream does not fall behind for one segment, so what it lacks once the day is final is lost."""
        if case.settlement or case.ending is not Ending.RECOVERED or not (seen.daily and case.ended_at):
            return case
        days = Window(case.started_at, case.ended_at).days(case.tzinfo)
        if not seen.daily.are_final(days):
            return case
        lead = case.findings[0]
        counted = self.chart(lead, seen, Window(lead.started_at, lead.ended_at or case.ended_at))
        if counted is None or not counted.expected_total:
            return case
        has_come = counted.observed_total >= 0.85 * counted.expected_total
        if has_come:
            return replace(case, settlement=Settlement.ARRIVED_LATE, stream_lacked=case.events_lost, events_lost=0)
        return replace(case, settlement=Settlement.LOST)

    def chart(self, finding: Finding, seen: Observation, window: Window) -> Trace | None:
        if not seen.segments:
            return None
        # The look that found it may have been at an earlier step of this check.
        until = floor(seen.until, QUARTER)
        first, delivered, last = map(quarter_of, (window.start, until - seen.segments.wait, min(window.end, until)))
        return trace(as_loss(finding), seen.segments.people, first, delivered, last)

    def headline(self, finding: Finding, telling: Telling) -> str:
        return words.headline(finding, telling)

    def figures(self, finding: Finding, telling: Telling) -> str:
        return f"{super().figures(finding, telling)} {segment_facts(finding, telling)}"


def _severity(loss: SegmentLoss) -> Severity:
    size = max(loss.details["of_visits"], loss.details["of_revenue"] or 0)
    return Severity.CRITICAL if loss.share < DEAD_BELOW and size >= CRITICAL_SIZE else Severity.WARNING
