"""The segments to which a rise in a share is confined, if that is clear."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gapwatch.core.breakdown import EVERYTHING, quarter_of
from gapwatch.core.series import Floats
from gapwatch.core.subject import Segment
from gapwatch.detect.buckets import ratio
from gapwatch.detect.shares import Shares, likelihood
from gapwatch.findings.broken_data.period import Period
from gapwatch.findings.broken_data.signal import Reader, Stretch
from gapwatch.findings.observation import Observation

# The evidence that the rest is as usual, against its having risen alike; and how much of the rise is inside.
NEEDED, MOST_OF_IT = 6.0, 0.75
# A name must earn each further dimension, and each further value.
PAIR_COSTS, VALUE_COSTS, MOST_VALUES = 2.0, 4.0, 3
PRIOR_CASES = 10
# Where two names describe the same visits, the first of these is the likelier cause.
PREFERRED = ("hostname", "platform", "app_version", "browser", "country", "continent", "device_category")


def reader_of(seen: Observation, period: Period, segments: list[Segment]) -> Reader:
    """Reads the measures of visits by segment and quarter, for all platforms together."""
    assert seen.segments
    breakdown = seen.segments.breakdown
    return lambda measure: breakdown.values(measure, segments, *period.quarters)[0]


def located(stretch: Stretch, seen: Observation) -> Stretch:
    """The stretch with its `where`, which stays empty if the rise is everywhere, or if too little has been seen."""
    period, split = stretch.period, stretch.signal.in_segments
    if not (split and seen.segments):
        return stretch
    first, last = (quarter_of(period.time_of(step)) for step in (stretch.steps.start, stretch.steps.stop))
    present = seen.segments.breakdown.days_seen(first, last)
    segments = sorted(one for one in present if one and not {"country", "continent"} <= dict(one).keys())
    quarters = np.arange(*period.quarters)
    is_before = stretch.is_ordinary[:: period.size // quarters.size] & (quarters < first)
    is_during = (first <= quarters) & (quarters < last)
    where = _best_name(split, reader_of(seen, period, [*segments, EVERYTHING]), segments, is_before, is_during)
    return replace(stretch, where=where)


def _best_name(
    split: Callable[[Reader], Shares], read: Reader, segments: list[Segment], *spans: np.typing.NDArray[np.bool_]
) -> tuple[Segment, ...]:
    shares = split(read)
    # By segment: the bad and the cases before, and then during.
    counts = np.stack([values[:, span].sum(axis=1) for span in spans for values in (shares.bad, shares.cases)], axis=1)
    whole = counts[-1]
    overall = (whole[0] + 0.5) / (whole[1] + 1)

    def usual(part: Floats) -> Floats:
        return np.asarray((part[..., 0] + PRIOR_CASES * overall) / (part[..., 1] + PRIOR_CASES))

    names = _names(segments, counts[:-1, 2] - usual(counts[:-1]) * counts[:-1, 3])
    if not names:
        return ()
    inside = np.array([counts[rows].sum(axis=0) for rows in names])
    sides = np.stack([inside, np.maximum(whole - inside, 0)])
    bad, cases, before = sides[..., 2], sides[..., 3], usual(sides)
    excess = bad - before * cases
    lost_alike = np.clip(ratio(excess.sum(axis=0), ((1 - before) * cases).sum(axis=0), 0), 0, 1)

    confined = likelihood(bad[0], cases[0], ratio(bad[0], cases[0], 0)) + likelihood(bad[1], cases[1], before[1])
    alike = likelihood(bad, cases, before + lost_alike * (1 - before)).sum(axis=0)
    costs = np.array([_cost([segments[row] for row in rows]) for rows in names])
    best = int((confined - costs).argmax())
    is_clear = confined[best] - alike[best] - costs[best] > NEEDED
    if not (is_clear and excess[0, best] >= MOST_OF_IT * excess[:, best].sum()):
        return ()
    return tuple(segments[row] for row in names[best])


def _names(segments: list[Segment], excess: Floats) -> list[list[int]]:
    """Each segment that has risen, and the few values of each dimension that have risen most."""
    risen = [int(row) for row in np.argsort(-excess, kind="stable") if excess[row] > 0]
    names = [[row] for row in risen]
    for dimension in sorted({segment[0][0] for segment in segments}):
        rows = [row for row in risen if len(segments[row]) == 1 and segments[row][0][0] == dimension]
        names += [rows[:count] for count in range(2, min(len(rows), MOST_VALUES) + 1)]
    return names


def _cost(name: list[Segment]) -> float:
    dimension = name[0][0][0]
    place = PREFERRED.index(dimension) if dimension in PREFERRED else len(PREFERRED)
    return PAIR_COSTS * (len(name[0]) - 1) + VALUE_COSTS * (len(name) - 1) + place / 100
