"""The property's time zone, from where its tables begin and end: each holds one local day, that of `event_date`."""

from collections.abc import Sequence
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from gapwatch.core.series import BUCKET
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import DAY, Window, midnight
from gapwatch.ga4.counts import BUCKETS, EARLIEST, DayCounts

# In minutes. Whole hours, then the other offsets that are in use somewhere.
OFFSETS = np.array([*range(-720, 841, 60), -570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825])
# One for each set of clock changes, tried when no single offset fits.
CHANGING_ZONES = (
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "America/Anchorage",
    "America/Halifax",
    "America/St_Johns",
    "America/Santiago",
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "Africa/Cairo",
    "Asia/Jerusalem",
    "Australia/Adelaide",
    "Australia/Sydney",
    "Pacific/Auckland",
)
# Late events and wrong clocks put a few rows on the wrong side of midnight in any zone.
STRAY_SHARE = 0.002
STRAY_EVENTS = 20
CLEARLY_FEWER = 0.7
# A few rows fit offsets this far apart, and then the one nearest to UTC is taken.
TELLS_NOTHING_MINUTES = 10 * 60


def infer_zone(days: Sequence[DayCounts]) -> tzinfo:
    """The offset that leaves the fewest events outside their day, or a named zone if the clocks have changed."""
    running = _running_totals(days)
    starts = (EARLIEST // BUCKET) - OFFSETS // 5
    strays = running[:, -1].sum() - (running[:, starts + DAY // BUCKET] - running[:, starts]).sum(axis=0)
    fitting = OFFSETS[strays == strays.min()]
    # Quiet nights leave a range of offsets that fit. Take the middle, and a whole hour if there is one.
    middle = 0 if np.ptp(fitting) >= TELLS_NOTHING_MINUTES else (fitting.min() + fitting.max()) / 2
    minutes = int(min(fitting, key=lambda offset: (offset % 60 != 0, abs(offset - middle), abs(offset))))
    if strays.min() and (changing := _best_changing(days)) and _strays(days, changing) < CLEARLY_FEWER * strays.min():
        return changing
    return timezone(timedelta(minutes=minutes)) if minutes else UTC


def rival_zone(days: Sequence[DayCounts], offset: tzinfo) -> tzinfo | None:
    """A zone with a clock change that fits as well as the offset, since a change shows only at the next midnight."""
    changing = _best_changing(days)
    return changing if changing and CLEARLY_FEWER * _strays(days, changing) <= _strays(days, offset) else None


def better_zone(days: Sequence[DayCounts], configured: tzinfo) -> tzinfo | None:
    """The zone that the data shows, if it clearly contradicts the configured one."""
    strays = _strays(days, configured)
    if strays < max(STRAY_EVENTS, STRAY_SHARE * sum(day.total for day in days)):
        return None
    inferred = infer_zone(days)
    return inferred if _strays(days, inferred) < CLEARLY_FEWER * strays else None


def _running_totals(days: Sequence[DayCounts]) -> NDArray[np.int64]:
    running = np.zeros((len(days), BUCKETS + 1), np.int64)
    for row, day in zip(running, days, strict=True):
        row[1:] = day.counts[TOTAL].cumsum()
    return running


def _best_changing(days: Sequence[DayCounts]) -> tzinfo | None:
    first, last = days[0].day, days[-1].day + DAY
    zones = (zone for zone in map(ZoneInfo, CHANGING_ZONES) if (midnight(last, zone) - midnight(first, zone)) % DAY)
    return min(zones, key=lambda zone: _strays(days, zone), default=None)


def _strays(days: Sequence[DayCounts], zone: tzinfo) -> int:
    strays = 0
    for day in days:
        local = Window.of_day(day.day, zone)
        inside = day.counts[TOTAL][max((local.start - day.start) // BUCKET, 0) : (local.end - day.start) // BUCKET]
        strays += day.total - int(inside.sum())
    return strays
