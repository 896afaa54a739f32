"""Naming a loss: the shortest description of the segments that are down, and when it began."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from gapwatch.core.series import Floats
from gapwatch.core.subject import WEB, Segment
from gapwatch.detect.buckets import Flags, Indices, ratio
from gapwatch.detect.segments.look import Look, backwards, is_version
from gapwatch.detect.segments.usual import as_telling_as, evidence

# A loss leaves under this share of what was expected, going by visits; and under the second, by events and by count.
LOST_BELOW, OTHERWISE_BELOW = 0.5, 0.7
# Its events must have fallen about as far as its visits.
EVENTS_WITHIN = 0.4
# The evidence that an alarm needs. There are more pairs than single segments, and more still with an event.
NEEDED, MORE_FOR_A_PAIR, MORE_FOR_AN_EVENT = 11.0, 3.0, 2.0
# What a longer description must gain to be chosen: for a pair, and for each further segment.
COST_OF_A_PAIR, COST_OF_ANOTHER = 3.0, 6.0
# A further segment must have fallen about as far as the first.
ALIKE_WITHIN = 0.2
MOST_SEGMENTS = 6
# A sibling has gained what moved if it is this many times its usual count, and its gain is near the loss.
GAINED_ABOVE, MOVED_BETWEEN = 1.5, (0.5, 2.0)
# The quarters before a loss that show the day's level.
LEVEL_QUARTERS, LEVEL_PRIOR = 16, 10
# Its own count must be under this share of what that level would give, or under the second of the usual.
FEWER_BELOW, COLLAPSED_BELOW = 0.65, 0.15
# However the rest surges, a segment is not expected to have more than this many times its own level.
MOST_GROWTH = 1.25
PLAINEST_FIRST = (
    "platform",
    "device_category",
    "country",
    "continent",
    "browser",
    "hostname",
    "operating_system",
    "app_version",
)


@dataclass(frozen=True)
class Named:
    """Some disjoint segments, by their rows in a look, and their visits from `start` on."""

    rows: tuple[int, ...]
    start: int
    observed: float
    expected: float
    evidence: float

    @property
    def share(self) -> float:
        return self.observed / max(self.expected, 1e-9)


def alarms(look: Look, strictness: float) -> dict[int, int]:
    """For each segment that is down beyond doubt, by its row: the likeliest first quarter of that. Weightiest last."""
    observed, cautious = backwards(look.observed), backwards(look.cautious)
    rows, starts = np.nonzero((observed < LOST_BELOW * cautious) & (cautious - observed > NEEDED))
    if not rows.size:
        return {}
    is_pair = np.array([len(segment) > 1 for segment in look.segments])[rows]
    needed = (NEEDED + MORE_FOR_A_PAIR * is_pair + MORE_FOR_AN_EVENT * bool(look.day.event)) * strictness
    weights = weight_of_a_fall(look, rows, starts, needed)
    by_weight = np.flatnonzero(weights > needed)[np.argsort(weights[weights > needed])]
    found = {int(rows[one]): look.first + int(starts[one]) for one in by_weight}
    return {row: found[row] for row in list(dict.fromkeys(rows[by_weight][::-1].tolist()))[::-1]}


def weight_of_a_fall(look: Look, rows: Indices, starts: Indices, needed: Floats | float) -> Floats:
    """The evidence that each of some segments is down from its start, allowing for all else that lowers a share."""
    usual = look.day.usual
    seen, cautious, rest = (backwards(one)[rows, starts] for one in (look.observed, look.cautious, look.rest))
    rest = as_telling_as(rest, usual.wander[0, rows])
    weights = np.where(seen < cautious, evidence(seen, cautious, rest), 0) / usual.clumping[0, rows]
    if not (weights > needed).any():
        return np.asarray(weights)
    has_fallen, most = has_really_fallen(look, rows, starts)
    expected = np.minimum(cautious, most)
    weights = np.where(has_fallen & (seen < expected), evidence(seen, expected, rest), 0)
    return np.asarray(weights / usual.clumping[0, rows])


def has_really_fallen(look: Look, rows: Indices, starts: Indices) -> tuple[Flags, Floats]:
    """Whether each segment's own counts are down too, and the most visits that its own level would have brought.

    A share also falls when the rest surges, and visits fall when events merely lose their user.
    """
    observed, usual = backwards(look.observed), backwards(look.usual_counts)
    seen, due = observed[rows, starts], usual[rows, starts]
    before = np.maximum(starts - LEVEL_QUARTERS, 0)
    level = (observed[rows, before] - seen + LEVEL_PRIOR) / (usual[rows, before] - due + LEVEL_PRIOR)
    is_fewer = (seen < FEWER_BELOW * due * level) | (seen < COLLAPSED_BELOW * due)
    events_due = backwards(look.expected)[rows, starts] * look.day.events_per_visit[rows]
    most = np.minimum(ratio(seen, backwards(look.expected)[rows, starts], 0) + EVENTS_WITHIN, OTHERWISE_BELOW)
    has_fewer_events = backwards(look.events)[rows, starts] < most * events_due
    return is_fewer & has_fewer_events, MOST_GROWTH * due * np.maximum(level, 1)


def best_name(look: Look, allowed: Collection[int], start: int, end: int | None = None) -> Named | None:
    """Of the `allowed` rows, those that best explain what was seen from `start`. None if none is down."""
    span = slice(start - look.first, (end or look.last) - look.first)
    observed, expected, rest = (one[:, span].sum(axis=-1) for one in (look.observed, look.expected, look.rest))
    weights = np.where(observed < OTHERWISE_BELOW * expected, evidence(observed, expected, rest), 0)
    rows_down = np.flatnonzero(weights > 0)
    has_fallen, _ = has_really_fallen(look, rows_down, np.full(rows_down.size, span.start))
    weights[rows_down] *= has_fallen | (end is not None and end < look.last)
    # A further segment is one of many that might be, so it must stand up by itself.
    telling = as_telling_as(rest, look.day.usual.wander[0])
    own_weights = evidence(observed, expected, telling) / look.day.usual.clumping[0]
    groups: dict[tuple[str, ...], list[int]] = {}
    for row in sorted(allowed, key=lambda row: (-weights[row], row)):
        if weights[row] > 0 and look.day.usual.caution[0, row] and _is_a_name(look.segments[row]):
            groups.setdefault(dimensions(look.segments[row]), []).append(row)

    candidates = []
    for kind, (first, *others) in groups.items():
        rows = [first]
        for row in others[: MOST_SEGMENTS * 2]:
            is_alike = observed[row] / expected[row] <= observed[first] / expected[first] + ALIKE_WITHIN
            if is_alike and own_weights[row] > COST_OF_ANOTHER and len(rows) < MOST_SEGMENTS:
                rows.append(row)
        named = together(look, rows, start, span)
        cost = len(rows) * COST_OF_A_PAIR * (len(kind) - 1) + (len(rows) - 1) * COST_OF_ANOTHER
        candidates.append((named.evidence - cost, -_rank(kind), named))
    return max(candidates, key=lambda one: one[:2])[2] if candidates else None


def together(look: Look, rows: Collection[int], start: int, span: slice) -> Named:
    observed, expected, rest = (one[span].sum() for one in joined(look, rows))
    return Named(tuple(rows), start, float(observed), float(expected), float(evidence(observed, expected, rest)))


def joined(look: Look, rows: Collection[int]) -> tuple[Floats, Floats, Floats]:
    """For each quarter: what some disjoint segments had, what was expected of them, and what all the rest had."""
    picked = list(rows)
    observed, whole = look.observed[picked].sum(axis=0), look.observed[picked[0]] + look.rest[picked[0]]
    odds = ratio(look.expected[picked], look.rest[picked], 0)
    share = np.minimum((odds / (1 + odds)).sum(axis=0), 0.999)
    rest = np.maximum(whole - observed, 0)
    return observed, share / (1 - share) * rest, rest


def likeliest_start(look: Look, rows: Collection[int], earliest: int) -> int:
    observed, expected, rest = (backwards(one) for one in joined(look, rows))
    weights = np.where(observed < expected, evidence(observed, expected, rest), 0)[max(earliest - look.first, 0) :]
    return look.last - 1 - int(weights[::-1].argmax())


def has_moved(look: Look, named: Named) -> bool:
    """Whether the visits have only gone to another hostname or version."""
    segment, span = look.segments[named.rows[0]], slice(named.start - look.first, None)
    observed, expected, usual = (one[:, span].sum(axis=-1) for one in (look.observed, look.expected, look.usual_counts))
    lost = named.expected - named.observed
    if is_version(segment):
        apps = [row for row, one in enumerate(look.segments) if dimensions(one) == ("platform",) and one[0][1] != WEB]
        whole = together(look, apps, named.start, span) if apps else None
        # With no web to compare, the apps are set against their own usual count.
        due = whole.expected if whole and whole.expected else look.usual_whole[span].sum()
        seen = whole.observed if whole else (observed + look.rest[:, span].sum(axis=-1))[named.rows[0]]
        versions = [row for row, one in enumerate(look.segments) if dimensions(one) == ("app_version",)]
        gains = np.maximum(observed - GAINED_ABOVE * expected, 0)[versions].sum() + seen - observed[versions].sum()
        enough = MOVED_BETWEEN[0] * min(lost, usual[list(named.rows)].sum() - named.observed)
        return bool(due - seen < MOVED_BETWEEN[0] * min(lost, usual[list(named.rows)].sum()) or gains > enough > 0)
    if "hostname" not in dimensions(segment):
        return False

    hosts = [row for row, one in enumerate(look.segments) if dimensions(one) == ("hostname",)]
    siblings = [row for row in hosts if look.segments[row][0] not in _pairs(look, named) and usual[row] > 0]
    level = max(min(observed[siblings] / usual[siblings]) if len(siblings) > 1 else 1, _level_before(look, named))
    on_the_web = look.day.visits[1, -1, named.start - look.day.first : look.last - look.day.first].sum()
    new = on_the_web - observed[hosts].sum()
    gains = [
        observed[row] - level * usual[row] for row in siblings if observed[row] > GAINED_ABOVE * level * usual[row]
    ]
    lost = min(lost, level * usual[list(named.rows)].sum() - named.observed) if expected.any() else lost
    return bool(MOVED_BETWEEN[0] * lost <= new + sum(gains) <= MOVED_BETWEEN[1] * lost)


def dimensions(segment: Segment) -> tuple[str, ...]:
    return tuple(dimension for dimension, _ in segment)


def _pairs(look: Look, named: Named) -> set[tuple[str, str]]:
    return {pair for row in named.rows for pair in look.segments[row]}


def _level_before(look: Look, named: Named) -> float:
    before = slice(max(named.start - look.first - LEVEL_QUARTERS, 0), named.start - look.first)
    seen = (look.observed[0] + look.rest[0])[before].sum()
    return max(float((seen + 1) / (look.usual_whole[before].sum() + 1)), 1)


def _is_a_name(segment: Segment) -> bool:
    """A country is counted with its continent only to know where it is."""
    return dimensions(segment) != ("country", "continent")


def _rank(kind: tuple[str, ...]) -> int:
    """Of two names for the same visits, the lower is the plainer."""
    return PLAINEST_FIRST.index(kind[0])
