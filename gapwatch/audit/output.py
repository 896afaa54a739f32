"""Audits on a terminal, as JSON, and as a page for each property."""

import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from gapwatch.audit import rules, wording
from gapwatch.audit.run import Audited, Plan
from gapwatch.core import output, terminal
from gapwatch.core.text import counted, size
from gapwatch.findings.standing import Grade, Result
from gapwatch.warehouse.pricing import cost_usd

LABELS = {Grade.FAIL: ("FAIL", "bold red"), Grade.WARN: ("WARN", "bold yellow")}


def price(plans: Sequence[Plan]) -> str:
    billed = [plan.bytes_billed for plan in plans if plan.bytes_billed is not None]
    if not billed:
        return "Cost: none, since nothing is read from BigQuery."
    exports = counted(len(billed), "export")
    return f"Cost: {size(sum(billed))} for {exports}, which is ${cost_usd(sum(billed)):,.2f} before the free tier."


def document(audited: Sequence[Audited]) -> dict[str, object]:
    billed = sum(one.bytes_billed or 0 for one in audited)
    return {
        "bytes_billed": billed,
        "cost_usd": Decimal(f"{cost_usd(billed):.6f}"),
        "properties": [
            {
                "name": one.name,
                "error": one.error and str(one.error),
                "error_code": one.error and one.error.code,
                "first_day": one.audit and one.audit.first_day,
                "last_day": one.audit and one.audit.last_day,
                "events": one.audit and one.audit.events,
                "bytes_billed": one.bytes_billed,
                "checks": [result_json(result) | {"sql": _sql(one, result)} for result in _results(one)],
            }
            for one in audited
        ],
    }


def result_json(result: Result) -> dict[str, object]:
    problem = rules.problem_of(result)
    return {
        "kind": result.kind,
        "rule": result.about.test,
        "event": result.about.event,
        "field": result.about.field,
        "renamed_to": result.about.renamed_to,
        "where": [dict(segment) for segment in result.where],
        "result": result.grade,
        "count": None if result.share is None else result.count,
        "of": result.cases or None,
        "share": result.share and round(result.share, 6),
        "examples": [{"value": value, "count": count} for value, count in result.examples * bool(result.cases)],
        "title": wording.title(result),
        "detail": wording.figures(result),
        "why": problem.effect,
        "cause": problem.cause,
        "fix": problem.fix,
    }


def print_audit(audited: Audited, *, with_sql: bool = False, only_faults: bool = False) -> None:
    """What is wrong in full, and the rest in a line each."""
    assert audited.audit
    audit, width = audited.audit, terminal.prose_width()

    def say(text: str, style: str = "") -> None:
        # A hostname with a line break in it must not pass for a line of ours.
        output.say(terminal.wrapped(re.sub(r"[\r\n]", " ", text), width), style)

    say(f"{audited.name}: {wording.tally(audit)}", "bold")
    say(f"{wording.period(audit)}.", "dim")
    for result in audit.graded(*LABELS):
        problem, (label, style) = rules.problem_of(result), LABELS[result.grade]
        output.say()
        say(f"{label}  {wording.title(result)}", style)
        seen = f" Seen: {wording.examples(result)}." if result.examples else ""
        for line in (wording.figures(result) + seen, f"Why it matters: {problem.effect}"):
            say(f"      {line}")
        say(f"      Cause: {problem.cause}")
        say(f"      Fix: {problem.fix}")
        if with_sql:
            output.say(f"\n{_sql(audited, result)};")
    if only_faults:
        return
    for grade, heading in ((Grade.NOT_CHECKED, "Not checked"), (Grade.PASS, "Passed")):
        if audit.graded(grade):
            output.say()
            say(heading, "bold")
        for result in audit.graded(grade):
            brief = f"{result.count:,} of {result.cases:,}" if result.cases else f"no {rules.problem_of(result).needs}"
            say(f"  - {wording.title(result)}: {brief}")


def page(audited: Audited) -> str:
    from gapwatch.core.pages import render_page

    return render_page(
        "gapwatch.audit",
        "audit",
        name=audited.name,
        audit=audited.audit,
        sql=audited.sql,
        Grade=Grade,
        wording=wording,
        problem_of=rules.problem_of,
    )


def page_paths(path: Path, names: Sequence[str]) -> list[Path]:
    """The file itself for one property. For several, each gets its name before the suffix."""
    if len(names) == 1:
        return [path]
    parts: list[str] = []
    for name in names:
        part = re.sub(r"[^\w-]+", "-", name).strip("-").casefold()
        while part in parts or not part:
            part += "_"
        parts.append(part)
    return [path.parent / f"{path.stem}-{part}{path.suffix}" for part in parts]


def _results(audited: Audited) -> Sequence[Result]:
    return audited.audit.results if audited.audit else ()


def _sql(audited: Audited, result: Result) -> str | None:
    return audited.sql[result.shown_by] if result.shown_by else None
