"""The reporting question: do GA4's reports show what the export holds?"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from statistics import median

import numpy as np

from gapwatch.core.series import Series
from gapwatch.core.time import DAY, HOUR, Window
from gapwatch.core.verdict import Severity
from gapwatch.findings.finding import Finding, FindingKind

DAYS_COMPARED = 10
DAYS_JUDGED = 4
# Reports normally run 2 to 8 hours behind.
USUAL_DELAY = 8 * HOUR
MIN_HOURS = 4
MIN_EVENTS = 50
# Of the property's usual ratio, which consent mode and modelling can take far from 1.
EMPTY_BELOW = 0.25
# If reports have always shown less than this, they have always been empty.
LOWEST_USUAL_RATIO = 0.2


@dataclass(frozen=True)
class ReportedDay:
    """The hours of a day that reports have had time to take in."""

    day: date
    exported: int
    reported: int


def compare(total: Series, reported: Mapping[datetime, int], zone: tzinfo, now: datetime) -> list[ReportedDay]:
    """`reported` is by local hour, with no offset."""
    cutoff = (now - USUAL_DELAY).astimezone(zone).replace(minute=0, second=0, microsecond=0)
    days = []
    for day in Window(now - DAYS_COMPARED * DAY, cutoff).days(zone):
        whole = Window.of_day(day, zone)
        end = min(whole.end, cutoff)
        exported = int(np.nansum(total.counts[total.index_of(whole.start) : total.index_of(end)]))
        if exported >= MIN_EVENTS and end - whole.start >= MIN_HOURS * HOUR:
            hours = (
                count for hour, count in reported.items() if hour.date() == day and hour.replace(tzinfo=zone) < end
            )
            days.append(ReportedDay(day, exported, sum(hours)))
    return days


def empty_reports(days: list[ReportedDay], undated: int, zone: tzinfo) -> list[Finding]:
    """`undated` is the count in the report's `(other)` row, which could belong to any day."""
    if not days:
        return []
    usual = min(max(median(day.reported / day.exported for day in days), LOWEST_USUAL_RATIO), 1)
    return [
        Finding(
            FindingKind.REPORTS_EMPTY,
            Severity.WARNING,
            Window.of_day(day.day, zone).start,
            day.exported,
            day.reported,
            day=day.day,
        )
        for day in days[-DAYS_JUDGED:]
        if day.reported + undated < EMPTY_BELOW * usual * day.exported
    ]
