"""One table's events, counted in 5-minute buckets."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from gapwatch.core.errors import GapwatchError
from gapwatch.core.series import BUCKET, Series
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import DAY, EPOCH, Window, from_micros, midnight, to_micros
from gapwatch.ga4.listing import Shard
from gapwatch.warehouse.protocol import Query, Warehouse
from gapwatch.warehouse.templates import render

# Rows more than a day from their table's date, in UTC, have a wrong clock, and are not counted.
EARLIEST, LATEST = DAY, 2 * DAY
BUCKETS = (EARLIEST + LATEST) // BUCKET
STRAYS_EXCUSED = 100
MAX_PLATFORMS = 5


@dataclass(frozen=True, eq=False)
class DayCounts:
    day: date
    # Each watched event and each platform that was seen, and TOTAL.
    counts: dict[Subject, NDArray[np.int32]]
    newest: datetime | None

    @property
    def start(self) -> datetime:
        return reach(self.day).start

    @property
    def total(self) -> int:
        return int(self.counts[TOTAL].sum())

    def to_bytes(self) -> bytes:
        header = [self.newest and to_micros(self.newest), [(key.event, key.platform) for key in self.counts]]
        return json.dumps(header).encode() + b"\n" + np.array(list(self.counts.values()), "<i4").tobytes()

    @classmethod
    def from_bytes(cls, day: date, stored: bytes) -> "DayCounts":
        header, _, cells = stored.partition(b"\n")
        newest, subjects = json.loads(header)
        rows = np.frombuffer(cells, "<i4").reshape(-1, BUCKETS)
        counts = {Subject(*subject): row for subject, row in zip(subjects, rows, strict=True)}
        return cls(day, counts, from_micros(newest) if newest else None)


def reach(day: date) -> Window:
    """The span that a day's table can cover, whatever the property's zone."""
    return Window(midnight(day, UTC) - EARLIEST, midnight(day, UTC) + LATEST)


def counts_query(
    shards: Sequence[Shard], events: Sequence[str], now: datetime, filled: Iterable[datetime] = ()
) -> Query:
    covered = Window(reach(min(s.day for s in shards)).start, reach(max(s.day for s in shards)).end)
    stamps = {to_micros(moment) for moment in filled if moment in covered}
    return render("event_counts", shards=shards, watched=list(events), now=now, filled=stamps)


def count_events(
    warehouse: Warehouse, shards: Sequence[Shard], events: Sequence[str], now: datetime, filled: Iterable[datetime] = ()
) -> list[DayCounts]:
    """One query. `filled` holds the times of the events that `fill` sent, which are left out."""
    columns = [f"watched_{number}" for number in range(len(events))]
    numbers = itemgetter("bucket", "events", *columns)
    rows: list[defaultdict[str | None, list[tuple[int, ...]]]] = [defaultdict(list) for _ in shards]
    for row in warehouse.query(counts_query(shards, events, now, filled)):
        rows[row["shard"]][row["platform"]].append((row["newest"] or 0, *numbers(row)))
    return [_day_counts(shard, events, own) for shard, own in zip(shards, rows, strict=True)]


def _day_counts(shard: Shard, events: Sequence[str], rows: Mapping[str | None, list[tuple[int, ...]]]) -> DayCounts:
    """`rows` is by platform, and each holds the newest time, the bucket, all events, and each of `events`."""
    first = (reach(shard.day).start - EPOCH) // BUCKET
    counts = {subject: np.zeros(BUCKETS, np.int32) for subject in (TOTAL, *map(Subject, events))}
    newest = strays = 0
    for platform, own in rows.items():
        table = np.array(own)
        is_inside = (first <= table[:, 1]) & (table[:, 1] < first + BUCKETS)
        strays += int(table[~is_inside, 2].sum())
        times, buckets, total, *watched = table[is_inside].T
        newest = max(newest, int(times.max(initial=0)))
        for subject, column in ((TOTAL, total), *zip(map(Subject, events), watched, strict=True)):
            counts[subject][buckets - first] += column
        if platform:
            counts.setdefault(Subject(platform=platform), np.zeros(BUCKETS, np.int32))[buckets - first] = total
    if strays > 10 * counts[TOTAL].sum() + STRAYS_EXCUSED:
        raise GapwatchError(
            f"Almost no event in {shard.table.name} is from that day.",
            "Name each table for its event_date, and keep event_timestamp in microseconds.",
        )
    return DayCounts(shard.day, counts, from_micros(newest) if newest else None)


def to_series(days: Sequence[DayCounts], events: Sequence[str], window: Window) -> list[Series]:
    """All events, each watched one, and each platform if there are several. `window` is in whole buckets."""
    size = (window.end - window.start) // BUCKET
    sums: defaultdict[Subject, NDArray[np.float64]] = defaultdict(lambda: np.zeros(size))
    for day in days:
        offset = (day.start - window.start) // BUCKET
        first, last = max(offset, 0), min(offset + BUCKETS, size)
        for subject, counts in day.counts.items():
            if first < last:
                sums[subject][first:last] += counts[first - offset : last - offset]
    platforms = sorted((s for s in sums if s.platform and sums[s].any()), key=lambda s: -sums[s].sum())[:MAX_PLATFORMS]
    subjects = [TOTAL, *(Subject(event=event) for event in dict.fromkeys(events))]
    if len(platforms) > 1:
        subjects += sorted(platforms, key=lambda subject: str(subject.platform))
    return [Series(subject, window.start, sums[subject]) for subject in subjects]
