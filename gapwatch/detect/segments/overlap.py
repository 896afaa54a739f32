"""Whether a known loss explains why another segment is down, as a dead Safari does for iOS."""

from collections.abc import Sequence

import numpy as np

from gapwatch.core.breakdown import quarter_of
from gapwatch.core.subject import DIMENSIONS, GROUPINGS, WEB, Segment, Subject
from gapwatch.detect.deviation import STRAY_SHARE, Deviation
from gapwatch.detect.segments.course import SegmentLoss
from gapwatch.detect.segments.localise import NEEDED, dimensions, weight_of_a_fall
from gapwatch.detect.segments.look import Look
from gapwatch.detect.segments.usual import PER_DAY, evidence

# Visits of the one kind of dimension are spread about evenly over those of another.
FAMILIES = {"country": "place", "continent": "place", "hostname": "site"}
# During a known loss, a segment that may overlap it is down by itself under this share of what that would leave.
BY_ITSELF_BELOW = 0.3
# What two segments have in common is known only this well.
OVERLAP_MARGIN = 0.1


def unaccounted(look: Look, known: Sequence[Deviation], start: int) -> list[int]:
    """The rows of the segments that are down from `start`, and that no known loss explains."""
    span = slice(max(start - look.first, 0), None)
    is_down = look.observed[:, span].sum(axis=-1) < look.expected[:, span].sum(axis=-1)
    rows = np.flatnonzero(is_down).tolist()
    return [row for row in rows if not any(accounts_for(loss, look, row, start) for loss in known)]


def may_overlap(loss: Deviation, look: Look, row: int) -> bool:
    whole = _with_continent(look, look.segments[row])
    is_apart = all(_are_disjoint(whole, _with_continent(look, other)) for other in loss.subject.where)
    return loss.subject.event in (None, look.day.event) and not is_apart


def accounts_for(loss: Deviation, look: Look, row: int, start: int) -> bool:
    """Whether a known loss is enough to explain why a segment is down from the quarter `start`."""
    segment = look.segments[row]
    began, ended = quarter_of(loss.started_at), quarter_of(loss.ended_at) if loss.ended_at else look.last
    if start >= ended or not may_overlap(loss, look, row) or _awaits_a_name(loss, look):
        return False
    if loss.ended_at:
        # Only what has been seen since it ended can be news.
        rows, starts = np.array([row]), np.array([ended - look.first])
        return ended >= look.last or weight_of_a_fall(look, rows, starts, NEEDED)[0] <= NEEDED
    if loss.subject.contains(Subject(look.day.event, (_with_continent(look, segment),))):
        return True

    observed, expected, rest = _visits(look, row, start, look.last)
    if loss.subject.platform == WEB:
        # It may lie wholly on the web, as desktops do, and its odds rise and fall with the apps.
        on_the_web = loss.share * float(look.usual_counts[row, max(start - look.first, 0) :].sum())
        is_as_the_web = loss.share > STRAY_SHARE and BY_ITSELF_BELOW * (on_the_web - NEEDED) <= observed
        if is_as_the_web or dict(segment).keys() & {"hostname", "browser"}:
            return True
    in_common = _in_common(look, row, loss.subject.where, start)
    if not (loss.subject.platform or any(families(other) & families(segment) for other in loss.subject.where)):
        left, needed = 1 - (in_common or 0), 0.0
    elif in_common is not None:
        left, needed = 1 - in_common - OVERLAP_MARGIN, NEEDED
    else:
        # They may have most visits in common, so it is news only if it has fallen again since the known loss began.
        had, was_due, _ = _visits(look, row, began + 1, start)
        left, needed = min(had / max(was_due, 1), 1) * (had >= NEEDED), 2 * NEEDED
    due = max(left, 0) * expected
    return observed >= BY_ITSELF_BELOW * due or float(evidence(*map(np.asarray, (observed, due, rest)))) < needed


def families(segment: Segment) -> set[str]:
    return {FAMILIES.get(dimension, "technology") for dimension, _ in segment}


def _awaits_a_name(loss: Deviation, look: Look) -> bool:
    """Whether it is a platform's drop that is not quite a stop, which the segments may yet show to be part of more."""
    is_young = not (loss.ended_at or loss.new_normal) and look.last - quarter_of(loss.started_at) <= PER_DAY
    is_of_these_visits = loss.subject.event == look.day.event
    return not isinstance(loss, SegmentLoss) and is_young and is_of_these_visits and loss.share > STRAY_SHARE


def _visits(look: Look, row: int, first: int, last: int) -> tuple[float, float, float]:
    """Those seen, those expected, and the rest's."""
    span = slice(max(first - look.first, 0), max(last - look.first, 0))
    observed, expected, rest = (float(one[row, span].sum()) for one in (look.observed, look.expected, look.rest))
    return observed, expected, rest


def _in_common(look: Look, row: int, others: Sequence[Segment], start: int) -> float | None:
    """The share of a segment's usual visits that are in any of the others. None if they are not counted together."""
    usual, common = look.usual_counts[:, max(start - look.first, 0) :].sum(axis=-1), 0.0
    for other in others:
        values = dict(look.segments[row] + other)
        pair = tuple((name, values[name]) for name in DIMENSIONS if name in values)
        if dimensions(pair) not in GROUPINGS:
            return None
        if pair in look.segments and not _are_disjoint(look.segments[row], other):
            common += usual[look.segments.index(pair)]
    return min(common / max(usual[row], 1e-9), 1)


def _with_continent(look: Look, segment: Segment) -> Segment:
    if dimensions(segment) != ("country",):
        return segment
    return next((one for one in look.segments if len(one) > 1 and one[0] == segment[0]), segment)


def _are_disjoint(one: Segment, other: Segment) -> bool:
    values = dict(other)
    return any(values.get(dimension, value) != value for dimension, value in one)
