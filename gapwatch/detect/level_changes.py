"""Lasting changes of level, evened out of the history that the detector learns from.

An accepted fall is written back into the history, as if it had always held, until the data comes back. A fall that is
over is taken out of it. An accepted stop is never learned: nothing is expected of its time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
# A series' own fall is measured, but until it has this many events due, it leans on the incident's.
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

    def stopped(self, moment: int) -> list[Deviation]:
        """The accepted stops from which the data is not back."""
        falls = (fall for incident in self._known(moment) for fall in incident if fall.subject in self.series)
        return [
            fall
            for fall in falls
            if fall.new_normal and fall.share <= STRAY_SHARE and self._back_by(fall, moment) is None
        ]

    def dealt_with(self, subject: Subject, moment: int) -> int:
        """The moment up to which a subject's drops are not to be raised again."""
        ends = [0]
        for fall in (fall for incident in self._known(moment) for fall in incident):
            ends.append(self._back_by(fall, moment) or (self._known_from(fall) if fall.subject == subject else 0))
        return max(ends)

    def learned(self, series: Series, moment: int) -> Floats:
        """The counts to learn from, by what is known at `moment`."""
        counts = series.counts.copy()
        for incident in self._known(moment):
            own = next((fall for fall in incident if fall.subject == series.subject), None)
            fall = own or max(incident, key=lambda one: (1 - one.share) * one.usual_per_day)
            start, back = series.index_of(fall.started_at), self._back_by(fall, moment)
            guess = fall.share if fall.subject.contains(series.subject) else 1
            if guess <= STRAY_SHARE:
                counts[start:back] = np.nan
            elif back is not None:
                self._even_out(counts, series, start, back, guess, level=1)
            else:
                # The level that was accepted is that of the last day, or of the last relapse.
                stop = self._known_from(fall)
                relapses = (series.index_of(one.started_at) for one in fall.relapses if not one.ended_at)
                since = max([start, stop - self.calendar.per_day, *relapses])
                level = fall.share if own else self._kept(series, start, slice(since, stop), guess)
                counts[:start] *= min(max(level, STRAY_SHARE), 1)
                self._even_out(counts, series, start, since, guess, level)
        return counts

    def _even_out(self, counts: Floats, series: Series, start: int, stop: int, guess: float, level: float) -> None:
        """Bring each day of a fall to `level` times the old one. A day that had far less is left out."""
        for first in range(start, stop, self.calendar.per_day):
            day = slice(first, min(first + self.calendar.per_day, stop))
            kept = self._kept(series, start, day, guess)
            counts[day] = counts[day] * level / kept if kept >= CRITICAL_BELOW * level > 0 else np.nan

    def _known(self, moment: int) -> list[Falls]:
        """A look further back than an incident's last check still shows its drops."""
        return [falls for falls in self.incidents if min(map(self._known_from, falls)) <= moment]

    def _known_from(self, fall: Deviation) -> int:
        return self.series[TOTAL].index_of(fall.counted_until or fall.started_at)

    def _kept(self, series: Series, start: int, span: slice, guess: float) -> float:
        """The share of its old level that a series had in a span of a fall that began at `start`."""
        counts = series.counts[span]
        if not (counts.size and self._has_rhythm(series, start)):
            return guess
        due = self._old_level(series, start)[span.start - start : span.stop - start][~np.isnan(counts)].sum()
        return min(float((np.nansum(counts) + PRIOR_EVENTS * guess) / (due + PRIOR_EVENTS)), 1)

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
