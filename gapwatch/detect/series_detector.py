"""The drops in one series of counts, over one stretch of history."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np

from gapwatch.config.detection import FixedRule, Sensitivity
from gapwatch.core.lazy import lazy
from gapwatch.core.series import BUCKET, Floats, Series
from gapwatch.core.time import DAY, HOUR
from gapwatch.detect.baseline import CRITICAL_BELOW, Baseline
from gapwatch.detect.buckets import Calendar, running, trailing
from gapwatch.detect.deviation import Deviation, Relapse
from gapwatch.detect.dips import find_dips, find_low_weeks, slow_fall
from gapwatch.detect.drops import RECOVERED_DAY_ABOVE, Drop, Tracker
from gapwatch.detect.fixed_rules import breaches
from gapwatch.detect.forecasted import ForecastedSeries, Sums
from gapwatch.detect.gaps import Gaps, find_gaps
from gapwatch.detect.holes import find_holes
from gapwatch.detect.relapses import find_relapses
from gapwatch.detect.steps import find_steps, find_steps_in_sessions
from gapwatch.detect.surge_ends import surge_end

# With fewer events due than this, an empty stretch says nothing.
DUE_TO_BE_EMPTY = 4
# An older drop has too little history before it to be followed against its forecast.
FOLLOWED_FOR = 21 * DAY

Rules = tuple[FixedRule, ...]


@dataclass(frozen=True, eq=False)
class SeriesDetector:
    """Finds the drops in one series of counts. Results are computed on first use."""

    series: Series
    # The counts to learn from, in which lasting changes of level are evened out.
    learned: Floats
    calendar: Calendar
    sensitivity: Sensitivity
    stale_after: timedelta
    is_batch: bool
    # For an event or a platform: the detector of the total that it is part of.
    total: "SeriesDetector | None"
    # Before this moment only a gap counts. The history is cut too short there to tell a drop from the end of a flood.
    too_early: int
    # Drops before this moment have been accepted, or are long over.
    dealt_with: int = 0
    may_settle: Callable[[int, int], bool] = lambda start, moment: False
    # For the total: the detector of its sessions, if they are counted.
    sessions: "SeriesDetector | None" = None
    _followed: dict[int, Drop] = field(default_factory=dict)
    _relapses: dict[int, list[Drop]] = field(default_factory=dict)
    _breaches: dict[Rules, list[Drop]] = field(default_factory=dict)

    @lazy
    def baseline(self) -> Baseline:
        return Baseline.of(self.learned, self.calendar)

    @lazy
    def sums(self) -> Sums:
        if self.total is None:
            return Sums.of(self.learned, self.baseline, None)
        rest = np.maximum(self.total.learned - np.nan_to_num(self.learned), 0)
        return Sums.of(self.learned, self.baseline, Sums.of(rest, Baseline.of(rest, self.calendar), None))

    @lazy
    def expected(self) -> Floats:
        """The forecast of each bucket. Through a drop, it is the forecast from before it."""
        expected = self.baseline.usual.copy()
        for drop in self._drops:
            stop = drop.closed or expected.size
            expected[drop.start : stop] = self._tracker.forecast(drop.start, stop)
        return expected

    def drops(self, since: datetime, until: datetime, rules: Rules = ()) -> Iterator[Deviation]:
        """The drops that have been open at some time from `since` to `until`; or with `rules`, their breaches."""
        first, last = self.series.index_of(since), self.series.index_of(until)
        for drop in self._breaches_of(rules) if rules else self._drops:
            if drop.opened <= last and not drop.is_closed(first):
                yield self._as_of(last, drop, with_relapses=not rules)

    def follow(self, known: Deviation, until: datetime, rules: Rules = ()) -> Deviation:
        """An earlier drop's or breach's latest figures, with `ended_at` set if it has been seen to end."""
        start, last = self.series.index_of(known.started_at), self.series.index_of(until)
        if last <= start:
            return known
        if rules:
            broken = (drop for drop in self._breaches_of(rules) if drop.opened <= last)
            if same := next((drop for drop in broken if drop.end is None or drop.end > start), None):
                return self._as_of(last, same, with_relapses=False)
            return replace(known, ended_at=known.counted_until or until)
        if self.is_learned(known, until):
            return self._follow_by_the_day(known, last)
        return self._as_of(last, self._course_of(known, last), with_relapses=True)

    def turning_points(self, until: datetime, followed: Sequence[Deviation], rules: Rules = ()) -> list[datetime]:
        """Every moment at which a drop, or one of those `followed`, may appear, end or get worse."""
        last = self.series.index_of(until)
        drops, moments = list(self._breaches_of(rules) if rules else self._drops), []
        for known in () if rules else followed:
            if self.is_learned(known, until):
                drops += self._relapses_from_usual
                moments += (np.flatnonzero(self._day_shares(known)[last:] >= RECOVERED_DAY_ABOVE)[:1] + last).tolist()
            elif last > self.series.index_of(known.started_at):
                drops.append(self._course_of(known, last))
                moments.append(self.series.index_of(known.started_at + FOLLOWED_FOR) + 1)
            else:
                moments.append(last + 1)
        for drop in drops:
            if drop.is_closed(last):
                continue
            moments += [drop.opened, drop.closed or drop.opened]
            if drop.opened <= last:
                while_open = np.arange(drop.opened, drop.closed or drop.start + drop.shares.size)
                is_critical = drop.shares[while_open - drop.start] < CRITICAL_BELOW
                moments += while_open[1:][np.diff(is_critical)].tolist()
                for relapse in () if rules else self._relapses_of(drop):
                    moments += [relapse.opened, relapse.closed or relapse.opened]
        return [self.series.time_of(moment) for moment in moments if moment > last]

    def slow_fall(self, until: datetime) -> float | None:
        """The share of the month's level that the last day had, if that is clearly low."""
        return slow_fall(self._forecasted, self.series.index_of(until))

    def surge_end(self, until: datetime) -> datetime | None:
        """When the series fell from a surge, if it has in the last few hours."""
        start = surge_end(self._forecasted, self.series.index_of(until))
        return None if start is None else self.series.time_of(start)

    def time_to_notice(self) -> timedelta | None:
        """The median, over the hours of the last week, of how long a gap from then would take to alarm."""
        week = self.baseline.cautious[-self.calendar.buckets(7 * DAY) :]
        due = running(np.tile(week, 4))
        starts = np.arange(0, week.size, self.calendar.buckets(HOUR))
        stops = np.searchsorted(due, due[starts] + self._gaps.thresholds[-1], "right")
        return None if (stops == due.size).any() else self.series.width * int(np.median(stops - starts))

    @lazy
    def _forecasted(self) -> ForecastedSeries:
        stale_after = self.stale_after
        if self.is_batch and (gaps := np.diff(np.flatnonzero(self.series.counts > 0))).size:
            stale_after = max(stale_after, self.series.width * int(np.median(gaps)) + BUCKET)
        return ForecastedSeries(
            self.series.counts, self.sums, self.baseline, self.sensitivity, stale_after, self.is_batch
        )

    @lazy
    def _gaps(self) -> Gaps:
        return find_gaps(self._forecasted, self.dealt_with)

    @lazy
    def _tracker(self) -> Tracker:
        series = self._forecasted.scratch_copy()
        # One line a test: for each bucket, the length of the alarming run that ends with it, or 0. The first counts.
        alarms = [
            self._gaps.lengths,
            find_steps(series) * (not self.is_batch),
            find_steps_in_sessions(series, self.sessions._forecasted.scratch_copy()) if self.sessions else 0,
            find_dips(series),
            find_low_weeks(series),
            holes := find_holes(series),
        ]
        first = np.select([np.greater(lengths, 0) for lengths in alarms], alarms)
        first[: self.too_early] = self._gaps.lengths[: self.too_early]
        sessions = self.sessions._forecasted if self.sessions else None
        return Tracker(self._forecasted, first, first == holes, self.may_settle, sessions)

    @lazy
    def _drops(self) -> list[Drop]:
        return list(self._tracker.drops(self.dealt_with))

    def _breaches_of(self, rules: Rules) -> list[Drop]:
        if rules not in self._breaches:
            found = breaches(rules, self.series.counts, self.baseline)
            self._breaches[rules] = [drop for drop in found if drop.opened > self.dealt_with]
        return self._breaches[rules]

    def _course_of(self, known: Deviation, moment: int) -> Drop:
        """The drop that begins where `known` does, and was open when that was last counted."""
        start = self.series.index_of(known.started_at)
        was_open = max(min(self.series.index_of(known.counted_until or known.started_at), moment - 1), start)
        drop = self._followed.get(start)
        if drop is None or drop.opened > was_open or drop.is_closed(was_open):
            drop = self._followed[start] = self._tracker.follow(start, was_open)
        return drop

    def _relapses_of(self, drop: Drop) -> list[Drop]:
        if drop.start not in self._relapses:
            # A start is not known to the minute, so the first bucket may still hold the old level.
            forecast = self.baseline.frozen(drop.start, self.series.counts.size)[1:]
            stop = (drop.closed or self.series.counts.size) - drop.start - 1
            found = find_relapses(self._tracker, self._gaps, drop.start + 1, forecast[:stop])
            self._relapses[drop.start] = [] if self.is_batch else found
        return self._relapses[drop.start]

    @lazy
    def _relapses_from_usual(self) -> list[Drop]:
        """Once the history has learned a drop, a relapse is an ordinary drop."""
        return [drop for drop in self._drops if self.series.time_of(drop.start) - self.series.start >= FOLLOWED_FOR]

    def _as_of(self, moment: int, drop: Drop, *, with_relapses: bool) -> Deviation:
        end = drop.end if drop.is_closed(moment) else None
        length = (moment if end is None else end) - drop.start
        share, relapses = float(drop.shares[length]), []
        for relapse in self._relapses_of(drop) if with_relapses else ():
            if relapse.opened <= moment and relapse.start < drop.start + length:
                relapse_end = relapse.end if relapse.is_closed(moment) else end
                first, last = relapse.start - drop.start, min((relapse_end or moment) - drop.start, length)
                relapses.append(self._relapse(drop, first, last, is_over=relapse_end is not None))
                if relapse_end is None:
                    share = min(share, relapses[-1].observed / max(relapses[-1].expected, 1))
        empty_from = int(np.searchsorted(drop.observed, drop.observed[length]))
        is_empty = end is None and drop.expected[length] - drop.expected[empty_from] >= DUE_TO_BE_EMPTY
        return Deviation(
            subject=self.series.subject,
            started_at=self.series.time_of(drop.start),
            expected=round(float(drop.expected[length]), 1),
            observed=round(drop.observed[length]),
            counted_until=self.series.time_of(drop.start + length),
            ended_at=None if end is None else self.series.time_of(end),
            new_normal=end is not None and drop.is_new_normal,
            share=round(share, 4) if length else 1.0,
            usual_per_day=round(self.baseline.per_day(drop.start), 1),
            empty_since=self.series.time_of(drop.start + empty_from) if is_empty else None,
            relapses=tuple(relapses),
        )

    def _relapse(self, drop: Drop, first: int, last: int, *, is_over: bool) -> Relapse:
        return Relapse(
            self.series.time_of(drop.start + first),
            round(float(drop.expected[last] - drop.expected[first]), 1),
            round(drop.observed[last] - drop.observed[first]),
            self.series.time_of(drop.start + last) if is_over else None,
        )

    def is_learned(self, known: Deviation, until: datetime) -> bool:
        """Whether a drop has lasted so long that the history takes it for usual."""
        return until - known.started_at > FOLLOWED_FOR or known.started_at < self.series.start

    def _day_shares(self, known: Deviation) -> Floats:
        """For each moment, the last day's count as a share of the daily count from before the drop."""
        days = trailing(running(np.nan_to_num(self.series.counts)), self.calendar.per_day)
        return np.concatenate([[0], days / max(known.usual_per_day, 1)])

    def _follow_by_the_day(self, known: Deviation, moment: int) -> Deviation:
        """The history has learned this drop, so it is measured against the daily count from before it."""
        counted = self.series.index_of(known.counted_until or known.started_at)
        if moment <= counted:
            return known
        counts, now = self.series.counts[counted:moment], self.series.time_of(moment)
        share = float(self._day_shares(known)[moment])
        has_recovered = share >= RECOVERED_DAY_ABOVE

        fresh = []
        for drop in self._relapses_from_usual:
            if drop.opened <= moment and drop.start > self.series.index_of(known.started_at + DAY):
                last = (drop.end or moment if drop.is_closed(moment) else moment) - drop.start
                fresh.append(self._relapse(drop, 0, last, is_over=has_recovered or drop.is_closed(moment)))
        older = [one for one in known.relapses if one.ended_at and all(one.ended_at <= new.started_at for new in fresh)]
        due = known.usual_per_day * np.count_nonzero(~np.isnan(counts)) / self.calendar.per_day
        return replace(
            known,
            expected=known.expected + float(due),
            observed=known.observed + round(np.nansum(counts)),
            share=round(share, 4),
            counted_until=now,
            ended_at=now if has_recovered else None,
            empty_since=None if np.nansum(counts) else known.empty_since,
            relapses=(*older, *fresh),
        )
