"""Further sudden falls during a drop, so that one fault cannot hide the next."""

import numpy as np

from gapwatch.core.series import Floats
from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.detect.buckets import TINY, deviance, ratio, running
from gapwatch.detect.dips import COLLAPSED_BELOW
from gapwatch.detect.drops import LATELY, Drop, Tracker, trailing_shares
from gapwatch.detect.gaps import Gaps
from gapwatch.detect.windows import BEYOND_CHANCE

# A relapse is under this share of the level that the drop had been keeping.
RELAPSE_BELOW = 0.55
# Under this share it needs less evidence. In a long drop, chance alone brings a night near to the first.
EASED_BELOW = 0.4
# That level must have been seen for this long, and in this many events.
LEVEL_HELD_FOR, LEVEL_EVENTS = 30 * MINUTE, 20
# The newest bucket may still be filling, so one alone proves nothing.
SHORTEST_WINDOW = 10 * MINUTE
# What is left of a series is less well forecast, so a gap in it must be this much longer than one in the whole.
TIMES_THE_GAP = 3


def find_relapses(tracker: Tracker, gaps: Gaps, after: int, forecast: Floats) -> list[Drop]:
    """Each relapse from the moment `after`, against the level before it. `forecast` starts at that moment."""
    stop, found = after + forecast.size, list[Drop]()
    while alarm := _first_alarm(tracker, gaps, after, forecast[after - stop :]) if after < stop else None:
        opened, share, level = alarm
        # One that is over may have been deeper, and is no part of this one.
        earliest = max([after, *(one.end for one in found if one.end and one.is_closed(opened - 1))])
        start = _start(tracker, forecast[earliest - stop :][: opened - earliest], opened, share, level)
        found.append(tracker.course(start, opened, level * forecast[start - stop :]))
        after = opened
    return found


def _first_alarm(tracker: Tracker, gaps: Gaps, after: int, forecast: Floats) -> tuple[int, float, float] | None:
    """When the first relapse could be seen, and the shares of the forecast that it fell to and from."""
    calendar, counts = tracker.baseline.calendar, tracker.counts[after : after + forecast.size]
    observed, expected = running(np.nan_to_num(counts)), running(np.where(np.isnan(counts), 0, forecast))
    on_holidays = running(np.where(np.isnan(counts), 0, tracker.baseline.lowered(forecast, after)))
    if observed[-1] < LEVEL_EVENTS:
        return None
    # The lower of two, so that a burst is not taken for the level.
    lately, all_day = (trailing_shares(observed, expected, calendar, span, LATELY[1]) for span in (LATELY[0], DAY))
    levels = np.minimum(np.minimum(lately, all_day), 1)
    earliest = max(calendar.buckets(LEVEL_HELD_FOR), int(np.searchsorted(observed, LEVEL_EVENTS)))

    alarms = []
    for row, window in enumerate(tracker.series.grid.lengths.tolist()):
        if window < calendar.buckets(SHORTEST_WINDOW):
            continue
        starts = np.arange(earliest, observed.size - window)
        seen, due = (totals[starts + window] - totals[starts] for totals in (observed, on_holidays))
        # What is left may keep other hours than the whole did, so yesterday's share at this time counts too.
        day_before = np.maximum(starts - calendar.per_day, 0)
        seen_then, due_then = (totals[day_before + window] - totals[day_before] for totals in (observed, expected))
        yesterday = np.where(starts >= calendar.per_day, ratio(seen_then, due_then, 1), 1)
        shares, level = ratio(seen, due, 1), levels[starts]
        # A collapse was a fault then, and excuses nothing now.
        yesterday[yesterday < COLLAPSED_BELOW * level] = 1
        is_deep = (shares < RELAPSE_BELOW * np.minimum(level, yesterday)) | (shares < COLLAPSED_BELOW * level)
        days, hours = calendar.day[after + starts], calendar.slot[after + starts + window - 1] // calendar.buckets(HOUR)
        # What is left of a series drifts by as much of its own level, and still comes in sessions.
        of_sessions = BEYOND_CHANCE * np.sqrt(tracker.series.clumping[days])
        eased = np.maximum(tracker.thresholds[days, row, hours] * np.sqrt(level), of_sessions)
        middling = tracker.middling_thresholds[days, row]
        needed = np.where(shares < EASED_BELOW * level, np.minimum(eased, middling), middling)
        is_beyond_chance = deviance(seen, level * due) > tracker.series.strictness * needed
        has_stopped = (seen == 0) & (level * due > TIMES_THE_GAP * gaps.thresholds[days])
        found = np.flatnonzero((is_deep & is_beyond_chance) | has_stopped)
        if found.size:
            first = int(found[0])
            alarms.append((after + int(starts[first]) + window, float(shares[first]), float(level[first])))
    return min(alarms, default=None)


def _start(tracker: Tracker, forecast: Floats, opened: int, share: float, level: float) -> int:
    """The likeliest start of a fall from `level` to `share`. `forecast` ends at `opened`, and so does the fall."""
    counts = tracker.counts[opened - forecast.size : opened]
    seen, due = np.nancumsum(counts[::-1]), np.cumsum(np.where(np.isnan(counts), 0, forecast)[::-1])
    return opened - 1 - int(np.argmax((level - share) * due + np.log((share + TINY) / (level + TINY)) * seen))
