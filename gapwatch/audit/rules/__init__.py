"""Every standing rule: those of the kinds of broken data, and one module here for each that only an audit has."""

from collections.abc import Sequence
from datetime import date, datetime

from gapwatch.audit.results import Audit
from gapwatch.audit.rules import debug_traffic, export_limit, funnel, hostnames, missing_days, sessions, similar_names
from gapwatch.core.tally import EVENTS, PARAMETERS, DayTallies, Tallies
from gapwatch.core.time import DAY
from gapwatch.findings.kinds import BROKEN_DATA
from gapwatch.findings.standing import Grade, Problem, Required, Result, StandingRules

USUAL_DAYS = 7
RULES: list[StandingRules] = [
    *BROKEN_DATA,
    missing_days.MissingDays(),
    funnel.FunnelHole(),
    hostnames.StagingHostnames(),
    hostnames.ForeignHostnames(),
    debug_traffic.DebugTraffic(),
    sessions.NoSession(),
    similar_names.SimilarNames(),
    export_limit.ExportLimit(),
]
TALLIES = tuple(dict.fromkeys([EVENTS, PARAMETERS, *(tally for rules in RULES for tally in rules.tallies)]))


def newest_days(listed: Sequence[date], count: int = USUAL_DAYS) -> list[date]:
    """The dates up to an export's newest, whether or not each has a table, but none before its first."""
    return [day for back in reversed(range(count)) if (day := listed[-1] - back * DAY) >= listed[0]]


def audit(tallies: Tallies, days: Sequence[date], required: Required, now: datetime) -> Audit:
    """Apply every rule. Those of `days` that were not read count as having no events."""
    read = {one.day: one for one in tallies.days}
    tallies = Tallies([read.get(day) or DayTallies(day, now, {}) for day in days])
    results = [result for rules in RULES for result in rules.audit(tallies, required)]
    grades = list(Grade)

    def rank(result: Result) -> tuple[int, bool, float]:
        is_wrong = result.grade in (Grade.FAIL, Grade.WARN)
        # A leak is a matter of law, however small its share.
        return grades.index(result.grade), is_wrong and result.kind != "personal_data", -(result.share or 0) * is_wrong

    return Audit(now, days[0], days[-1], tallies.total(EVENTS), tuple(sorted(results, key=rank)))


def problem_of(result: Result) -> Problem:
    return next(rules for rules in RULES if rules.code == result.kind).problem(result.about)
