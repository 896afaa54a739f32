"""The losses that are confined to segments: finding new ones, and following those that are known."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np

from gapwatch.core.breakdown import QUARTER, Breakdown, quarter_of, start_of, visits_with
from gapwatch.core.lazy import lazy
from gapwatch.detect.deviation import Deviation
from gapwatch.detect.segments import localise
from gapwatch.detect.segments.course import SegmentLoss, describe, first_return, follow
from gapwatch.detect.segments.localise import best_name, dimensions
from gapwatch.detect.segments.look import DAYS_BACK, Look, SegmentDay
from gapwatch.detect.segments.overlap import accounts_for, families, may_overlap, unaccounted
from gapwatch.detect.segments.people import People
from gapwatch.detect.segments.usual import DAYS, PER_DAY, QUARTERS

# For this long, a loss's name may change as more is seen.
RENAMED_FOR = PER_DAY + 4
# Two losses that began this near to each other are one.
TOGETHER = timedelta(hours=4)
# Once the total is known to be down, this much evidence is enough to say where.
NEEDED_TO_EXPLAIN = 10.0
# With this many visits due in each of two segments, and none far from its share, they can be said to be alike.
ENOUGH_TO_COMPARE, ALIKE_ABOVE = 15, 0.7


@dataclass(frozen=True, eq=False)
class SegmentWatch:
    """Judges one property's breakdown. `wait` is how long its apps take to upload."""

    breakdown: Breakdown
    events: Sequence[str]
    wait: timedelta
    strictness: float
    # Before this, the breakdown has too little history to judge.
    since: datetime
    _days: dict[tuple[object, ...], SegmentDay] = field(default_factory=dict)

    @lazy
    def people(self) -> People:
        return People(self.breakdown)

    def forget(self) -> None:
        """Free what has been worked out."""
        self._days.clear()
        self.breakdown.forget()

    def look(self, event: str | None, until: datetime, past: Sequence[Deviation] = (), days: int = 1) -> Look:
        """The last `days` before `until`. The `past` losses are left out of what is usual."""
        last = quarter_of(until)
        day = (last - 1) // PER_DAY
        ignored = tuple(
            (segment, quarter_of(loss.started_at), min(quarter_of(loss.ended_at or until), day * PER_DAY))
            for loss in past
            if loss.subject.event in (None, event) and quarter_of(loss.started_at) < day * PER_DAY
            for segment in loss.subject.where
        )
        if (day, event, ignored) not in self._days:
            for key in [key for key in self._days if key[0] != day or key[1] == event]:
                del self._days[key]
            of_any = self.look(None, until, past).day if event else None
            self._days[day, event, ignored] = SegmentDay(self.people, day, event, ignored, of_any)
        return Look(self._days[day, event, ignored], quarter_of(until - self.wait), last, days * PER_DAY)

    def new_losses(
        self, until: datetime, known: Sequence[Deviation], past: Sequence[Deviation], drops: Sequence[Deviation]
    ) -> list[SegmentLoss]:
        """What is down at `until` that no `known` loss accounts for. `drops` of a whole lower the evidence needed."""
        found: list[SegmentLoss] = []
        for event in (None, *self.events):
            if not self.breakdown.has(visits_with(event)):
                continue
            look = self.look(event, until, past)
            if not look.segments:
                continue
            starts = self._explaining(look, drops) | localise.alarms(look, self.strictness)
            while starts and (loss := self._next(self.look(event, until, past, DAYS_BACK), starts, [*known, *found])):
                found.append(loss)
        return found

    def followed(
        self, loss: SegmentLoss, until: datetime, others: Sequence[Deviation], past: Sequence[Deviation]
    ) -> SegmentLoss:
        """A known loss's latest figures and, while it is young, its best name."""
        look = self.look(loss.subject.event, until, past, DAYS_BACK)
        latest, start = follow(loss, look), quarter_of(loss.started_at)
        end = quarter_of(latest.ended_at) if latest.ended_at else look.last
        if look.last - start > RENAMED_FOR + 8 or end <= start or not look.segments:
            return latest
        own = families(loss.subject.where[0])
        known = [replace(one, ended_at=None) for one in others if one.subject.where and one.overlaps(latest)]
        allowed = [
            row
            for row, segment in enumerate(look.segments)
            if segment in loss.subject.where
            or (families(segment) & own and not any(accounts_for(one, look, row, start) for one in known))
        ]
        named = best_name(look, allowed, start, end)
        if (
            named is None
            or named.evidence < NEEDED_TO_EXPLAIN
            or {look.segments[row] for row in named.rows} == set(loss.subject.where)
        ):
            return latest
        return follow(describe(look, named), look)

    def joined(
        self, loss: SegmentLoss, new: SegmentLoss, until: datetime, past: Sequence[Deviation]
    ) -> SegmentLoss | None:
        """A young loss with a new one taken in, if the two are of the same dimensions and began together."""
        is_alike = (loss.subject.event, dimensions(loss.subject.where[0])) == (
            new.subject.event,
            dimensions(new.subject.where[0]),
        )
        is_young = not loss.ended_at and quarter_of(until) - quarter_of(loss.started_at) <= RENAMED_FOR
        look = self.look(loss.subject.event, until, past, DAYS_BACK)
        segments = [*loss.subject.where, *new.subject.where]
        if not (
            is_alike
            and is_young
            and abs(new.started_at - loss.started_at) <= TOGETHER
            and set(segments) <= set(look.segments)
        ):
            return None
        start = quarter_of(loss.started_at)
        rows = [look.segments.index(segment) for segment in segments]
        return follow(describe(look, localise.together(look, rows, start, slice(start - look.first, None))), look)

    def accepted(self, loss: SegmentLoss, until: datetime) -> SegmentLoss:
        """An accepted loss, with `ended_at` set if its segments have been back at any time since."""
        first = max(quarter_of(loss.counted_until or loss.started_at), quarter_of(until) - DAYS * PER_DAY)
        back = first_return(loss, self.people, first, quarter_of(until - self.wait))
        return loss if back is None else replace(loss, ended_at=start_of(back))

    def fell_alike(self, drop: Deviation, until: datetime) -> bool:
        """Whether enough has been seen of a drop to say that every segment has its usual share of what is left."""
        look = self.look(drop.subject.event, until)
        span = slice(max(quarter_of(drop.started_at) + 1 - look.first, 0), None)
        observed, expected = (one[:, span].sum(axis=-1) for one in (look.observed, look.expected))
        is_large = expected >= ENOUGH_TO_COMPARE
        kinds = {dimensions(segment) for segment, large in zip(look.segments, is_large, strict=True) if large}
        margin = np.maximum((1 - ALIKE_ABOVE) * expected, 3 * np.sqrt(expected))
        return bool(kinds - {("platform",)}) and bool(np.all((observed >= expected - margin)[is_large]))

    def _explaining(self, look: Look, drops: Sequence[Deviation]) -> dict[int, int]:
        """The segments that are down enough to account for much of a drop of a whole or a platform, with its start."""
        starts: dict[int, int] = {}
        for drop in drops:
            first = max(quarter_of(drop.started_at + QUARTER / 2) - look.first, 0)
            if drop.subject.event != look.day.event or first >= look.length:
                continue
            observed, expected, rest = (
                one[:, first:].sum(axis=-1) for one in (look.observed, look.expected, look.rest)
            )
            own = [row for row, segment in enumerate(look.segments) if segment in drop.subject.where]
            shortfall = (1 - drop.share) * (expected[own].sum() if own else expected + rest)
            rows = np.flatnonzero(
                (expected - observed >= shortfall / 2) & (observed < localise.OTHERWISE_BELOW * expected)
            )
            weights = localise.weight_of_a_fall(look, rows, np.full(rows.size, first), NEEDED_TO_EXPLAIN)
            starts |= dict.fromkeys(rows[weights > NEEDED_TO_EXPLAIN].tolist(), look.first + first)
        return starts

    def _next(self, look: Look, starts: dict[int, int], known: Sequence[Deviation]) -> SegmentLoss | None:
        """The weightiest loss among the alarms, which are used up on the way."""
        while starts:
            row, start = starts.popitem()
            if any(accounts_for(loss, look, row, start) for loss in known):
                continue
            # What was over before does not belong to it; and one that is older than a day was seen by its last day.
            ends = [quarter_of(loss.ended_at) for loss in known if loss.ended_at and may_overlap(loss, look, row)]
            earliest = max([look.first if start <= look.last - PER_DAY + QUARTERS else look.last - PER_DAY, *ends])
            start = max(start, earliest)
            # The name must be one that could account for this alarm, unless it has raised one itself.
            own = families(look.segments[row])
            allowed = [
                one for one in unaccounted(look, known, start) if one in starts or families(look.segments[one]) & own
            ]
            if row not in allowed or not (named := best_name(look, allowed, start)):
                continue
            named = best_name(look, allowed, localise.likeliest_start(look, named.rows, earliest)) or named
            loss = describe(look, named)
            if named.evidence > NEEDED_TO_EXPLAIN and not localise.has_moved(look, named):
                return follow(loss, look)
            known = [*known, loss]
        return None
