"""The file for `backtest --counts`: a CSV of `timestamp,count` in buckets of up to an hour, or GA4's own download."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gapwatch.check.backtest import ga4_download
from gapwatch.core.errors import UsageError
from gapwatch.core.files.spreadsheet import Layout, MissingColumnError, Sheet, is_in_repeated_hour, read_sheet
from gapwatch.core.series import BUCKET, Floats, Series
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import DAY, HOUR

WHAT = 'a CSV of timestamp,count, or a download from GA4 with "Date + hour" and "Event count"'
LAYOUT = Layout(WHAT, ("timestamp", "count"), (), max_megabytes=100, max_lines=1_200_000)
BUCKET_SECONDS, HOUR_SECONDS = int(BUCKET.total_seconds()), int(HOUR.total_seconds())
LONGEST_GAP = 90 * DAY
LONGEST_SPAN = 3660 * DAY
BUCKET_FIX = "Give one row for each 5, 10, 15, 20, 30 or 60 minutes, stamped with its start: 14:00, 14:05 and so on."


def read_counts(path: Path, zone: tzinfo) -> Series:
    """Rows may be in any order, and a time with no offset is in `zone`.

    A bucket with no row counts as 0, since GROUP BY leaves out just those. An empty count means "not known".
    A row that is repeated counts once, but GA4's rows for one hour are added up.
    """
    sheet = _sheet(path)
    if not sheet.lines:
        raise UsageError(f"{path} has no rows under its header.", BUCKET_FIX)
    seconds, counts = _of_download(sheet, zone) if ga4_download.COUNT in sheet.columns else _of_buckets(sheet, zone)
    if not np.nansum(counts):
        raise UsageError(f"{path} has no events: every count is empty or 0.", "Check the query or report behind it.")
    width = int(np.gcd.reduce(seconds - seconds.min())) or BUCKET_SECONDS
    if HOUR_SECONDS % width:
        raise UsageError(f"The rows of {path} are {width // 60:,} minutes apart.", BUCKET_FIX)

    buckets = (seconds - seconds.min()) // width
    series = np.zeros(buckets.max() + 1)
    series[buckets[::-1]] = counts[::-1]
    differs = ~np.isclose(series[buckets], counts, rtol=0, equal_nan=True)
    if differs.any():
        fix = "Give each bucket one row. If the times are UTC and do not say so, end them with Z."
        raise sheet.refusal(int(differs.argmax()), "timestamp", "comes twice, with different counts", fix)
    if absent := len(series) - np.count_nonzero(np.bincount(buckets)):
        logging.getLogger("gapwatch").warning(
            "%s has no row for %s of its %s-minute buckets, which count as 0. For an unknown count, leave the cell "
            "empty. If the clocks changed, give --timezone.",
            path,
            f"{absent:,}",
            width // 60,
        )
    return Series(TOTAL, datetime.fromtimestamp(int(seconds.min()), UTC), series, timedelta(seconds=width))


def _sheet(path: Path) -> Sheet:
    try:
        return read_sheet(path, LAYOUT)
    except MissingColumnError:
        if download := ga4_download.read_download(path, LAYOUT):
            return download
        raise


def _of_buckets(sheet: Sheet, zone: tzinfo) -> tuple[NDArray[np.int64], Floats]:
    """The Unix time and the count of each row."""
    seconds, counts = _seconds(sheet, zone), _counts(sheet, "count")
    _refuse_odd_times(sheet, seconds)
    return seconds, counts


def _of_download(sheet: Sheet, zone: tzinfo) -> tuple[NDArray[np.int64], Floats]:
    """The Unix time and the count of each hour."""
    hours = ga4_download.hours_of(sheet)
    _refuse_odd_times(sheet, np.array(hours, "datetime64[s]").astype(np.int64))
    totals = ga4_download.hourly_totals(hours, _counts(sheet, ga4_download.COUNT), zone)
    return np.array(list(totals), np.int64), np.array(list(totals.values()))


def _counts(sheet: Sheet, name: str) -> Floats:
    counts = np.array([np.nan if count is None else float(count) for count in sheet.numbers(name, whole=True)])
    if (counts < 0).any():
        raise sheet.refusal(int((counts < 0).argmax()), name, "is negative", "For an unknown count, leave it empty.")
    return counts


def _seconds(sheet: Sheet, zone: tzinfo) -> NDArray[np.int64]:
    (read,) = sheet.times("timestamp")
    if None in read:
        raise sheet.refusal(read.index(None), "timestamp", "is empty", BUCKET_FIX)
    times: Sequence[datetime] = list(filter(None, read))
    if not all(time.tzinfo for time in times):
        times = _in_zone(times, zone)
    return np.array([time.timestamp() for time in times]).round().astype(np.int64)


def _in_zone(times: Sequence[datetime], zone: tzinfo) -> list[datetime]:
    """When the clocks go back, an hour's rows come twice: the file's own order says which is which."""
    step = -1 if times[0].replace(tzinfo=None) > times[-1].replace(tzinfo=None) else 1
    seen: set[datetime] = set()
    placed = []
    for time in times[::step]:
        is_second = time in seen and is_in_repeated_hour(time, zone)
        placed.append(time if time.tzinfo else time.replace(tzinfo=zone, fold=int(is_second)))
        seen.add(time)
    return placed[::step]


def _refuse_odd_times(sheet: Sheet, seconds: NDArray[np.int64]) -> None:
    name = next(iter(sheet.columns))
    if (off_grid := seconds % BUCKET_SECONDS != 0).any():
        raise sheet.refusal(int(off_grid.argmax()), name, "does not start a 5-minute bucket", BUCKET_FIX)
    rows = seconds.argsort(kind="stable")
    gaps = np.diff(seconds[rows])
    if gaps.max(initial=0) > LONGEST_GAP.total_seconds():
        widest = int(gaps.argmax())
        stray = rows[widest if widest < len(rows) / 2 - 1 else widest + 1]
        problem = f"is over {LONGEST_GAP.days} days from its neighbour"
        raise sheet.refusal(int(stray), name, problem, "Correct the date, or split the file there.")
    if gaps.sum() > LONGEST_SPAN.total_seconds():
        raise UsageError(f"{sheet.path} spans over {LONGEST_SPAN.days // 366} years.", "Give a shorter period.")
