"""Fewer events in an hour or a day than a rule in the config allows."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from gapwatch.config.detection import FixedRule
from gapwatch.core.subject import Subject
from gapwatch.core.verdict import Verdict
from gapwatch.detect.deviation import Deviation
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
        return (self.name(breach, seen, rules=rules) for breach, rules in breaches(_floors(seen), seen))

    def follow(self, finding: Finding, seen: Observation) -> Finding:
        return updated(finding, follow_breach(finding, _floors(seen), seen))

    def next_change(self, followed: Sequence[Finding], seen: Observation) -> datetime | None:
        return next_breach_change(_floors(seen), followed, seen)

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


def breaches(rules: Sequence[FixedRule], seen: Observation) -> Iterator[tuple[Deviation, list[dict[str, Any]]]]:
    """Each breach, with its subject's rules as they are to be stored in the finding's details."""
    for subject, own in _by_subject(rules).items():
        for breach in seen.stream.breaches(subject, own, seen.until, seen.since):
            yield breach, [rule.model_dump(exclude_none=True) for rule in own]


def follow_breach(finding: Finding, rules: Sequence[FixedRule], seen: Observation) -> Deviation:
    own = _rules_of(finding, rules)
    return seen.stream.follow(finding, seen.until, own) if own else finding


def next_breach_change(rules: Sequence[FixedRule], followed: Sequence[Finding], seen: Observation) -> datetime | None:
    watched = [*_by_subject(rules).items(), *((one.subject, _rules_of(one, rules)) for one in followed)]
    moments = (seen.stream.next_breach_change(subject, own, seen.until) for subject, own in watched if own)
    return min(filter(None, moments), default=None)


def _floors(seen: Observation) -> list[FixedRule]:
    return [rule for rule in seen.rules if rule.max_per_hour is None]


def _by_subject(rules: Sequence[FixedRule]) -> dict[Subject, Rules]:
    return {rule.subject: tuple(one for one in rules if one.subject == rule.subject) for rule in rules}


def _rules_of(finding: Finding, rules: Sequence[FixedRule]) -> Rules:
    """The rules that raised it, since an edit of the config must not end it."""
    stored = tuple(FixedRule(**rule) for rule in finding.details.get("rules", ()))
    return stored or _by_subject(rules).get(finding.subject, ())
