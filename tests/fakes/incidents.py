"""Incidents made by hand, for tests that need no export."""

from dataclasses import replace
from datetime import datetime, timedelta

from gapwatch.core.subject import Subject
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.findings.finding import Finding, FindingKind
from gapwatch.incidents.incident import Change, Ending, Incident, Transition

# A Tuesday, 14:00 in New York.
START = datetime.fromisoformat("2026-09-15T18:00:00Z")
NOW = START + timedelta(minutes=20)
END = START + timedelta(hours=3, minutes=30)


def drop(event=None, platform=None, *, observed=0, expected=1240.0, kind=FindingKind.VOLUME_DROP, **fields):
    severity = Severity.CRITICAL if observed < 0.3 * expected else Severity.WARNING
    return replace(Finding(kind, severity, START, expected, observed, Subject(event, platform)), **fields)


def incident(name="acme", *findings, **fields):
    findings = findings or (drop(),)
    severity = min(finding.severity for finding in findings)
    made = Incident(f"id-{name}", name, "America/New_York", Verdict.COLLECTION, severity, START, NOW, findings)
    return replace(made, **{"events_lost": round(findings[0].expected - findings[0].observed)} | fields)


def changed(standing, change=Change.OPENED, at=NOW, about=None, **fields):
    return Transition(change, at, standing, about or standing.findings, **fields)


def resolved(standing, ending=Ending.RECOVERED, at=END):
    findings = tuple(replace(finding, ended_at=at) for finding in standing.findings)
    return changed(
        replace(standing, findings=findings, ended_at=at, resolved_at=at, ending=ending), Change.RESOLVED, at
    )
