"""Generated exports for tests of the monitor."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from gapwatch.core.time import Window
from gapwatch.demo.shop import Fault, Shop
from gapwatch.demo.traffic import Traffic

# A Tuesday, 11:00 in New York.
NOW = datetime.fromisoformat("2026-09-15T15:00:30Z")
# An entry's keys that leave out the two wider reads, which are most of a test's time.
COUNTS_ONLY = {"read_dimensions": False, "read_parameters": False}


def make_shop(folder, now=NOW, *, days=15, zone="America/New_York", traffic=None, **options):
    """A shop with `days` whole days before `now`. Add faults, then call `publish(now)` to write its files."""
    zone = ZoneInfo(zone)
    first_day = now.astimezone(zone).date() - timedelta(days=days)
    return Shop(folder, Traffic(zone, **(traffic or {})), first_day, **({"detailed": False} | options))


def outage(start, end=None, **what):
    """`what` is `event`, `platform`, `where` and `kept`."""
    return Fault(Window(start, end or start + timedelta(days=365)), **what)
