"""The base of the kinds that are about one whole day, and not a stretch of time."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime

from gapwatch.core.series import Trace
from gapwatch.core.time import Window
from gapwatch.core.verdict import Severity
from gapwatch.findings.case import Case
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import C, FindingKind, Judgement
from gapwatch.findings.observation import Observation


class WholeDay(FindingKind):
    """Something wrong with a day's table or report, which can be seen only as it is now."""

    is_in_stream = False
    measures = ()

    def public_code(self, finding: Finding) -> str:
        return self.code

    def next_change(self, followed: Sequence[Finding], seen: Observation) -> datetime | None:
        return None

    def judge(self, findings: Sequence[Finding], seen: Observation) -> Judgement:
        return Judgement(self.verdict)

    def explanation(self, finding: Finding, told: Sequence[Finding], seen: Observation) -> Finding | None:
        """While the data is safe elsewhere, one more day of the same is no news."""
        alike = (one for one in told if one.kind == self.code and not one.ended_at and one.day != finding.day)
        return next(alike, None) if finding.severity is Severity.WARNING else None

    def settle(self, before: Case, case: C, seen: Observation) -> C:
        return case

    def chart(self, finding: Finding, seen: Observation, window: Window) -> Trace | None:
        return None

    def brief_figures(self, finding: Finding) -> str:
        return f"{finding.observed:,} of about {finding.expected:,.0f} expected."

    def of_day(self, day: date, seen: Observation, **values: object) -> Finding:
        return self.finding(day=day, started_at=Window.of_day(day, seen.stream.zone).start, **values)

    def let_go(self, seen: Observation) -> set[date | None]:
        """The days that have been accepted, or given up."""
        return {one.day for one in seen.earlier if one.kind == self.code and (one.new_normal or is_given_up(one))}


def given_up(finding: Finding, seen: Observation) -> Finding:
    """Ended without having been put right."""
    return replace(finding, ended_at=seen.at, details=finding.details | {"is_given_up": True})


def is_given_up(finding: Finding) -> bool:
    return bool(finding.details.get("is_given_up"))
