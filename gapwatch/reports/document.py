"""The whole report, as a page or as Markdown."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from gapwatch.core.charts.blocks import terminal_chart
from gapwatch.core.charts.pictures import trace_svg
from gapwatch.core.pages import environment, render_page
from gapwatch.core.series import Trace
from gapwatch.core.text import length, local_time, printable, revenue_text
from gapwatch.core.time import Window
from gapwatch.findings import kinds
from gapwatch.findings.case import Ending, Settlement, Telling
from gapwatch.findings.finding import Finding
from gapwatch.incidents.evidence import Outcome
from gapwatch.incidents.public_json import incident_json
from gapwatch.reports import evidence, story
from gapwatch.reports.checklist import checklist
from gapwatch.reports.report_data import ReportData
from gapwatch.reports.texts import TITLES

# The texts to paste. None makes the copy for the client, which has none of the working notes.
Texts = Mapping[str, str] | None

MOST_CHARTS = 4
OUTCOMES = {Outcome.OK: "Fine", Outcome.FAILED: "Failed", Outcome.NOT_CHECKED: "Not checked"}
SETTLEMENTS = {Settlement.LOST: "lost", Settlement.PARTLY_LOST: "partly lost", Settlement.ARRIVED_LATE: "arrived late"}
MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def page(report: ReportData, texts: Texts) -> str:
    charts = [trace_svg(trace, report.zone, title, _gaps(report, trace)) for title, trace in _traces(report)]
    return render_page("gapwatch.reports", "incident", charts=charts, **_contents(report, texts))


def markdown(report: ReportData, texts: Texts) -> str:
    charts = [terminal_chart(trace, report.zone, title).plain for title, trace in _traces(report)]
    # An environment of its own, since templates are compiled for one way of escaping.
    templates = environment("gapwatch.reports").overlay(autoescape=False, finalize=_as_markdown, cache_size=0)
    document = templates.get_template("incident.md.j2").render(
        charts=charts, fenced=_Fenced, **_contents(report, texts)
    )
    return printable(re.sub(r"\n{3,}", "\n\n", document))


def as_json(report: ReportData, texts: Texts) -> dict[str, object]:
    incident = replace(report.incident, owner=None) if report.for_client else report.incident
    return incident_json(incident) | {
        "summary": report.words.summary,
        "reconcile": report.reconciled and vars(report.reconciled),
        "recover": report.recovered and vars(report.recovered),
        "texts": texts,
        "checklist": [
            {"stage": stage, "task": task.text, "done": task.is_done, "note": task.note}
            for stage, tasks in (checklist(report) if texts else {}).items()
            for task in tasks
        ],
    }


class _Fenced:
    """Code, in more backticks than it holds."""

    def __init__(self, text: str, language: str | None = None) -> None:
        fence = "`" * max([0 if language is None else 2, *map(len, re.findall("`+", text))]) + "`"
        self.markdown = f"{fence}{text}{fence}" if language is None else f"{fence}{language}\n{text}\n{fence}"


def _as_markdown(value: object) -> str:
    if isinstance(value, _Fenced):
        return value.markdown
    return MARKDOWN_SIGNS.sub(r"\\\g<0>", re.sub(r"\s+", " ", str(value)))


def _contents(report: ReportData, texts: Texts) -> dict[str, object]:
    incident = report.incident
    steps = [] if incident.is_dismissed else evidence.steps(report)
    return {
        "report": report,
        "incident": incident,
        "at": partial(local_time, zone=report.zone),
        "kind": report.words.kind_name.capitalize(),
        "state": _state(report),
        "labels": _labels(report),
        "is_loss": report.words.is_loss,
        "summary": report.words.summary,
        "impact": story.impact(report),
        "cards": _cards(report),
        "figures": [_figures(episode, report) for finding in incident.findings for episode in finding.episodes],
        "cause": story.cause(report),
        "steps": [(step.mode.capitalize(), OUTCOMES[step.outcome], step) for step in steps],
        "revenue": _revenue(report),
        "milestones": story.milestones(report),
        "texts": {TITLES[name]: text for name, text in (texts or {}).items()},
        "checklist": checklist(report),
        "snapshots": evidence.snapshots(report),
        "table_header": evidence.TABLE_HEADER,
        "google_status": evidence.google_status(report) if incident.is_ga4 else None,
        "queries": report.deciding.evidence.queries,
    }


def _labels(report: ReportData) -> str:
    incident = report.incident
    severity = None if incident.is_dismissed else incident.severity.capitalize()
    owner = f"Owner: {incident.owner}" if incident.owner and not report.for_client else None
    return " · ".join(filter(None, (f"Incident {incident.id}", severity, owner)))


def _state(report: ReportData) -> str:
    incident = report.incident
    if incident.is_dismissed:
        return "Dismissed"
    if incident.settlement:
        return f"Settled: {SETTLEMENTS[incident.settlement]}"
    return {None: "Still open", Ending.RECOVERED: "Resolved", Ending.NEW_NORMAL: "The new normal"}[incident.ending]


def _cards(report: ReportData) -> list[tuple[str, str, str]]:
    incident, found, rebuilt = report.incident, report.matched, report.recovered
    if incident.is_dismissed:
        return []
    notes = ["" if incident.resolved_at else "so far", "from the alert" if incident.days else ""]
    cards = [("Length", incident.duration(report.at), ", ".join(filter(None, notes)))]
    if not incident.days:
        cards.append(("Time to alert", length(report.time_to_alert), ""))
    if fate := report.words.fate:
        figure = f"≈ {incident.events_lost:,}" if incident.events_lost else "0"
        cards.append((f"{report.telling.unit.capitalize()}s {fate}", figure, "an estimate"))
    if rebuilt and rebuilt.restored_purchases:
        cards.append(("Values restored", f"{rebuilt.restored_purchases:,}", revenue_text(rebuilt.restored_revenue)))
    if report.is_broken_data:
        return cards
    if found:
        note = [revenue_text(found.missing_revenue), "" if found.final else "provisional"]
        cards.append(("Orders missing", f"{found.missing_orders:,}", ", ".join(filter(None, note))))
    if rebuilt:
        cards.append(("Purchases rebuilt", f"{rebuilt.recovered_purchases:,}", revenue_text(rebuilt.recovered_revenue)))
    return cards


def _figures(finding: Finding, report: ReportData) -> str:
    incident = report.incident
    is_dated = len(Window(incident.started_at, incident.ended_at or report.at).days(report.zone)) > 1
    telling = Telling(incident, incident.started_at, is_dated=is_dated, for_client=report.for_client)
    sentence = kinds.figures(telling, finding)
    return f"At the time: {sentence}" if finding.day and finding.ended_at else sentence


def _revenue(report: ReportData) -> list[str]:
    """Empty where orders are beside the point."""
    lines = [story.missing_orders(report), story.recovery(report)]
    if report.is_broken_data:
        return list(filter(None, reversed(lines)))
    if report.reconciled and not report.matched:
        lines[0] = "Events have arrived since the orders were matched with GA4, so they need matching again."
    elif not report.reconciled and report.has_orders and report.words.is_loss:
        lines[0] = "The shop's orders have not been matched with GA4 yet, so the missing revenue is not known."
    return list(filter(None, lines))


def _traces(report: ReportData) -> list[tuple[str, Trace]]:
    names = ((trace.title or report.telling.name(trace.subject), trace) for trace in report.traces[:MOST_CHARTS])
    return [(name if " " in name or trace.subject.event else f"All {name}", trace) for name, trace in names]


def _gaps(report: ReportData, trace: Trace) -> list[Window]:
    """The spans of the findings that a chart shows. The total shares in any that loses events."""
    drops = [finding for finding in report.incident.findings if not (finding.day or report.incident.is_dismissed)]
    own = [finding for finding in drops if finding.subject == trace.subject]
    if report.words.fate:
        own = own or drops[:1]
    elif not trace.title and any(one.title and one.subject == trace.subject for one in report.traces):
        # The fault has a chart of its own, and does not show in the count of events.
        own = []
    return [Window(drop.started_at, drop.ended_at or trace.end) for drop in own]
