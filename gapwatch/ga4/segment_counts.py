"""One table's visits and other measures, by segment and by event name. The grouping is done in the warehouse."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
from numpy.typing import NDArray

from gapwatch.core import terms
from gapwatch.core.breakdown import (
    ENGAGED,
    EVENT_NAME,
    EVENTS,
    EVERYTHING,
    REVENUE,
    VISITS,
    Block,
    events_named,
    quarter_of,
    start_of,
    visits_with,
)
from gapwatch.core.measure import Grain, Measure
from gapwatch.core.subject import DIMENSIONS, GROUPINGS, Segment
from gapwatch.ga4.columns import names_in
from gapwatch.ga4.counts import filled_stamps, reach
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Shard
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.templates import literal, render

FORMAT = 1
# These bound the answer and the cache, however many values a dimension has.
MOST_SEGMENTS, SMALLEST_SHARE, MOST_EVENTS, LONGEST_VALUE = 40, 0.0025, 80, 100
# Each watched event adds two measures to every segment, so only the first few are broken down.
MOST_WATCHED = 8
NOT_VALUES = "('', '(not set)', '(other)')"
# Rows with no user cannot be told apart, so there each session that starts is a visit.
VISIT = "IF(COUNT(user_pseudo_id) > 0, 1, GREATEST(COUNTIF(event_name = 'session_start'), 1))"
AMOUNT = "COALESCE(revenue_in_usd, revenue)"


@dataclass(frozen=True, eq=False)
class DaySegments:
    """One table's breakdown."""

    by_segment: Block
    by_event: Block
    total: int
    newest: datetime | None

    def to_bytes(self) -> bytes:
        blocks = [
            [
                one.first,
                one.size,
                one.segments,
                {name: base64.b64encode(data).decode() for name, data in one.packed.items()},
            ]
            for one in (self.by_segment, self.by_event)
        ]
        return json.dumps([blocks, self.total, self.newest and quarter_of(self.newest)]).encode()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "DaySegments":
        blocks, total, newest = json.loads(stored)
        by_segment, by_event = (
            Block(
                first,
                size,
                [tuple(map(tuple, segment)) for segment in segments],
                {name: base64.b64decode(data) for name, data in packed.items()},
            )
            for first, size, segments, packed in blocks
        )
        return cls(by_segment, by_event, total, start_of(newest) if newest else None)


@dataclass(frozen=True)
class SegmentReader:
    """Breaks tables down. `measures` are what the kinds of finding want, beside visits, events and revenue."""

    events: Sequence[str]
    measures: Sequence[Measure]
    now: datetime
    # The times of the events that `fill` sent, which are left out.
    filled: Sequence[datetime] = ()

    name = "segments"
    # Real rows come to about 150.
    bytes_per_row = 250
    tables_per_query, rows_per_local_query = 6, 1_200_000

    @property
    def version(self) -> str:
        return f"{FORMAT}:{zlib.crc32(repr((self.by_visit, self.by_event, GROUPINGS)).encode())}"

    @property
    def by_visit(self) -> list[Measure]:
        amount = f"CAST(ROUND(SUM(IF({AMOUNT} BETWEEN 0 AND 1e9, {AMOUNT}, 0))) AS INT64)"
        engaged = f"LEAST(COUNTIF({terms.IS_ACTION}), 1)"
        # The query and `_day` know the first three by their places.
        sql = {VISITS: VISIT, ENGAGED: engaged, EVENTS: "COUNT(*)", REVENUE: amount}
        for event in sorted(self.events[:MOST_WATCHED]):
            count = f"COUNTIF(event_name = {literal(event)})"
            sql |= {visits_with(event): f"LEAST({count}, 1)", events_named(event): count}
        own = [Measure(name, aggregate, Grain.VISIT) for name, aggregate in sql.items()]
        return [*own, *(measure for measure in self.measures if measure.grain is Grain.VISIT)]

    @property
    def by_event(self) -> list[Measure]:
        own = [Measure(name, sql, Grain.VISIT_AND_EVENT) for name, sql in ((VISITS, "1"), (EVENTS, "COUNT(*)"))]
        return [*own, *(measure for measure in self.measures if measure.grain is Grain.VISIT_AND_EVENT)]

    def query(self, export: Export, shards: Sequence[Shard]) -> Query:
        names = names_in([*DIMENSIONS, *(measure.sql for measure in (*self.by_visit, *self.by_event))])
        return render(
            "segment_counts",
            tables=[(shard, export.select_list(shard, names)) for shard in shards],
            filled=filled_stamps(shards, self.filled),
            dimensions=DIMENSIONS,
            groupings=GROUPINGS,
            by_visit=self.by_visit,
            by_event=self.by_event,
            not_values=NOT_VALUES,
            most_segments=MOST_SEGMENTS,
            smallest_share=SMALLEST_SHARE,
            most_events=MOST_EVENTS,
            longest_value=LONGEST_VALUE,
            masked=terms.masked,
        )

    def read(self, export: Export, shards: Sequence[Shard]) -> list[DaySegments]:
        by_segment: list[dict[Segment, str]] = [{} for _ in shards]
        by_event: list[dict[Segment, str]] = [{} for _ in shards]
        for row in export.warehouse.query(self.query(export, shards)):
            if row["grouping_number"] < 0:
                by_event[row["shard"]][((EVENT_NAME, row["value_0"]),)] = row["cells"]
            else:
                segment = tuple(zip(GROUPINGS[row["grouping_number"]], (row["value_0"], row["value_1"]), strict=False))
                by_segment[row["shard"]][segment] = row["cells"]
        return [self._day(shard.day, *own) for shard, *own in zip(shards, by_segment, by_event, strict=True)]

    def from_bytes(self, day: date, stored: bytes) -> DaySegments:
        return DaySegments.from_bytes(stored)

    def _day(self, day: date, by_segment: Mapping[Segment, str], by_event: Mapping[Segment, str]) -> DaySegments:
        everything = _numbers(by_segment.get(EVERYTHING, ""), self.by_visit)
        # Rows far from their table's day have a wrong clock.
        span = reach(day)
        everything = everything[
            (quarter_of(span.start) <= everything[:, 0]) & (everything[:, 0] < quarter_of(span.end))
        ]
        quarters, events = everything[:, 0], everything[:, 4]
        first, last = (int(quarters.min()), int(quarters.max()) + 1) if quarters.size else (0, 0)
        past = quarters[quarters <= quarter_of(self.now)]
        return DaySegments(
            _block(by_segment, self.by_visit, first, last),
            _block(by_event, self.by_event, first, last),
            int(events.sum()),
            start_of(int(past.max()) + 1) if past.size else None,
        )


def _numbers(cells: str, measures: Sequence[Measure]) -> NDArray[np.int64]:
    """One row for each quarter and layer: the quarter, 1 for apps, then the measures."""
    return np.fromstring(cells, np.int64, sep=",").reshape(-1, 2 + len(measures))


def _block(cells: Mapping[Segment, str], measures: Sequence[Measure], first: int, last: int) -> Block:
    segments = sorted(cells)
    tables = [_numbers(cells[segment], measures) for segment in segments]
    rows = np.concatenate([_numbers("", measures), *tables])
    places = np.repeat(np.arange(len(segments)), [len(table) for table in tables])
    is_inside = (first <= rows[:, 0]) & (rows[:, 0] < last)
    rows, places = rows[is_inside], places[is_inside]
    values = np.zeros((len(measures), 2, len(segments), last - first), np.int64)
    values[:, rows[:, 1], places, rows[:, 0] - first] = rows[:, 2:].T
    # The first layer holds the web so far, and is to hold all platforms.
    values[:, 0] += values[:, 1]
    return Block.of(first, segments, {measure.name: own for measure, own in zip(measures, values, strict=True)})
