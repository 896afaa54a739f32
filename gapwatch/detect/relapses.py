"""Further sudden falls during a drop, so that one fault cannot hide the next."""

from collections.abc import Iterator

import numpy as np

from gapwatch.core.series import Floats
from gapwatch.core.time import DAY, MINUTE
from gapwatch.detect.buckets import TINY, deviance, ratio, running
from gapwatch.detect.dips import COLLAPSED_BELOW
from gapwatch.detect.drops import LATELY, Drop, Tracker, trailing_shares
from gapwatch.detect.gaps import Gaps

# A relapse is under this share of the level that the drop had been keeping.
RELAPSE_BELOW = 0.55
# That level must have been seen for this long, and in this many events.
LEVEL_HELD_FOR, LEVEL_EVENTS = 30 * MINUTE, 20
# The newest bucket may still be filling, so one alone proves nothing.
SHORTEST_WINDOW = 10 * MINUTE
# What is left of a series is less well forecast, so a gap in it must be this much longer than one in the whole.
TIMES_THE_GAP = 3


def find_relapses(tracker: Tracker, gaps: Gaps, after: int, forecast: Floats) -> Iterator[Drop]:
    """Each relapse from the moment `after`, against the level before it. `forecast` starts at that moment."""
    stop = after + forecast.size
    while alarm := _first_alarm(tracker, gaps, after, forecast[after - stop :]) if after < stop else None:
        start, opened, level = alarm
        yield tracker.course(start, opened, level * forecast[start - stop :])
        after = opened


def _first_alarm(tracker: Tracker, gaps: Gaps, after: int, forecast: Floats) -> tuple[int, int, float] | None:
    """When the first relapse began, when it could be seen, and the share of the forecast that it fell from."""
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
        is_deep = (shares < RELAPSE_BELOW * np.minimum(level, yesterday)) | (shares < COLLAPSED_BELOW * level)
        days = calendar.day[after + starts]
        is_beyond_chance = deviance(seen, level * due) > tracker.series.strictness * tracker.thresholds[days, row]
        has_stopped = (seen == 0) & (level * due > TIMES_THE_GAP * gaps.thresholds[days])
        found = np.flatnonzero((is_deep & is_beyond_chance) | has_stopped)
        if found.size:
            first = int(found[0])
            alarms.append((int(starts[first]) + window, float(shares[first]), float(level[first])))
    if not alarms:
        return None

    opened, share, before = min(alarms)
    # The likeliest start of a fall from that level to that share.
    seen, due = (totals[opened] - totals[opened - 1 :: -1] for totals in (observed, expected))
    start = opened - 1 - int(np.argmax((before - share) * due + np.log((share + TINY) / (before + TINY)) * seen))
    return after + start, after + opened, before
