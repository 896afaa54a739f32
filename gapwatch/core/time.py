"""Spans of time, and the way users type them."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from gapwatch.core.errors import UsageError

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# GA4's export began in 2019; the bounds keep date arithmetic clear of overflow.
YEARS = range(1971, 2200)


@dataclass(frozen=True)
class Window:
    """A span of time, from `start`, inclusive, to `end`, exclusive."""

    start: datetime
    end: datetime

    @classmethod
    def of_day(cls, day: date, zone: tzinfo) -> "Window":
        """A local day, which lasts 23 or 25 hours when the clocks change."""
        return cls(midnight(day, zone), midnight(day + DAY, zone))

    @classmethod
    def parse(cls, start: str, end: str, zone: tzinfo) -> "Window":
        window = cls(parse_time(start, zone), parse_time(end, zone))
        if window.start >= window.end:
            raise UsageError(
                f"--from {start} is not before --to {end}.", "--to is exclusive: for one day, give the next date."
            )
        return window

    def __contains__(self, moment: datetime) -> bool:
        return self.start <= moment < self.end

    def overlaps(self, other: "Window") -> bool:
        return self.start < other.end and other.start < self.end

    def widened(self, margin: timedelta) -> "Window":
        return Window(self.start - margin, self.end + margin)

    def days(self, zone: tzinfo) -> list[date]:
        """The local dates that the window touches."""
        first = self.start.astimezone(zone).date()
        last = (self.end - timedelta.resolution).astimezone(zone).date()
        return [first + DAY * offset for offset in range((last - first).days + 1)]


def midnight(day: date, zone: tzinfo) -> datetime:
    """The start of a local day, in UTC."""
    return datetime.combine(day, time(), zone).astimezone(UTC)


def floor(moment: datetime, width: timedelta) -> datetime:
    return EPOCH + (moment - EPOCH) // width * width


def from_micros(micros: int) -> datetime:
    return EPOCH + timedelta(microseconds=micros)


def to_micros(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def parse_time(text: str, zone: tzinfo) -> datetime:
    """Read an ISO 8601 time, as UTC. One with no offset is in `zone`, and a bare date is its midnight."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        moment = None
    if moment is None or moment.year not in YEARS:
        raise UsageError(f"{text!r} is not a time.", "Use ISO 8601, such as 2026-09-01 or 2026-09-01T14:00.")
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)


def parse_day(text: str) -> date:
    try:
        day = date.fromisoformat(text.strip())
    except ValueError:
        day = date.min
    if day.year not in YEARS:
        raise UsageError(f"{text!r} is not a date.", "Use ISO 8601, such as 2026-09-01.")
    return day


def parse_duration(text: str) -> timedelta:
    """Read a length of time such as 30m, 2h or 1d12h."""
    import durationpy

    try:
        duration: timedelta = durationpy.from_str(text.replace(" ", "").lower())
    except (ValueError, OverflowError):
        duration = timedelta()
    if not timedelta() < duration < 3660 * DAY:
        raise UsageError(f"{text!r} is not a length of time.", "Give a number and a unit, such as 30m, 2h or 3d.")
    return duration


def parse_zone(name: str) -> tzinfo:
    """Read an IANA zone in any letter case, or a fixed offset as `str(timezone(...))` spells it: UTC-05:00."""
    name = name.strip()
    try:
        if name[:4].upper() in ("UTC+", "UTC-"):
            return datetime.strptime(name[3:], "%z").tzinfo or UTC
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        from difflib import get_close_matches
        from zoneinfo import available_timezones

        known = {zone.lower(): zone for zone in available_timezones()}
        spelling = name.lower().replace(" ", "_")
        if spelling in known:
            return ZoneInfo(known[spelling])
        example = known[next(iter(get_close_matches(spelling, known, 1)), "america/new_york")]
        raise UsageError(f"{name!r} is not a time zone.", f"Use an IANA name, such as {example}.") from None
