"""Lasting changes of level, evened out of the history that the detector learns from.

An accepted fall is written back into the history, as if it had always held, until the data comes back. A fall that is
over is taken out of it. An accepted stop is never learned: nothing is expected of its time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from gapwatch.core.series import Floats, Series
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.detect.baseline import CRITICAL_BELOW, Baseline
from gapwatch.detect.buckets import Calendar, running
from gapwatch.detect.deviation import STRAY_SHARE, Deviation
from gapwatch.detect.drops import stretch_starts, trailing_shares

# The baseline's medians see past a shorter drop by themselves.
LASTING = 3 * DAY
# The data is back once any of these holds: for so long, and so many events due, it has had this share of the old level.
BACK_AFTER_STOP = ((15 * MINUTE, 12, 0.5), (HOUR, 100, 0.15))
BACK_AFTER_COLLAPSE = ((HOUR, 100, 0.7),)
BACK_AFTER_FALL = ((DAY, 200, 0.85),)
# A fall that leaves a series this much is not allowed for in it.
UNTOUCHED_ABOVE = 0.9
# A day with few events due is taken to have had its usual level, and this many more.
PRIOR_EVENTS = 20
# The old level's rhythm is known only from this much history before the fall.
HISTORY_FOR_RHYTHM = 7 * DAY

# The drops of one incident that have been accepted, or that lasted and are over.
Falls = tuple[Deviation, ...]


def is_lasting(drop: Deviation) -> bool:
    """Whether a drop has ended in a way that the history must allow for."""
    return drop.ended_at is not None and (drop.new_normal or drop.ended_at - drop.started_at >= LASTING)


@dataclass(frozen=True)
class LevelChanges:
    """The falls that bear on some aligned series, and when the data came back after each."""

    series: Mapping[Subject, Series]
    calendar: Calendar
    incidents: Sequence[Falls]
    _baselines: dict[Subject, Baseline] = field(default_factory=dict)
    _returns: dict[tuple[Subject, datetime], int | None] = field(default_factory=dict)

    def turning_points(self) -> list[int]:
        """The moments at which the history is rewritten."""
        falls = [fall for incident in self.incidents for fall in incident]
        return sorted({moment for fall in falls for moment in (self._known_from(fall), self._back(fall)) if moment})

    def accepted(self, moment: int) -> list[Deviation]:
        """The accepted falls. Each ends when its data came back, if it has."""
        falls = [fall for incident in self._known(moment) for fall in incident if fall.new_normal]
        backs = ((fall, self._back_by(fall, moment)) for fall in falls if fall.subject in self.series)
        return [replace(fall, ended_at=self.series[TOTAL].time_of(back) if back else None) for fall, back in backs]

    def dealt_with(self, subject: Subject, moment: int) -> int:
        """The moment up to which a subject's drops are not to be raised again."""
        ends = [0]
        for fall in (fall for incident in self._known(moment) for fall in incident):
            if self._share_of(fall, self.series[subject]) > 0:
                ends.append(self._back_by(fall, moment) or self._known_from(fall))
        return max(ends)

    def learned(self, series: Series, moment: int) -> Floats:
        """The counts to learn from, by what is known at `moment`."""
        # For each bucket: the level that it is to be brought to, whether a fall has disturbed it, and if for good.
        levels = np.ones(series.counts.size)
        is_disturbed, is_stopped = np.zeros((2, series.counts.size), bool)
        for incident in self._known(moment):
            kept = [1 - self._share_of(fall, series) * (1 - min(fall.share, 1)) for fall in incident]
            # Several of an incident's falls may be the one stop, which began with the first of them.
            pairs = zip(kept, incident, strict=True)
            level, fall = min(pairs, key=lambda pair: (max(pair[0], STRAY_SHARE), pair[1].started_at))
            start, back = series.index_of(fall.started_at), self._back_by(fall, moment)
            if level > UNTOUCHED_ABOVE:
                continue
            if level <= STRAY_SHARE and fall.share <= STRAY_SHARE:
                is_stopped[start:back] = True
            elif back is not None:
                is_disturbed[start:back] = True
            else:
                # The level that was accepted is that of the last day, or of the last relapse.
                relapses = (series.index_of(one.started_at) for one in fall.relapses if not one.ended_at)
                since = max([start, self._known_from(fall) - self.calendar.per_day, *relapses])
                levels[:since] *= max(level, STRAY_SHARE)
                is_disturbed[start:since] = True

        counts = series.counts * levels
        edges = np.flatnonzero(np.diff(is_disturbed, prepend=False, append=False)).tolist()
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            for first in range(start, stop, self.calendar.per_day):
                day = slice(first, min(first + self.calendar.per_day, stop))
                kept_that_day = self._kept(series, start, day)
                # A day that had far less than the level is left out, as its noise would be blown up too.
                is_usable = kept_that_day >= CRITICAL_BELOW * levels[first]
                counts[day] = counts[day] / kept_that_day if is_usable else np.nan
        return np.where(is_stopped, np.nan, counts)

    def _share_of(self, fall: Deviation, series: Series) -> float:
        """How much of a series' events were those of a fall's subject, before the fall."""
        part, whole = fall.subject, series.subject
        if part.contains(whole):
            return 1
        if (part.event and whole.event not in (None, part.event)) or (
            part.platform and whole.platform not in (None, part.platform)
        ):
            return 0
        before = slice(series.index_of(fall.started_at))
        if both := self.series.get(Subject(part.event or whole.event, part.where or whole.where)):
            return float(np.nansum(both.counts[before]) / max(np.nansum(series.counts[before]), 1))
        # Of a segment only the size is known, so it is taken to be spread evenly.
        total = self.series.get(Subject(part.event), self.series[TOTAL]).counts[before]
        days = np.count_nonzero(~np.isnan(total)) / self.calendar.per_day
        return min(float(fall.usual_per_day * days / max(np.nansum(total), 1)), 1)

    def _known(self, moment: int) -> list[Falls]:
        """A look further back than an incident's last check still shows its drops."""
        return [falls for falls in self.incidents if min(map(self._known_from, falls)) <= moment]

    def _known_from(self, fall: Deviation) -> int:
        return self.series[TOTAL].index_of(fall.counted_until or fall.started_at)

    def _kept(self, series: Series, start: int, span: slice) -> float:
        """The share of its old level that a series had in a span of a fall that began at `start`. 0 if unknown."""
        counts = series.counts[span]
        if not (counts.size and self._has_rhythm(series, start)):
            return 0
        due = self._old_level(series, start)[span.start - start : span.stop - start][~np.isnan(counts)].sum()
        return min(float((np.nansum(counts) + PRIOR_EVENTS) / (due + PRIOR_EVENTS)), 1)

    def _back_by(self, fall: Deviation, moment: int) -> int | None:
        back = self._back(fall)
        return back if back is not None and back <= moment else None

    def _back(self, fall: Deviation) -> int | None:
        """The moment at which the data could be seen to be back, if it is."""
        if not fall.new_normal:
            return self._known_from(fall)
        if (key := (fall.subject, fall.started_at)) not in self._returns:
            self._returns[key] = self._find_return(fall)
        return self._returns[key]

    def _find_return(self, fall: Deviation) -> int | None:
        series = self.series.get(fall.subject)
        if series is None:
            return None
        start, first = series.index_of(fall.started_at), self._known_from(fall)
        counts = series.counts[first:]
        if self._has_rhythm(series, start) and counts.size:
            forecast = self._old_level(series, start)[first - start :]
        elif fall.share <= STRAY_SHARE:
            forecast = np.full(counts.size, fall.usual_per_day / self.calendar.per_day)
        else:
            # The old level has left the history, and growth back to it is only growth.
            return None
        observed, expected = running(np.nan_to_num(counts)), running(np.where(np.isnan(counts), 0, forecast))
        signs = BACK_AFTER_COLLAPSE if fall.share < CRITICAL_BELOW else BACK_AFTER_FALL
        is_back = np.zeros(observed.size, bool)
        for span, due, share in BACK_AFTER_STOP if fall.share <= STRAY_SHARE else signs:
            has_lasted = stretch_starts(expected, self.calendar, span, due) >= 0
            is_back |= has_lasted & (trailing_shares(observed, expected, self.calendar, span, due) >= share)
        return first + int(is_back.argmax()) if is_back.any() else None

    def _has_rhythm(self, series: Series, start: int) -> bool:
        return self.calendar.buckets(HISTORY_FOR_RHYTHM) <= start < series.counts.size

    def _old_level(self, series: Series, start: int) -> Floats:
        if series.subject not in self._baselines:
            self._baselines[series.subject] = Baseline.of(series.counts, self.calendar)
        return self._baselines[series.subject].frozen(start, series.counts.size)
