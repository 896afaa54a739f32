"""How conditions begin, change and end, one check after another, and how they are grouped into incidents."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from gapwatch.core.subject import TOTAL
from gapwatch.core.time import HOUR, to_micros
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.findings.case import Ending
from gapwatch.findings.finding import Finding
from gapwatch.findings.kinds import kind_of
from gapwatch.findings.observation import Observation
from gapwatch.incidents import news
from gapwatch.incidents.incident import Change, Condition, Incident, Transition

# No vowels, so no words; and nothing that reads as a 0 or a 1.
ID_LETTERS = "23456789bcdfghjkmnpqrstvwxz"
ID_LENGTH = 6
# A finding joins an open incident that began this near to it. A later one is an incident of its own.
GROUPED_WITHIN = 6 * HOUR
STILL_LOST_BELOW = 0.5


@dataclass(frozen=True)
class Stepped:
    """The incidents that are open after a check, with their latest figures, and what people are to be told."""

    incidents: tuple[Incident, ...]
    transitions: tuple[Transition, ...] = ()


@dataclass
class _Draft:
    """An incident in the course of one step."""

    before: Incident | None
    conditions: list[Condition]
    # What is to be told of it.
    new: list[Finding] = field(default_factory=list)
    worse: list[Finding] = field(default_factory=list)


def step(incidents: Sequence[Incident], found: Sequence[Finding], seen: Observation, now: datetime) -> Stepped:
    """Move the open incidents on by one check. `now` is when people are told, which in a replay may be after it."""
    unmatched = list(found)
    drafts = [_Draft(one, [_followed(known, unmatched, seen) for known in one.findings]) for one in incidents]
    # A part explains a dip in the whole, so parts come first.
    for finding in sorted(unmatched, key=lambda one: (-_narrowness(one), one.started_at)):
        _place(finding, drafts, seen)
    _note_worsenings(drafts, seen)

    still_open, transitions = [], []
    for draft in drafts:
        incident, changes = _conclude(draft, seen, now)
        still_open += [] if incident.resolved_at else [incident]
        transitions += changes
    return Stepped(tuple(still_open), tuple(transitions))


def _followed(known: Condition, unmatched: list[Finding], seen: Observation) -> Condition:
    """A condition's latest figures. The findings that are this condition are taken out of `unmatched`."""
    if known.ended_at:
        return known
    followed = kind_of(known).follow(known, seen)
    again = [one for one in unmatched if one.is_same_as(followed)]
    for one in again:
        unmatched.remove(one)
    going_on = next((one for one in again if not one.ended_at), None)
    if going_on is None or known.day:
        return known.with_values_of(followed)
    if followed.ended_at:
        if going_on.started_at - known.started_at > HOUR and followed.observed < STILL_LOST_BELOW * followed.expected:
            # What was lost before the later start is still lost, so this is its tail.
            return known.with_values_of(followed)
        # Late rows have moved its start.
        return known.with_values_of(going_on, details=known.details)
    return known.with_values_of(followed, kind=going_on.kind)


def _narrowness(finding: Finding) -> int:
    """A lost segment may be the very cause of a drop in an event or a platform, so it counts as narrowest."""
    return bool(finding.subject.event) + bool(finding.subject.where) + 2 * bool(finding.key)


def _place(finding: Finding, drafts: list[_Draft], seen: Observation) -> None:
    """Make a new finding a condition: of the incident that explains it, of one that began with it, or of a new one."""
    conditions = [condition for draft in drafts for condition in draft.conditions]
    if cause := news.explanation(finding, conditions, seen):
        draft = next(draft for draft in drafts if any(one is cause for one in draft.conditions))
        draft.conditions.append(news.as_condition(finding, seen, has_own_message=False))
        return
    if news.is_late_side_effect(finding, seen):
        return
    home = next((draft for draft in drafts if _belongs(finding, draft)), None)
    if home is None:
        drafts.append(home := _Draft(None, []))
    home.conditions.append(news.as_condition(finding, seen, has_own_message=True))
    home.new.append(finding)


def _belongs(finding: Finding, draft: _Draft) -> bool:
    first = draft.conditions[0]
    if first.group != finding.group or any(one.identity == finding.identity for one in draft.conditions):
        return False
    began_together = finding.day is not None or abs(finding.started_at - first.started_at) <= GROUPED_WITHIN
    is_over = all(one.ended_at for one in draft.conditions)
    if is_over and draft.before:
        return False
    return began_together and (finding.day is not None or any(one.overlaps(finding) for one in draft.conditions))


def _note_worsenings(drafts: list[_Draft], seen: Observation) -> None:
    """A part that collapses with the whole is no news of its own, so wider conditions come first."""
    places = [(draft, index) for draft in drafts for index in range(len(draft.conditions))]
    for draft, index in sorted(places, key=lambda place: _narrowness(place[0].conditions[place[1]])):
        condition = draft.conditions[index]
        others = [one for other in drafts for one in other.conditions if one is not condition]
        draft.conditions[index], episode = news.worsening(condition, others, seen)
        draft.worse += [episode] if episode else []


def _conclude(draft: _Draft, seen: Observation, now: datetime) -> tuple[Incident, list[Transition]]:
    """The incident after this step, and what to tell of it."""
    before = draft.before
    draft.conditions = news.without_spent_side_effects(draft.conditions, seen)
    incident = _with_conditions(before or _opened(draft, seen, now), draft.conditions if before else _ordered(draft))
    if going_on := [one for one in incident.going_on if one in incident.own]:
        judgement = kind_of(going_on[0]).judge(going_on, seen)
        # Only Realtime's word changes the verdict on a drop, and it cannot always be asked.
        if not judgement.is_guess:
            incident = replace(incident, verdict=judgement.verdict, confirmed=judgement.confirmed)

    change: Change | None = None
    about: Sequence[Finding] = (*draft.new, *draft.worse)
    if before is None:
        change, about = Change.OPENED, [one for one in incident.findings if one.told.has_own_message]
    elif incident.verdict is not before.verdict:
        change, about = Change.RECLASSIFIED, (*about, *incident.going_on)
    elif draft.new and not draft.worse and all(_locates(one, draft) for one in draft.new):
        change = Change.LOCATED
    elif draft.new and not all(one.subject == TOTAL and not one.day for one in draft.new):
        change = Change.SPREAD
    elif about:
        change = Change.WORSENED
    elif incident.going_on:
        incident, about = news.good_news(incident, seen.until)
        change = Change.IMPROVED if about else None

    transitions = [Transition(change, now, incident, tuple(about), due_at=seen.at)] if change else []
    if not incident.going_on:
        incident = _resolved(incident, now)
        transitions.append(Transition(Change.RESOLVED, now, incident, incident.findings, due_at=seen.at))
    return incident, transitions


def _locates(finding: Finding, draft: _Draft) -> bool:
    """Whether a new finding only says where a drop that has been told is confined to."""
    told = (one for one in draft.conditions if one.told.has_own_message and one.identity != finding.identity)
    # The loss of a whole platform is more than where one event's drop lies.
    alike = (one for one in told if not (one.subject.event and finding.subject.platform and not finding.subject.event))
    return any(one.confined_to and one.confined_to == finding.subject.where for one in alike)


def _ordered(draft: _Draft) -> list[Condition]:
    """A new incident's conditions: the deepest first, of equals the total, and side effects last."""
    return sorted(
        draft.conditions, key=lambda one: (not one.told.has_own_message, round(one.share, 1), one.subject != TOTAL)
    )


def _opened(draft: _Draft, seen: Observation, now: datetime) -> Incident:
    first = draft.conditions[0]
    judgement = kind_of(first).judge(draft.conditions, seen)
    return Incident(
        id=_incident_id(seen.name, now, first),
        name=seen.name,
        zone=str(seen.stream.zone),
        verdict=judgement.verdict,
        severity=Severity.WARNING,
        started_at=first.started_at,
        opened_at=now,
        findings=(),
        confirmed=judgement.confirmed,
        is_ga4=seen.is_ga4,
    )


def _incident_id(name: str, opened_at: datetime, first: Finding) -> str:
    key = f"{name} {to_micros(opened_at)} {to_micros(first.started_at)} {first.identity}"
    number = int.from_bytes(hashlib.sha256(key.encode()).digest())
    return "".join(ID_LETTERS[number // len(ID_LETTERS) ** place % len(ID_LETTERS)] for place in range(ID_LENGTH))


def _with_conditions(incident: Incident, conditions: Sequence[Condition]) -> Incident:
    incident = replace(incident, findings=tuple(conditions))
    critical = Severity.CRITICAL in (incident.severity, *(condition.severity for condition in conditions))
    return replace(
        incident,
        severity=Severity.CRITICAL if critical else Severity.WARNING,
        started_at=min(finding.started_at for finding in incident.own),
        events_lost=kind_of(conditions[0]).events_lost(incident.own),
    )


def _resolved(incident: Incident, now: datetime) -> Incident:
    return replace(
        incident,
        ended_at=max(finding.ended_at or now for finding in incident.own),
        resolved_at=now,
        ending=Ending.NEW_NORMAL if any(finding.new_normal for finding in incident.own) else Ending.RECOVERED,
    )


def worst_first(incidents: Sequence[Incident]) -> list[Incident]:
    """Collection, then processing, then reporting; of each, the critical ones and the newest first."""
    verdicts = list(Verdict)
    return sorted(incidents, key=lambda one: (verdicts.index(one.verdict), one.severity, -to_micros(one.started_at)))
