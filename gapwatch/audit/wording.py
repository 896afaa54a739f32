"""An audit's results in words, which the terminal, the page and the JSON share."""

from gapwatch.audit import rules
from gapwatch.audit.results import Audit
from gapwatch.core.text import capitalised, counted, share_in_words
from gapwatch.findings.standing import Grade, Result

GRADE_WORDS = {Grade.FAIL: "failed", Grade.WARN: "to look at", Grade.NOT_CHECKED: "not checked", Grade.PASS: "passed"}


def title(result: Result) -> str:
    """An event's name keeps its spelling, even at the start."""
    text = rules.problem_of(result).title
    return text if text.partition(" ")[0] == result.about.event != "purchase" else capitalised(text)


def figures(result: Result) -> str:
    """Such as "22 of 246 purchases had no value (9%)."."""
    problem = rules.problem_of(result)
    if result.share is None:
        return f"The export has no {problem.needs}."
    return f"{result.count:,} of {result.cases:,} {problem.cases} {problem.state} ({share_in_words(result.share)})."


def examples(result: Result) -> str:
    """Such as "staging.example.com (120), localhost (3)". Where each stands for one case, the names are enough."""
    is_counted = any(count != 1 for _, count in result.examples)
    return ", ".join(f"{name} ({count:,})" if is_counted else name for name, count in result.examples)


def period(audit: Audit) -> str:
    """Such as "1,204 events, 13 Jan to 19 Jan 2021"."""
    first, last = audit.first_day, audit.last_day
    year = f" {first.year}" * (first.year != last.year)
    start = f"{first.day} {first:%b}{year} to " * (first != last)
    return f"{counted(audit.events, 'event')}, {start}{last.day} {last:%b %Y}"


def tally(audit: Audit) -> str:
    """Such as "1 failed, 2 to look at, 9 passed"."""
    return ", ".join(f"{count} {words}" for grade, words in GRADE_WORDS.items() if (count := len(audit.graded(grade))))
