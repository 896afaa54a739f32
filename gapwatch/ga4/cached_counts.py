"""An export's counts, with each table read again only when it may have changed."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import DAY, HOUR
from gapwatch.ga4.counts import CountPlan, DayCounts, count_events
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Shard
from gapwatch.warehouse.pricing import bytes_billed
from gapwatch.warehouse.table import Table

FORMAT = 3
# Google rewrites a daily table for three days. It seldom touches older ones, so they are looked at once a day.
REWRITTEN_FOR = 5 * DAY
# An intraday table is still filling until it has been quiet for this long.
STILL_FILLING_FOR = HOUR
# After that only stragglers come, and are not worth a query each.
STRAGGLER_SHARE = 0.005
# A daily table under this share of its intraday twin is not the day's whole data.
SHORT_SHARE = 0.5
SHORT_BY_AT_LEAST = 50
MAX_TABLES_PER_QUERY = 15
# Generous: the three columns come to about 26.
BYTES_PER_ROW = 40


@dataclass(frozen=True)
class Counted:
    """A table's counts as they are cached."""

    counts: DayCounts
    version: str
    looked_at: datetime


@dataclass(frozen=True)
class Day:
    """A day's table, and its counts."""

    shard: Shard
    counts: DayCounts
    # The daily table is far smaller than its intraday twin was.
    is_short: bool = False


@dataclass
class CachedCounts:
    """Counts an export's tables, or takes their counts from the memo."""

    export: Export
    plan: CountPlan
    now: datetime
    max_bytes: int
    memo: Memo = field(default_factory=Memo)
    filled: Sequence[datetime] = ()
    progress: Progress = unreported
    # The most events that each day's intraday table has been seen to hold. It is added to.
    streamed: dict[date, int] = field(default_factory=dict)
    # The tables that were described on the way, by name.
    described: dict[str, Table] = field(default_factory=dict)

    def days(self, days: Iterable[date]) -> list[Day]:
        return self.export.read(days, self._days)

    def _days(self, shards: list[Shard]) -> list[Day]:
        # A twin is only a yardstick, so any count of it will do.
        for shard in shards:
            if shard.day not in self.streamed and (
                twin := self._recall(f"events_intraday_{shard.day:%Y%m%d}", shard.day)
            ):
                self.streamed[shard.day] = twin.counts.total
        intraday = self.export.listing.intraday
        unseen = [
            shard.day for shard in shards if shard.is_daily and shard.day in intraday.keys() - self.streamed.keys()
        ]
        due = [*shards, *(Shard(day, intraday[day], is_daily=False) for day in unseen)]
        counts = self._counts(due)
        for shard in due:
            if not shard.is_daily:
                self.streamed[shard.day] = max(counts[shard.table.name].total, self.streamed.get(shard.day, 0))
        return [self._day(shard, counts[shard.table.name]) for shard in shards]

    def _counts(self, shards: list[Shard]) -> dict[str, DayCounts]:
        """By the table's name."""
        known = {shard.table.name: counts for shard in shards if (counts := self._if_unchanged(shard))}
        due = [shard for shard in shards if shard.table.name not in known]
        done = 0
        for batch in self._batches(due):
            self.progress(f"Counting {self.export.label}", done, len(due))
            counted = count_events(self.export.warehouse, batch, self.plan, self.now, self.filled)
            for shard, counts in zip(batch, counted, strict=True):
                self._remember(shard.table.name, Counted(counts, self._version(shard), self.now))
                known[shard.table.name] = counts
            done += len(batch)
        return known

    def _day(self, shard: Shard, counts: DayCounts) -> Day:
        streamed = self.streamed.get(shard.day, 0) if shard.is_daily else 0
        return Day(shard, counts, is_short=counts.total < min(SHORT_SHARE * streamed, streamed - SHORT_BY_AT_LEAST))

    def _if_unchanged(self, shard: Shard) -> DayCounts | None:
        last = self._recall(shard.table.name, shard.day)
        if last is None or (not shard.is_daily and self._is_filling(shard, last)):
            return None
        is_old = self.now.date() - shard.day > REWRITTEN_FOR and shard.table.modified_at is None
        if is_old and self.now - last.looked_at < DAY and last.version.startswith(str(shard.table.created_at)):
            return last.counts
        if self._version(shard) == last.version:
            if is_old:
                self._remember(shard.table.name, replace(last, looked_at=self.now))
            return last.counts
        rows, total = self._describe(shard).rows, last.counts.total
        only_stragglers = not shard.is_daily and rows is not None and abs(rows - total) <= STRAGGLER_SHARE * total
        return last.counts if only_stragglers else None

    def _is_filling(self, shard: Shard, last: Counted) -> bool:
        """A streaming table's metadata lags behind its rows, so only a query can tell."""
        is_newest = shard.day == self.export.listing.days[-1]
        return is_newest or last.counts.newest is None or last.looked_at - last.counts.newest < STILL_FILLING_FOR

    def _batches(self, shards: list[Shard]) -> Iterator[list[Shard]]:
        """As few queries as fit under the byte cap. Each table is described before it is read, never after."""
        batch: list[Shard] = []
        size = 0
        for shard in shards:
            table_size = bytes_billed((self._describe(shard).rows or 0) * BYTES_PER_ROW, 1)
            if batch and (len(batch) == MAX_TABLES_PER_QUERY or size + table_size > self.max_bytes):
                yield batch
                batch, size = [], 0
            batch.append(shard)
            size += table_size
        if batch:
            yield batch

    def _describe(self, shard: Shard) -> Table:
        name = shard.table.name
        if name not in self.described:
            self.described[name] = replace(self.export.warehouse.describe(shard.table.id), columns=())
        return self.described[name]

    def _version(self, shard: Shard) -> str:
        table = self._describe(shard)
        return f"{shard.table.created_at} {table.modified_at} {table.rows}"

    @property
    def _query_version(self) -> str:
        counted = json.dumps([sorted(self.plan.events), sorted(self.plan.conditions.items())])
        return f"{FORMAT}:{zlib.crc32(counted.encode())}"

    def _remember(self, table: str, counted: Counted) -> None:
        header = f"{counted.version}\n{counted.looked_at.isoformat()}\n"
        self.memo.put(f"counts:{table}", self._query_version, header.encode() + counted.counts.to_bytes())

    def _recall(self, table: str, day: date) -> Counted | None:
        stored = self.memo.get(f"counts:{table}", self._query_version)
        if stored is None:
            return None
        version, looked_at, counts = stored.split(b"\n", 2)
        return Counted(DayCounts.from_bytes(day, counts), version.decode(), datetime.fromisoformat(looked_at.decode()))
