"""Whose holidays apply to an entry."""

from gapwatch.check.entry_record import EntryRecord
from gapwatch.config.watched import Watched
from gapwatch.core.countries import country_named, country_of_zone
from gapwatch.detect.special_days import SpecialDays
from gapwatch.ga4.connect import Zone, ZoneOrigin


def special_days_of(entry: Watched, zone: Zone, record: EntryRecord) -> SpecialDays:
    """Those of the configured country, else of where most of the traffic is from, else of the zone's country."""
    # A zone that was worked out from the export is right about the clock, but may be a neighbour's.
    by_zone = None if zone.origin is ZoneOrigin.EXPORT else country_of_zone(zone.info)
    return SpecialDays(entry.country or country_named(record.traffic_country or "") or by_zone, entry.special_days)
