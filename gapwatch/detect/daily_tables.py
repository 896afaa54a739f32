"""The processing question: are the daily tables coming, and whole?"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from itertools import groupby
from statistics import median_high

import numpy as np

from gapwatch.core.series import Series
from gapwatch.core.time import DAY, HOUR, Window
from gapwatch.core.verdict import Severity
from gapwatch.findings.finding import Finding, FindingKind

# Google may pause a standard property's daily export above this many events a day.
DAILY_EXPORT_LIMIT = 1_000_000
DEFAULT_PATIENCE = 30 * HOUR
# How far past its usual time a table must be. Slipping from the afternoon to the evening is routine.
GRACE = 8 * HOUR
ARRIVALS_NEEDED = 7
# A table created later than this was copied or restored, and says nothing of Google's timing.
LATEST_ARRIVAL = 5 * DAY
# Google does not go back to a day that it has skipped, so one that later days have passed is let go in the end.
WAITED_FOR = 7 * DAY
FAR_TOO_SMALL = 0.3
# With this many events in an hour, the stream was running.
RUNNING_EVENTS = 10


@dataclass(frozen=True)
class DailyTables:
    zone: tzinfo
    # When each daily table was created.
    arrivals: Mapping[date, datetime]
    # Each day's events, from its intraday table where the daily one is missing or short.
    events: Mapping[date, int]
    # The events in each daily table that is far smaller than its intraday twin.
    short: Mapping[date, int]
    is_streaming: bool
    # Days whose tables are missing or far too small although the stream ran, with no intraday table to stand in.
    cut_out: Collection[date] = ()

    @property
    def usual_arrival(self) -> timedelta | None:
        """How long after a day's end its table has come, nine times in ten."""
        recent = (self.arrivals[day] - Window.of_day(day, self.zone).end for day in sorted(self.arrivals)[-28:])
        delays = sorted(delay for delay in recent if timedelta() < delay < LATEST_ARRIVAL)
        return delays[round(0.9 * (len(delays) - 1))] if len(delays) >= ARRIVALS_NEEDED else None

    @property
    def patience(self) -> timedelta:
        return DEFAULT_PATIENCE if self.usual_arrival is None else self.usual_arrival + GRACE

    @property
    def whole_days(self) -> frozenset[date]:
        return frozenset(self.arrivals.keys() & self.events.keys() - {*self.short, *self.cut_out})

    def newest_by(self, moment: datetime) -> date:
        """The newest daily table, leaving out those of days that had not ended by `moment`."""
        today = moment.astimezone(self.zone).date()
        return max((day for day in self.arrivals if day < today), default=min(self.arrivals))

    def has_stopped(self, now: datetime) -> bool:
        return bool(self.arrivals) and now.date() - max(self.arrivals) > WAITED_FOR

    def findings(self, now: datetime, accepted: Sequence[Finding] = ()) -> list[Finding]:
        """What the user has accepted is not raised again."""
        if not self.arrivals:
            return []
        today = now.astimezone(self.zone).date()
        found = [self._finding(FindingKind.DAILY_OVERDUE, day, 0) for day in self._overdue(now)]
        short = {day: self.events[day] for day in self.cut_out if day in self.arrivals} | dict(self.short)
        found += [
            self._finding(FindingKind.DAILY_SHORT, day, events)
            for day, events in short.items()
            if timedelta() < today - day <= WAITED_FOR
        ]
        let_go = {(finding.kind, finding.day) for finding in accepted}
        return [finding for finding in found if (finding.kind, finding.day) not in let_go]

    def _overdue(self, now: datetime) -> list[date]:
        last_due = (now - self.patience).astimezone(self.zone).date() - DAY
        newest = max(self.arrivals)
        skipped = [
            day
            for day in (last_due - DAY * back for back in range(WAITED_FOR.days))
            if min(self.arrivals) < day < newest and day not in self.arrivals
        ]
        since_newest = [newest + DAY * ahead for ahead in range(1, (last_due - newest).days + 1)]
        if self.is_streaming:
            # A day with no events gets no table, and an export that stopped before our history began was turned off.
            known = newest + DAY >= min(self.events, default=date.max)
            had_events = {*self.cut_out, *(day for day, events in self.events.items() if events)}
            skipped = [day for day in skipped if day in had_events]
            since_newest = [day for day in since_newest if known and day in had_events]
        # When the export has stopped, its first missing day stands for the rest.
        return sorted(skipped) + since_newest[:1]

    def _finding(self, kind: FindingKind, day: date, observed: int) -> Finding:
        start = Window.of_day(day, self.zone).start
        if self.is_streaming and day not in self.cut_out:
            # The data is safe in the intraday table.
            return Finding(kind, Severity.WARNING, start, self.events[day], observed, day=day)
        expected = self.events[day] if day in self.short else median_high(self.events.values())
        return Finding(kind, Severity.CRITICAL, start, expected, observed, day=day)


def cut_out_days(events: Mapping[date, int], total: Series, zone: tzinfo) -> list[date]:
    """Days with few events or none, between two midnights at which the stream was running.

    Outages do not keep to the calendar, so these days are missing from their tables and not from GA4.
    """
    usual = median_high(events.values())

    def is_small(day: date) -> bool:
        same_weekday = (
            count for other, count in events.items() if count and other < day and not (day - other).days % 7
        )
        return day not in events or events[day] < FAR_TOO_SMALL * min(usual, min(same_weekday, default=0))

    def hour_from(start: datetime) -> float:
        return float(np.nansum(total.counts[total.index_of(start) : total.index_of(start + HOUR)]))

    found = []
    first = min(events)
    for small, group in groupby((first + ahead * DAY for ahead in range((max(events) - first).days)), is_small):
        if small and (run := list(group)):
            start, end = Window.of_day(run[0], zone).start, Window.of_day(run[-1], zone).end
            if min(hour_from(start - HOUR), hour_from(end)) >= RUNNING_EVENTS + hour_from(end - HOUR) / FAR_TOO_SMALL:
                found += run
    return found
