"""More events in an hour than a rule in the config allows."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from gapwatch.config.detection import FixedRule
from gapwatch.core.series import Trace
from gapwatch.core.time import Window
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.detect.deviation import Deviation
from gapwatch.findings.case import Case, Ending, Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.fixed_rule import BrokenRule, breaches, follow_breach, next_breach_change
from gapwatch.findings.kind import C, FindingKind, FollowUp, Judgement, Words
from gapwatch.findings.observation import Observation


class OverCeiling(FindingKind):
    code = test = group = "fixed_ceiling"
    verdict = Verdict.COLLECTION
    is_in_stream = True
    measures = ()

    def public_code(self, finding: Finding) -> str:
        return BrokenRule.code

    def find(self, seen: Observation) -> list[Finding]:
        found = (
            self.finding(**vars(_with_no_level(breach)), severity=Severity.WARNING, details={"rules": rules})
            for breach, rules in breaches(_ceilings(seen), seen)
        )
        return [one for one in found if not any(one.is_same_as(earlier) for earlier in seen.earlier)]

    def follow(self, finding: Finding, seen: Observation) -> Finding:
        return finding.with_values_of(_with_no_level(follow_breach(finding, (), seen)))

    def next_change(self, followed: Sequence[Finding], seen: Observation) -> datetime | None:
        return next_breach_change(_ceilings(seen), followed, seen)

    def judge(self, findings: Sequence[Finding], seen: Observation) -> Judgement:
        return Judgement(self.verdict)

    def explanation(self, finding: Finding, told: Sequence[Finding], seen: Observation) -> Finding | None:
        return None

    def events_lost(self, findings: Sequence[Finding]) -> int:
        return 0

    def settle(self, before: Case, case: C, seen: Observation) -> C:
        return case

    def chart(self, finding: Finding, seen: Observation, window: Window) -> Trace | None:
        return seen.stream.trace(finding.subject, window) if finding.subject in seen.stream.series else None

    def label(self, finding: Finding) -> str:
        return f"{finding.subject.label} over rule"

    def headline(self, finding: Finding, telling: Telling) -> str:
        span = telling.span(finding.started_at, finding.ended_at)
        return f"{telling.name(finding.subject)} over your fixed rule {span}"

    def figures(self, finding: Finding, telling: Telling) -> str:
        span = telling.span(finding.started_at, finding.ended_at)
        return f"{finding.observed:,} {telling.name(finding.subject)} {span}; your rule allows {_limit(finding)}."

    def brief_figures(self, finding: Finding) -> str:
        return f"{finding.observed:,}, where your rule allows {_limit(finding)}."

    def words(self, telling: Telling) -> Words:
        case = telling.case
        name, span = telling.name(case.findings[0].subject), telling.span(case.started_at, case.ended_at)
        is_over, is_accepted = case.resolved_at is not None, case.ending is Ending.NEW_NORMAL
        summary = f"There {'were' if is_over else 'have been'} more {name} than expected {span}."
        if is_accepted:
            outcome, next_step = "the higher count is now the new normal", "Raise max_per_hour in the config."
        else:
            outcome = f"back under your fixed rule, after {case.duration(telling.now)}"
            next_step = "Allow for it in reports." if is_over else "Look for a tag that fires twice, or a bot."
        return Words(
            kind_name=f"too many {telling.unit}s",
            title=f"Unusually high: {name}",
            outcome=outcome,
            data=f"Nothing is missing, but some {telling.unit}s may be repeats, or not real.",
            next_step=next_step,
            client_headline=f"{name} {'were' if is_over else 'have been'} unusually high {span}",
            client_line=f"{summary} Reports may be too high for that time.",
            summary=summary,
            beginning=f"The {name} went over the limit.",
            cause="We have not established why there were so many.",
            fate=None,
            is_loss=False,
            is_mended=True,
            follow_up=FollowUp("Find where they came from", "", "Allow for them in reports", is_done=False),
        )


def _ceilings(seen: Observation) -> list[FixedRule]:
    return [rule for rule in seen.rules if rule.max_per_hour is not None]


def _limit(finding: Finding) -> str:
    return f"{min(rule['max_per_hour'] for rule in finding.details['rules']):,} an hour"


def _with_no_level(breach: Deviation) -> Deviation:
    """A breach with no `usual_per_day`, so that it is never allowed for in the history as a lasting fall."""
    return replace(breach, usual_per_day=0, empty_since=None)
