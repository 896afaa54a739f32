"""Find exports, and work out what the config should say of each."""

import re
from dataclasses import dataclass
from datetime import datetime

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.memo import Memo
from gapwatch.core.time import DAY
from gapwatch.ga4.connect import find_zone, open_export
from gapwatch.ga4.counts import CountPlan, count_events
from gapwatch.ga4.discover import discover
from gapwatch.warehouse.connect import connect_bigquery

# Days from across a year show the clock changes, and so a zone rather than an offset.
ZONE_SAMPLE_DAYS_BACK = (0, 1, 2, 20, 60, 120, 180, 240)
BOTH_SEASONS = 240 * DAY


@dataclass(frozen=True)
class FoundExport:
    """An export, and what the config should say of it."""

    entry: Property
    site: str | None
    zone: str
    # An offset seen in one season may be wrong in the other.
    zone_is_certain: bool
    location: str | None
    kinds: tuple[str, ...]
    days: int
    events: list[str]


def export_datasets(config: Config, entry: Property, project: str) -> list[str]:
    """The project's GA4 exports. `entry` gives the credentials."""
    datasets = connect_bigquery(entry, config.endpoints.bigquery, project).list_datasets(project)
    return sorted(dataset for dataset in datasets if re.search(r"\.analytics_\d+$", dataset))


def examine(config: Config, entry: Property, now: datetime) -> FoundExport:
    export = open_export(config, entry)
    listing = export.listing
    sampled = sorted({max(listing.days[-1] - back * DAY, listing.days[0]) for back in ZONE_SAMPLE_DAYS_BACK})
    zone = find_zone(
        config,
        entry,
        lambda: export.read(sampled, lambda s: count_events(export, s, CountPlan(), now)),
        Memo(),
        now,
    )
    seen = discover(export)
    return FoundExport(
        entry,
        seen.site,
        str(zone.info),
        zone.is_named or sampled[-1] - sampled[0] >= BOTH_SEASONS,
        export.warehouse.location(export.dataset) if entry.dataset else None,
        listing.kinds,
        len(listing.days),
        seen.worth_watching,
    )
