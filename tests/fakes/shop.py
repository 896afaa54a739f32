"""Generated exports for tests of the monitor."""

import atexit
import shutil
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import duckdb

from gapwatch.core.time import Window
from gapwatch.demo.shop import Fault, Shop
from gapwatch.demo.traffic import Traffic

# A Tuesday, 11:00 in New York.
NOW = datetime.fromisoformat("2026-09-15T15:00:30Z")
# An entry's keys that leave out the two wider reads, which are most of a test's time.
COUNTS_ONLY = {"read_dimensions": False, "read_parameters": False}


class RememberedShop(Shop):
    """Many tests have the same shop, so each day is generated once a process, and each of its tables written once."""

    scratch = TemporaryDirectory()
    atexit.register(scratch.cleanup)
    _engine = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})

    def _file(self, *key):
        digest = sha256(repr((self.traffic, self.first_day, key)).encode()).hexdigest()
        return Path(self.scratch.name, f"{digest}.parquet")

    def events(self, day):
        if not (file := self._file(day)).exists():
            super().events(day).write_parquet(str(file), compression="uncompressed")
        return self._engine.read_parquet(str(file))

    def write_rows(self, path, day, arrived, damage):
        if "events" in vars(self):
            # A test has changed this shop's rows, so its tables are not those of the others.
            super().write_rows(path, day, arrived, damage)
            return
        if (file := self._file(day, arrived, damage, self.detailed)).exists():
            shutil.copyfile(file, path)
            return
        super().write_rows(path, day, arrived, damage)
        if path.exists():
            shutil.copyfile(path, file)


def make_shop(folder, now=NOW, *, days=15, zone="America/New_York", traffic=None, **options):
    """A shop with `days` whole days before `now`. Add faults, then call `publish(now)` to write its files."""
    zone = ZoneInfo(zone)
    first_day = now.astimezone(zone).date() - timedelta(days=days)
    return RememberedShop(folder, Traffic(zone, **(traffic or {})), first_day, **({"detailed": False} | options))


def outage(start, end=None, **what):
    """`what` is `event`, `platform`, `where` and `kept`."""
    return Fault(Window(start, end or start + timedelta(days=365)), **what)
