"""Reading the dimensions, which costs five times what the counts do: on the hour, and when a drop begins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gapwatch.check.history import History
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.breakdown import Breakdown
from gapwatch.core.errors import GapwatchError
from gapwatch.core.measure import Grain
from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import DAY, Window, floor
from gapwatch.detect.forecasted import STRICTNESS
from gapwatch.detect.segments.losses import SegmentWatch
from gapwatch.detect.segments.usual import DAYS
from gapwatch.findings import kinds
from gapwatch.findings.observation import Observation
from gapwatch.ga4.listing import Shard
from gapwatch.ga4.segment_counts import DaySegments, SegmentReader
from gapwatch.ga4.table_cache import TableCache


def segment_reader(entry: Property, now: datetime, filled: Sequence[datetime] = ()) -> SegmentReader:
    return SegmentReader(entry.watched_events, kinds.measures(Grain.VISIT, Grain.VISIT_AND_EVENT), now, filled)


@dataclass
class DimensionsRead:
    """One check's read of the dimensions. If it fails, what the counts show still stands, and the error is kept."""

    entry: Property | WatchedTable
    history: History
    memo: Memo
    filled: Sequence[datetime]
    now: datetime
    progress: Progress
    error: GapwatchError | None = None
    _is_done: bool = False

    @property
    def is_wanted(self) -> bool:
        return isinstance(self.entry, Property) and self.entry.read_dimensions and not self._is_done

    def add_to(self, seen: Observation) -> Observation:
        if not (self.is_wanted and isinstance(self.entry, Property)):
            return seen
        self._is_done = True
        try:
            return with_segments(seen, self.entry, self.history, self.memo, self.filled, self.now, self.progress)
        except GapwatchError as error:
            self.error = error
            return seen


def with_segments(
    seen: Observation,
    entry: Property,
    history: History,
    memo: Memo,
    filled: Sequence[datetime],
    now: datetime,
    progress: Progress = unreported,
) -> Observation:
    """The observation, with the breakdown of its time and of the fortnight before."""
    assert history.export
    zone, export = history.zone.info, history.export
    cache = TableCache(export, segment_reader(entry, now, filled), now, entry.max_bytes_billed, memo, progress)
    days = Window(floor(seen.since, DAY) - DAYS * DAY, max(seen.until, seen.since + DAY / 24)).days(zone)

    def read(shards: list[Shard]) -> list[DaySegments]:
        # An export that was cut down to the columns that are counted has no visitors to break down.
        return (
            list(cache.readings(shards).values()) if shards and export.has_any(shards[-1], ["user_pseudo_id"]) else []
        )

    if not (readings := export.read(days, read)):
        return seen
    absent = [Window.of_day(day, zone) for day in history.absent_days]
    wait = max(seen.stream.tuning.waits.values(), default=timedelta())
    by_segment = Breakdown([one.by_segment for one in readings], absent)
    return replace(
        seen,
        segments=SegmentWatch(by_segment, entry.watched_events, wait, STRICTNESS[entry.sensitivity], seen.since),
        by_event=Breakdown([one.by_event for one in readings], absent),
    )
