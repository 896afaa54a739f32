"""The three texts to paste, from our templates or the user's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.resources import files

from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment

from gapwatch.core.errors import UsageError
from gapwatch.core.text import revenue_text
from gapwatch.incidents import wording
from gapwatch.incidents.client_wording import client_line
from gapwatch.reports import story
from gapwatch.reports.report_data import Dossier

TITLES = {"first_notice": "First notice", "update": "Update", "final_summary": "Final summary"}
NOT_KNOWN = "[not known yet]"


@dataclass(frozen=True)
class Template:
    source: str
    # What to call it in an error.
    origin: str


def texts(dossier: Dossier, replacements: Mapping[str, Template]) -> dict[str, str]:
    """By the keys of TITLES."""
    values = variables(dossier)
    return {name: _filled(replacements.get(name) or _built_in(name), values) for name in TITLES}


def variables(dossier: Dossier) -> dict[str, object]:
    """All that a template can use: plain text, numbers and flags. None stands for what has not been checked."""
    incident, rebuilt = dossier.incident, dossier.recovered
    found, first = dossier.matched, dossier.deciding
    return {
        "name": incident.name,
        "id": incident.id,
        "kind": wording.kind_name(incident),
        "is_open": incident.resolved_at is None,
        "start": wording.when(incident.started_at, incident, None),
        "end": incident.ended_at and wording.when(incident.ended_at, incident, incident.started_at),
        "length": wording.duration(incident, dossier.at),
        "events_lost": incident.events_lost,
        "first_status": client_line(first.incident, None, first.orders_since_start),
        "status": client_line(incident),
        "summary": story.summary(incident, dossier.at),
        "cause": story.cause(dossier),
        "impact": story.impact(incident),
        "orders": dossier.orders_seen,
        "missing": story.missing_orders(dossier),
        "missing_orders": found and found.missing_orders,
        "missing_revenue": found and (revenue_text(found.missing_revenue) or "0"),
        "recovery": story.recovery(dossier),
        "recovered_purchases": rebuilt and rebuilt.recovered_purchases,
        "recovered_revenue": rebuilt and (revenue_text(rebuilt.recovered_revenue) or "0"),
        "recovered_share": None if dossier.recovered_share is None else story.percent(dossier.recovered_share),
        "needs_recovery": incident.is_ga4 and wording.was_lost(incident),
        "has_orders": dossier.has_orders,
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
