"""A small chart as the paths of an SVG. Matplotlib would take minutes over a page of hundreds."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from math import isnan

import numpy as np

from gapwatch.core.text import length
from gapwatch.core.time import DAY, HOUR, Window, midnight
from gapwatch.status.review import Review, Standing

MOST_COLUMNS = 168
MOST_TICKS = 7
HEIGHT = 100


@dataclass(frozen=True)
class Chart:
    """The paths are in a box of `columns` by HEIGHT. The other positions are percentages of the width."""

    columns: int
    observed: str
    expected: str
    # The most that was observed in one column, and that column's width, such as "an hour".
    peak: float
    per: str
    # Each incident's left edge and width.
    spans: list[tuple[float, float]]
    ticks: list[tuple[float, str]]


def chart_of(standing: Standing, review: Review) -> Chart | None:
    if not standing.volume:
        return None
    totals, (means, width) = standing.volume.totals, standing.volume.means(MOST_COLUMNS)
    top = max(float(np.nanmax(means, initial=0)), 1)
    observed, expected = (HEIGHT - means / top * HEIGHT).round().tolist()
    whole = Window(totals.end - width * means.shape[1], totals.end)

    def position(moment: datetime) -> float:
        return round(100 * min(max((moment - whole.start) / (whole.end - whole.start), 0), 1), 2)

    affected = (span for incident in standing.faults for span in incident.affected(review.at))
    edges = [(position(span.start), position(span.end)) for span in affected if span.end > whole.start]
    days = whole.days(standing.zone)[1:]
    ticks = [(position(midnight(day, standing.zone)), day) for day in days[:: -(-len(days) // MOST_TICKS) or 1]]
    return Chart(
        len(observed),
        "".join(f"M{start} {HEIGHT}{_steps(run)}V{HEIGHT}z" for start, run in _runs(observed)),
        "".join(f"M{start} {run[0]}{_steps(run)}" for start, run in _runs(expected)),
        float(np.nanmax(means[0], initial=0)) * (width / totals.width),
        {HOUR: "an hour", DAY: "a day"}.get(width, f"in {length(width)}"),
        # One that has only just begun still gets a sliver.
        [(min(left, 99.5), round(max(right - left, 0.5), 2)) for left, right in edges],
        [(left, f"{day.day} {day:%b}") for left, day in ticks if left < 90],
    )


def _runs(heights: list[float]) -> list[tuple[int, list[int]]]:
    """The stretches that are known, each with its first column."""
    groups = (list(run) for is_gap, run in groupby(enumerate(heights), lambda one: isnan(one[1])) if not is_gap)
    return [(run[0][0], [int(height) for _, height in run]) for run in groups]


def _steps(heights: list[int]) -> str:
    return "".join(f"V{height}h1" for height in heights)
