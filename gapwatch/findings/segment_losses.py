"""What one check knows of lost segments. The kinds about missing events all ask it, so it is worked out once."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta

import numpy as np

from gapwatch.core.breakdown import QUARTER
from gapwatch.core.series import Series
from gapwatch.core.time import DAY, HOUR, floor
from gapwatch.detect.baseline import CRITICAL_BELOW
from gapwatch.detect.deviation import Deviation
from gapwatch.detect.segments.course import SegmentLoss
from gapwatch.detect.segments.losses import SegmentWatch
from gapwatch.findings.finding import Finding

TEST = "segments"
# Under this many events a day, a read of the dimensions bills about any query's minimum, so it is made often.
SMALL_PROPERTY, SIZED_BY, OFTEN = 150_000, 7 * DAY, 2 * QUARTER
# What has ended longer ago than this is out of the history.
REMEMBERED = 16 * DAY
ACCEPTED_REMEMBERED = 60 * DAY


@dataclass(frozen=True)
class SegmentLosses:
    """The open losses by their keys, with their latest figures, and those that are new."""

    followed: dict[str, SegmentLoss]
    new: list[SegmentLoss]
    # The end of the quarters that were looked at. None if there was no look at this check.
    until: datetime | None = None

    @property
    def all(self) -> list[SegmentLoss]:
        return [*self.followed.values(), *self.new]


def as_loss(finding: Finding) -> SegmentLoss:
    return SegmentLoss(**{one.name: getattr(finding, one.name) for one in fields(SegmentLoss)})


def is_new_drop(drop: Deviation, known: Sequence[Finding]) -> bool:
    """Whether a drop calls for a look at the segments now, and not on the hour. A stop of everything has no where."""
    return drop.observed > 0 and not any(one.subject == drop.subject and one.overlaps(drop) for one in known)


def look_period(total: Series, moment: datetime) -> timedelta:
    """How often the segments are looked at on a moment's UTC day, going by the events of the days before it."""
    midnight = floor(moment, DAY)
    events = np.nansum(total.counts[total.index_of(midnight - SIZED_BY) : total.index_of(midnight)])
    return OFTEN if events / SIZED_BY.days < SMALL_PROPERTY else HOUR


def next_look(total: Series, after: datetime) -> datetime:
    period = look_period(total, after)
    return floor(after, period) + period


def looks_due(total: Series, since: datetime, until: datetime, *, at_once: bool) -> list[datetime]:
    """The regular looks after `since`; and if one is wanted at once, the end of the last whole quarter."""
    looks = []
    while (since := next_look(total, since)) <= until:
        looks.append(since)
    return list(dict.fromkeys([*looks, *[floor(until, QUARTER)] * at_once]))


def work_out(
    watch: SegmentWatch | None,
    looks: Sequence[datetime],
    going_on: Sequence[Finding],
    earlier: Sequence[Finding],
    drops: Sequence[Deviation],
    accepted: Sequence[Deviation],
) -> SegmentLosses:
    """`drops` and `accepted` are the stream's own."""
    followed = {one.key: as_loss(one) for one in going_on if one.test == TEST}
    looks = [until for until in looks if watch and until >= floor(watch.since, QUARTER)]
    if watch is None or not looks:
        return SegmentLosses(followed, [])

    losses = dict(followed)
    for until in looks:
        over = [_while_accepted(as_loss(one), watch, until) for one in earlier if _is_remembered(one, until)]
        # What is accepted is learned, so it stays in the history until it is back.
        past = [one for one in (*over, *losses.values()) if one.ended_at or not one.new_normal]
        for key, loss in losses.items():
            if not loss.ended_at:
                others = [*over, *(one for other, one in losses.items() if other != key)]
                losses[key] = watch.followed(loss, until, others, past)

        in_stream = [one for one in (*drops, *(one for one in going_on if one.test != TEST)) if one.started_at < until]
        platforms = _collapsed_platforms(in_stream, earlier, accepted, until)
        wholes = [one for one in in_stream if not one.ended_at]
        for new in watch.new_losses(until, [*over, *losses.values(), *platforms], past, wholes):
            grown = ((key, both) for key, loss in losses.items() if (both := watch.joined(loss, new, until, past)))
            key, loss = next(grown, (f"new {len(losses)}", new))
            losses[key] = loss
    new_ones = [loss for key, loss in losses.items() if key not in followed]
    return SegmentLosses({key: losses[key] for key in followed}, new_ones, looks[-1])


def _is_remembered(finding: Finding, until: datetime) -> bool:
    kept_for = ACCEPTED_REMEMBERED if finding.new_normal else REMEMBERED
    return finding.test == TEST and finding.ended_at is not None and until - finding.ended_at < kept_for


def _collapsed_platforms(
    drops: Sequence[Deviation], earlier: Sequence[Finding], accepted: Sequence[Deviation], until: datetime
) -> list[Deviation]:
    """Those that the stream's detector has found, and that the segments' history has yet to learn."""
    over = [one for one in earlier if one.test != TEST and one.observed < CRITICAL_BELOW * one.expected]
    lasting = [one for one in (*drops, *accepted) if one.share < CRITICAL_BELOW]
    return [
        one
        for one in (*over, *lasting)
        if one.subject.platform and until - (one.counted_until or one.started_at) < REMEMBERED
    ]


def _while_accepted(loss: SegmentLoss, watch: SegmentWatch, until: datetime) -> SegmentLoss:
    """An accepted loss counts as going on, and so as known, until its segments are back."""
    return watch.accepted(replace(loss, ended_at=None), until) if loss.new_normal else loss
