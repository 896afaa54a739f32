"""Days with no table, or with no events."""

from collections import Counter
from collections.abc import Iterator

from gapwatch.core.tally import EVENTS, Rows, Tallies, Tally
from gapwatch.findings.standing import About, Problem, Required, Result, StandingRules

# Under this many events a day, a day may have none by chance.
QUIET_BELOW = 50


class MissingDays(StandingRules):
    code = "missing_days"
    tallies = ()

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        missing = Counter(str(day.day) for day in tallies.days if not day.total)
        is_quiet = tallies.total(EVENTS) < QUIET_BELOW * (len(tallies.days) - len(missing))
        limits = 0, 2 if is_quiet else 0
        yield self.result(About("days"), missing, len(tallies.days), limits, Tally("events", Rows.EVENTS))

    def problem(self, about: About) -> Problem:
        return Problem(
            title="missing days",
            cases="days",
            state="had no events in the export",
            needs="tables",
            effect="Whatever is built on the export has a hole there. Google does not export a day again.",
            cause="Most likely billing lapsed, the link lost its access, or the export limit paused it.",
            fix="Check GA4's BigQuery link and the project's billing. If reports lack the day too, check the tag.",
        )
