"""A daily table that is far smaller than the stream showed its day to be."""

from collections.abc import Iterator
from dataclasses import replace

from gapwatch.core.text import counted, day_name
from gapwatch.core.verdict import Severity
from gapwatch.detect.daily_tables import WAITED_FOR
from gapwatch.findings.case import Telling
from gapwatch.findings.daily_table import DailyTable, arrived
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.findings.whole_day import given_up


class DailyShort(DailyTable):
    code = test = "daily_short"

    def find(self, seen: Observation) -> Iterator[Finding]:
        if not (daily := seen.daily):
            return
        today, let_go = seen.at.astimezone(daily.zone).date(), self.let_go(seen)
        oldest = min(today - WAITED_FOR, (seen.last_looked or seen.since).astimezone(daily.zone).date())
        for day, events in daily.too_small().items():
            if oldest <= day < today and day not in let_go:
                severity = Severity.WARNING if daily.is_in_stream(day) else Severity.CRITICAL
                yield self.of_day(day, seen, severity=severity, expected=daily.expected(day), observed=events)

    def follow(self, finding: Finding, seen: Observation) -> Finding:
        daily = seen.daily
        if not (daily and finding.day):
            return finding
        events = daily.too_small().get(finding.day)
        if events is None and finding.day in daily.whole_days:
            return arrived(finding, daily, seen)
        if seen.at.astimezone(daily.zone).date() - finding.day > WAITED_FOR:
            return given_up(finding, seen)
        return finding if events is None else replace(finding, observed=events)

    def label(self, finding: Finding) -> str:
        return "daily table too small"

    def headline(self, finding: Finding, telling: Telling) -> str:
        assert finding.day
        return f"GA4's daily table for {day_name(finding.day)} {'was' if finding.ended_at else 'is'} far too small"

    def figures(self, finding: Finding, telling: Telling) -> str:
        assert finding.day
        events = counted(finding.observed, "event")
        return f"The daily table for {day_name(finding.day)} has {events}; about {finding.expected:,.0f} expected."
