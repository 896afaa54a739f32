"""Whose holidays apply to an entry."""

from dataclasses import replace
from datetime import datetime

from gapwatch.check.entry_record import EntryRecord
from gapwatch.config.watched import Watched
from gapwatch.core.breakdown import ENGAGED, VISITS, Breakdown, quarter_of
from gapwatch.core.countries import country_named, country_of_zone
from gapwatch.core.time import DAY
from gapwatch.detect.special_days import SpecialDays
from gapwatch.findings.observation import Observation
from gapwatch.ga4.connect import Zone, ZoneOrigin

COUNTED_OVER = 14 * DAY
# Two countries of about one size must not swap the calendar back and forth.
LEAD_TO_TAKE_OVER = 1.25


def special_days_of(entry: Watched, zone: Zone, record: EntryRecord) -> SpecialDays:
    """Those of the configured country, else of where most of the traffic is from, else of the zone's country."""
    # A zone that was worked out from the export is right about the clock, but may be a neighbour's.
    by_zone = None if zone.origin is ZoneOrigin.EXPORT else country_of_zone(zone.info)
    return SpecialDays(entry.country or country_named(record.traffic_country or "") or by_zone, entry.special_days)


def learn_country(seen: Observation, entry: Watched, zone: Zone, record: EntryRecord) -> Observation:
    """Record where the traffic is from, if the dimensions have been read, and judge by that country's calendar."""
    if seen.segments is None:
        return seen
    record.traffic_country = _largest_country(seen.segments.breakdown, seen.until, record.traffic_country)
    tuning = replace(seen.stream.tuning, special_days=special_days_of(entry, zone, record))
    return seen if tuning == seen.stream.tuning else replace(seen, stream=seen.stream.retuned(tuning))


def _largest_country(breakdown: Breakdown, until: datetime, so_far: str | None) -> str | None:
    first, last = quarter_of(until - COUNTED_OVER), quarter_of(until)
    countries = sorted(one for one in breakdown.days_seen(first, last) if dict(one).keys() == {"country"})
    # Bots can outnumber people, but seldom do more than load a page.
    for measure in (ENGAGED, VISITS):
        totals = breakdown.values(measure, countries, first, last)[0].sum(axis=-1)
        if totals.any():
            visits = {dict(one)["country"]: total for one, total in zip(countries, totals, strict=True)}
            return max(visits, key=lambda name: visits[name] * (LEAD_TO_TAKE_OVER if name == so_far else 1))
    return so_far
