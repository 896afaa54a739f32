"""Opening a config entry's export or table, and finding its time zone."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from enum import StrEnum
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.core.memo import Memo
from gapwatch.core.time import parse_time, parse_zone
from gapwatch.ga4.api import Analytics
from gapwatch.ga4.export import Export
from gapwatch.warehouse.connect import connect_bigquery, connect_export_files, connect_table_files

if TYPE_CHECKING:
    from gapwatch.ga4.counts import DayCounts
    from gapwatch.warehouse.watched_table import WatchedRows

DAYS_TO_INFER_ZONE = 3

logger = logging.getLogger("gapwatch")


class ZoneOrigin(StrEnum):
    """How an entry's time zone is known."""

    CONFIG = "config"
    ADMIN_API = "admin_api"
    EXPORT = "export"
    DEFAULT = "default"


ORIGIN_WORDS = {
    ZoneOrigin.CONFIG: "as configured",
    ZoneOrigin.ADMIN_API: "from GA4's Admin API",
    ZoneOrigin.EXPORT: "worked out from the export",
    ZoneOrigin.DEFAULT: "by default",
}


@dataclass(frozen=True)
class Zone:
    """An entry's time zone, and how it is known."""

    info: tzinfo
    origin: ZoneOrigin
    # Why the Admin API did not give it.
    api_failure: str = ""

    @property
    def source(self) -> str:
        """Completes "The zone is Europe/Paris, …"."""
        return ORIGIN_WORDS[self.origin] + (f" ({self.api_failure.removesuffix('.')})" if self.api_failure else "")

    @property
    def is_named(self) -> bool:
        """False for a bare offset, which knows nothing of the next clock change."""
        return self.origin is not ZoneOrigin.EXPORT or isinstance(self.info, ZoneInfo)


def open_export(config: Config, entry: Property) -> Export:
    if entry.dataset:
        warehouse = connect_bigquery(entry, config.endpoints.bigquery, entry.dataset)
        return Export(warehouse, entry.dataset, entry.dataset)
    assert entry.path
    files, dataset = connect_export_files(entry.path)
    return Export(files, dataset, str(entry.path))


def open_table(config: Config, entry: WatchedTable) -> "WatchedRows":
    from gapwatch.warehouse.watched_table import WatchedRows

    zone = parse_zone(entry.timezone or "UTC")
    if entry.table:
        warehouse = connect_bigquery(entry, config.endpoints.bigquery, entry.table)
        return WatchedRows.open(warehouse, entry.table, entry.time_column, zone)
    assert entry.path
    files, table_id = connect_table_files(entry.path, entry.time_column, zone)
    return WatchedRows.open(files, table_id, entry.time_column, zone)


def find_zone(
    config: Config, entry: Property, counted: Callable[[], Sequence["DayCounts"]], memo: Memo, now: datetime
) -> Zone:
    """The property's zone: as configured, else the Admin API's, else inferred from the days that `counted` gives."""
    if entry.timezone:
        return Zone(parse_zone(entry.timezone), ZoneOrigin.CONFIG)
    failure = ""
    if entry.ga4_api:
        today = str(now.astimezone(UTC).date())
        try:
            name = (memo.get("zone", today) or b"").decode() or Analytics(config.endpoints, entry).time_zone()
            zone = Zone(parse_zone(name), ZoneOrigin.ADMIN_API)
        except GapwatchError as error:
            failure = error.cause
        else:
            memo.put("zone", today, name.encode())
            return zone
    from gapwatch.ga4.zone import infer_zone

    return Zone(infer_zone(counted()), ZoneOrigin.EXPORT, failure)


def zone_of(config: Config, entry: Property, export: Export, now: datetime, near: date | None = None) -> tzinfo:
    """The property's zone, for a command that has not counted its history. A zone not configured is announced."""

    def nearest_days() -> list["DayCounts"]:
        from gapwatch.ga4.counts import CountPlan, count_events

        days = export.listing.days
        nearest = sorted(days, key=lambda day: abs(day - (near or days[-1])))[:DAYS_TO_INFER_ZONE]
        return export.read(nearest, lambda shards: count_events(export, shards, CountPlan(), now))

    zone = find_zone(config, entry, nearest_days, Memo(), now)
    if not entry.timezone:
        logger.warning("%s: the time zone is %s, %s.", entry.name, zone.info, zone.source)
    return zone.info


def zone_for_times(config: Config, entry: Property | WatchedTable, now: datetime, near: date | None = None) -> tzinfo:
    """The zone of a time typed with no offset. The export is asked only when the config does not say."""
    if entry.timezone or isinstance(entry, WatchedTable):
        return parse_zone(entry.timezone or "UTC")
    return zone_of(config, entry, open_export(config, entry), now, near)


def moment_of(config: Config, entry: Property | WatchedTable, text: str, now: datetime) -> datetime:
    """Read a time that the user typed. The entry's zone is looked up only if the text has no offset."""
    in_utc = parse_time(text, UTC)
    if in_utc == parse_time(text, parse_zone("UTC+01:00")):
        return in_utc
    return parse_time(text, zone_for_times(config, entry, now, in_utc.date()))
