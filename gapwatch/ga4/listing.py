"""Which of an export's tables holds which day."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from gapwatch.warehouse.table import Table

TABLE_NAME = re.compile(r"events_(?:(intraday|fresh)_)?(\d{8})")
KIND_SEEN_WITHIN_DAYS = 7


@dataclass(frozen=True)
class Shard:
    """The one table that is read for a local day."""

    day: date
    table: Table
    is_daily: bool


@dataclass(frozen=True)
class Listing:
    """An export's tables of each kind, by day."""

    daily: dict[date, Table]
    intraday: dict[date, Table]
    fresh: dict[date, Table]

    @classmethod
    def of(cls, tables: Iterable[Table]) -> "Listing":
        """Sort a dataset's tables by kind and day. Views, user tables and anything else are left out."""
        kinds: dict[str, dict[date, Table]] = {"daily": {}, "intraday": {}, "fresh": {}}
        for table in tables:
            if not table.is_view and (match := TABLE_NAME.fullmatch(table.name)):
                try:
                    kinds[match[1] or "daily"][date.fromisoformat(match[2])] = table
                except ValueError:
                    continue
        return cls(**kinds)

    @property
    def days(self) -> list[date]:
        return sorted(self.daily.keys() | self.intraday.keys() | self.fresh.keys())

    @property
    def kinds(self) -> tuple[str, ...]:
        """The exports that are on, going by the newest tables."""
        recent = self.days[-KIND_SEEN_WITHIN_DAYS:]
        tables = {"daily": self.daily, "streaming": self.intraday, "fresh": self.fresh}
        return tuple(kind for kind, days in tables.items() if any(day in days for day in recent))

    def shard(self, day: date) -> Shard | None:
        """The table to read for a day: the daily one if it has come, since that is the complete one."""
        table = self.daily.get(day) or self.intraday.get(day) or self.fresh.get(day)
        return Shard(day, table, day in self.daily) if table else None

    def shards(self, days: Iterable[date]) -> list[Shard]:
        return [shard for day in days if (shard := self.shard(day))]
