"""Nearness to the limit of 1M events a day, above which Google pauses a standard property's daily export."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from gapwatch.core.tally import Rows, Tallies, Tally
from gapwatch.detect.daily_tables import DAILY_EXPORT_LIMIT, NEAR_THE_LIMIT
from gapwatch.findings.standing import About, Problem, Required, Result, StandingRules


class ExportLimit(StandingRules):
    code = "export_limit"
    tallies = ()

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        busiest = max(tallies.days, key=lambda day: day.total)
        events, limits = Counter({str(busiest.day): busiest.total}), (NEAR_THE_LIMIT / DAILY_EXPORT_LIMIT, 1)
        result = self.result(About("busiest_day"), events, DAILY_EXPORT_LIMIT, limits, Tally("events", Rows.EVENTS))
        yield replace(result, count=busiest.total)

    def problem(self, about: About) -> Problem:
        return Problem(
            title="nearness to the export limit",
            cases="events allowed in a day",
            state="were used on the busiest",
            needs="tables",
            effect="Above it Google may pause a standard property's daily export, and never makes up the days.",
            cause="Traffic has grown, or events are sent that nobody uses.",
            fix="Exclude events in GA4's BigQuery link, or turn on streaming, which has no limit.",
        )
