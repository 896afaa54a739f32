"""A case of broken data in words. Related findings make one message, with each cause and each fix said once."""

from collections.abc import Iterable, Sequence

from gapwatch.core.subject import Subject
from gapwatch.core.text import capitalised, joined, share_in_words
from gapwatch.core.time import HOUR
from gapwatch.findings.case import Ending, Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import FollowUp, Words
from gapwatch.findings.standing import Problem

MOST_SAID = 3
MOST, NEARLY_ALL = 0.6, 0.9


def place(finding: Finding) -> str:
    """Such as " (checkout.example.com)", or nothing if it is everywhere."""
    return f" ({Subject(where=finding.where).place})" if finding.where else ""


def where(finding: Finding) -> str:
    return f"It is confined to {Subject(where=finding.where).place}." if finding.where else ""


def span(finding: Finding, telling: Telling) -> str:
    """The time that a finding's figures cover. A daily read knows nothing of the hours since."""
    until = finding.counted_until
    is_current = not (finding.ended_at or (until and telling.now - until > 2 * HOUR))
    return telling.span(finding.started_at, None if is_current else finding.ended_at or until)


def figures(finding: Finding, problem: Problem, telling: Telling) -> str:
    """Such as "9 of 10 purchases since 14:00 had no value (90%); usually 6%."."""
    cases, usual = finding.details["cases"], finding.details["usual_ratio"]
    counts = f"{finding.observed:,} of {cases:,} {problem.cases} {span(finding, telling)} {problem.state}"
    usually = (
        "it is required"
        if not any(finding.details["usual"])
        else f"usually {share_in_words(usual) if usual else 'none'}"
    )
    return f"{counts} ({share_in_words(finding.observed / max(cases, 1))}); {usually}."


def of_case(telling: Telling, problems: Sequence[Problem]) -> Words:
    """`problems` are those of the case's current findings."""
    case, start = telling.case, telling.when(telling.case.started_at)
    titles = _each_once(one.title for one in problems)
    what = joined(titles if len(titles) <= MOST_SAID else [*titles[: MOST_SAID - 1], "others"])
    is_accepted = case.ending is Ending.NEW_NORMAL
    during = telling.span(case.started_at, None if is_accepted else case.ended_at)
    has_lost_values = any((one.subject.event, one.field) == ("purchase", "value") for one in case.own)
    can_restore = has_lost_values and "reconcile" in telling.commands and "recover" not in telling.done
    restore = f" To restore the values from the orders: {telling.command('recover')}" if can_restore else ""
    causes, fixes = (" ".join(_each_once(getattr(one, part) for one in problems)[:2]) for part in ("cause", "fix"))
    for_client = _for_client(case.current, problems)

    if not case.resolved_at:
        outcome, step = "", f"{causes} {fixes}{restore}"
        client_headline = f"some analytics data has been wrong {during}"
        client_line = f"Since {start}, {for_client}. We are looking into it."
    elif is_accepted:
        outcome = f"the change since {start} is now the new normal"
        step = "Nothing, if the change was meant. From now on gapwatch alerts on changes from the new level."
        client_headline = f"the change in data since {start} is the new normal"
        client_line = f"Since {start}, {for_client}. That has lasted, so allow for it when you compare dates."
    else:
        end = telling.when(case.ended_at or telling.now)
        outcome = f"back to normal at {end}, after {case.duration(telling.now)} of {what}"
        step = (
            f"{f'{causes} ' * telling.is_first_news}GA4 does not correct past data, so annotate the reports.{restore}"
        )
        client_headline = (
            f"some analytics data was wrong {during}"
            if telling.is_first_news
            else f"data has been back to normal since {end}"
        )
        client_line = f"{capitalised(during)}, {for_client}. New data is normal again."
    return Words(
        kind_name="broken data",
        title=f"Broken data: {what}",
        outcome=outcome,
        data=" ".join(_each_once(one.effect for one in problems)[:MOST_SAID]),
        next_step=step,
        client_headline=client_headline,
        client_line=client_line,
        summary=f"{capitalised(during)}, {for_client}.",
        beginning=f"The first sign of {what}.",
        cause=f"We have not established why. {causes}",
        fate=None,
        is_loss=True,
        is_mended=True,
        follow_up=FollowUp("Find the change that caused it", fixes, "Confirm the fix", bool(case.resolved_at)),
    )


def _for_client(findings: Sequence[Finding], problems: Sequence[Problem]) -> str:
    """Such as "most purchases reached Google Analytics without their value and currency"."""
    parts: dict[str, list[str]] = {}
    for finding, problem in zip(findings, problems, strict=True):
        # Only the cases that were counted can be said to be all or most.
        start = problem.for_client.replace(f"some {problem.cases} ", f"{_how_many(finding)} {problem.cases} ")
        parts.setdefault(start, []).append(problem.lacking)
    return joined([f"{start} {joined(_each_once(ends))}".strip() for start, ends in parts.items()][:MOST_SAID])


def _how_many(finding: Finding) -> str:
    share = finding.observed / cases if (cases := finding.details.get("cases")) else 0
    return "all" if share >= 1 else "nearly all" if share >= NEARLY_ALL else "most" if share >= MOST else "some"


def _each_once(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
