"""The query behind the real-time report."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from gapwatch.config.reports import DISTINCT_COUNTS, REVENUE_COLUMNS, WIDER_COLUMNS, WIDER_COUNTS
from gapwatch.core.time import MINUTE, Window, to_micros
from gapwatch.ga4.listing import Shard
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.table import Column
from gapwatch.warehouse.templates import render


@dataclass(frozen=True)
class Intervals:
    """Builds the query that counts a day by interval, and names its columns."""

    zone: tzinfo
    width: timedelta
    # The event that each column counts.
    event_counts: Mapping[str, str]

    def query(self, shard: Shard, now: datetime, until: datetime | None = None) -> Query:
        """`until` leaves out the rest of the day."""
        day = Window.of_day(shard.day, self.zone)
        return self._render(
            "realtime", shard=shard, at=now, micros_of_day=(to_micros(day.start), to_micros(until or day.end))
        )

    def scheduled_query(self, dataset: str) -> Query:
        return self._render("realtime_scheduled", shard=None, dataset=dataset)

    @property
    def columns(self) -> list[Column]:
        counts = (*DISTINCT_COUNTS, *self.event_counts, *WIDER_COLUMNS, "events_outside_day")
        return [
            Column("report_date", "DATE"),
            Column("interval_start", "TIMESTAMP"),
            *(Column(name, "STRING") for name in ("time_interval", "device_category", "country")),
            *(Column(name, "INT64") for name in counts),
            *(Column(name, kind) for name, kind in REVENUE_COLUMNS.items()),
            Column("updated_at", "TIMESTAMP"),
        ]

    def _render(self, name: str, **source: object) -> Query:
        minutes = self.width // MINUTE
        return render(
            name, zone=self.zone, minutes=minutes, event_counts=self.event_counts, wider_counts=WIDER_COUNTS, **source
        )
