"""Whether an export's daily tables are coming, and whole."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from itertools import groupby
from statistics import median_high

import numpy as np

from gapwatch.core.series import Series
from gapwatch.core.time import DAY, HOUR, Window

# Google may pause a standard property's daily export above this many events a day.
DAILY_EXPORT_LIMIT = 1_000_000
NEAR_THE_LIMIT = 0.8 * DAILY_EXPORT_LIMIT
DEFAULT_PATIENCE = 30 * HOUR
# How far past its usual time a table must be. Slipping from the afternoon to the evening is routine.
GRACE = 8 * HOUR
ARRIVALS_NEEDED = 7
# A table created later than this was copied or restored, and says nothing of Google's timing.
LATEST_ARRIVAL = 5 * DAY
# Google does not go back to a day that it has skipped, so one that later days have passed is let go in the end.
WAITED_FOR = 7 * DAY
# A table that is only late comes within this long.
LATE_AT_MOST = 3 * DAY
RECENT_DAYS = 7
MOST_DAYS_NAMED = 60
FAR_TOO_SMALL = 0.3
# With this many events in an hour, the stream was running.
RUNNING_EVENTS = 10


@dataclass(frozen=True)
class DailyTables:
    """Which daily tables there are, when each came, and what it holds."""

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

    def are_final(self, days: Sequence[date]) -> bool:
        """Whether each day has a whole daily table, or had no events to make one of and has been passed."""
        whole, newest = self.whole_days, max(self.arrivals, default=date.min)
        empty = {day for day in days if day not in self.events and day not in self.cut_out and day < newest}
        return all(day in whole or (day in empty and self.is_streaming) for day in days)

    def newest_by(self, moment: datetime) -> date:
        """The newest daily table, leaving out those of days that had not ended by `moment`."""
        today = moment.astimezone(self.zone).date()
        return max((day for day in self.arrivals if day < today), default=min(self.arrivals))

    def has_stopped(self, now: datetime) -> bool:
        return bool(self.arrivals) and now.date() - max(self.arrivals) > WAITED_FOR

    @property
    def busiest_day(self) -> int:
        """The events of the busiest of the last days that have a table."""
        return max((self.events[day] for day in sorted(self.events)[-RECENT_DAYS:]), default=0)

    def is_paused(self, now: datetime) -> bool:
        """Whether the tables have stopped as they do when Google enforces its limit."""
        if not self.arrivals or self.busiest_day <= DAILY_EXPORT_LIMIT:
            return False
        return now - Window.of_day(max(self.arrivals) + DAY, self.zone).end > LATE_AT_MOST

    def overdue(self, now: datetime, since: datetime) -> list[date]:
        """The days whose table should have come. `since` is the last look, after which a skipped day is still news."""
        if not self.arrivals:
            return []
        patience = self.usual_arrival or self.patience if self.is_paused(now) else self.patience
        last_due = (now - patience).astimezone(self.zone).date() - DAY
        newest, days_back = max(self.arrivals), (WAITED_FOR + max(now - since - WAITED_FOR, timedelta())).days
        skipped = [
            day
            for day in (last_due - DAY * back for back in range(days_back))
            if min(self.arrivals) < day < newest and day not in self.arrivals
        ]
        since_newest = [newest + DAY * ahead for ahead in range(1, (last_due - newest).days + 1)]
        if self.is_streaming:
            # A day with no events gets no table, and an export that stopped before our history began was turned off.
            known = newest + DAY >= min(self.events, default=date.max)
            had_events = {*self.cut_out, *(day for day, events in self.events.items() if events)}
            skipped = [day for day in skipped if day in had_events]
            # The stream holds the data, so the first missing day stands for the rest.
            since_newest = [day for day in since_newest if known and day in had_events][:1]
        return sorted(skipped) + since_newest[:MOST_DAYS_NAMED]

    def too_small(self) -> dict[date, int]:
        """The events in each daily table that is far smaller than its day was."""
        return {day: self.events[day] for day in self.cut_out if day in self.arrivals} | dict(self.short)

    def is_in_stream(self, day: date) -> bool:
        """Whether the day's events are safe in an intraday table, or were seen in one."""
        return self.is_streaming and day not in self.cut_out

    def expected(self, day: date) -> int:
        """The events that a day's table should hold."""
        is_known = day in self.events and (self.is_in_stream(day) or day in self.short)
        return self.events[day] if is_known else median_high(self.events.values())


def cut_out_days(events: Mapping[date, int], total: Series, zone: tzinfo, seen_empty: Set[date]) -> list[date]:
    """Days with few events or none, between two midnights at which the stream was running.

    Outages do not keep to the calendar, so these days are missing from their tables and not from GA4. But a
    run of them of which one was `seen_empty` as it went is an outage, however neatly it keeps to the calendar.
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
        if small and seen_empty.isdisjoint(run := list(group)):
            start, end = Window.of_day(run[0], zone).start, Window.of_day(run[-1], zone).end
            least = RUNNING_EVENTS + hour_from(end - HOUR) / FAR_TOO_SMALL
            # Nor was it running if those hours were in a partial loss.
            usual_hour = median_high(hour_from(start - back * DAY) for back in range(1, RECENT_DAYS + 1))
            if min(hour_from(start - HOUR), hour_from(end)) >= max(least, FAR_TOO_SMALL * usual_hour):
                found += run
    return found
