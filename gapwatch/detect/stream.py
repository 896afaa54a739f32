"""One property's counts, and what is wrong with them at any moment.

Every answer depends only on the counts of the five to six weeks before its moment, from a start that moves once a
week. So `check`, which loads HISTORY, and `backtest`, which loads everything, judge the very same numbers.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from math import isnan

import numpy as np

from gapwatch.core.series import Floats, Series, Trace
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import DAY, Window, floor
from gapwatch.detect.baseline import WHOLE_DAY
from gapwatch.detect.batches import regular_batches
from gapwatch.detect.buckets import Calendar
from gapwatch.detect.new_normal import holds, rescaled
from gapwatch.detect.series_detector import Judged, Tuning
from gapwatch.findings.finding import Finding
from gapwatch.incidents.incident import Incident

__all__ = ["ENOUGH_HISTORY", "HISTORY", "Stream", "Tuning"]

WEEK = 7 * DAY
HISTORY = 6 * WEEK
ENOUGH_HISTORY = WEEK


class Stream:
    """Aligned series: the total first, then events and platforms.

    `until` is the end of what the export has had time to deliver. Nothing after it is judged.
    """

    def __init__(self, series: Sequence[Series], zone: tzinfo, tuning: Tuning) -> None:
        self.series = {one.subject: one for one in series}
        self.zone = zone
        self.tuning = tuning
        # Only the latest is kept, so that a replay of years needs no more memory than a check.
        self._views: dict[tuple[datetime, int], dict[Subject, Judged]] = {}

    def findings(self, until: datetime, now: datetime, since: datetime | None = None) -> tuple[Finding, ...]:
        """The drops that are open, or with `since`, have been since then. Deepest first; of equals, the total.

        An event or a platform has a finding only if it fell further than the rest.
        """
        found = (one for judged in self._view(until).values() for one in judged.findings(since or until, until, now))
        return tuple(sorted(found, key=lambda finding: (round(finding.share, 1), finding.subject != TOTAL)))

    def follow(self, finding: Finding, until: datetime) -> Finding:
        """An earlier finding's latest figures, with `ended_at` set if it has been seen to end."""
        if finding.subject not in self.series:
            # A dead platform leaves the history in the end. An event leaves only when the user stops watching it.
            return finding if finding.subject.platform else replace(finding, ended_at=until, new_normal=True)
        judged = self._view(until).get(finding.subject)
        return judged.follow(finding, until) if judged else finding

    def next_change(self, until: datetime) -> datetime:
        """The first moment after `until` at which a finding may appear, end or change in severity."""
        moments = (moment for judged in self._view(until).values() for moment in judged.turning_points)
        return min([floor(until, WEEK) + WEEK, *(moment for moment in moments if moment > until)])

    def has_history(self, until: datetime) -> bool:
        total = self._view(until).get(TOTAL)
        known = np.count_nonzero(~np.isnan(total.learned[: total.series.index_of(until)])) if total else 0
        # A first day is seldom whole: it begins with its first event.
        return int(known) * self.series[TOTAL].width > ENOUGH_HISTORY - (1 - WHOLE_DAY) * DAY

    @property
    def never_seen(self) -> tuple[Subject, ...]:
        return tuple(subject for subject, series in self.series.items() if not np.nansum(series.counts))

    def trace(self, subject: Subject, window: Window) -> Trace:
        """Through a drop, `expected` is the forecast from before it, as in the findings."""
        series = self.series[subject]
        start, end = (series.time_of(series.index_of(moment)) for moment in (window.start, window.end))
        parts: list[Floats] = [np.empty((2, 0))]
        stop = end
        while stop > start and (judged := self._view(stop).get(subject)):
            first = judged.series.index_of(max(start, stop - WEEK))
            parts.insert(0, np.stack([judged.series.counts, judged.expected])[:, first : judged.series.index_of(stop)])
            stop = judged.series.time_of(first)
        rows = np.concatenate(parts, axis=1).round(3).tolist()
        observed, expected = (tuple(None if isnan(value) else value for value in row) for row in rows)
        return Trace(subject, start, int(series.width.total_seconds()), observed, expected)

    def time_to_notice(self, subject: Subject) -> timedelta | None:
        """How much silence it typically takes to alert. None if weeks of it would not do."""
        judged = self._view(self.series[subject].end).get(subject)
        return judged.time_to_notice() if judged else None

    def _view(self, until: datetime) -> dict[Subject, Judged]:
        until = min(until, self.series[TOTAL].end)
        week_end = floor(until, WEEK) + WEEK
        accepted = tuple(incident for incident in self.tuning.accepted if holds(incident, until))
        key = week_end, len(accepted)
        if key not in self._views:
            self._views = {key: self._judge(Window(week_end - HISTORY, week_end), accepted)}
        return self._views[key]

    def _judge(self, window: Window, accepted: tuple[Incident, ...]) -> dict[Subject, Judged]:
        whole = self.series[TOTAL]
        span = slice(whole.index_of(window.start + whole.width - timedelta.resolution), whole.index_of(window.end))
        cut = [replace(one, start=one.time_of(span.start), counts=one.counts[span]) for one in self.series.values()]
        if not cut[0].counts.size:
            return {}
        calendar = Calendar.of(cut[0], self.zone)
        batches = regular_batches(cut[0].counts, calendar) if len(cut) == 1 else None
        if batches is not None:
            cut = [replace(cut[0], counts=batches)]
        tuning, is_batch = replace(self.tuning, accepted=accepted), batches is not None or whole.width >= DAY
        view: dict[Subject, Judged] = {}
        for one in cut:
            learned = rescaled(one, cut[0], accepted)
            view[one.subject] = Judged(one, learned, calendar, tuning, view.get(TOTAL), is_batch)
        return view
