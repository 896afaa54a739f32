"""A property's day, counted by interval, device and country."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any

from gapwatch.config.reports import DISTINCT_COUNTS, WIDER_COUNTS
from gapwatch.core.time import MINUTE, Window

DEFAULT_INTERVAL = 5 * MINUTE


def in_cents(amount: float) -> Decimal:
    """The export holds money as floating point."""
    return Decimal(f"{amount:.2f}")


@dataclass(frozen=True)
class Cost:
    """What BigQuery bills for a query, at the list price."""

    bytes_billed: int
    usd: float

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.bytes_billed + other.bytes_billed, self.usd + other.usd)


@dataclass(frozen=True)
class DayReport:
    """The real-time report: a day's rows, and what they cost to count."""

    name: str
    day: date
    zone: tzinfo
    interval: timedelta
    at: datetime
    event_columns: tuple[str, ...]
    # In order of time, with every column named above.
    rows: Sequence[Mapping[str, Any]]
    # The table that was read. None when the day has none yet.
    table: str | None
    is_daily: bool
    # None for local files.
    cost: Cost | None = None
    # For a run at each of these intervals, day after day.
    monthly_costs: Mapping[timedelta, Cost] = field(default_factory=dict)
    written_to: str | None = None
    # The same weekday of last week, up to the same time of day. If it was wanted and there is none, why not.
    last_week: "DayReport | None" = None
    no_last_week: str = ""

    @property
    def metrics(self) -> tuple[str, ...]:
        return DISTINCT_COUNTS + self.event_columns

    @property
    def window(self) -> Window:
        return Window.of_day(self.day, self.zone)

    @property
    def events_outside_day(self) -> int:
        return self.rows[0]["events_outside_day"] if self.rows else 0

    @property
    def currency(self) -> str | None:
        """That of the revenue. None if there is none, or the purchases name none."""
        return self.rows[0]["revenue_currency"] if self.rows else None

    @property
    def revenue(self) -> Decimal:
        return in_cents(sum(row["purchase_revenue"] for row in self.rows))

    def totals(self) -> dict[str, int]:
        return self._counts("day", self.rows)

    def breakdown(self, group: str, dimension: str) -> dict[str, dict[str, int]]:
        """The day's counts for each value of a dimension, most users first."""
        members: dict[str, list[Mapping[str, Any]]] = {}
        for row in self.rows:
            members.setdefault(row[dimension], []).append(row)
        counts = {value: self._counts(group, rows) for value, rows in sorted(members.items())}
        return dict(sorted(counts.items(), key=lambda item: -item[1]["users"]))

    def interval_edges(self) -> list[datetime]:
        """The intervals' edges, from midnight to now, to any later event, or to the end of the day."""
        day = self.window
        latest = max([self.at, *(row["interval_start"] for row in self.rows[-1:])])
        count = (min(latest, day.end - timedelta.resolution) - day.start) // self.interval + 1
        return [min(day.start + self.interval * index, day.end) for index in range(count + 1)]

    def users_by_interval(self, device: str | None = None) -> list[int]:
        start, users = self.window.start, [0] * (len(self.interval_edges()) - 1)
        column = "interval_users" if device is None else "interval_device_users"
        for row in self.rows:
            if device in (None, row["device_category"]):
                users[(row["interval_start"] - start) // self.interval] = row[column]
        return users

    def _counts(self, group: str, rows: Sequence[Mapping[str, Any]]) -> dict[str, int]:
        distinct = {count: rows[0][f"{group}_{count}"] if rows else 0 for count in WIDER_COUNTS[group]}
        return distinct | {column: sum(row[column] for row in rows) for column in self.event_columns}
