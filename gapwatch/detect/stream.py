"""One property's counts, and the drops in them at any moment.

Every answer depends only on the counts of the five to six weeks before its moment, from a start that moves once a
week. So `check`, which loads HISTORY, and `backtest`, which loads everything, judge the very same numbers.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from math import isnan

import numpy as np

from gapwatch.core.series import Floats, Series, Trace
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import DAY, Window, floor
from gapwatch.detect.baseline import WHOLE_DAY
from gapwatch.detect.deviation import STRAY_SHARE, Deviation
from gapwatch.detect.series_detector import Rules
from gapwatch.detect.week import Tuning, WeekCounts, WeekDetectors, is_watched

__all__ = ["ENOUGH_HISTORY", "HISTORY", "Stream", "Tuning"]

WEEK = 7 * DAY
HISTORY = 6 * WEEK
ENOUGH_HISTORY = WEEK
SESSIONS = Subject("session_start")


class Stream:
    """Aligned series: the total first, then events and platforms, each event on each platform, and rules' segments.

    `until` is the end of what the export has had time to deliver. Nothing after it is judged.
    """

    def __init__(self, series: Sequence[Series], zone: tzinfo, tuning: Tuning, sessions: Series | None = None) -> None:
        self.series = {one.subject: one for one in series}
        self.zone = zone
        self.tuning = tuning
        self.sessions = sessions and replace(sessions, subject=SESSIONS)
        # Only the latest of each is kept, so that a replay of years needs no more memory than a check.
        self._weeks: dict[datetime, WeekCounts] = {}
        self._detectors: dict[tuple[datetime, int], WeekDetectors] = {}

    @property
    def total(self) -> Series:
        return self.series[TOTAL]

    @property
    def watched(self) -> list[Subject]:
        """The total, each event and each platform."""
        return [subject for subject in self.series if is_watched(subject)]

    @property
    def never_seen(self) -> tuple[Subject, ...]:
        return tuple(subject for subject in self.watched if not np.nansum(self.series[subject].counts))

    def retuned(self, tuning: Tuning) -> "Stream":
        return self if tuning == self.tuning else Stream(list(self.series.values()), self.zone, tuning, self.sessions)

    def in_zone(self, zone: tzinfo) -> "Stream":
        return Stream(list(self.series.values()), zone, self.tuning, self.sessions)

    def forget(self) -> None:
        """Free what has been worked out."""
        self._weeks, self._detectors = {}, {}

    def drops(self, until: datetime, since: datetime | None = None) -> list[Deviation]:
        """The drops that are open, or with `since`, have been since then.

        An event or a platform has a drop only if it fell further than the rest.
        """
        week = self._at(until)
        return [drop for one in week.judged for drop in week[one].drops(since or until, until)] if week else []

    def breaches(self, subject: Subject, rules: Rules, until: datetime, since: datetime) -> list[Deviation]:
        week = self._at(until)
        return list(week[subject].drops(since, until, rules)) if week and subject in self.series else []

    def follow(self, known: Deviation, until: datetime, rules: Rules = ()) -> Deviation:
        """An earlier drop's latest figures, with `ended_at` set if it has been seen to end."""
        week = self._at(until)
        return week[known.subject].follow(known, until, rules) if week and known.subject in self.series else known

    def next_change(self, until: datetime, followed: Sequence[Deviation]) -> datetime:
        """The first moment after `until` at which a drop, or one of those `followed`, may appear, end or worsen."""
        week_end = floor(until, WEEK) + WEEK
        # Next week's detectors have another history, so they must not be left any of this week to judge.
        moments = [week_end - self.total.width, week_end]
        if week := self._at(until):
            for subject in self.series.keys() & {*week.judged, *(known.subject for known in followed)}:
                moments += week[subject].turning_points(until, [one for one in followed if one.subject == subject])
            moments += map(week.counts.total.time_of, week.counts.level_changes.turning_points())
        return min(moment for moment in moments if moment > until)

    def next_breach_change(self, subject: Subject, rules: Rules, until: datetime) -> datetime | None:
        week = self._at(until)
        moments = week[subject].turning_points(until, (), rules) if week and subject in self.series else ()
        return min(moments, default=None)

    def rest(self, drop: Deviation, parts: Sequence[Subject], until: datetime) -> tuple[float, float] | None:
        """What a drop's subject had since its start, and what was due, apart from some events and platforms."""
        week = self._at(until)
        window = Window(drop.started_at, drop.ended_at or until)
        return week.rest(drop.subject, parts, window, until) if week and drop.subject in self.series else None

    def expects_nothing_of(self, until: datetime) -> list[Subject]:
        """The subjects whose stop has been accepted, and that are not back."""
        return [fall.subject for fall in self.accepted(until) if not fall.ended_at and fall.share <= STRAY_SHARE]

    def accepted(self, until: datetime) -> list[Deviation]:
        """The accepted falls. Each ends when its data came back, if it has."""
        week = self._at(until)
        return week.counts.level_changes.accepted(week.moment) if week else []

    def wait_for(self, subject: Subject, until: datetime) -> timedelta:
        """How long before `until` the judging of a subject's app events ends."""
        week = self._at(until)
        return week[subject].wait if week and subject in self.series else timedelta()

    def slow_fall(self, until: datetime) -> float | None:
        """The share of the month's level that the total had in the last day, if that is clearly low."""
        week = self._at(until)
        return week[TOTAL].whole.slow_fall(until - week[TOTAL].wait) if week else None

    def surge_end(self, subject: Subject, until: datetime) -> datetime | None:
        """When a subject fell from a surge, if it has in the last few hours."""
        week = self._at(until)
        return week[subject].whole.surge_end(until) if week and subject in self.series else None

    def has_history(self, until: datetime) -> bool:
        week = self._at(until)
        if not week:
            return False
        known = np.count_nonzero(~np.isnan(week[TOTAL].whole.learned[: week.counts.total.index_of(until)]))
        # A first day is seldom whole: it begins with its first event.
        return int(known) * self.total.width > ENOUGH_HISTORY - (1 - WHOLE_DAY) * DAY

    def trace(self, subject: Subject, window: Window) -> Trace:
        """Observed against expected. Through a drop, `expected` is the forecast from before it."""
        series = self.series[subject]
        start, end = (series.time_of(series.index_of(moment)) for moment in (window.start, window.end))
        parts: list[Floats] = [np.empty((2, 0))]
        stop = end
        while stop > start and (week := self._at(stop)):
            detector = week[subject].whole
            first, last = (detector.series.index_of(moment) for moment in (max(start, stop - WEEK), stop))
            parts.insert(0, np.stack([detector.series.counts, detector.expected])[:, first:last])
            stop = detector.series.time_of(first)
        rows = np.concatenate(parts, axis=1).round(3).tolist()
        observed, expected = (tuple(None if isnan(value) else value for value in row) for row in rows)
        return Trace(subject, start, int(series.width.total_seconds()), observed, expected)

    def time_to_notice(self, subject: Subject) -> timedelta | None:
        """How long a stop typically takes to alert. None if weeks of it would not do."""
        week = self._at(self.total.end)
        if not week:
            return None
        detector = week[subject]
        whole, web = (one.time_to_notice() if one else None for one in (detector.whole, detector.web))
        return min(filter(None, (whole and whole + detector.wait, web)), default=None)

    def _at(self, until: datetime) -> WeekDetectors | None:
        """The detectors that judge this moment. None if there are no counts for it."""
        until = min(until, self.total.end)
        week_end = floor(until, WEEK) + WEEK
        if week_end not in self._weeks:
            first = self.total.index_of(week_end - HISTORY + self.total.width - timedelta.resolution)
            span = slice(first, self.total.index_of(week_end))
            if not self.total.counts[span].size:
                return None

            def cut(one: Series) -> Series:
                return replace(one, start=one.time_of(first), counts=one.counts[span])

            series, sessions = [cut(one) for one in self.series.values()], self.sessions and cut(self.sessions)
            self._weeks = {week_end: WeekCounts.of(series, self.zone, self.tuning, sessions, week_end)}
        counts = self._weeks[week_end]
        moment = counts.total.index_of(until)
        key = week_end, bisect_right(counts.level_changes.turning_points(), moment)
        if key not in self._detectors:
            self._detectors = {key: WeekDetectors(counts, self.tuning, moment)}
        return self._detectors[key]
