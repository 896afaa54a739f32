"""The three texts to paste, from our templates or the user's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.resources import files

from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment

from gapwatch.core.errors import UsageError
from gapwatch.core.text import local_time, revenue_text
from gapwatch.findings import kinds
from gapwatch.findings.case import Telling
from gapwatch.reports import story
from gapwatch.reports.report_data import ReportData

TITLES = {"first_notice": "First notice", "update": "Update", "final_summary": "Final summary"}
NOT_KNOWN = "[not known yet]"


@dataclass(frozen=True)
class Template:
    source: str
    # What to call it in an error.
    origin: str


def texts(report: ReportData, replacements: Mapping[str, Template]) -> dict[str, str]:
    """By the keys of TITLES."""
    values = variables(report)
    return {name: _filled(replacements.get(name) or _built_in(name), values) for name in TITLES}


def variables(report: ReportData) -> dict[str, object]:
    """All that a template can use: plain text, numbers and flags. None stands for what has not been checked."""
    incident, rebuilt = report.incident, report.recovered
    found, first = report.matched, report.deciding
    return {
        "name": incident.name,
        "id": incident.id,
        "kind": report.words.kind_name,
        "is_open": incident.resolved_at is None,
        "start": local_time(incident.started_at, report.zone),
        "end": incident.ended_at and local_time(incident.ended_at, report.zone, incident.started_at),
        "length": incident.duration(report.at),
        "events_lost": incident.events_lost,
        "first_status": kinds.words(Telling(first.incident, first.at, is_dated=True)).client_line,
        "status": report.words.client_line,
        "summary": report.words.summary,
        "cause": story.cause(report),
        "impact": story.impact(report),
        "orders": report.orders_seen,
        "missing": story.missing_orders(report),
        "missing_orders": found and found.missing_orders,
        "missing_revenue": found and (revenue_text(found.missing_revenue) or "0"),
        "recovery": story.recovery(report),
        "recovered_purchases": rebuilt and rebuilt.recovered_purchases,
        "recovered_revenue": rebuilt and (revenue_text(rebuilt.recovered_revenue) or "0"),
        "recovered_share": None if report.recovered_share is None else story.percent(report.recovered_share),
        "needs_recovery": report.words.follow_up is None,
        "has_orders": report.has_orders,
    }


def _built_in(name: str) -> Template:
    return Template(files("gapwatch.reports").joinpath(f"templates/texts/{name}.txt.j2").read_text("utf-8"), name)


def _filled(template: Template, values: Mapping[str, object]) -> str:
    sandbox = SandboxedEnvironment(
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: NOT_KNOWN if value is None else value,
    )
    try:
        # Checked for the whole template, so that a slip in a branch does not wait for the incident that takes it.
        unknown = sorted(meta.find_undeclared_variables(sandbox.parse(template.source)) - values.keys())
        text = "" if unknown else sandbox.from_string(template.source).render(values)
    except TemplateSyntaxError as error:
        raise UsageError(f"{template.origin}, line {error.lineno}: {error.message}", "Correct the template.") from None
    except Exception as error:
        # A template is a program, and can raise anything.
        raise UsageError(
            f"{template.origin} cannot be filled in: {error}",
            "A figure that is not known yet is none, so test for it with {% if … %}.",
        ) from None
    if unknown:
        nearest = get_close_matches(unknown[0], values, 1, cutoff=0)[0]
        raise UsageError(f"{template.origin} uses the unknown variable {unknown[0]!r}.", f"Did you mean {nearest!r}?")
    return re.sub(r"\n{3,}", "\n\n", text).strip().expandtabs(4)
