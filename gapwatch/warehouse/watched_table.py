"""Any other table that should keep filling, as counts of its rows over time."""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from difflib import get_close_matches

import numpy as np

from gapwatch.core.errors import GapwatchError
from gapwatch.core.memo import Memo
from gapwatch.core.series import BUCKET, Series
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import DAY, EPOCH, Window, midnight
from gapwatch.warehouse.protocol import Query, Warehouse
from gapwatch.warehouse.table import Column, Table
from gapwatch.warehouse.templates import render

TIME_TYPES = ("TIMESTAMP", "DATETIME", "DATE")
# Loaders go back over the last few days.
RECOUNTED = 4 * DAY
# How far a row's partition may lie before its time: ad platforms restate 28 days, under the old dates.
RESTATED_DAYS = 35
INGESTION_TIME = Column("_PARTITIONTIME", "TIMESTAMP")


@dataclass(frozen=True)
class WatchedRows:
    """Counts a watched table's rows by its time column."""

    warehouse: Warehouse
    table: Table
    time_column: Column
    zone: tzinfo

    @classmethod
    def open(cls, warehouse: Warehouse, table_id: str, time_column: str, zone: tzinfo) -> "WatchedRows":
        table = warehouse.describe(table_id)
        # An external table, or an emulator's, may be described without its schema.
        columns = table.columns or (Column(time_column, "TIMESTAMP"),)
        times = {c.name.lower(): c for c in columns if c.type in TIME_TYPES and not c.repeated}
        if any(c.name.lower() == time_column.lower() and c.type == "STRING" for c in table.columns):
            raise GapwatchError(
                f"The column {time_column} holds text, not times.",
                "In BigQuery, watch a view that casts it. In Parquet, save it as a timestamp or a date.",
            )
        if time_column.lower() not in times:
            nearest = get_close_matches(time_column.lower(), times, 1, cutoff=0)
            raise GapwatchError(
                f"The table has no TIMESTAMP, DATETIME or DATE column named {time_column}.",
                f"Set time_column to one, such as {times[nearest[0]].name}."
                if nearest
                else "Watch a view that has one.",
            )
        return cls(warehouse, table, times[time_column.lower()], zone)

    @property
    def width(self) -> timedelta:
        return DAY if self.time_column.type == "DATE" else BUCKET

    def query(self, since: date) -> Query:
        partitions = (c for c in (*self.table.columns, INGESTION_TIME) if c.name == self.table.partition_column)
        partition = next((c for c in partitions if c.type in TIME_TYPES and c != self.time_column), None)
        reach_days = 1 if partition == INGESTION_TIME else RESTATED_DAYS
        return render(
            "table_counts",
            table_id=self.table.id,
            time_column=self.time_column,
            zone=self.zone,
            since=since,
            partition=partition,
            partitions_since=since - reach_days * DAY,
            reach_days=reach_days,
        )

    def warm_query(self, now: datetime) -> Query:
        """The query that a check runs once the history is in the cache."""
        return self.query(now.date() - RECOUNTED - DAY)

    def series(self, window: Window, memo: Memo) -> Series:
        """The row counts, from the first row in the window up to the bucket that holds its end."""
        # A date is a local day. One offset throughout keeps the buckets even.
        origin = EPOCH - (window.end.astimezone(self.zone).utcoffset() or timedelta()) * (self.width == DAY)
        first, last = ((moment - origin) // self.width for moment in (window.start, window.end))
        rows = {bucket: count for bucket, count in self._counts(window, memo).items() if first <= bucket <= last}
        first = min(rows, default=last)
        counts = np.zeros(last + 1 - first)
        counts[[bucket - first for bucket in rows]] = list(rows.values())
        return Series(TOTAL, origin + first * self.width, counts, self.width)

    def judging_zone(self, series: Series) -> tzinfo:
        """The zone in which a series of dates starts each bucket at midnight."""
        return timezone(series.end.astimezone(self.zone).utcoffset() or timedelta()) if self.width == DAY else self.zone

    def _counts(self, window: Window, memo: Memo) -> dict[int, int]:
        """Counts by bucket. A table that has not changed is not queried, and one that has only for its last days."""
        table, since = self.table, window.start.date() - DAY
        key, query_version = "rows", f"1:{table.id}:{self.time_column.name}:{self.zone}"
        version = f"{table.modified_at} {table.rows}"
        known = json.loads(memo.get(key, query_version) or "null")
        counts: dict[int, int] = {}
        recount_from = since
        if known and date.fromisoformat(known["since"]) <= since:
            counts = dict(known["counts"])
            if known["version"] == version and table.modified_at and not (table.is_streaming or table.is_view):
                return counts
            recount_from = max(since, date.fromisoformat(known["until"]) - RECOUNTED)
        # The query's own first day may be cut short by the zone, so the cache keeps that one.
        kept = range(self._bucket(since), self._bucket(recount_from))
        fresh = {row["bucket"]: row["row_count"] for row in self.warehouse.query(self.query(recount_from - DAY))}
        counts = {bucket: count for bucket, count in counts.items() if bucket in kept}
        counts |= {bucket: count for bucket, count in fresh.items() if bucket >= kept.stop}
        stored = {"version": version, "since": since, "until": window.end.date(), "counts": sorted(counts.items())}
        memo.put(key, query_version, json.dumps(stored, default=str).encode())
        return counts

    def _bucket(self, day: date) -> int:
        return (midnight(day, UTC) - EPOCH) // self.width
