"""A CSV of `timestamp,count`, with one row for each 5-minute bucket."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gapwatch.core.errors import UsageError
from gapwatch.core.files.spreadsheet import Layout, Sheet, is_in_repeated_hour, read_sheet
from gapwatch.core.series import BUCKET, Floats, Series
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import DAY

LAYOUT = Layout("a CSV of timestamp,count", ("timestamp", "count"), (), max_megabytes=100, max_lines=1_200_000)
BUCKET_SECONDS = int(BUCKET.total_seconds())
LONGEST_GAP = 90 * DAY
LONGEST_SPAN = 3660 * DAY
BUCKET_FIX = "Give one row for each 5-minute bucket, stamped with its start: 14:00, 14:05 and so on."


def read_counts(path: Path, zone: tzinfo) -> Series:
    """Rows may be in any order, and a time with no offset is in `zone`.

    A bucket with no row counts as 0, since GROUP BY leaves out just those. An empty count means "not known".
    A row that is repeated counts once.
    """
    sheet = read_sheet(path, LAYOUT)
    if not sheet.lines:
        raise UsageError(f"{path} has no rows under its header.", BUCKET_FIX)
    seconds, counts = _seconds(sheet, zone), _counts(sheet)
    _refuse_odd_times(sheet, seconds)
    buckets = (seconds - seconds.min()) // BUCKET_SECONDS
    series = np.zeros(buckets.max() + 1)
    series[buckets[::-1]] = counts[::-1]
    differs = ~np.isclose(series[buckets], counts, rtol=0, equal_nan=True)
    if differs.any():
        fix = "Give each bucket one row. If the times are UTC and do not say so, end them with Z."
        raise sheet.refusal(int(differs.argmax()), "timestamp", "comes twice, with different counts", fix)
    if absent := len(series) - np.count_nonzero(np.bincount(buckets)):
        logging.getLogger("gapwatch").warning(
            "%s has no row for %s of its buckets, which count as 0. For an unknown count, leave the cell empty.",
            path,
            f"{absent:,}",
        )
    return Series(TOTAL, datetime.fromtimestamp(int(seconds.min()), UTC), series)


def _counts(sheet: Sheet) -> Floats:
    counts = np.array([np.nan if count is None else float(count) for count in sheet.numbers("count", whole=True)])
    if (counts < 0).any():
        raise sheet.refusal(int((counts < 0).argmax()), "count", "is negative", "For an unknown count, leave it empty.")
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
    if (off_grid := seconds % BUCKET_SECONDS != 0).any():
        raise sheet.refusal(int(off_grid.argmax()), "timestamp", "does not start a 5-minute bucket", BUCKET_FIX)
    rows = seconds.argsort(kind="stable")
    gaps = np.diff(seconds[rows])
    if gaps.max(initial=0) > LONGEST_GAP.total_seconds():
        widest = int(gaps.argmax())
        stray = rows[widest if widest < len(rows) / 2 - 1 else widest + 1]
        problem = f"is over {LONGEST_GAP.days} days from its neighbour"
        raise sheet.refusal(int(stray), "timestamp", problem, "Correct the date, or split the file there.")
    if gaps.sum() > LONGEST_SPAN.total_seconds():
        raise UsageError(f"{sheet.path} spans over {LONGEST_SPAN.days // 366} years.", "Give a shorter period.")
    if (width := np.gcd.reduce(gaps)) > BUCKET_SECONDS:
        raise UsageError(f"The rows of {sheet.path} are {width // 60:,} minutes apart, not 5.", BUCKET_FIX)
