"""The codes of the countries whose holidays are known, from a name or from a time zone."""

import re
import unicodedata
from datetime import tzinfo
from difflib import get_close_matches
from functools import cache
from importlib.resources import files

import holidays
from holidays.registry import COUNTRIES

from gapwatch.core.errors import UsageError

# As GA4 spells them, where neither `holidays` nor the time zone database does.
OTHER_NAMES = {"Türkiye": "TR", "Congo - Kinshasa": "CD", "Congo - Brazzaville": "CG", "Macao": "MO"}


def parse_country(text: str) -> str:
    """Read a country's ISO code or English name, or a code with a region such as DE-BY."""
    if code := country_named(text):
        return code
    name, _, region = text.strip().upper().partition("-")
    code = country_named(name)
    if code is None:
        nearest = next(iter(get_close_matches(_key(text), _codes(), 1)), "us")
        raise UsageError(f"No holidays are known for {text!r}.", f"Use a country's code, such as {_codes()[nearest]}.")
    regions = holidays.country_holidays(code).subdivisions
    if region not in map(str.upper, regions):
        fix = f"Use {code} alone" + (f", or with one of {', '.join(regions)}." if regions else ".")
        raise UsageError(f"{region!r} is not a region of {code}.", fix)
    return f"{code}-{next(one for one in regions if one.upper() == region)}"


def country_named(name: str) -> str | None:
    """None for a name such as "(not set)"."""
    return _codes().get(_key(name))


@cache
def country_of_zone(zone: tzinfo) -> str | None:
    """None for UTC or a bare offset."""
    by_zone = {row[2]: row[0] for row in _rows("zone.tab")}
    # Older names, such as Asia/Calcutta and US/Eastern, are links to the present ones.
    links = {row[2]: row[1] for row in _rows("tzdata.zi", " ") if row[0] == "L"}
    return country_named(by_zone.get(str(zone)) or by_zone.get(links.get(str(zone), ""), ""))


@cache
def _codes() -> dict[str, str]:
    """For each name and code, the two-letter code."""
    names = {name: spellings[1] for spellings in COUNTRIES.values() for name in spellings}
    names |= {name: code for code, name in _rows("iso3166.tab") if code in names} | OTHER_NAMES
    return {_key(name): code for name, code in names.items()}


def _key(name: str) -> str:
    # The hyphen stays, so that a region is not read as part of a code: CH-N is not CHN.
    plain = unicodedata.normalize("NFKD", name).casefold().replace("&", "and")
    return re.sub(r"[^a-z-]", "", plain)


def _rows(name: str, separator: str = "\t") -> list[list[str]]:
    lines = files("tzdata.zoneinfo").joinpath(name).read_text("utf-8").splitlines()
    return [line.split(separator) for line in lines if line and not line.startswith("#")]
