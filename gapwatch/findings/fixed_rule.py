"""Fewer events in an hour than a rule in the config allows."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from gapwatch.config.detection import FixedRule
from gapwatch.core.subject import Subject
from gapwatch.core.verdict import Verdict
from gapwatch.detect.series_detector import Rules
from gapwatch.findings.case import Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.missing_events import words
from gapwatch.findings.missing_events.base import MissingEvents, updated
from gapwatch.findings.observation import Observation


class BrokenRule(MissingEvents):
    code = "fixed_rule"
    test = "rule"

    def drops(self, seen: Observation) -> Iterator[Finding]:
        for subject, rules in _by_subject(seen).items():
            for breach in seen.stream.breaches(subject, rules, seen.until, seen.since):
                yield self.name(breach, seen, rules=[rule.model_dump(exclude_none=True) for rule in rules])

    def follow(self, finding: Finding, seen: Observation) -> Finding:
        rules = _rules_of(finding, seen)
        return updated(finding, seen.stream.follow(finding, seen.until, rules)) if rules else finding

    def next_change(self, followed: Sequence[Finding], seen: Observation) -> datetime | None:
        watched = [*_by_subject(seen).items(), *((one.subject, _rules_of(one, seen)) for one in followed)]
        moments = (seen.stream.next_breach_change(subject, rules, seen.until) for subject, rules in watched if rules)
        return min(filter(None, moments), default=None)

    def label(self, finding: Finding) -> str:
        return f"{finding.subject.label} under rule"

    def headline(self, finding: Finding, telling: Telling) -> str:
        if not finding.observed or telling.case.verdict is Verdict.PROCESSING:
            return words.headline(finding, telling)
        span = telling.span(finding.started_at, finding.ended_at)
        limit = "the set minimum" if telling.for_client else "your fixed rule"
        return f"{telling.name(finding.subject)} under {limit} {span}"

    def figures(self, finding: Finding, telling: Telling) -> str:
        limit = "the set minimum is" if telling.for_client else "your rule expects"
        return words.figures(finding, telling, f"{limit} {finding.expected:,.0f}")


def _by_subject(seen: Observation) -> dict[Subject, Rules]:
    return {rule.subject: tuple(one for one in seen.rules if one.subject == rule.subject) for rule in seen.rules}


def _rules_of(finding: Finding, seen: Observation) -> Rules:
    """The rules that raised it, since an edit of the config must not end it."""
    stored = tuple(FixedRule(**rule) for rule in finding.details.get("rules", ()))
    return stored or _by_subject(seen).get(finding.subject, ())
