"""Incidents made by hand, for tests that need no export."""

from dataclasses import replace
from datetime import datetime, timedelta

from gapwatch.core.subject import Subject
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.findings.case import Ending
from gapwatch.findings.kinds import KINDS
from gapwatch.incidents.incident import Change, Condition, Incident, Told, Transition

# A Tuesday, 14:00 in New York.
START = datetime.fromisoformat("2026-09-15T18:00:00Z")
NOW = START + timedelta(minutes=20)
END = START + timedelta(hours=3, minutes=30)


def drop(event=None, platform=None, *, observed=0, expected=1240.0, kind="volume_drop", **fields):
    severity = Severity.CRITICAL if observed < 0.3 * expected else Severity.WARNING
    subject = Subject.on_platform(platform, event) if platform else Subject(event)
    values = {"severity": severity, "started_at": START, "expected": expected, "observed": observed, "subject": subject}
    finding = next(one for one in KINDS if one.code == kind).finding(**values | fields)
    return Condition(**vars(finding), told=Told(first_seen_at=NOW, severity=severity, counted_until=NOW))


def incident(name="acme", *findings, **fields):
    findings = findings or (drop(),)
    made = Incident(
        id=f"id-{name}",
        name=name,
        zone="America/New_York",
        verdict=Verdict.COLLECTION,
        severity=min(finding.severity for finding in findings),
        started_at=START,
        opened_at=NOW,
        findings=findings,
        events_lost=round(findings[0].expected - findings[0].observed),
    )
    return replace(made, **fields)


def changed(standing, change=Change.OPENED, at=NOW, about=None, **fields):
    standing = replace(standing, orders=fields.get("orders_since_start", standing.orders))
    return Transition(change, at, standing, about or standing.findings, **fields)


def resolved(standing, ending=Ending.RECOVERED, at=END):
    is_accepted = ending is Ending.NEW_NORMAL
    findings = tuple(replace(finding, ended_at=at, new_normal=is_accepted) for finding in standing.findings)
    return changed(
        replace(standing, findings=findings, ended_at=at, resolved_at=at, ending=ending), Change.RESOLVED, at
    )
