"""What GA4's reports show of each recent day, beside what the export holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from statistics import median

import numpy as np

from gapwatch.core.series import Series
from gapwatch.core.time import DAY, HOUR, Window

DAYS_COMPARED = 10
# Reports normally run 2 to 8 hours behind.
USUAL_DELAY = 8 * HOUR
MIN_HOURS = 4
MIN_EVENTS = 50
# If reports have always shown less than this, they have always been empty.
LOWEST_USUAL_RATIO = 0.2


@dataclass(frozen=True)
class ReportedDay:
    """The hours of a day that reports have had time to take in."""

    day: date
    exported: int
    reported: int


def compare(total: Series, reported: Mapping[datetime, int], zone: tzinfo, now: datetime) -> list[ReportedDay]:
    """The days that have enough events to compare. `reported` is by local hour, with no offset."""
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


@dataclass(frozen=True)
class ReportComparison:
    """The Data API's answer, day by day."""

    days: tuple[ReportedDay, ...]
    # The count in the report's `(other)` row, which could belong to any day.
    undated: int = 0

    @property
    def usual_ratio(self) -> float:
        """Of reports to the export. Consent mode and modelling can take it far from 1."""
        return max(median(day.reported / day.exported for day in self.days), LOWEST_USUAL_RATIO) if self.days else 1
