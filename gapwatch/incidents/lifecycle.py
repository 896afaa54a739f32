"""How an incident opens, changes and ends, one check after another."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import to_micros
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.detect.stream import Stream
from gapwatch.findings.finding import Finding, FindingKind
from gapwatch.incidents.assessment import Assessment, Outcome
from gapwatch.incidents.incident import Change, Ending, Incident, Transition

# No vowels, so no words; and nothing that reads as a 0 or a 1.
ID_LETTERS = "23456789bcdfghjkmnpqrstvwxz"
ID_LENGTH = 6


@dataclass(frozen=True)
class Stepped:
    """The incident that is open after a check, with its latest figures, and what people are to be told."""

    incident: Incident | None
    transitions: tuple[Transition, ...] = ()


def step(incident: Incident | None, assessment: Assessment, stream: Stream | None, until: datetime | None) -> Stepped:
    """One check. With no `stream`, nothing was seen of the counts, so no drop can end."""
    if incident is None:
        return _open(assessment)
    unmatched, findings, live = list(assessment.findings), [], []
    for known in incident.findings:
        finding, again = _updated(known, unmatched, assessment, stream, until)
        findings.append(finding)
        if again:
            unmatched.remove(again)
        # A daily export reports a drop that is over for as long as its day is the newest.
        if again or not finding.ended_at:
            live.append(finding)
    new = tuple(unmatched)
    if _is_over(incident, [*live, *new]):
        ending = _resolve(_with_findings(incident, tuple(findings)), assessment)
        # A late daily table that outlasts a hole in the stream is another incident.
        after = _open(assessment)
        return Stepped(after.incident, (ending, *after.transitions))
    updated = _with_findings(incident, (*findings, *new))
    if verdict := _verdict(incident, assessment):
        confirmed = assessment.confirmed or (incident.confirmed and verdict is incident.verdict)
        updated = replace(updated, verdict=verdict, confirmed=confirmed)
    change, about = _news(incident, updated, tuple(live), new)
    told = (Transition(change, assessment.at, updated, about, assessment.evidence),) if change else ()
    return Stepped(updated, told)


def accept(incident: Incident, now: datetime) -> Transition:
    """End an incident on the user's word that the present level is the new normal."""
    findings = tuple(one if one.ended_at else replace(one, ended_at=now, new_normal=True) for one in incident.findings)
    ended = replace(incident, findings=findings, ended_at=now, resolved_at=now, ending=Ending.NEW_NORMAL)
    return Transition(Change.RESOLVED, now, ended, findings)


def _key(finding: Finding) -> tuple[object, ...]:
    """What makes two findings the same trouble. A drop that turns stale is still that drop."""
    kind = FindingKind.VOLUME_DROP if finding.kind is FindingKind.STALE else finding.kind
    return kind, finding.subject


def _topic(finding: Finding) -> Subject | FindingKind:
    return finding.subject if finding.kind.is_about_stream else finding.kind


def _incident_id(name: str, opened_at: datetime) -> str:
    number = int.from_bytes(hashlib.sha256(f"{name} {to_micros(opened_at)}".encode()).digest())
    return "".join(ID_LETTERS[number // len(ID_LETTERS) ** place % len(ID_LETTERS)] for place in range(ID_LENGTH))


def _open(assessment: Assessment) -> Stepped:
    if not (assessment.verdict.is_incident and assessment.findings):
        return Stepped(None)
    blank = Incident(
        id=_incident_id(assessment.name, assessment.at),
        name=assessment.name,
        zone=assessment.zone,
        verdict=assessment.verdict,
        severity=Severity.WARNING,
        started_at=assessment.at,
        opened_at=assessment.at,
        findings=(),
        confirmed=assessment.confirmed,
        is_ga4=assessment.is_ga4,
    )
    incident = _with_findings(blank, assessment.findings)
    opened = Transition(Change.OPENED, assessment.at, incident, incident.findings, assessment.evidence)
    return Stepped(incident, (opened,))


def _updated(
    known: Finding, reported: list[Finding], assessment: Assessment, stream: Stream | None, until: datetime | None
) -> tuple[Finding, Finding | None]:
    """A finding's latest figures, and the report of it in this check, if there is one."""
    alike = [one for one in reported if _key(one) == _key(known) and one.day == known.day]
    if same := next((one for one in alike if one.started_at == known.started_at), None):
        return same, same
    followed = known if known.ended_at else _followed(known, assessment, stream, until)
    # Late rows can move a drop's start, while one that starts after this one's end is another.
    again = next((one for one in alike if not followed.ended_at or one.started_at < followed.ended_at), None)
    if again and (followed.ended_at or not known.kind.is_about_stream):
        return again, again
    return (replace(followed, kind=again.kind) if again else followed), again


def _followed(known: Finding, assessment: Assessment, stream: Stream | None, until: datetime | None) -> Finding:
    """A finding that is no longer reported ends only if it was seen to end."""
    if known.kind.is_about_stream:
        return stream.follow(known, until) if stream and until else known
    mode = Verdict.REPORTING if known.kind is FindingKind.REPORTS_EMPTY else Verdict.PROCESSING
    cleared = any(one.mode is mode and one.outcome is Outcome.OK for one in assessment.evidence.steps)
    return replace(known, ended_at=assessment.at) if cleared else known


def _in_stream(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.kind.is_about_stream]


def _is_over(incident: Incident, live: list[Finding]) -> bool:
    return not (_in_stream(live) if _in_stream(incident.findings) else live)


def _with_findings(incident: Incident, findings: tuple[Finding, ...]) -> Incident:
    critical = Severity.CRITICAL in (incident.severity, *(finding.severity for finding in findings))
    return replace(
        incident,
        findings=findings,
        severity=Severity.CRITICAL if critical else Severity.WARNING,
        started_at=min(finding.started_at for finding in _in_stream(findings) or findings),
        events_lost=events_lost(findings),
    )


def events_lost(findings: tuple[Finding, ...]) -> int:
    """The total, the events and the platforms are three views of the same hits, so the largest view counts."""
    by_rule: Counter[Subject] = Counter()
    by_drop: Counter[Subject] = Counter()
    for finding in _in_stream(findings):
        tally = by_rule if finding.kind is FindingKind.FIXED_RULE else by_drop
        tally[finding.subject] += max(round(finding.expected - finding.observed), 0)
    lost = by_rule | by_drop
    events = sum(count for subject, count in lost.items() if subject.event)
    platforms = sum(count for subject, count in lost.items() if subject.platform)
    return max(lost[TOTAL], events, platforms)


def _verdict(incident: Incident, assessment: Assessment) -> Verdict | None:
    """The kind of incident that this check shows, if it shows one."""
    if not assessment.verdict.is_incident:
        return None
    if not _in_stream(incident.findings):
        return assessment.verdict
    # Only Realtime's word changes the kind of a drop, and it cannot always be asked.
    witnessed = assessment.confirmed or assessment.verdict is not Verdict.COLLECTION
    return assessment.verdict if witnessed and _in_stream(assessment.findings) else None


def _news(
    before: Incident, after: Incident, live: tuple[Finding, ...], new: tuple[Finding, ...]
) -> tuple[Change | None, tuple[Finding, ...]]:
    """The one change that is worth a message, and the findings that it is about."""
    if after.verdict is not before.verdict:
        return Change.RECLASSIFIED, live + new
    # The total dips when a part of it dies, which is no news.
    told = {TOTAL, *map(_topic, before.findings)}
    if spread := tuple(finding for finding in new if _topic(finding) not in told):
        return Change.SPREAD, spread
    if after.severity is not before.severity:
        return Change.WORSENED, live + new
    stale = tuple(finding for finding in live + new if finding.kind is FindingKind.STALE)
    was_partial = any(finding.subject != TOTAL for finding in before.findings)
    if stale and was_partial and all(finding.kind is not FindingKind.STALE for finding in before.findings):
        return Change.WORSENED, stale
    return None, ()


def _resolve(incident: Incident, assessment: Assessment) -> Transition:
    findings = _in_stream(incident.findings) or incident.findings
    ended = replace(
        incident,
        ended_at=max(finding.ended_at or assessment.at for finding in findings),
        resolved_at=assessment.at,
        ending=Ending.NEW_NORMAL if any(finding.new_normal for finding in findings) else Ending.RECOVERED,
    )
    return Transition(Change.RESOLVED, assessment.at, ended, ended.findings, assessment.evidence)
