"""What a kind is given to judge."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from gapwatch.config.detection import FixedRule
from gapwatch.core.breakdown import Breakdown
from gapwatch.core.lazy import lazy
from gapwatch.core.series import Series
from gapwatch.core.tally import Tallies
from gapwatch.core.time import Window
from gapwatch.detect.daily_tables import DailyTables
from gapwatch.detect.deviation import Deviation
from gapwatch.detect.reported_days import ReportComparison
from gapwatch.detect.segments.losses import SegmentWatch
from gapwatch.detect.sightings import Sighting
from gapwatch.detect.stream import Stream
from gapwatch.detect.tracking import TrackedDay
from gapwatch.findings.aftermath import is_return_to_normal
from gapwatch.findings.finding import Finding
from gapwatch.findings.segment_losses import SegmentLosses, is_new_drop, looks_due, next_look, work_out
from gapwatch.findings.standing import Required


@dataclass(frozen=True, kw_only=True)
class Observation:
    """All that is known of one entry at one check."""

    name: str
    # The time of the check, and the end of the counts that it may judge.
    at: datetime
    until: datetime
    # Where the last check stopped. What began and ended since then is still news.
    since: datetime
    # Where the last real check stopped. It is after `since` if counts from before it have come to light.
    last_looked: datetime | None = None
    stream: Stream
    is_ga4: bool = True
    rules: tuple[FixedRule, ...] = ()
    # The kinds' measures of each bucket, by their names. Empty where there is no export to count.
    measured: Mapping[str, Series] = field(default_factory=dict)
    # The findings that have ended, which a kind must not raise again.
    earlier: tuple[Finding, ...] = ()
    # Those that are open, as the last check left them.
    going_on: tuple[Finding, ...] = ()
    # None at a check that has not read the dimensions.
    segments: SegmentWatch | None = None
    # The measures of each event name, from the same read.
    by_event: Breakdown | None = None
    # Whether to look at the segments now, though no regular look is due and no drop has begun.
    looks_at_once: bool = False
    # The daily read, and the moments at which it is judged. None and empty at a check that has not made it.
    tallies: Tallies | None = None
    daily_looks: tuple[datetime, ...] = ()
    required: Required = field(default_factory=dict)
    # The days that are read from intraday tables, which leave some fields empty.
    intraday: tuple[Window, ...] = ()
    # What kinds have worked out from the counts, and keep from one step of a replay to the next.
    worked_out: dict[object, object] = field(default_factory=dict)
    # These can be seen only as they are now, so a replay of the past has none of them.
    daily: DailyTables | None = None
    reports: ReportComparison | None = None
    sightings: tuple[Sighting, ...] = ()
    # The shop's online orders in each of the stretches that were asked about.
    orders: Mapping[Window, int] = field(default_factory=dict)
    # The days whose orders have been matched, and those among them that are yet to be judged. Empty at most checks.
    tracked_days: tuple[TrackedDay, ...] = ()
    newly_tracked: tuple[date, ...] = ()

    def without_the_present(self) -> "Observation":
        """Less what can be seen only as it is now."""
        return replace(self, daily=None, reports=None, looks_at_once=False, tracked_days=(), newly_tracked=())

    @lazy
    def drops(self) -> list[Deviation]:
        known = (*self.going_on, *self.earlier)
        drops = self.stream.drops(self.until, self.since)
        return [drop for drop in drops if not is_return_to_normal(drop, known, self.until)]

    @property
    def is_look_due(self) -> bool:
        """Whether the segments are to be looked at, whatever the counts show."""
        return self.looks_at_once or next_look(self.stream.total, self.since) <= self.until

    @lazy
    def looks(self) -> list[datetime]:
        """The moments at which this check looks at the segments, if it has read them."""
        has_new_drop = any(is_new_drop(drop, (*self.going_on, *self.earlier)) for drop in self.drops)
        return looks_due(self.stream.total, self.since, self.until, at_once=self.looks_at_once or has_new_drop)

    @lazy
    def segment_losses(self) -> SegmentLosses:
        accepted = self.stream.accepted(self.until) if self.segments else []
        return work_out(self.segments, self.looks, self.going_on, self.earlier, self.drops, accepted)

    @property
    def is_live(self) -> bool:
        """False for an export that comes once a day."""
        return self.stream.tuning.stale_after is not None
