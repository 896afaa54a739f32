"""What has been read from an export's tables, with each table read again only when it may have changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Generic, Protocol, TypeVar

from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import DAY, HOUR
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Shard
from gapwatch.warehouse.pricing import bytes_billed

# Google rewrites a daily table for three days. It seldom touches older ones, so they are looked at once a day.
REWRITTEN_FOR = 5 * DAY
# An intraday table is still filling until it has been quiet for this long.
STILL_FILLING_FOR = HOUR
# After that only stragglers come, and are not worth a query each.
STRAGGLER_SHARE = 0.005


class Reading(Protocol):
    """What is read from one table."""

    @property
    def total(self) -> int:
        """Its events."""

    @property
    def newest(self) -> datetime | None: ...

    def to_bytes(self) -> bytes: ...


R = TypeVar("R", bound=Reading)


class Sizes(Protocol):
    """How much a way of reading tables may take on in one query."""

    @property
    def bytes_per_row(self) -> int:
        """A generous guess, to keep each query under the byte cap."""

    @property
    def tables_per_query(self) -> int:
        """At most, which bounds the size of an answer."""

    @property
    def rows_per_local_query(self) -> int:
        """At most, unless one table has more, so that the local engine does not spill to disk."""


class Reader(Sizes, Protocol[R]):
    """One way of reading tables."""

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str:
        """It changes whenever the same table would give another reading."""

    def read(self, export: Export, shards: Sequence[Shard]) -> list[R]:
        """In one query."""

    def from_bytes(self, day: date, stored: bytes) -> R: ...


@dataclass(frozen=True)
class _Cached(Generic[R]):
    reading: R
    version: str
    looked_at: datetime


@dataclass
class TableCache(Generic[R]):
    """Reads an export's tables, or takes their readings from the memo."""

    export: Export
    reader: Reader[R]
    now: datetime
    max_bytes: int
    memo: Memo = field(default_factory=Memo)
    progress: Progress = unreported

    def readings(self, shards: Sequence[Shard]) -> dict[str, R]:
        """By the table's name."""
        known = {shard.table.name: reading for shard in shards if (reading := self._if_unchanged(shard))}
        due = [shard for shard in shards if shard.table.name not in known]
        done = 0
        for batch in batches(self.export, due, self.reader, self.max_bytes):
            self.progress(f"Counting {self.export.label}", done, len(due))
            for shard, reading in zip(batch, self.reader.read(self.export, batch), strict=True):
                self._remember(shard.table.name, _Cached(reading, self._version(shard), self.now))
                known[shard.table.name] = reading
            done += len(batch)
        return known

    def last_reading(self, table: str, day: date) -> R | None:
        """However old it is, and even if the table has gone."""
        cached = self._recall(table, day)
        return cached.reading if cached else None

    def _if_unchanged(self, shard: Shard) -> R | None:
        last = self._recall(shard.table.name, shard.day)
        if last is None or (not shard.is_daily and self._is_filling(shard, last)):
            return None
        is_old = self.now.date() - shard.day > REWRITTEN_FOR and shard.table.modified_at is None
        if is_old and self.now - last.looked_at < DAY and last.version.startswith(str(shard.table.created_at)):
            return last.reading
        if self._version(shard) == last.version:
            if is_old:
                self._remember(shard.table.name, replace(last, looked_at=self.now))
            return last.reading
        rows, total = self.export.describe(shard).rows, last.reading.total
        only_stragglers = not shard.is_daily and rows is not None and abs(rows - total) <= STRAGGLER_SHARE * total
        return last.reading if only_stragglers else None

    def _is_filling(self, shard: Shard, last: _Cached[R]) -> bool:
        """A streaming table's metadata lags behind its rows, so only a query can tell."""
        is_newest, newest = shard.day == self.export.listing.days[-1], last.reading.newest
        return is_newest or newest is None or last.looked_at - newest < STILL_FILLING_FOR

    def _version(self, shard: Shard) -> str:
        table = self.export.describe(shard)
        return f"{shard.table.created_at} {table.modified_at} {table.rows}"

    def _remember(self, table: str, cached: _Cached[R]) -> None:
        header = f"{cached.version}\n{cached.looked_at.isoformat()}\n"
        self.memo.put(f"{self.reader.name}:{table}", self.reader.version, header.encode() + cached.reading.to_bytes())

    def _recall(self, table: str, day: date) -> _Cached[R] | None:
        stored = self.memo.get(f"{self.reader.name}:{table}", self.reader.version)
        if stored is None:
            return None
        version, looked_at, reading = stored.split(b"\n", 2)
        return _Cached(
            self.reader.from_bytes(day, reading), version.decode(), datetime.fromisoformat(looked_at.decode())
        )


def batches(export: Export, shards: Sequence[Shard], reader: Sizes, max_bytes: int) -> Iterator[list[Shard]]:
    """As few queries as fit under the byte cap. Each table is described before it is read, never after."""
    batch: list[Shard] = []
    size = 0
    most = reader.rows_per_local_query * reader.bytes_per_row if export.warehouse.is_local else max_bytes
    for shard in shards:
        table_size = bytes_billed((export.describe(shard).rows or 0) * reader.bytes_per_row, 1)
        if batch and (len(batch) == reader.tables_per_query or size + table_size > most):
            yield batch
            batch, size = [], 0
        batch.append(shard)
        size += table_size
    if batch:
        yield batch
