"""The whole report, as a page or as Markdown."""

import re
from collections.abc import Mapping
from functools import partial

from gapwatch.core.charts.blocks import terminal_chart
from gapwatch.core.charts.pictures import trace_svg
from gapwatch.core.pages import environment, render_page
from gapwatch.core.series import Trace
from gapwatch.core.text import length, local_time, printable, revenue_text
from gapwatch.core.time import Window
from gapwatch.findings.finding import Finding
from gapwatch.incidents import wording
from gapwatch.incidents.assessment import Outcome
from gapwatch.incidents.incident import Ending, Settlement
from gapwatch.incidents.public_json import incident_json
from gapwatch.reports import evidence, story
from gapwatch.reports.checklist import checklist
from gapwatch.reports.report_data import Dossier
from gapwatch.reports.texts import TITLES

# The texts to paste. None makes the copy for the client, which has none of the working notes.
Texts = Mapping[str, str] | None

MOST_CHARTS = 4
OUTCOMES = {Outcome.OK: "Fine", Outcome.FAILED: "Failed", Outcome.NOT_CHECKED: "Not checked"}
SETTLEMENTS = {Settlement.LOST: "lost", Settlement.PARTLY_LOST: "partly lost", Settlement.ARRIVED_LATE: "arrived late"}
MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def page(dossier: Dossier, texts: Texts) -> str:
    charts = [trace_svg(trace, dossier.zone, title, _gaps(dossier, trace)) for title, trace in _traces(dossier)]
    return render_page("gapwatch.reports", "incident", charts=charts, **_contents(dossier, texts))


def markdown(dossier: Dossier, texts: Texts) -> str:
    charts = [terminal_chart(trace, dossier.zone, title).plain for title, trace in _traces(dossier)]
    # An environment of its own, since templates are compiled for one way of escaping.
    templates = environment("gapwatch.reports").overlay(autoescape=False, finalize=_as_markdown, cache_size=0)
    document = templates.get_template("incident.md.j2").render(
        charts=charts, fenced=_Fenced, **_contents(dossier, texts)
    )
    return printable(re.sub(r"\n{3,}", "\n\n", document))


def as_json(dossier: Dossier, texts: Texts) -> dict[str, object]:
    return incident_json(dossier.incident) | {
        "summary": story.summary(dossier.incident, dossier.at),
        "reconcile": dossier.reconciled and vars(dossier.reconciled),
        "recover": dossier.recovered and vars(dossier.recovered),
        "texts": texts,
        "checklist": [
            {"stage": stage, "task": task.text, "done": task.is_done, "note": task.note}
            for stage, tasks in (checklist(dossier) if texts else {}).items()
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


def _contents(dossier: Dossier, texts: Texts) -> dict[str, object]:
    incident = dossier.incident
    return {
        "dossier": dossier,
        "incident": incident,
        "at": partial(local_time, zone=dossier.zone),
        "kind": wording.kind_name(incident).capitalize(),
        "state": _state(dossier),
        "is_loss": wording.was_lost(incident),
        "summary": story.summary(incident, dossier.at),
        "impact": story.impact(incident),
        "cards": _cards(dossier),
        "figures": [_figures(finding, dossier) for finding in incident.findings],
        "cause": story.cause(dossier),
        "steps": [(step.mode.capitalize(), OUTCOMES[step.outcome], step) for step in dossier.deciding.evidence.steps],
        "revenue": _revenue(dossier),
        "milestones": story.milestones(dossier),
        "texts": {TITLES[name]: text for name, text in (texts or {}).items()},
        "checklist": checklist(dossier),
        "snapshots": evidence.snapshots(dossier),
        "table_header": evidence.TABLE_HEADER,
        "google_status": evidence.google_status(dossier) if incident.is_ga4 else None,
        "queries": dossier.deciding.evidence.queries,
    }


def _state(dossier: Dossier) -> str:
    incident = dossier.incident
    if incident.settlement:
        return f"Settled: {SETTLEMENTS[incident.settlement]}"
    return {None: "Still open", Ending.RECOVERED: "Resolved", Ending.NEW_NORMAL: "The new normal"}[incident.ending]


def _cards(dossier: Dossier) -> list[tuple[str, str, str]]:
    incident, found, rebuilt = dossier.incident, dossier.matched, dossier.recovered
    notes = ["" if incident.resolved_at else "so far", "" if wording.in_stream(incident) else "from the alert"]
    cards = [("Length", wording.duration(incident, dossier.at), ", ".join(filter(None, notes)))]
    if wording.in_stream(incident):
        cards.append(("Time to alert", length(dossier.time_to_alert), ""))
        is_sure = incident.settlement or (incident.confirmed and incident.ending is not Ending.NEW_NORMAL)
        fate = "lost" if is_sure else "delayed" if wording.is_stalled(incident) else "missing"
        figure = f"≈ {incident.events_lost:,}" if incident.events_lost else "0"
        cards.append((f"{wording.unit(incident).capitalize()}s {fate}", figure, "an estimate"))
    if found:
        note = [revenue_text(found.missing_revenue), "" if found.final else "provisional"]
        cards.append(("Orders missing", f"{found.missing_orders:,}", ", ".join(filter(None, note))))
    if rebuilt:
        cards.append(("Purchases rebuilt", f"{rebuilt.recovered_purchases:,}", revenue_text(rebuilt.recovered_revenue)))
    return cards


def _figures(finding: Finding, dossier: Dossier) -> str:
    sentence = wording.finding_sentence(finding, dossier.incident, dossier.incident.started_at)
    return sentence if finding.kind.is_about_stream or not finding.ended_at else f"At the time: {sentence}"


def _revenue(dossier: Dossier) -> list[str]:
    """Empty where orders are beside the point."""
    lines = [story.missing_orders(dossier), story.recovery(dossier)]
    if dossier.reconciled and not dossier.matched:
        lines[0] = "Events have arrived since the orders were matched with GA4, so they need matching again."
    elif not dossier.reconciled and dossier.has_orders and wording.was_lost(dossier.incident):
        lines[0] = "The shop's orders have not been matched with GA4 yet, so the missing revenue is not known."
    return list(filter(None, lines))


def _traces(dossier: Dossier) -> list[tuple[str, Trace]]:
    names = ((wording.subject_name(trace.subject, dossier.incident), trace) for trace in dossier.traces[:MOST_CHARTS])
    return [(name if " " in name else f"All {name}", trace) for name, trace in names]


def _gaps(dossier: Dossier, trace: Trace) -> list[Window]:
    """The subject's own drops or, for the total, any."""
    drops = [finding for finding in dossier.incident.findings if finding.kind.is_about_stream]
    own = [finding for finding in drops if finding.subject == trace.subject] or drops[:1]
    return [Window(drop.started_at, drop.ended_at or trace.end) for drop in own]
