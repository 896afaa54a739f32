"""From an alarm to the whole course of a drop: when it began, how deep it is, and when it is seen to end."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from gapwatch.core.lazy import lazy
from gapwatch.core.series import Floats
from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.detect import holes
from gapwatch.detect.baseline import CRITICAL_BELOW, Baseline
from gapwatch.detect.buckets import TINY, Calendar, Flags, Indices, delayed, deviance, latest, ratio, running, trailing
from gapwatch.detect.dips import COLLAPSED_BELOW, DEEP_BELOW, chance_of_dips
from gapwatch.detect.forecasted import ForecastedSeries
from gapwatch.detect.spread import FORECAST_NOISE

# Recovery is a share of the forecast that rises with the drop's own level: after an outage, even a poor day is one.
DROP_LEVELS, RECOVERED_ABOVE = (CRITICAL_BELOW, 0.6), (0.7, 0.85)
# It must hold for this long, and be this many deviations above the drop's level.
RECOVERY_HOLD = 15 * MINUTE
RECOVERY_DEVIANCE = 4
RECOVERY_CLUMPS = 4
# A partial loss is taken to keep half of the sessions, until this many have been due.
PRIOR_SESSIONS = 100
# In a noisy series that may never be clear, so a whole day at this share will do, or at the second of a quiet day.
RECOVERED_DAY_ABOVE, QUIET_DAY_ABOVE = 0.78, 0.95
# A gradual fall of everything alike becomes the new normal after this long, if it is not critical.
SETTLES_AFTER = 4 * DAY
# "Lately" is a stretch of at least this long and this many events due; a collapse shows in a shorter one.
LATELY = (3 * HOUR, 200)
JUST_NOW = (15 * MINUTE, 60)
# The level that a series had just before a drop is taken to hold for this long.
LEVEL_HOLDS_FOR = 12 * HOUR


@dataclass(frozen=True, eq=False)
class Drop:
    """The course of one drop.

    Moments are counts of buckets from the series' start. The arrays run from the drop's, one longer than it.
    """

    start: int
    # When it could first be seen. Then, if it is over: when it ended, and when that could be seen.
    opened: int
    end: int | None
    closed: int | None
    is_new_normal: bool
    # Running totals, and the share of expected that was arriving lately.
    observed: Floats
    expected: Floats
    shares: Floats

    def is_closed(self, moment: int) -> bool:
        return self.closed is not None and self.closed <= moment


def recent_shares(observed: Floats, expected: Floats, calendar: Calendar) -> Floats:
    """For each moment, the share of expected that has been arriving lately, or just now if that has collapsed."""
    lately, just_now = (trailing_shares(observed, expected, calendar, *stretch) for stretch in (LATELY, JUST_NOW))
    return np.where(just_now < COLLAPSED_BELOW, just_now, lately)


def _low_points(totals: Floats) -> Indices:
    """For each moment, the last one at which a running total was at its lowest so far."""
    return latest(totals <= np.minimum.accumulate(totals) + TINY)


def stretch_starts(expected: Floats, calendar: Calendar, span: timedelta, due: float) -> Indices:
    """For each moment, the start of the last stretch that is `span` long and has `due` events due. Under 0 if none."""
    by_time = np.arange(expected.size) - calendar.buckets(span)
    return np.minimum(by_time, np.searchsorted(expected, expected - due, "right") - 1)


def trailing_shares(observed: Floats, expected: Floats, calendar: Calendar, span: timedelta, due: float) -> Floats:
    """From running totals, the share of expected in the stretch before each moment."""
    starts = np.maximum(stretch_starts(expected, calendar, span, due), 0)
    return ratio(observed - observed[starts], expected - expected[starts], 0)


@dataclass(frozen=True, eq=False)
class Tracker:
    """Follows one series' drops, each against the forecast as it stood when the drop began."""

    series: ForecastedSeries
    # For each bucket, the length of the alarming run that ends with it; 0 if there is none.
    alarms: Indices
    # For each bucket, whether its alarm is about a hole, which is over by then.
    is_hole: Flags
    # Given a drop's start and a later moment: may it become the new normal without anyone's word?
    may_settle: Callable[[int, int], bool]
    # For the total: its sessions, if they are counted.
    sessions: ForecastedSeries | None = None

    @property
    def counts(self) -> Floats:
        return self.series.counts

    @property
    def baseline(self) -> Baseline:
        return self.series.baseline

    @lazy
    def thresholds(self) -> Floats:
        """For each day, length of window and hour, the deviance from the forecast that is beyond chance."""
        return chance_of_dips(self.series.scratch_copy()).thresholds

    @lazy
    def middling_thresholds(self) -> Floats:
        """The same for each day and length, at a middling hour."""
        return np.asarray(np.sqrt((self.thresholds**2).mean(axis=-1)))

    def drops(self, after: int) -> Iterator[Drop]:
        """In order, on the evidence from the moment `after` alone."""
        moments = np.flatnonzero(self.alarms) + 1
        starts = moments - self.alarms[moments - 1]
        is_silent = (latest(self.counts > 0)[moments - 1] < starts) & (starts >= after)
        end = closed = after
        # A window that reaches back into the last drop is that drop's echo, unless it is wholly silent.
        while (fresh := (moments > closed) & ((starts >= end) | is_silent)).any():
            opened, start = int(moments[fresh][0]), int(starts[fresh][0])
            if self.is_hole[opened - 1]:
                drop = self._hole(start, opened)
            else:
                drop = self.follow(self._start(end, opened, opened - start), opened)
            if drop.observed[opened - drop.start] > RECOVERED_ABOVE[-1] * drop.expected[opened - drop.start]:
                # By its own figures it is no drop, and it would be over at the next check.
                closed = opened
                continue
            yield drop
            if drop.end is None or drop.closed is None:
                return
            end, closed = drop.end, drop.closed

    def follow(self, start: int, opened: int) -> Drop:
        """The course of a drop that began at `start`, and was still open at `opened`."""
        # Most drops are short, and what comes later cannot change them.
        stop = min(opened + self.baseline.calendar.per_day, self.counts.size)
        drop = self.course(start, opened, self.forecast(start, stop))
        if not drop.closed and stop < self.counts.size:
            drop = self.course(start, opened, self.forecast(start, self.counts.size))
        return self._settled(drop)

    def forecast(self, start: int, stop: int) -> Floats:
        """What would have come but for a drop at `start`: the forecast as it stood, at that day's own level."""
        calendar, level = self.baseline.calendar, self._level_before(start)
        levels = np.ones(stop - start)
        if level > 1:
            levels = np.minimum(self._surge_of_rest(start, stop), level)
        levels[: calendar.buckets(LEVEL_HOLDS_FOR)] = level
        return self.baseline.frozen(start, stop) * levels

    def _hole(self, start: int, opened: int) -> Drop:
        end = opened - self.baseline.calendar.buckets(holes.SEEN_AFTER)
        return replace(self.course(start, opened, self.forecast(start, opened)), end=end, closed=opened)

    def _surge_of_rest(self, start: int, stop: int) -> Floats:
        """For a part, the rest of the total shows how long a sale goes on. Each bucket's level, and at least one."""
        hour = self.baseline.calendar.buckets(HOUR)
        levels = self.series.sums.level_of_rest(lambda totals: trailing(totals, hour)[start:stop])
        return np.maximum(levels, np.ones(stop - start))

    def _quiet_day(self, start: int, stop: int) -> Floats:
        """The cautious forecast as it stood at `start`; for a part, raised by any surge of the rest."""
        return self.baseline.frozen_cautious(start, stop) * self._surge_of_rest(start, stop)

    def _level_before(self, moment: int) -> float:
        """The share of its forecast that the series had in the hours before, if that was clearly not all of it."""
        sums, calendar = self.series.sums, self.baseline.calendar
        # As many events as an average few hours have, since the small hours say little of the day.
        due = self.baseline.per_day(moment) * (LATELY[0] / DAY)
        start = max(int(stretch_starts(sums.usual[: moment + 1], calendar, HOUR, due)[-1]), 0)
        observed, usual, least = (each[[moment]] - each[start] for each in (sums.observed, sums.usual, sums.least))
        # Anything under a quiet day may be a fault already.
        observed = np.maximum(observed, least)
        is_clear = self.series.is_beyond_clumping(observed, usual, calendar.day[moment])
        level = float(ratio(observed, usual, 1)[0])
        is_far = not RECOVERED_DAY_ABOVE < level < 1 / RECOVERED_DAY_ABOVE
        return level if is_clear[0] and is_far and not self.series.is_batch else 1

    def _settled(self, drop: Drop) -> Drop:
        """The drop, ended as the new normal if it has been steady for days and is of the kind that may end so."""
        calendar = self.baseline.calendar
        days, moments = calendar.buckets(SETTLES_AFTER), np.arange(drop.observed.size)
        last = (drop.closed or self.counts.size + 1) - drop.start
        if last <= days:
            return drop
        daily = trailing_shares(drop.observed, drop.expected, calendar, DAY, LATELY[1])
        held = days - calendar.per_day
        is_falling = daily < RECOVERED_ABOVE[-1] * delayed(daily, held)
        is_steady = moments - latest(is_falling | (daily < CRITICAL_BELOW)) >= held
        could = np.flatnonzero(is_steady & (moments >= days) & (moments < last) & (drop.shares >= CRITICAL_BELOW))
        if not (could.size and self.may_settle(drop.start, drop.start + int(could[0]))):
            return drop
        closed = max(drop.start + int(could[0]), drop.opened + 1)
        return replace(drop, end=closed, closed=closed, is_new_normal=True)

    def _start(self, earliest: int, opened: int, length: int) -> int:
        """The likeliest start of a drop as deep as the alarm's run of `length`; of equals, the latest."""
        per_day = self.baseline.calendar.per_day
        # A fall that took a day to see may have been under way for longer.
        reach = per_day if length < per_day else 2 * per_day
        span = slice(max(opened - length - reach, earliest), opened)
        counts = self.counts[span][::-1]
        observed = np.nancumsum(counts)
        usual = np.cumsum(np.where(np.isnan(counts), 0, self.baseline.usual[span][::-1]))
        share = (observed[:length][-1] + TINY) / (usual[:length][-1] + 1)
        if share > self.series.depth:
            # It can only have fallen from above the forecast.
            usual, share = usual * share / self.series.depth, self.series.depth
        start = opened - 1 - int(np.argmax((1 - share) * usual + np.log(share) * observed))
        if start >= opened - length:
            return start
        # A deeper hole that was over before the alarm's run, such as an outage of everything, is no part of it.
        earlier = self.course(start, start, self.forecast(start, opened - length))
        return self._start(earlier.end, opened, length) if earlier.end and earlier.end > start else start

    def course(self, start: int, opened: int, forecast: Floats) -> Drop:
        """A drop's figures against a forecast from its start, and its recovery if that comes within the forecast."""
        calendar, counts = self.baseline.calendar, self.counts[start : start + forecast.size]
        observed = running(np.nan_to_num(counts))
        expected = running(np.where(np.isnan(counts), 0, forecast))
        moments = np.arange(observed.size)
        # If it has recovered, it did so where the running shortfall was greatest.
        targets = self._targets(start, forecast, ratio(observed, expected, 0)[:-1])
        surplus = observed - running(targets * np.diff(expected))
        turns = _low_points(surplus)
        seen, held = observed - observed[turns], moments - turns
        level = (observed[turns] + 0.5) / (expected[turns] + 1)
        by_length = self.middling_thresholds[calendar.day[start]]
        thresholds = np.interp(held, self.series.grid.lengths, by_length) * np.sqrt(level)
        # The longer a drop lasts, the more chances it has of a good hour.
        thresholds *= np.minimum(1 + turns / calendar.per_day, 2)
        # What is left of a series still comes in sessions, and a few long ones are no recovery.
        clump = self.series.clumping[calendar.day[start]]
        thresholds = np.maximum(thresholds, RECOVERY_DEVIANCE * np.sqrt(clump))
        is_clear = deviance(seen, level * (expected - expected[turns])) > thresholds
        has_held = (seen >= RECOVERY_CLUMPS * (clump - FORECAST_NOISE)) & (held >= calendar.buckets(RECOVERY_HOLD))
        # One good load is a recovery, however few its rows.
        has_loaded = self.series.is_batch & (held > 0)
        daily = trailing_shares(observed, expected, calendar, DAY, LATELY[1])
        # Late rows may have filled the hole.
        is_filled = observed > RECOVERED_ABOVE[-1] * expected
        # A campaign may have raised the forecast and ended meanwhile, so a whole day like a quiet one will do too.
        quiet = running(np.where(np.isnan(counts), 0, self._quiet_day(start, start + forecast.size)))
        is_like_quiet = trailing_shares(observed, quiet, calendar, DAY, LATELY[1]) >= QUIET_DAY_ABOVE
        is_good_day = (daily >= RECOVERED_DAY_ABOVE) | (is_like_quiet & (moments >= calendar.per_day))
        recovered = (has_held & (is_clear | is_good_day)) | has_loaded | is_filled
        recovered &= ~self._are_sessions_still_down(start, turns, level)
        # Later, a collapse is a relapse, which has a test of its own. A long drop has many a bad quarter hour.
        is_young = self.series.is_batch | (moments <= calendar.buckets(LATELY[0]))
        lately = trailing_shares(observed, expected, calendar, *LATELY)
        shares = np.where(is_young, recent_shares(observed, expected, calendar), lately)
        over = np.flatnonzero(recovered & (moments > opened - start))
        if not over.size:
            return Drop(start, opened, None, None, False, observed, expected, shares)
        closed = int(over[0])
        # The likeliest end is where the counts came nearer to the forecast than to the drop's level.
        halfway = min((1 + shares[turns[closed]]) / 2, targets[turns[closed] - 1])
        balance = (observed - halfway * expected)[: closed + 1]
        # After a relapse, it is the end of that.
        peak = int(balance[: turns[closed] + 1].argmax())
        end = peak + int(_low_points(balance[peak:])[-1])
        return Drop(start, opened, start + end, start + closed, False, observed, expected, shares)

    def _are_sessions_still_down(self, start: int, turns: Indices, level: Floats) -> Flags:
        """For each moment of a partial loss, whether the sessions have yet to rise clearly above its `level`."""
        if self.sessions is None:
            return np.zeros(turns.size, bool)
        counts = self.sessions.counts[start : start + turns.size - 1]
        forecast = np.where(np.isnan(counts), 0, self.sessions.baseline.frozen(start, start + counts.size))
        observed, expected = running(np.nan_to_num(counts)), running(forecast)
        kept = np.minimum(ratio(observed[turns], expected[turns], 0), level)
        # A drop is first seen in its worst stretch, so a few sessions say little of its level.
        likely = np.maximum(
            kept, (kept * expected[turns] + DEEP_BELOW * PRIOR_SESSIONS) / (expected[turns] + PRIOR_SESSIONS)
        )
        seen, due = observed - observed[turns], likely * (expected - expected[turns])
        clump = self.sessions.clumping[self.baseline.calendar.day[start]]
        has_risen = (seen > due) & (deviance(seen, due) > RECOVERY_DEVIANCE * np.sqrt(clump))
        is_low = trailing_shares(observed, expected, self.baseline.calendar, DAY, LATELY[1]) < RECOVERED_DAY_ABOVE
        is_down: Flags = (kept > COLLAPSED_BELOW) & is_low & ~has_risen
        return is_down

    def _targets(self, start: int, forecast: Floats, so_far: Floats) -> Floats:
        """For each bucket, the share of the forecast that would be a recovery from the drop's share `so_far`."""
        stop, targets = start + forecast.size, np.interp(so_far, DROP_LEVELS, RECOVERED_ABOVE)
        # An outage may end on a holiday, or after the sale that it began in. Twice its level will then do.
        least = self.baseline.lowered(self._quiet_day(start, stop), start)
        lowered: Floats = np.clip(2 * so_far, np.minimum(ratio(least, forecast, 1), 1) * targets, targets)
        return lowered
