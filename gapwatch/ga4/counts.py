"""One table's events, counted in 5-minute buckets."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

import numpy as np
from numpy.typing import NDArray

from gapwatch.core.errors import GapwatchError
from gapwatch.core.measure import Grain, Measure
from gapwatch.core.series import BUCKET, Series
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import DAY, EPOCH, Window, from_micros, midnight, to_micros
from gapwatch.ga4.columns import names_in
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Shard
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.templates import literal, render

# Rows more than a day from their table's date, in UTC, have a wrong clock, and are not counted.
EARLIEST, LATEST = DAY, 2 * DAY
BUCKETS = (EARLIEST + LATEST) // BUCKET
STRAYS_EXCUSED = 100
MAX_PLATFORMS = 5


@dataclass(frozen=True)
class CountPlan:
    """What to count besides all events: some events by name, and some measures of each bucket."""

    events: Sequence[str] = ()
    measures: Sequence[Measure] = ()


@dataclass(frozen=True, eq=False)
class DayCounts:
    """One table's counts, in buckets from the start of its `reach`."""

    day: date
    # All events and each watched one: in all, and on each platform that was seen.
    counts: dict[Subject, NDArray[np.int32]]
    newest: datetime | None
    # By the name of the measure. Only the buckets that have events are kept, which is a third of them at most.
    measured: dict[str, NDArray[np.int64]] = field(default_factory=dict)

    @property
    def start(self) -> datetime:
        return reach(self.day).start

    @property
    def total(self) -> int:
        return int(self.counts[TOTAL].sum())

    def measure(self, name: str) -> NDArray[np.int64]:
        """For every bucket."""
        values = np.zeros(BUCKETS, np.int64)
        values[self.counts[TOTAL] > 0] = self.measured[name]
        return values

    def to_bytes(self) -> bytes:
        subjects = [(subject.event, subject.platform) for subject in self.counts]
        header = [self.newest and to_micros(self.newest), subjects, list(self.measured)]
        counts, measured = np.array(list(self.counts.values()), "<i4"), np.array(list(self.measured.values()), "<i8")
        return json.dumps(header).encode() + b"\n" + counts.tobytes() + measured.tobytes()

    @classmethod
    def from_bytes(cls, day: date, stored: bytes) -> "DayCounts":
        header, _, cells = stored.partition(b"\n")
        newest, subjects, measures = json.loads(header)
        rows = np.frombuffer(cells, "<i4", len(subjects) * BUCKETS).reshape(-1, BUCKETS)
        counts = {_subject(event, platform): row for (event, platform), row in zip(subjects, rows, strict=True)}
        values = np.frombuffer(cells, "<i8", offset=rows.nbytes)
        measured = dict(zip(measures, np.split(values, len(measures) or 1), strict=False))
        return cls(day, counts, from_micros(newest) if newest else None, measured)


def count_of(subject: Subject) -> Measure:
    """The events of a subject that has one segment, whatever the letter case of its values."""
    tests = [f"LOWER({dimension}) = LOWER({literal(value)})" for dimension, value in subject.where[0]]
    tests += [f"event_name = {literal(subject.event)}"] * bool(subject.event)
    sql = f"COUNTIF({' AND '.join(tests)})"
    return Measure(sql, sql, Grain.BUCKET)


def reach(day: date) -> Window:
    """The span that a day's table can cover, whatever the property's zone."""
    return Window(midnight(day, UTC) - EARLIEST, midnight(day, UTC) + LATEST)


def filled_stamps(shards: Sequence[Shard], filled: Iterable[datetime]) -> set[int]:
    """The timestamps, of the events that `fill` sent, that these tables can hold."""
    covered = Window(reach(min(s.day for s in shards)).start, reach(max(s.day for s in shards)).end)
    return {to_micros(moment) for moment in filled if moment in covered}


def counts_query(
    export: Export, shards: Sequence[Shard], plan: CountPlan, now: datetime, filled: Iterable[datetime] = ()
) -> Query:
    names = names_in(measure.sql for measure in plan.measures)
    tables = [(shard, export.select_list(shard, names)) for shard in shards]
    return render(
        "event_counts",
        tables=tables,
        watched=list(plan.events),
        measures=plan.measures,
        now=now,
        filled=filled_stamps(shards, filled),
    )


def count_events(
    export: Export, shards: Sequence[Shard], plan: CountPlan, now: datetime, filled: Iterable[datetime] = ()
) -> list[DayCounts]:
    """Count each table, in one query. `filled` holds the times of the events that `fill` sent, which are left out."""
    width = 3 + len(plan.events) + len(plan.measures)
    rows: list[dict[str | None, NDArray[np.int64]]] = [{} for _ in shards]
    for row in export.warehouse.query(counts_query(export, shards, plan, now, filled)):
        rows[row["shard"]][row["platform"]] = np.fromstring(row["cells"], np.int64, sep=",").reshape(-1, width)
    return [_day_counts(shard, plan, own) for shard, own in zip(shards, rows, strict=True)]


def _subject(event: str | None, platform: str | None) -> Subject:
    return Subject.on_platform(platform, event) if platform else Subject(event)


def _day_counts(shard: Shard, plan: CountPlan, rows: Mapping[str | None, NDArray[np.int64]]) -> DayCounts:
    """`rows` is by platform. Each holds the newest time, the bucket, all events, then what the plan counts."""
    first, events = (reach(shard.day).start - EPOCH) // BUCKET, (None, *plan.events)
    counts = {Subject(event): np.zeros(BUCKETS, np.int32) for event in events}
    measured = {measure.name: np.zeros(BUCKETS, np.int64) for measure in plan.measures}
    newest = strays = 0
    busiest = sorted(filter(None, rows), key=lambda platform: -len(rows[platform]))[:MAX_PLATFORMS]
    for platform, table in rows.items():
        is_inside = (first <= table[:, 1]) & (table[:, 1] < first + BUCKETS)
        strays += int(table[~is_inside, 2].sum())
        times, buckets, *columns = table[is_inside].T
        newest = max(newest, int(times.max(initial=0)))
        for event, column in zip(events, columns, strict=False):
            counts[Subject(event)][buckets - first] += column
            if platform in busiest:
                counts.setdefault(_subject(event, platform), np.zeros(BUCKETS, np.int32))[buckets - first] = column
        for name, column in zip(measured, columns[len(events) :], strict=True):
            measured[name][buckets - first] += column
    if strays > 10 * counts[TOTAL].sum() + STRAYS_EXCUSED:
        raise GapwatchError(
            f"Almost no event in {shard.table.name} is from that day.",
            "Name each table for its event_date, and keep event_timestamp in microseconds.",
        )
    measured = {name: values[counts[TOTAL] > 0] for name, values in measured.items()}
    return DayCounts(shard.day, counts, from_micros(newest) if newest else None, measured)


def platforms_of(days: Sequence[DayCounts]) -> list[str]:
    """The platforms that have events, in alphabetical order."""
    events: Counter[str] = Counter()
    for day in days:
        for subject, counts in day.counts.items():
            if subject.platform and not subject.event:
                events[subject.platform] += int(counts.sum())
    return sorted(platform for platform, count in events.most_common(MAX_PLATFORMS) if count)


def to_series(
    days: Sequence[DayCounts], events: Sequence[str], platforms: Collection[str], window: Window
) -> list[Series]:
    """All events and each of `events`: in all, then on each of `platforms`. `window` is in whole buckets."""
    subjects = [TOTAL, *map(Subject, events), *map(Subject.on_platform, platforms)]
    subjects += [Subject.on_platform(platform, event) for platform in platforms for event in events]
    return [_joined(one, [(day, day.counts.get(one)) for day in days], window) for one in subjects]


def measured_series(days: Sequence[DayCounts], names: Iterable[str], window: Window) -> dict[str, Series]:
    """The series of each named measure."""
    return {name: _joined(TOTAL, [(day, day.measure(name)) for day in days], window) for name in names}


def _joined(subject: Subject, days: Iterable[tuple[DayCounts, NDArray[np.integer] | None]], window: Window) -> Series:
    sums = np.zeros((window.end - window.start) // BUCKET)
    for day, counts in days:
        offset = (day.start - window.start) // BUCKET
        first, last = max(offset, 0), min(offset + BUCKETS, sums.size)
        if counts is not None and first < last:
            sums[first:last] += counts[first - offset : last - offset]
    return Series(subject, window.start, sums)
