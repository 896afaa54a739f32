"""Reading a column's numbers and times, however they are written. The form is decided once for the column."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

from gapwatch.core.time import EPOCH, YEARS

PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,2})?", re.ASCII)
# A sign, a currency's symbol or code, and brackets for a negative may stand around the digits.
CURRENCY = r"(?:[A-Z]{3}|[A-Z]{0,2}[$¢-¥₠-⃀])?"
DRESSED_NUMBER = re.compile(rf"([-+(]?){CURRENCY}(-?)([\d.,]{{1,30}}){CURRENCY}([-)]?)", re.ASCII)
SCIENTIFIC = re.compile(r"-?\d([.,]\d{1,17})?[eE][-+]?\d\d?", re.ASCII)
BY_DECIMAL_MARK = {
    ".": re.compile(r"(\d{1,15}|[1-9]\d{0,2}(,\d{2,3}){0,3},\d{3}|(?=\.\d))(\.\d*)?"),
    ",": re.compile(r"(\d{1,15}|[1-9]\d{0,2}(\.\d{3}){1,4}|(?=,\d))(,\d*)?"),
}
YEAR_LAST = re.compile(r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d{2})\b,?(.*)")
# Wherever dates are written with dots, the day comes first.
DOTTED_DATE = re.compile(r"\d{1,2}\. ?\d{1,2}\.")
SPREADSHEET_EPOCH = datetime.fromisoformat("1899-12-30")
SPREADSHEET_DAYS = range(30_000, 80_000)
ISO_FIX = "Write times as 2026-09-01 14:00:00 -0400, or export the file again and do not save it from a spreadsheet."


class SpellingError(Exception):
    """A cell's text cannot be read, or could mean two things."""

    def __init__(self, text: str, problem: str, fix: str) -> None:
        self.text, self.problem, self.fix = text, problem, fix


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")


def _readings(text: str) -> dict[str, Decimal]:
    """What the text is worth under each decimal mark that it allows."""
    if SCIENTIFIC.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        return dict.fromkeys(BY_DECIMAL_MARK, number) if abs(number) < 10**15 else {}
    dressed = DRESSED_NUMBER.fullmatch(re.sub(r"[\s'’]", "", _plain(text)))
    if not dressed:
        return {}
    opening, minus, digits, closing = dressed.groups()
    sign = "-" if opening in ("-", "(") or minus or closing else ""
    return {
        mark: Decimal(sign + digits.replace("," if mark == "." else ".", "").replace(mark, "."))
        for mark, pattern in BY_DECIMAL_MARK.items()
        if pattern.fullmatch(digits)
    }


def read_numbers(texts: Sequence[str], *, whole: bool, prefer_point: bool) -> dict[str, Decimal]:
    if all(map(PLAIN_NUMBER.fullmatch, texts)) and not (whole and any("." in text for text in texts)):
        return {text: Decimal(text) for text in texts}
    fix = f"Write numbers as {'1234' if whole else '1234.50'}."
    readings = {text: _readings(text) for text in texts}
    marks = set(BY_DECIMAL_MARK)
    for text, by_mark in readings.items():
        allowed = {mark for mark, number in by_mark.items() if not whole or number == int(number)}
        if not allowed:
            raise SpellingError(text, f"is not a {'whole ' * whole}number", fix)
        if not (marks := marks & allowed):
            raise SpellingError(text, "has another decimal mark than the lines above it", fix)
    if len(marks) > 1 and (whole or not prefer_point):
        for text, by_mark in readings.items():
            if by_mark["."] != by_mark[","]:
                raise SpellingError(text, f"may mean {by_mark['.']} or {by_mark[',']}", fix)
    mark = "." if "." in marks else ","
    return {text: by_mark[mark] for text, by_mark in readings.items()}


def read_times(texts: Sequence[str]) -> dict[str, datetime]:
    with suppress(ValueError):
        times = list(map(datetime.fromisoformat, texts))
        if all(time.year in YEARS for time in times):
            return dict(zip(texts, times, strict=True))
    is_day_first = _is_day_first(texts)
    return {text: _time(text, is_day_first) for text in texts}


def _is_day_first(texts: Sequence[str]) -> bool:
    dates = {text: (int(found[1]), int(found[2])) for text in texts if (found := YEAR_LAST.match(_plain(text)))}
    if any(first > 12 for first, _ in dates.values()):
        return True
    if any(second > 12 for _, second in dates.values()):
        return False
    for text, (first, second) in dates.items():
        if first != second and not DOTTED_DATE.match(_plain(text)):
            raise SpellingError(text, "is ambiguous: the date could be day-first or month-first", ISO_FIX)
    return True


def _time(text: str, is_day_first: bool) -> datetime:
    plain = re.sub(r"(UTC|GMT)(?=[+-]\d)", "", _plain(text).upper())
    if found := YEAR_LAST.match(plain):
        day, month = (found[1], found[2]) if is_day_first else (found[2], found[1])
        plain = f"{found[3] if len(found[3]) == 4 else '20' + found[3]}-{month:0>2}-{day:0>2}{found[4]}"
        if int(month) > 12:
            raise SpellingError(text, "has the day and month in another order than other lines", ISO_FIX)
    with suppress(ValueError, OverflowError):
        time = _counted(plain) if re.fullmatch(r"\d+([.,]\d+)?", plain) else _written(plain)
        if time.year in YEARS:
            return time
    raise SpellingError(text, "is not a time that gapwatch can read", ISO_FIX)


def _counted(text: str) -> datetime:
    """The time that a number means: a spreadsheet's days, or Unix seconds, milliseconds or microseconds."""
    number = float(text.replace(",", "."))
    if int(number) in SPREADSHEET_DAYS:
        return SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
    for per_second in (1, 10**3, 10**6):
        if 10**9 <= number / per_second < 5 * 10**9:
            return EPOCH + timedelta(seconds=number / per_second)
    raise ValueError(text)


def _written(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text.replace(" UTC", "Z"))
    from dateutil import parser

    def offset_only(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise ValueError("an abbreviation such as CST stands for several zones")
        return offset

    # The default's year is out of range, so a text with no date is refused.
    return parser.parse(text[:100], default=SPREADSHEET_EPOCH, tzinfos=offset_only)
