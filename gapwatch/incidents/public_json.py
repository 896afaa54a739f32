"""Incidents as the public JSON of `incidents` and of the webhook, which is apart from how they are stored."""

from datetime import date
from typing import Any

from gapwatch.findings.finding import Finding
from gapwatch.findings.kinds import kind_of
from gapwatch.incidents.evidence import Step
from gapwatch.incidents.incident import Incident, Notice, Transition


def _iso(moment: date | None) -> str | None:
    return moment.isoformat() if moment else None


def finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "kind": kind_of(finding).public_code(finding),
        "event": finding.subject.event,
        "field": finding.field,
        "renamed_to": finding.renamed_to,
        "platform": finding.subject.platform,
        "where": [dict(segment) for segment in finding.where],
        "severity": finding.severity,
        "started_at": _iso(finding.started_at),
        "ended_at": _iso(finding.ended_at),
        "day": _iso(finding.day),
        "expected": round(float(finding.expected), 1),
        "observed": int(finding.observed),
    }


def incident_json(incident: Incident) -> dict[str, Any]:
    return {
        "id": incident.id,
        "name": incident.name,
        "status": "closed" if incident.resolved_at else "open",
        "verdict": incident.verdict,
        "severity": incident.severity,
        "confirmed": incident.confirmed,
        "timezone": incident.zone,
        "started_at": _iso(incident.started_at),
        "opened_at": _iso(incident.opened_at),
        "ended_at": _iso(incident.ended_at),
        "resolved_at": _iso(incident.resolved_at),
        "ending": incident.ending,
        "settlement": incident.settlement,
        "events_lost": incident.events_lost,
        "owner": incident.owner,
        "cause": incident.cause,
        "findings": [finding_json(finding) for finding in incident.findings],
    }


def transition_json(transition: Transition) -> dict[str, Any]:
    status, comment = transition.google_status, transition.comment
    return {
        "change": transition.change,
        "at": _iso(transition.at),
        "incident": incident_json(transition.incident),
        "orders_since_start": transition.orders_since_start,
        "google_status": {"read_at": _iso(status.read_at), "summaries": status.summaries} if status else None,
        "comment": comment and {"by": comment.by, "text": comment.text, "is_cause": comment.is_cause},
    }


def notice_json(notice: Notice) -> dict[str, Any]:
    return {
        "name": notice.name,
        "at": _iso(notice.at),
        "severity": notice.severity,
        "good_news": notice.is_good_news,
        "code": notice.code,
        "headline": notice.headline,
        "detail": notice.detail,
    }


def step_json(step: Step) -> dict[str, Any]:
    return {"mode": step.mode, "outcome": step.outcome, "evidence": step.evidence, "evidence_codes": step.codes}
