"""Whose holidays apply, and the notes that say why traffic may be low."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from gapwatch.check.entry_record import EntryRecord
from gapwatch.check.special_days import special_days_of
from gapwatch.config.watched import Property
from gapwatch.core.time import DAY, HOUR
from gapwatch.detect.special_days import Reason, SpecialDays
from gapwatch.ga4.connect import Zone, ZoneOrigin
from tests.fakes.shop import NOW, outage

LABOR_DAY = datetime.fromisoformat("2026-09-07T15:00:30Z")
SMALL = {"days": 9, "traffic": {"events_per_day": 5_000}}


def diagnosed(gapwatch, shop, at):
    shop.publish(at)
    return " ".join(gapwatch("diagnose", at=at, code=0).out.split())


@pytest.mark.parametrize(
    ("country", "day", "reason"),
    [
        ("US", "2026-11-25", Reason.EVE),
        ("US", "2026-11-26", Reason.HOLIDAY),
        ("US", "2026-11-27", Reason.BRIDGE),
        ("US", "2026-11-29", Reason.LONG_WEEKEND),
        ("US", "2026-11-30", Reason.SHOPPING),
        ("US", "2026-12-01", None),
        ("US", "2026-12-29", Reason.YEAR_END),
        ("FR", "2026-11-27", Reason.SHOPPING),
        ("FR", "2026-07-13", Reason.BRIDGE),
        ("GB", "2026-08-31", Reason.HOLIDAY),
        ("DE", "2026-01-06", None),
        ("DE-BY", "2026-01-06", Reason.HOLIDAY),
        ("SE", "2026-09-13", None),
        ("SA", "2026-12-29", None),
        (None, "2027-01-02", Reason.YEAR_END),
    ],
)
def test_which_days_are_special(country, day, reason):
    special = SpecialDays(country).on(date.fromisoformat(day))
    assert (special and special.reason) == reason


@pytest.mark.parametrize(
    ("configured", "traffic", "zone", "origin", "country"),
    [
        ({"country": "de-by"}, "France", "Europe/Rome", ZoneOrigin.CONFIG, "DE-BY"),
        ({"country": "UK"}, None, "UTC", ZoneOrigin.CONFIG, "GB"),
        ({}, "Türkiye", "Europe/Rome", ZoneOrigin.CONFIG, "TR"),
        ({}, "Côte d’Ivoire", "Europe/Rome", ZoneOrigin.CONFIG, "CI"),
        ({}, "(not set)", "Asia/Calcutta", ZoneOrigin.ADMIN_API, "IN"),
        ({}, None, "Europe/Berlin", ZoneOrigin.EXPORT, None),
        ({}, None, "UTC", ZoneOrigin.CONFIG, None),
    ],
)
def test_the_country_is_the_configured_one_else_the_traffics_else_the_zones(configured, traffic, zone, origin, country):
    entry, record = Property(name="acme", path="export", **configured), EntryRecord(traffic_country=traffic)
    assert special_days_of(entry, Zone(ZoneInfo(zone), origin), record).country == country


def test_diagnose_names_the_holiday_of_the_country_that_the_traffic_is_from(watch, gapwatch):
    said = diagnosed(
        gapwatch, watch(LABOR_DAY, entry={"timezone": "America/Toronto"}, detailed=True, **SMALL), LABOR_DAY
    )
    assert "Mon 7 Sep is a public holiday in US: Labor Day. Only a sudden or very deep fall alerts" in said


def test_a_listed_closure_is_quiet_and_noted_and_an_unlisted_one_is_not(watch, gapwatch):
    def closed(**entry):
        shop = watch(entry={"country": "FR"} | entry, **SMALL)
        shop.faults.append(outage(NOW - 11 * HOUR, kept=0.3))
        return shop

    assert "Tue 15 Sep is one of your special_days" in diagnosed(
        gapwatch, closed(special_days="2026-09-15..2026-09-18"), NOW
    )
    assert closed().check()["verdict"] == "collection"


def test_a_slow_even_fall_is_a_note_and_no_incident(watch, gapwatch):
    shop = watch(entry={"country": "FR"}, days=20, traffic={"events_per_day": 5_000})
    shop.faults += [outage(NOW - (4 - step / 2) * DAY, kept=0.94 - 0.06 * step) for step in range(6)]
    assert "% of the events that the past month would suggest" in diagnosed(gapwatch, shop, NOW)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"country": "Germny"}, "such as DE"),
        ({"country": "DE-XX"}, "'XX' is not a region of DE"),
        ({"special_days": ["3 August"]}, "write a day as 2026-08-03"),
        ({"special_days": ["2026-08-03..2026-08-01"]}, "the last day must be"),
    ],
)
def test_a_wrong_country_or_day_is_refused_with_the_fix(gapwatch, configure, entry, message):
    configure(properties=[{"name": "acme", "path": "export"} | entry])
    assert message in " ".join(gapwatch("check", code=2).err.split())
