"""Holes in a property's events, which Google may yet fill in when it writes a daily table again."""

from datetime import datetime, timedelta
from statistics import median_high

from gapwatch.core.series import Series
from gapwatch.core.time import DAY, HOUR, MINUTE, floor

# A span is a hole when it has under this share of what it has on other days.
HOLE_SHARE = 0.25
OTHER_DAYS = (-4, -3, -2, -1, 1, 2)
# Where each span starts, from the order; how long it is; and how many events it must usually have to tell anything.
SPANS = ((timedelta(), 5 * MINUTE, 20), (timedelta(), HOUR, 1), (-HOUR, HOUR, 1))


def is_in_hole(events: Series, at: datetime) -> bool:
    """Whether the export has far fewer events of any kind around this time than on the days around."""
    for offset, length, fewest in SPANS:
        start = floor(at, events.width) + offset
        own, *others = (_count(events, start + days * DAY, length) for days in (0, *OTHER_DAYS))
        usual = median_high([count for count in others if count is not None] or [0])
        if own is not None and usual >= fewest and own < HOLE_SHARE * usual:
            return True
    return False


def _count(events: Series, start: datetime, length: timedelta) -> float | None:
    """The events in a span, or None if the series does not reach that far."""
    if start < events.start or start + length > events.end:
        return None
    return float(events.counts[events.index_of(start) : events.index_of(start + length)].sum())
