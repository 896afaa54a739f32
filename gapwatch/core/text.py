"""Numbers, times and other people's text, as a person should read them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import NamedTuple

# Escape sequences and direction overrides would let an event's name redraw the terminal.
CONTROL_CHARACTERS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
FORMULA_STARTS = ("=", "+", "-", "@")


class Caveat(NamedTuple):
    """A warning that goes with a result: a fixed code for programs, and a sentence for people."""

    code: str
    text: str


def printable(text: str) -> str:
    return CONTROL_CHARACTERS.sub("\ufffd", text)


def spreadsheet_cell(value: object) -> object:
    """A value that is safe in a CSV: it cannot redraw a terminal, and a formula gets an apostrophe."""
    if isinstance(value, str):
        return printable(f"'{value}" if value.lstrip().startswith(FORMULA_STARTS) else value)
    if isinstance(value, bool):
        return str(value).lower()
    return value.isoformat() if isinstance(value, datetime) else value


def counted(count: float, noun: str, plural: str | None = None) -> str:
    whole = round(count)
    return f"{whole:,} {noun if whole == 1 else plural or noun + 's'}"


def share_in_words(share: float) -> str:
    """A percentage that is never rounded to all or to nothing."""
    if 0 < share < 0.0095:
        return f"{share:.1%}" if share >= 0.0005 else "under 0.1%"
    return f"{min(share, 0.99) if share < 1 else share:.0%}"


def capitalised(text: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def money(amount: Decimal, currency: str | None) -> str:
    return f"{amount:,.2f} {currency or ''}".rstrip()


def joined(names: Sequence[str]) -> str:
    """Names as a list in words, such as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def revenue_text(amounts: Mapping[str, Decimal]) -> str:
    """An amount in each currency, in words. Currencies are never added together."""
    return joined([money(amount, currency) for currency, amount in sorted(amounts.items())])


def size(byte_count: float) -> str:
    for unit, scale in (("TiB", 2**40), ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if byte_count >= scale:
            return f"{byte_count / scale:,.1f} {unit}"
    return f"{byte_count:.0f} B"


def length(span: timedelta) -> str:
    """A length of time in words, such as "45 min", "3 h 30 min" or "2 days 4 h"."""
    hours, minutes = divmod(max(round(span.total_seconds() / 60), 0), 60)
    if hours >= 48:
        return f"{hours // 24} days {hours % 24} h".removesuffix(" 0 h")
    return f"{hours} h {minutes} min".removesuffix(" 0 min") if hours else f"{minutes} min"


def local_time(moment: datetime, zone: tzinfo, today: datetime | None = None) -> str:
    """A moment in words, such as "Tue 1 Sep 14:00 EDT". The date is left out when it is `today`'s."""
    local = moment.astimezone(zone)
    if today and today.astimezone(zone).date() == local.date():
        return f"{local:%H:%M %Z}"
    return f"{local:%a} {local.day} {local:%b %H:%M %Z}"


def short_time(moment: datetime, zone: tzinfo) -> str:
    """A moment for a table's rows, such as "1 Sep 14:00"."""
    return f"{moment.astimezone(zone):%d %b %H:%M}".lstrip("0")


def day_name(day: date) -> str:
    """Such as "Tue 1 Sep"."""
    return f"{day:%a} {day.day} {day:%b}"


@dataclass(frozen=True)
class Remark:
    """A sentence for people, and the code by which a program knows it."""

    code: str
    text: str
