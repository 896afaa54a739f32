"""A report downloaded from GA4 as CSV: a row for each hour, and perhaps for each value of other dimensions."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, tzinfo
from pathlib import Path

import numpy as np

from gapwatch.core.errors import UsageError
from gapwatch.core.files.spreadsheet import Layout, MissingColumnError, Sheet, is_in_repeated_hour, read_sheet
from gapwatch.core.series import Floats
from gapwatch.core.time import YEARS

COUNT, DATE, HOUR_OF_DAY = "Event count", "Date", "Hour"
# As reports name it, as the Data API does, and as two dimensions.
TIME_COLUMNS = (("Date + hour (YYYYMMDDHH)",), ("Date + hour",), (DATE, HOUR_OF_DAY))
FIX = f'Download it again, in English, with the dimension "Date + hour" and the metric "{COUNT}".'


def read_download(path: Path, limits: Layout) -> Sheet | None:
    """None if the file has none of GA4's columns for the hour."""
    for columns in TIME_COLUMNS:
        with suppress(MissingColumnError):
            sheet = read_sheet(path, replace(limits, required=columns, optional=(COUNT,)))
            if COUNT not in sheet.columns:
                raise UsageError(f"{path} has no column {COUNT}.", FIX)
            return sheet
    return None


def hours_of(sheet: Sheet) -> list[datetime]:
    """Each row's hour, by the property's clock."""
    name = next(iter(sheet.columns))
    if "(other)" in sheet.texts(name):
        problem = "holds events whose hour GA4 has dropped, as the report is too large"
        raise sheet.refusal(sheet.texts(name).index("(other)"), name, problem, "Leave out the other dimensions.")
    if name != DATE:
        return [_hour(sheet, row, name, number) for row, number in enumerate(_numbers(sheet, name))]
    pairs = zip(_numbers(sheet, DATE), _numbers(sheet, HOUR_OF_DAY), strict=True)
    return [_hour(sheet, row, name, 100 * day + hour) for row, (day, hour) in enumerate(pairs)]


def hourly_totals(hours: list[datetime], counts: Floats, zone: tzinfo) -> dict[float, float]:
    """By Unix time. An hour that GA4 cannot have counted whole is NaN."""
    totals: Counter[datetime] = Counter()
    for hour, count in zip(hours, counts, strict=True):
        totals[hour] += count
    by_time = {hour.replace(tzinfo=zone).timestamp(): float(total) for hour, total in totals.items()}
    for hour in totals:
        if is_in_repeated_hour(hour, zone):
            # When the clocks go back, GA4 gives two hours one row.
            by_time |= {hour.replace(tzinfo=zone, fold=fold).timestamp(): np.nan for fold in (0, 1)}
    if max(totals).hour < 23:
        # A report that ends within a day was still filling.
        by_time[max(by_time)] = np.nan
    return by_time


def _numbers(sheet: Sheet, name: str) -> list[int]:
    numbers = []
    for row, (text, number) in enumerate(zip(sheet.texts(name), sheet.numbers(name, whole=True), strict=True)):
        if number is None or "E" in text.upper():
            raise sheet.refusal(row, name, "has been rounded by a spreadsheet" if text else "is empty", FIX)
        numbers.append(int(number))
    return numbers


def _hour(sheet: Sheet, row: int, name: str, number: int) -> datetime:
    with suppress(ValueError):
        if number // 10**6 in YEARS:
            return datetime.fromisoformat(f"{number // 100}T{number % 100:02}")
    raise sheet.refusal(row, name, "is not a date and an hour", FIX)
