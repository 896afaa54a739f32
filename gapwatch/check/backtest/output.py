"""A backtest as JSON, as rows for a table, and as a page."""

from datetime import datetime
from typing import Any

from gapwatch.check.backtest.run import Backtest, ReplayedIncident
from gapwatch.core import output
from gapwatch.core.output import Format
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL
from gapwatch.core.text import counted, length, local_time
from gapwatch.core.time import DAY, Window
from gapwatch.findings.case import Ending
from gapwatch.findings.finding import Finding
from gapwatch.findings.kinds import kind_of
from gapwatch.incidents.incident import Condition, Incident
from gapwatch.incidents.public_json import finding_json

HEADER = ("Alert at", "What", "Severity", "Seen after", "Lasted", "Missing")
NUMBERS = HEADER[3:]
# Each close-up takes a fraction of a second to draw.
MOST_CLOSE_UPS = 12


def document(result: Backtest) -> dict[str, Any]:
    return {
        "name": result.name,
        "from": result.window.start.replace(microsecond=0),
        "to": result.window.end.replace(microsecond=0),
        "timezone": str(result.stream.zone),
        "alerts": [_alert_json(alert) for alert in result.alerts],
        "notes": result.notes,
    }


def summary(result: Backtest) -> str:
    """Such as "2 alerts in the 30 days to 1 Sep 2026 (0.47 a week)"."""
    span, count = result.window.end - result.window.start, len(result.alerts)
    period = counted(span / DAY, "day") if span >= 2 * DAY else length(span)
    end = result.window.end.astimezone(result.stream.zone)
    rate = f" ({count / (span / DAY / 7):.2f} a week)" if count and span >= 14 * DAY else ""
    return f"{counted(count, 'alert') if count else 'no alerts'} in the {period} to {end.day} {end:%b %Y}{rate}"


def legend(result: Backtest) -> str:
    return f"Times are in {result.stream.zone}. Missing is an estimate: expected less observed."


def rows(result: Backtest) -> list[tuple[str, ...]]:
    return [
        (
            # The legend names the zone, which leaves room for 80 columns.
            local_time(incident.opened_at, result.stream.zone).rpartition(" ")[0],
            ", ".join(dict.fromkeys(kind_of(finding).label(finding) for finding in incident.findings)),
            incident.severity,
            length(incident.opened_at - incident.started_at),
            _lasted(incident),
            f"{incident.events_lost:,}",
        )
        for incident in (alert.incident for alert in result.alerts)
    ]


def page(result: Backtest) -> str:
    from gapwatch.core.charts.pictures import trace_svg
    from gapwatch.core.pages import render_page

    def chart(trace: Trace) -> str:
        subject = trace.subject
        # A part has no finding of its own when everything fell.
        findings = (one for alert in result.alerts for one in alert.incident.findings)
        marked = [_span(one, result.window.end) for one in findings if one.subject in (subject, TOTAL)]
        title = trace.title or ("Total" if subject == TOTAL else subject.name())
        return trace_svg(trace, result.stream.zone, title, marked)

    largest = sorted(result.alerts, key=lambda alert: -alert.incident.events_lost)[:MOST_CLOSE_UPS]
    close_ups = []
    for alert, row in zip(result.alerts, rows(result), strict=True):
        if alert in largest:
            first = alert.incident.findings[0]
            span = _span(first, result.window.end)
            margin = max(DAY / 2, 7 * result.stream.series[TOTAL].width, (span.end - span.start) / 2)
            around = Window(span.start - margin, min(span.end + margin, result.window.end))
            if trace := kind_of(first).chart(first, result.seen, around):
                close_ups.append((f"{row[0]}: {row[1]}", chart(trace)))
    seen = [subject for subject in result.stream.watched if subject == TOTAL or subject not in result.stream.never_seen]
    return render_page(
        "gapwatch.check.backtest",
        "backtest",
        result=result,
        summary=summary(result),
        legend=legend(result),
        header=HEADER,
        numbers=NUMBERS,
        rows=rows(result),
        overviews=[chart(result.stream.trace(subject, result.window)) for subject in seen],
        close_ups=close_ups,
    )


def _alert_json(alert: ReplayedIncident) -> dict[str, Any]:
    incident = alert.incident
    return {
        "opened_at": incident.opened_at,
        "resolved_at": incident.resolved_at,
        "started_at": incident.started_at,
        "ended_at": incident.ended_at,
        "ending": incident.ending,
        "severity": incident.severity,
        "events_lost": incident.events_lost,
        "findings": [_finding_json(finding) for finding in incident.findings],
        "messages": [{"change": transition.change, "at": transition.at} for transition in alert.transitions],
    }


def _finding_json(condition: Condition) -> dict[str, Any]:
    told = condition.told
    return finding_json(condition) | {"alerted_at": told.first_seen_at, "side_effect": not told.has_own_message}


def _span(finding: Finding, end: datetime) -> Window:
    return Window(finding.started_at, finding.ended_at or end)


def _lasted(incident: Incident) -> str:
    if incident.ending is Ending.NEW_NORMAL:
        return "new normal"
    return length(incident.ended_at - incident.started_at) if incident.ended_at else "still open"


def report_alerts(result: Backtest, output_format: Format) -> None:
    if output_format is Format.JSON:
        output.print_json(document(result))
        return
    output.say(f"{result.name}: {summary(result)}.", "bold")
    if result.alerts:
        output.print_table(HEADER, rows(result), right=NUMBERS)
        output.say(legend(result), "dim")
    for note in result.notes:
        output.say(note, "dim")
