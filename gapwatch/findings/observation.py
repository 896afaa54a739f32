"""What a kind is given to judge."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from gapwatch.config.detection import FixedRule
from gapwatch.core.lazy import lazy
from gapwatch.core.series import Series
from gapwatch.detect.daily_tables import DailyTables
from gapwatch.detect.deviation import Deviation
from gapwatch.detect.reported_days import ReportComparison
from gapwatch.detect.sightings import Sighting
from gapwatch.detect.stream import Stream
from gapwatch.findings.finding import Finding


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
    # The rows that meet each kind's `conditions`, by their names. Empty where there is no export to count.
    meeting: Mapping[str, Series] = field(default_factory=dict)
    # The findings that have ended, which a kind must not raise again.
    earlier: tuple[Finding, ...] = ()
    # These can be seen only as they are now, so a replay of the past has none of them.
    daily: DailyTables | None = None
    reports: ReportComparison | None = None
    sightings: tuple[Sighting, ...] = ()

    @lazy
    def drops(self) -> list[Deviation]:
        return self.stream.drops(self.until, self.since)

    @property
    def is_live(self) -> bool:
        """False for an export that comes once a day."""
        return self.stream.tuning.stale_after is not None
