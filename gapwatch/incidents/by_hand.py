"""What a person can do to an incident. Each gives the entry for its timeline."""

from dataclasses import replace
from datetime import datetime

from gapwatch.core.errors import UsageError
from gapwatch.findings.case import Ending
from gapwatch.incidents.incident import Change, Comment, Incident, Transition


def acknowledge(incident: Incident, comment: Comment, now: datetime) -> Transition:
    return Transition(Change.ACKNOWLEDGED, now, replace(incident, owner=comment.by), comment=comment)


def note(incident: Incident, comment: Comment, now: datetime) -> Transition:
    noted = replace(incident, cause=comment.text) if comment.is_cause else incident
    return Transition(Change.NOTED, now, noted, comment=comment)


def accept(incident: Incident, comment: Comment, now: datetime) -> Transition:
    """End an open incident, on the word that the present level is the new normal."""
    if incident.resolved_at:
        raise UsageError(f"Incident {incident.id} is already closed.", "Only an open one can be accepted.")
    ended = _closed_at_this_level(incident, now)
    return Transition(Change.RESOLVED, now, ended, ended.findings, comment=comment)


def dismiss(incident: Incident, comment: Comment, now: datetime) -> Transition:
    """Mark an incident as no fault. What still goes on is accepted too, or the next check would raise it again."""
    if incident.is_dismissed:
        raise UsageError(f"Incident {incident.id} is already dismissed.", "`gapwatch incidents note` adds to it.")
    closed = incident if incident.resolved_at else _closed_at_this_level(incident, now)
    dismissed = replace(closed, ending=Ending.DISMISSED, events_lost=0, settlement=None, stream_lacked=None)
    return Transition(Change.DISMISSED, now, dismissed, dismissed.findings, comment=comment)


def _closed_at_this_level(incident: Incident, now: datetime) -> Incident:
    findings = tuple(one if one.ended_at else replace(one, ended_at=now, new_normal=True) for one in incident.findings)
    return replace(incident, findings=findings, ended_at=now, resolved_at=now, ending=Ending.NEW_NORMAL)
