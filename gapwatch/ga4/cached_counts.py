"""An export's 5-minute counts for each day, and whether its daily table is whole."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress, unreported
from gapwatch.ga4.counts import CountPlan, DayCounts, count_events
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Shard
from gapwatch.ga4.table_cache import TableCache

FORMAT = 5
# A daily table under this share of its intraday twin is not the day's whole data.
SHORT_SHARE = 0.5
SHORT_BY_AT_LEAST = 50


@dataclass(frozen=True)
class Day:
    """A day's table, and its counts."""

    shard: Shard
    counts: DayCounts
    # The daily table is far smaller than its intraday twin was.
    is_short: bool = False


@dataclass(frozen=True)
class _CountReader:
    plan: CountPlan
    now: datetime
    filled: Sequence[datetime]

    name = "counts"
    # The columns come to about 29.
    bytes_per_row = 60
    tables_per_query, rows_per_local_query = 15, 100_000_000

    @property
    def version(self) -> str:
        return f"{FORMAT}:{zlib.crc32(repr((sorted(self.plan.events), self.plan.measures)).encode())}"

    def read(self, export: Export, shards: Sequence[Shard]) -> list[DayCounts]:
        return count_events(export, shards, self.plan, self.now, self.filled)

    def from_bytes(self, day: date, stored: bytes) -> DayCounts:
        return DayCounts.from_bytes(day, stored)


@dataclass
class CachedCounts:
    """Counts an export's days, or takes their counts from the memo."""

    export: Export
    plan: CountPlan
    now: datetime
    max_bytes: int
    memo: Memo = field(default_factory=Memo)
    filled: Sequence[datetime] = ()
    progress: Progress = unreported
    # The most events that each day's intraday table has been seen to hold. It is added to.
    streamed: dict[date, int] = field(default_factory=dict)

    def days(self, days: Iterable[date]) -> list[Day]:
        return self.export.read(days, self._days)

    def _days(self, shards: list[Shard]) -> list[Day]:
        reader = _CountReader(self.plan, self.now, self.filled)
        cache = TableCache(self.export, reader, self.now, self.max_bytes, self.memo, self.progress)
        intraday, due = self.export.listing.intraday, list(shards)
        # A twin is only a yardstick, so any count of it will do.
        for day in (shard.day for shard in shards if shard.is_daily and shard.day not in self.streamed):
            if twin := cache.last_reading(f"events_intraday_{day:%Y%m%d}", day):
                self.streamed[day] = twin.total
            elif day in intraday:
                due.append(Shard(day, intraday[day], is_daily=False))
        counts = cache.readings(due)
        for shard in due:
            if not shard.is_daily:
                self.streamed[shard.day] = max(counts[shard.table.name].total, self.streamed.get(shard.day, 0))
        return [self._day(shard, counts[shard.table.name]) for shard in shards]

    def _day(self, shard: Shard, counts: DayCounts) -> Day:
        streamed = self.streamed.get(shard.day, 0) if shard.is_daily else 0
        return Day(shard, counts, is_short=counts.total < min(SHORT_SHARE * streamed, streamed - SHORT_BY_AT_LEAST))
