"""From all the steps of one check to what it saves and tells: at most one problem and one ending for each incident."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gapwatch.check.assess import Assessed, charts
from gapwatch.core.verdict import Verdict
from gapwatch.findings.case import Settlement
from gapwatch.incidents.evidence import Evidence
from gapwatch.incidents.incident import Change, Incident, Transition

# Of several changes in one check, the first of these is the one that is told.
WEIGHTIEST_FIRST = (Change.OPENED, Change.RECLASSIFIED, Change.SPREAD, Change.WORSENED, Change.LOCATED, Change.IMPROVED)


@dataclass(frozen=True)
class Update:
    """One incident as it stands after a check, and what is to be told of it."""

    incident: Incident
    # None where the check's evidence no longer shows the incident.
    evidence: Evidence | None = None
    told: tuple[Transition, ...] = ()
    # For the timeline alone.
    noted: tuple[Transition, ...] = ()
    # The kinds of order that the tag is known to see, for the count of orders in an alert.
    seen_kinds: Sequence[str] = ()


def updates(assessed: Assessed, known: Sequence[Incident]) -> list[Update]:
    """One for each incident that is open, or that this check has changed."""
    before, now, found = {incident.id: incident for incident in known}, assessed.seen.at, []
    for incident in assessed.replay.incidents.values():
        was = before.get(incident.id)
        if was and was.resolved_at:
            found += [_settled(was, incident, Transition(Change.SETTLED, now, incident))] if incident != was else []
            continue
        evidence = replace(assessed.assessment.evidence, traces=charts(incident, assessed.seen))
        steps = [one for one in assessed.replay.transitions if one.incident.id == incident.id]
        problems = [one for one in steps if one.change in WEIGHTIEST_FIRST]
        told = [_as_one(problems, incident)] if problems else []
        told += [replace(one, findings=incident.findings) for one in steps if one.change is Change.RESOLVED]
        told = [replace(one, incident=incident, evidence=evidence) for one in told]
        found.append(Update(incident, evidence, tuple(told), seen_kinds=assessed.record.seen_kinds))
    return found


def _as_one(problems: Sequence[Transition], incident: Incident) -> Transition:
    lead = min(problems, key=lambda one: WEIGHTIEST_FIRST.index(one.change))
    alike = [one for one in problems if (one.change is Change.IMPROVED) == (lead.change is Change.IMPROVED)]
    about = incident.latest_of([finding for one in alike for finding in one.findings])
    return replace(lead, findings=about, due_at=alike[0].due_at)


def _settled(before: Incident, after: Incident, transition: Transition) -> Update:
    """A settlement is told only if it changes what people were last given to believe."""
    was_only_late = before.verdict is Verdict.PROCESSING or not before.events_lost
    believed = before.settlement or (Settlement.ARRIVED_LATE if was_only_late else Settlement.LOST)
    if after.settlement is not believed:
        return Update(after, told=(transition,))
    return Update(after, noted=() if before.settlement else (transition,))
