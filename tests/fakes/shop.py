"""Generated exports for tests of the monitor."""

import atexit
import os
import shutil
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp
from zoneinfo import ZoneInfo

import duckdb

from gapwatch.core.time import Window
from gapwatch.demo.shop import COUNTED_COLUMNS, Fault, Shop
from gapwatch.demo.traffic import Traffic

# A Tuesday, 11:00 in New York.
NOW = datetime.fromisoformat("2026-09-15T15:00:30Z")
BEGAN = NOW.replace(second=0)
# A shop's `traffic`.
WITH_AN_APP = {"platforms": {"WEB": 0.6, "IOS": 0.4}, "events_per_day": 40_000}
# An entry's keys that leave out the two wider reads, which are most of a test's time.
COUNTS_ONLY = {"read_dimensions": False, "read_parameters": False}


# pytest's workers inherit this from the process that starts them, and so share one folder.
if "GAPWATCH_TEST_SHOPS" not in os.environ:
    os.environ["GAPWATCH_TEST_SHOPS"] = mkdtemp(prefix="gapwatch-shops-")
    atexit.register(shutil.rmtree, os.environ["GAPWATCH_TEST_SHOPS"], ignore_errors=True)


@contextmanager
def written_whole(file):
    """Another worker may be reading or writing the same file."""
    draft = file.with_suffix(f".{os.getpid()}")
    yield draft
    draft.replace(file)


@dataclass
class RememberedShop(Shop):
    """Many tests have the same shop, so each day is generated once a run, and each of its tables written once."""

    # A REPLACE list, in DuckDB's SQL, for every row.
    change: str | None = None
    # Of `events`. Most tests need only a few, which are far quicker to make.
    columns: str = "*"

    _engine = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})

    def _file(self, *key):
        digest = sha256(repr((self.traffic, self.first_day, key)).encode()).hexdigest()
        return Path(os.environ["GAPWATCH_TEST_SHOPS"], f"{digest}.parquet")

    def events(self, day):
        if not (file := self._file(day, self.columns)).exists():
            with written_whole(file) as draft:
                super().events(day).project(self.columns).write_parquet(str(draft), compression="uncompressed")
        events = self._engine.read_parquet(str(file))
        return events.project(f"* REPLACE ({self.change})") if self.change else events

    def write_rows(self, path, day, arrived, damage):
        if (file := self._file(day, arrived, damage, self.detailed, self.change)).exists():
            shutil.copyfile(file, path)
            return
        needs_all = self.detailed or self.change or damage or any(fault.where for fault in self.faults)
        shop = copy(self)
        shop.columns = "*" if needs_all else f"{COUNTED_COLUMNS}, luck"
        Shop.write_rows(shop, path, day, arrived, damage)
        if path.exists():
            with written_whole(file) as draft:
                shutil.copyfile(path, draft)


def make_shop(folder, now=NOW, *, days=15, zone="America/New_York", traffic=None, **options):
    """A shop with `days` whole days before `now`. Add faults, then call `publish(now)` to write its files."""
    zone = ZoneInfo(zone)
    first_day = now.astimezone(zone).date() - timedelta(days=days)
    return RememberedShop(folder, Traffic(zone, **(traffic or {})), first_day, **({"detailed": False} | options))


def outage(start, end=None, **what):
    """`what` is `event`, `platform`, `where` and `kept`."""
    return Fault(Window(start, end or start + timedelta(days=365)), **what)
