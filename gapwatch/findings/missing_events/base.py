"""The base of the kinds that find too few events in a series."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from gapwatch.core.measure import Measure
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import HOUR, Window
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.detect.baseline import CRITICAL_BELOW
from gapwatch.detect.deviation import Deviation
from gapwatch.detect.sightings import is_export_stalled, is_loss_confirmed
from gapwatch.findings.aftermath import told_of_the_event
from gapwatch.findings.case import Case, Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import C, FindingKind, Judgement, Words
from gapwatch.findings.missing_events import settlement, words
from gapwatch.findings.missing_events.rest import is_short, rest_of
from gapwatch.findings.missing_events.where import cause_among
from gapwatch.findings.observation import Observation

# Two drops whose starts are this close began together.
TOGETHER = HOUR


class MissingEvents(FindingKind):
    """Too few events. A subclass says which drops are its own, and how to head them."""

    group = "missing_events"
    verdict = Verdict.COLLECTION
    is_in_stream = True
    measures: Sequence[Measure] = ()

    def public_code(self, finding: Finding) -> str:
        return self.code

    @abstractmethod
    def drops(self, seen: Observation) -> Iterable[Finding]:
        """This kind's drops, whether or not they have been told before."""

    def find(self, seen: Observation) -> Iterator[Finding]:
        for drop in self.drops(seen):
            ends = [one.ended_at for one in seen.earlier if one.ended_at and one.is_same_as(drop)]
            if not ends:
                if drop.observed < drop.expected or drop.relapses:
                    yield drop
                continue
            # It was seen to end. Only what has happened since can make it news again.
            starts = [one.started_at for one in drop.relapses if one.started_at >= max(ends)]
            for start in starts[:1] or [max(ends)] * (not drop.ended_at):
                rest = self.follow(replace(drop, started_at=start, counted_until=start, relapses=()), seen)
                if (
                    rest.counted_until != start
                    and (starts or not rest.ended_at)
                    and is_short(rest.observed, rest.expected)
                ):
                    yield rest

    def follow(self, finding: Finding, seen: Observation) -> Finding:
        return _located(updated(finding, seen.stream.follow(finding, seen.until)), seen)

    def next_change(self, followed: Sequence[Finding], seen: Observation) -> datetime | None:
        return seen.stream.next_change(seen.until, followed)

    def judge(self, findings: Sequence[Finding], seen: Observation) -> Judgement:
        subjects = {finding.subject for finding in findings}
        # A stalled export would hide a tag that has died too, so Realtime's word on one counts.
        sightings = [one for one in seen.sightings if one.subject in subjects or (TOTAL in subjects and one.is_extra)]
        if is_export_stalled(sightings):
            return Judgement(Verdict.PROCESSING)
        confirmed = is_loss_confirmed(sightings)
        return Judgement(self.verdict, confirmed, is_guess=not confirmed)

    def explanation(self, finding: Finding, told: Sequence[Finding], seen: Observation) -> Finding | None:
        drops = [one for one in told if one.group == self.group and one.overlaps(finding)]
        if cause := told_of_the_event(finding, told) or cause_among(drops, finding):
            return cause
        drops = [one for one in drops if one.subject in seen.stream.series]
        for wider in drops:
            is_as_bad = wider.severity is Severity.CRITICAL or finding.severity is Severity.WARNING
            if _began_within(finding, wider) and is_as_bad:
                return wider
        # The total dips when a part of it dies, and an event when its main platform does.
        parts = [one for one in drops if not one.subject.contains(finding.subject)]
        rest = rest_of(finding, drops, seen)
        if not (rest and rest.is_as_usual):
            return None
        return max(parts, key=lambda one: (1 - one.share) * one.usual_per_day)

    def has_outgrown(self, finding: Finding, told: Sequence[Finding], seen: Observation) -> bool:
        drops = [one for one in told if one.group == self.group and one.subject in seen.stream.series]
        drops = [one for one in drops if one.overlaps(finding)]
        if all(one.ended_at for one in drops) or any(_began_within(finding, one) for one in drops):
            return False
        rest = rest_of(finding, drops, seen)
        return bool(rest and is_short(rest.observed, rest.due)) and not self.explanation(finding, told, seen)

    def events_lost(self, findings: Sequence[Finding]) -> int:
        """The total, the events and each dimension are views of the same hits, so the largest view counts."""
        by_test: Counter[tuple[str, Subject]] = Counter()
        for finding in findings:
            by_test[finding.test, finding.subject] += max(round(finding.expected - finding.observed), 0)
        # A rule and the detector may both have seen the same drop.
        lost: Counter[Subject] = Counter()
        for (_, subject), count in by_test.items():
            lost[subject] = max(lost[subject], count)
        views: Counter[tuple[object, ...]] = Counter()
        for subject, count in lost.items():
            views[bool(subject.event), *(dimension for dimension, _ in sum(subject.where[:1], ()))] += count
        return max(views.values(), default=0)

    def settle(self, before: Case, case: C, seen: Observation) -> C:
        if not before.resolved_at:
            case = settlement.caught_up(before, case, seen)
        return settlement.by_daily_tables(case, seen, self.events_lost)

    def chart(self, finding: Finding, seen: Observation, window: Window) -> Trace | None:
        return seen.stream.trace(finding.subject, window) if finding.subject in seen.stream.series else None

    def label(self, finding: Finding) -> str:
        return f"{finding.subject.label} -{words.shortfall(finding)}"

    def figures(self, finding: Finding, telling: Telling) -> str:
        return words.figures(finding, telling, f"about {finding.expected:,.0f} expected")

    def brief_figures(self, finding: Finding) -> str:
        return f"{finding.observed:,} of about {finding.expected:,.0f} expected."

    def words(self, telling: Telling) -> Words:
        return words.of_case(telling)

    def name(self, drop: Deviation, seen: Observation, **details: object) -> Finding:
        """A drop as a finding of this kind."""
        if not seen.is_live:
            details["is_in_daily_table"] = True
        return _located(self.finding(**vars(drop), severity=_severity(drop), details=details), seen)


def updated(finding: Finding, drop: Deviation) -> Finding:
    """A finding with a drop's latest figures."""
    return finding if drop is finding else finding.with_values_of(drop, severity=_severity(drop))


def _located(finding: Finding, seen: Observation) -> Finding:
    """A drop, with the segments that it is confined to, or with the word that all of them fell alike."""
    losses = seen.segment_losses
    if cause := cause_among(losses.all, finding.episodes[-1]):
        details = {"fell_alike": False, "continents": cause.details["continents"]}
        return replace(finding, confined_to=cause.subject.where, details=finding.details | details)
    if finding.relapses and not finding.relapses[-1].ended_at:
        # It has fallen further than its segments can account for.
        finding = replace(finding, confined_to=())
    # The segments that a drop was put down to still stand once they are back, though a platform among them is not.
    if not (finding.subject.where or (finding.confined_to and not Subject(where=finding.confined_to[:1]).platform)):
        platforms = [one for one in (*seen.drops, *seen.going_on) if one.subject.platform and one.overlaps(finding)]
        dead = [one for one in platforms if not one.subject.event and one.share < CRITICAL_BELOW]
        dead = [one for one in dead if one.started_at - finding.started_at <= TOGETHER]
        if (rest := rest_of(finding, dead, seen)) and rest.is_as_usual:
            return replace(finding, confined_to=tuple(dict.fromkeys(one.subject.where[0] for one in dead)))
    if seen.segments and losses.until and finding.observed and not (finding.where or finding.ended_at):
        return replace(
            finding, details=finding.details | {"fell_alike": seen.segments.fell_alike(finding, losses.until)}
        )
    return finding


def _began_within(drop: Finding, wider: Finding) -> bool:
    """Whether a drop is of the same events as a wider one, and began with it."""
    return wider.subject.contains(drop.subject) and abs(wider.started_at - drop.started_at) <= TOGETHER


def _severity(drop: Deviation) -> Severity:
    return Severity.CRITICAL if drop.share < CRITICAL_BELOW else Severity.WARNING
