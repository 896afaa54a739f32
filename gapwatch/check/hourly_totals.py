"""Each entry's observed and expected totals by the hour, which `check` keeps in the cache for `status` to draw."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.memo import Memo
from gapwatch.core.series import Floats
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import DAY, HOUR, Window, floor, from_micros, to_micros
from gapwatch.findings.observation import Observation
from gapwatch.state import entries
from gapwatch.state.cache import Cache

KEPT = 90 * DAY
# The last week is counted again each time, as daily tables may have filled its holes. An empty cache gets more.
RECOUNTED, LONGEST_CATCH_UP = 7 * DAY, 28 * DAY
KEY, VERSION = "totals", "1"


@dataclass(frozen=True, eq=False)
class HourlyTotals:
    """Counts in even buckets from `start`: hours, or days for a table that has only dates. NaN is not known."""

    start: datetime
    width: timedelta
    # Two rows: observed, and expected.
    counts: Floats

    @property
    def end(self) -> datetime:
        return self.start + self.width * len(self.counts[0])

    def between(self, start: datetime, end: datetime) -> "HourlyTotals":
        """The buckets that end after `start` and by `end`, whether or not they are known."""
        first, last = ((moment - self.start) // self.width for moment in (start, end))
        counts = np.full((2, last - first), np.nan)
        known = range(max(first, 0), min(last, self.counts.shape[1]))
        if known:
            counts[:, known.start - first : known.stop - first] = self.counts[:, known.start : known.stop]
        return HourlyTotals(self.start + self.width * first, self.width, counts)


def load(cache: Cache, entry: Property | WatchedTable) -> HourlyTotals | None:
    content = Memo(cache.load(_source(entry))).get(KEY, VERSION)
    if not content:
        return None
    start, seconds = np.frombuffer(content, "<i8", 2).tolist()
    counts = np.frombuffer(content, "<f4", offset=16).reshape(2, -1).astype(float)
    return HourlyTotals(from_micros(start), timedelta(seconds=seconds), counts)


def save(cache: Cache, entry: Property | WatchedTable, totals: HourlyTotals) -> None:
    header = np.array([to_micros(totals.start), totals.width.total_seconds()], "<i8")
    cache.save(_source(entry), {KEY: (VERSION, header.tobytes() + totals.counts.round(1).astype("<f4").tobytes())})


def update(cache: Cache, entry: Property | WatchedTable, seen: Observation) -> None:
    """Add the whole hours that have been judged since the last time, if there are any."""
    total = seen.stream.total
    width = max(total.width, HOUR)
    # The total is short for as long as apps have yet to upload.
    until = seen.until - max(seen.stream.tuning.waits.values(), default=timedelta())
    end = floor(until, HOUR) if width == HOUR else total.time_of(total.index_of(until))
    stored = load(cache, entry)
    if stored and stored.width != width:
        stored = None
    if stored and stored.end == end:
        return
    wanted = max(min(stored.end, end - RECOUNTED), end - LONGEST_CATCH_UP) if stored else end - LONGEST_CATCH_UP
    size = min((end - wanted) // width, (end - total.start) // width)
    if size <= 0:
        return
    trace = seen.stream.trace(TOTAL, Window(end - size * width, end))
    fresh = np.array([trace.observed, trace.expected], float).reshape(2, size, -1).sum(axis=2)
    start = end - size * width
    older = stored.between(max(min(stored.start, start), end - KEPT), start).counts if stored else np.empty((2, 0))
    counts = np.concatenate([older, fresh], axis=1)
    save(cache, entry, HourlyTotals(end - width * counts.shape[1], width, counts))


def _source(entry: Property | WatchedTable) -> str:
    """Apart from the entry's counts, so that `status` need not unpack those."""
    return f"hourly totals {entries.data_of(entry)}"
