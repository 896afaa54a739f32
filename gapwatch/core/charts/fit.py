"""Summing counts into wider buckets, to fit the room that a chart has."""

from dataclasses import replace
from datetime import timedelta
from statistics import fmean

from gapwatch.core.series import Trace
from gapwatch.core.text import length
from gapwatch.core.time import DAY, MINUTE

ROUND_WIDTHS_MINUTES = (5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 720, 1440, 2880, 10080)
# Under this count a column is mostly noise, so a sparse series is summed further, while enough columns remain.
READABLE_COUNT = 8
FEWEST_COLUMNS = 16
# Past this, the swing from day to night would fill the chart with stripes, so whole days are drawn.
LONGEST_SHOWN_BY_HOUR = timedelta(days=21)


def fit(trace: Trace, columns: int) -> Trace:
    """The trace in at most `columns` wider buckets, the last of which ends with the newest observation.

    What is left over at the start is dropped, since a part-filled bucket would look like a drop.
    """
    count = max((index + 1 for index, value in enumerate(trace.observed) if value is not None), default=0)
    if not count:
        return replace(trace, observed=(), expected=())
    factor = _factor(trace, count, columns)
    starts = range(count % factor, count, factor)
    sums = [_sums(trace.observed[start : start + factor], trace.expected[start : start + factor]) for start in starts]
    return Trace(
        trace.subject,
        trace.start + timedelta(seconds=trace.width_seconds * starts.start),
        trace.width_seconds * factor,
        tuple(observed for observed, _ in sums),
        tuple(expected for _, expected in sums),
    )


def per_bucket(trace: Trace) -> str:
    """A bucket's width in words, such as "per 15 min" or "per hour"."""
    named = {3600: "hour", 86400: "day"}
    return f"per {named.get(trace.width_seconds) or length(timedelta(seconds=trace.width_seconds))}"


def _factor(trace: Trace, count: int, columns: int) -> int:
    level = max(fmean(value or 0 for value in values or (0,)) for values in (trace.observed, trace.expected))
    width = timedelta(seconds=trace.width_seconds)
    narrowest = DAY if width * count > LONGEST_SHOWN_BY_HOUR else width
    widths = sorted({width, *(MINUTE * minutes for minutes in ROUND_WIDTHS_MINUTES)})
    factors = [wider // width for wider in widths if wider >= narrowest and not wider % width]
    fitting = [factor for factor in factors if count // factor <= columns] or [-(-count // columns)]
    roomy = [factor for factor in fitting if count // factor >= FEWEST_COLUMNS] or fitting[:1]
    return next((factor for factor in roomy if factor * level >= READABLE_COUNT), roomy[-1])


def _sums(observed: tuple[float | None, ...], expected: tuple[float | None, ...]) -> tuple[float | None, float | None]:
    """The observed and expected sums of some buckets.

    Where some buckets were not observed, nothing is expected of them: absent is not a gap.
    """
    seen = [index for index, value in enumerate(observed) if value is not None]
    due = [expected[index] if index < len(expected) else None for index in seen] or list(expected)
    return (
        sum(filter(None, observed)) if seen else None,
        sum(filter(None, due)) if due and None not in due else None,
    )
