"""A made-up shop's export, written as Parquet files the way Google would have written its tables."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from importlib.resources import files
from pathlib import Path

import duckdb
import numpy as np

from gapwatch.core.lazy import lazy
from gapwatch.core.series import BUCKET
from gapwatch.core.time import HOUR, MINUTE, Window, midnight, to_micros
from gapwatch.demo.traffic import Traffic
from gapwatch.ga4.columns import PATHS


@dataclass(frozen=True)
class Fault:
    """Events that never reach the export: all, or one event's, platform's or segment's, but for the share `kept`."""

    window: Window
    event: str | None = None
    platform: str | None = None
    kept: float = 0.0
    # Dimensions and their values.
    where: dict[str, str] = field(default_factory=dict)

    @property
    def condition(self) -> str:
        start, end = to_micros(self.window.start), to_micros(self.window.end)
        parts = [f"event_timestamp >= {start} AND event_timestamp < {end} AND luck >= {self.kept}"]
        columns = {PATHS[dimension][0]: value for dimension, value in self.where.items()}
        for column, value in (columns | {"event_name": self.event, "platform": self.platform}).items():
            if value:
                parts.append(f"{column} IS NOT DISTINCT FROM {duckdb.ConstantExpression(value)}")
        return " AND ".join(parts)


@dataclass(frozen=True)
class Damage:
    """Rows that reach the export changed. `rows` is a condition and `change` a REPLACE list, in DuckDB's SQL."""

    window: Window
    rows: str
    change: str
    # The changed rows come as well as the sound ones.
    is_added: bool = False

    def done_to(self, events: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
        start, end = to_micros(self.window.start), to_micros(self.window.end)
        is_hit = f"(event_timestamp >= {start} AND event_timestamp < {end} AND ({self.rows})) IS TRUE"
        sound = events if self.is_added else events.filter(f"NOT {is_hit}")
        return sound.union(events.filter(is_hit).project(f"* REPLACE ({self.change})"))


@dataclass
class Shop:
    folder: Path
    traffic: Traffic
    first_day: date
    faults: list[Fault] = field(default_factory=list)
    lag: timedelta = 2 * MINUTE
    # Apps upload each event at some time within this long.
    app_lag: timedelta = timedelta()
    # How long after a day's end its daily table comes. None: never.
    daily_after: timedelta | None = 14 * HOUR
    streaming: bool = True
    # Days whose daily table is being held back.
    held: set[date] = field(default_factory=set)
    # False leaves out all but the columns that counting reads, which is much quicker.
    detailed: bool = True
    damage: list[Damage] = field(default_factory=list)
    _written: dict[Path, str] = field(default_factory=dict)

    def publish(self, now: datetime) -> None:
        """Bring the folder to how the export would stand at `now`."""
        self.folder.mkdir(parents=True, exist_ok=True)
        zone, wanted = self.traffic.zone, set()
        for day in Window(midnight(self.first_day, zone), now).days(zone):
            end = Window.of_day(day, zone).end
            if self.daily_after is not None and end + self.daily_after <= now and day not in self.held:
                wanted.add(self.write(f"events_{day:%Y%m%d}", day, end, end + self.daily_after))
            elif self.streaming:
                until = min(now - self.lag, end)
                wanted.add(self.write(f"events_intraday_{day:%Y%m%d}", day, until, until + self.lag, now - self.lag))
        for path in self._written.keys() - wanted:
            path.unlink(missing_ok=True)
            del self._written[path]

    def write(
        self, table: str, day: date, until: datetime, written_at: datetime, uploaded_by: datetime | None = None
    ) -> Path:
        """Write one table, if it has changed. A table with no rows is never created."""
        path = self.folder / f"{table}.parquet"
        window = Window.of_day(day, self.traffic.zone)
        faults = [fault for fault in self.faults if fault.window.overlaps(window)]
        arrived = " AND ".join([f"event_timestamp < {to_micros(until)}", *(f"NOT ({f.condition})" for f in faults)])
        if self.app_lag and uploaded_by and uploaded_by < window.end + self.app_lag:
            wait = f"(hash(event_timestamp) % {self.app_lag // timedelta(microseconds=1)})::BIGINT"
            arrived += f" AND (platform = 'WEB' OR event_timestamp + {wait} < {to_micros(uploaded_by)})"
        if self._written.get(path) != arrived:
            self._written[path] = arrived
            self.write_rows(path, day, arrived, [one for one in self.damage if one.window.overlaps(window)])
            if path.exists():
                os.utime(path, (written_at.timestamp(),) * 2)
        return path

    def write_rows(self, path: Path, day: date, arrived: str, damage: Sequence[Damage]) -> None:
        """Write the day's rows that meet the condition `arrived`, or leave no file if there are none."""
        rows = self.events(day)
        for one in damage:
            # Made once, and not again for each half of each union.
            self._engine.execute("CREATE OR REPLACE TABLE sound AS FROM rows")
            rows = one.done_to(self._engine.table("sound"))
        rows.filter(arrived).project("* EXCLUDE luck" if self.detailed else COUNTED_COLUMNS).write_parquet(str(path))
        if not self._engine.read_parquet(str(path)).limit(1).fetchall():
            path.unlink()

    def events(self, day: date) -> duckdb.DuckDBPyRelation:
        """All that visitors did on the day, whether or not GA4 heard of it. `luck` is even between 0 and 1."""
        counts = self.traffic.counts(day)
        cells = np.nonzero(counts)
        values = {
            "day": day,
            "first_day": self.first_day,
            "seed": self.traffic.seed,
            "midnight": to_micros(midnight(day, self.traffic.zone)),
            "width": BUCKET // timedelta(microseconds=1),
            "events": list(self.traffic.events),
            "platforms": list(self.traffic.platforms),
            "audience": round(self.traffic.events_per_day / 4) + 1,
            "cells": json.dumps(np.column_stack([*cells, counts[cells]]).tolist()),
        }
        for name, value in values.items():
            self._engine.execute(f"SET VARIABLE {name} = {duckdb.ConstantExpression(value)}")
        return self._engine.sql(files("gapwatch.demo").joinpath("events.sql").read_text())

    @lazy
    def _engine(self) -> duckdb.DuckDBPyConnection:
        return duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})


COUNTED_COLUMNS = "event_date, event_timestamp, event_name, platform"
