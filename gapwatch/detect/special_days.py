"""The days on which traffic is not that of their weekday: holidays, the days around them, sales and a user's own."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto
from functools import cache

import holidays

from gapwatch.core.time import DAY

# Offices close on these too, where a country has them.
CATEGORIES = (holidays.PUBLIC, holidays.GOVERNMENT, holidays.BANK)
THURSDAY = 3


class Reason(Enum):
    """Why a day is special."""

    HOLIDAY = auto()
    EVE = auto()
    BRIDGE = auto()
    LONG_WEEKEND = auto()
    YEAR_END = auto()
    SHOPPING = auto()
    LISTED = auto()


@dataclass(frozen=True)
class SpecialDay:
    """A special day, and the name of the holiday or sale that makes it so."""

    reason: Reason
    name: str = ""

    @property
    def may_be_quiet(self) -> bool:
        return self.reason is not Reason.SHOPPING


@dataclass(frozen=True)
class SpecialDays:
    """One property's calendar. With no country, it has only the year's end, the shopping days and those listed."""

    # An ISO 3166 code, perhaps with a region: US, or DE-BY.
    country: str | None = None
    # Each from its first day to its last.
    listed: tuple[tuple[date, date], ...] = ()

    def on(self, day: date) -> SpecialDay | None:
        if any(first <= day <= last for first, last in self.listed):
            return SpecialDay(Reason.LISTED)
        return _special_days(self.country, day.year).get(day)


@cache
def _special_days(country: str | None, year: int) -> dict[date, SpecialDay]:
    """Those of a year. Of two reasons for a day, the one added later stands."""
    public, weekend = _public_holidays(country, year) if country else ({}, set())
    days = {day: SpecialDay(Reason.SHOPPING, name) for day, name in _shopping_days(year)}
    for holiday, name in public.items():
        days |= {day: SpecialDay(reason, name) for day, reason in _days_around(holiday, weekend)}
    if not public or date(year, 12, 25) in public:
        year_end = [date(year, 1, 1), date(year, 1, 2), *(date(year, 12, day) for day in range(24, 32))]
        days |= dict.fromkeys(year_end, SpecialDay(Reason.YEAR_END))
    return days | {day: SpecialDay(Reason.HOLIDAY, name) for day, name in public.items()}


def _public_holidays(code: str, year: int) -> tuple[dict[date, str], set[int]]:
    """The holidays of a year and of those beside it, and the weekdays of the weekend."""
    country, _, region = code.partition("-")
    nation = holidays.country_holidays(country)
    categories = [one for one in CATEGORIES if one in nation.supported_categories]
    # A country's own list lacks what any region lacks, such as the UK's August holiday. So most regions will do.
    regions = [region] if region else nation.subdivisions
    national, *regional = (
        holidays.country_holidays(country, one, range(year - 1, year + 2), language="en_US", categories=categories)
        for one in (None, *regions)
    )
    kept_by = Counter(day for calendar in regional for day in calendar)
    names = {day: calendar.get_list(day)[0] for calendar in (*regional, national) for day in calendar}
    kept = {day: name for day, name in names.items() if day in national or 2 * kept_by[day] >= len(regions)}
    # Sweden lists every Sunday.
    is_weekly = Counter(kept.values())
    return {day: name for day, name in kept.items() if is_weekly[name] < 52}, nation.weekend


def _days_around(holiday: date, weekend: set[int]) -> Iterator[tuple[date, Reason]]:
    """Its eve, a lone working day between it and the weekend, and the weekend that it lengthens."""
    yield holiday - DAY, Reason.EVE
    for step in (-DAY, DAY):
        day = holiday + step
        if day.weekday() not in weekend and (day + step).weekday() in weekend and holiday.weekday() not in weekend:
            yield day, Reason.BRIDGE
            day += step
        while day.weekday() in weekend:
            yield day, Reason.LONG_WEEKEND
            day += step


def _shopping_days(year: int) -> Iterator[tuple[date, str]]:
    """The sales that are held on the same days in most of the world."""
    earliest = date(year, 11, 22)
    black_friday = earliest + DAY * ((THURSDAY - earliest.weekday()) % 7 + 1)
    yield date(year, 11, 11), "Singles' Day"
    yield black_friday, "Black Friday"
    for later in (1, 2):
        yield black_friday + later * DAY, "the Black Friday weekend"
    yield black_friday + 3 * DAY, "Cyber Monday"
