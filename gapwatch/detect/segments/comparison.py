"""Segments' visits since a drop began, beside their usual ones, for a person to read."""

from dataclasses import dataclass
from datetime import datetime

from gapwatch.core.breakdown import QUARTER, quarter_of
from gapwatch.core.subject import Segment
from gapwatch.detect.deviation import Deviation
from gapwatch.detect.segments.localise import dimensions
from gapwatch.detect.segments.look import DAYS_BACK
from gapwatch.detect.segments.losses import SegmentWatch

SIBLINGS_SHOWN = 4
# What a drop that is confined to nothing is broken down by, and how many values of each.
OVERVIEW, OVERVIEW_VALUES = ("hostname", "browser", "device_category", "continent", "platform"), 2


@dataclass(frozen=True)
class Compared:
    """One segment's share of the visits, usually and since the start; and its visits since then."""

    segment: Segment
    share_before: float
    share_after: float
    usual: float
    seen: int


def before_and_after(
    watch: SegmentWatch, drop: Deviation, where: tuple[Segment, ...], until: datetime
) -> list[Compared]:
    """The segments that a drop is confined to, and their largest siblings; or else the largest of several kinds."""
    look = watch.look(drop.subject.event, until, [drop], DAYS_BACK)
    if not look.segments:
        return []
    span = slice(max(quarter_of(drop.started_at + QUARTER - QUARTER.resolution) - look.first, 0), None)
    seen, rest, usual = (one[:, span].sum(axis=-1) for one in (look.observed, look.rest, look.usual_counts))
    whole, usual_whole = seen[0] + rest[0], look.usual_whole[span].sum()
    if not (whole and usual_whole):
        return []

    by_size = sorted(range(len(look.segments)), key=lambda row: (look.segments[row] not in where, -usual[row]))
    kinds = [dimensions(where[0])] if where else [(dimension,) for dimension in OVERVIEW]
    most = len(where) + SIBLINGS_SHOWN if where else OVERVIEW_VALUES
    groups = (
        [row for row in by_size if dimensions(look.segments[row]) == kind and usual[row]][:most] for kind in kinds
    )
    return [
        Compared(look.segments[row], usual[row] / usual_whole, seen[row] / whole, float(usual[row]), int(seen[row]))
        for rows in groups
        for row in rows
    ]
