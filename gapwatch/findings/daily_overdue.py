"""A daily table that is well past its usual time of arrival."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from gapwatch.core.text import counted, day_name
from gapwatch.core.time import DAY
from gapwatch.core.verdict import Severity
from gapwatch.detect.daily_tables import DailyTables
from gapwatch.findings.case import Telling, days_in_words
from gapwatch.findings.daily_table import DailyTable, arrived, is_lost_to_the_limit
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.findings.whole_day import given_up


class DailyOverdue(DailyTable):
    code = test = "daily_overdue"

    def find(self, seen: Observation) -> Iterator[Finding]:
        if not (seen.daily and seen.daily.arrivals):
            return
        let_go = self.let_go(seen)
        for day in seen.daily.overdue(seen.at, seen.last_looked or seen.since):
            if not _is_let_go(day, let_go, seen.daily):
                yield self._overdue(day, seen.daily, seen)

    def follow(self, finding: Finding, seen: Observation) -> Finding:
        daily = seen.daily
        if not (daily and finding.day):
            return finding
        if finding.day in daily.arrivals:
            return arrived(finding, daily, seen)
        if finding.day > max(daily.arrivals, default=date.min):
            is_paused = daily.is_paused(seen.at) or finding.details.get("is_paused", False)
            return replace(finding, details={"is_paused": is_paused})
        is_still_awaited = finding.day in daily.overdue(seen.at, seen.at) and not finding.details.get("is_paused")
        return finding if is_still_awaited else given_up(finding, seen)

    def label(self, finding: Finding) -> str:
        return "daily table overdue"

    def headline(self, finding: Finding, telling: Telling) -> str:
        assert finding.day
        days = sorted(one.day for one in telling.case.current if one.day and one.kind == self.code) or [finding.day]
        if is_lost_to_the_limit(finding):
            lost = counted(len(days), "day")
            return f"GA4's daily export has stopped over its limit, losing {lost}: {days_in_words(days)}"
        if len(days) > 1:
            return f"GA4's daily tables for {days_in_words(days)} {'were' if finding.ended_at else 'are'} overdue"
        return f"GA4's daily table for {day_name(days[0])} {'was' if finding.ended_at else 'is'} overdue"

    def figures(self, finding: Finding, telling: Telling) -> str:
        assert finding.day
        return (
            f"No daily table for {day_name(finding.day)}, which should hold about {counted(finding.expected, 'event')}."
        )

    def _overdue(self, day: date, daily: DailyTables, seen: Observation) -> Finding:
        severity = Severity.WARNING if daily.is_in_stream(day) else Severity.CRITICAL
        details = {"is_paused": day > max(daily.arrivals) and daily.is_paused(seen.at)}
        return self.of_day(day, seen, severity=severity, expected=daily.expected(day), observed=0, details=details)


def _is_let_go(day: date, let_go: set[date | None], daily: DailyTables) -> bool:
    """To let one day of a run of missing tables go is to let the later ones go too."""
    while day not in daily.arrivals and day not in let_go and day > min(daily.arrivals):
        day -= DAY
    return day in let_go and day not in daily.arrivals
