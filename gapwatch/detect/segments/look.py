"""One look at every segment: what each had in the last days, beside what was expected of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gapwatch.core.breakdown import EVERYTHING, events_named, visits_with
from gapwatch.core.lazy import lazy
from gapwatch.core.series import Floats
from gapwatch.core.subject import Segment
from gapwatch.detect.buckets import Flags, quantile, ratio
from gapwatch.detect.segments.people import People
from gapwatch.detect.segments.usual import DAYS, HOURS, PER_DAY, PRIOR_VISITS, QUARTERS, Usual, around

# How far back a look can reach.
DAYS_BACK = 3
RECENT = slice((DAYS - DAYS_BACK) * PER_DAY, None)
# A segment that is in fewer of the tables is not judged. An app's version may be that new.
SEEN_IN_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class SegmentDay:
    """The segments' visits, or those with `event`, on one UTC day and the days before; and what was usual.

    Arrays are by layer (all platforms, then the web alone), segment and quarter, and end with the day.
    """

    people: People
    day: int
    event: str | None
    # For each segment that has had a known loss: its first and last quarter.
    ignored: Sequence[tuple[Segment, int, int]] = ()
    # With an event: the same day for visits of any kind.
    of_any: "SegmentDay | None" = None

    @property
    def first(self) -> int:
        """The first quarter of the history."""
        return (self.day - DAYS) * PER_DAY

    @lazy
    def segments(self) -> list[Segment]:
        seen = self.people.breakdown.days_seen(self.first, self.day * PER_DAY)
        often = SEEN_IN_SHARE * seen[EVERYTHING]
        return sorted(one for one, tables in seen.items() if one and (tables >= often or is_version(one)))

    @lazy
    def visits(self) -> Floats:
        """From `first`, with everything as the last segment."""
        return self.measure(visits_with(self.event))

    @lazy
    def events(self) -> Floats:
        return self.measure(events_named(self.event))

    @lazy
    def usual(self) -> Usual:
        is_ignored: Flags = np.zeros((len(self.segments), DAYS), bool)
        for segment, first, last in self.ignored:
            if segment in self.segments:
                days = (max((quarter - self.first) // PER_DAY, 0) for quarter in (first, last + PER_DAY - 1))
                is_ignored[self.segments.index(segment), slice(*days)] = True
        past = self.visits[..., : DAYS * PER_DAY]
        return Usual.of(past[:, :-1], past[:, -1:], is_ignored, list(map(is_version, self.segments)))

    @lazy
    def observed(self) -> Floats:
        return self.visits[:, :-1, RECENT]

    @lazy
    def rest(self) -> Floats:
        return np.maximum(self.visits[:, -1:, RECENT] - self.observed, 0)

    @lazy
    def expected(self) -> Floats:
        """Given what all the rest had."""
        expected: Floats = _by_quarter(self.usual.odds) * self.rest
        if self.of_any:
            # A segment that has fewer visits of any kind has fewer with the event too, and that is another finding.
            expected *= np.minimum(
                ratio(_with_the_last(self.of_any.observed), _with_the_last(self.of_any.expected), 1), 1
            )
        return expected

    @lazy
    def cautious(self) -> Floats:
        """What a poor day would bring, or these hours of this weekday if they are poorer."""
        hours = self.visits.reshape(2, -1, DAYS + 1, HOURS, QUARTERS).sum(axis=-1)
        own, due = hours[:, :-1], self.usual.odds[:, :, None] * np.maximum(hours[:, -1:] - hours[:, :-1], 0)
        days = range(DAYS - DAYS_BACK, DAYS + 1)
        weekday = [[day - lag for lag in (7, 14) if day >= lag] for day in days]
        seen, owed = (np.stack([around(one[:, :, lags].sum(axis=2)) for lags in weekday], axis=2) for one in (own, due))
        shares = np.repeat(
            ((seen + PRIOR_VISITS) / (owed + PRIOR_VISITS)).reshape(*own.shape[:2], -1), QUARTERS, axis=-1
        )
        is_version_row = np.array(list(map(is_version, self.segments)))[:, None]
        caution = self.usual.caution[..., None]
        return np.asarray(
            self.expected * np.where(is_version_row, caution, np.minimum(caution, np.maximum(shares, caution / 3)))
        )

    @lazy
    def usual_whole(self) -> Floats:
        """For everything alone: the median day's count, or this weekday's if that is lower."""
        hours = self.visits[:, -1].reshape(2, DAYS + 1, HOURS, QUARTERS).mean(axis=-1)
        hours = np.where(hours.any(axis=-1, keepdims=True), hours, np.nan)
        median = np.nan_to_num(quantile(hours[:, :DAYS].swapaxes(1, 2), 0.5))
        days = range(DAYS - DAYS_BACK, DAYS + 1)
        usual = [
            np.fmin(median, np.fmax(hours[:, day - 7], hours[:, day - 14 if day >= 14 else day - 7])) for day in days
        ]
        return np.repeat(np.concatenate(usual, axis=-1), QUARTERS, axis=-1)[:, None]

    @lazy
    def usual_counts(self) -> Floats:
        """Whatever the rest had."""
        odds = _by_quarter(self.usual.odds)
        return np.asarray(odds / (1 + odds) * self.usual_whole)

    @lazy
    def events_per_visit(self) -> Floats:
        """For each segment, on its median day."""
        events, visits = (
            one[0, :-1, : DAYS * PER_DAY].reshape(-1, DAYS, PER_DAY).sum(axis=-1) for one in (self.events, self.visits)
        )
        return np.nan_to_num(quantile(ratio(events, visits), 0.5), nan=1)

    def measure(self, name: str) -> Floats:
        return self.people.values(name, [*self.segments, EVERYTHING], self.first, (self.day + 1) * PER_DAY)


@dataclass(frozen=True, eq=False)
class Look:
    """A day's arrays by segment and quarter, up to `last`. From `delivered` on apps are left out, as they are late."""

    day: SegmentDay
    delivered: int
    last: int
    length: int = PER_DAY

    @property
    def first(self) -> int:
        return self.last - self.length

    @property
    def segments(self) -> list[Segment]:
        return self.day.segments

    @lazy
    def observed(self) -> Floats:
        return self.cut(self.day.observed)

    @lazy
    def rest(self) -> Floats:
        return self.cut(self.day.rest)

    @lazy
    def expected(self) -> Floats:
        return self.cut(self.day.expected)

    @lazy
    def cautious(self) -> Floats:
        return self.cut(self.day.cautious)

    @lazy
    def usual_counts(self) -> Floats:
        return self.cut(self.day.usual_counts)

    @lazy
    def usual_whole(self) -> Floats:
        return np.asarray(self.cut(self.day.usual_whole)[0])

    @lazy
    def events(self) -> Floats:
        return self.cut(self.day.events)[:-1]

    def cut(self, values: Floats) -> Floats:
        """From one of the day's arrays."""
        start = (self.day.day + 1) * PER_DAY - values.shape[-1]
        first, last = self.first - start, self.last - start
        split = min(max(self.delivered - start, first), last)
        return np.concatenate([values[0, :, first:split], values[1, :, split:last]], axis=-1)


def is_version(segment: Segment) -> bool:
    return any(dimension == "app_version" for dimension, _ in segment)


def backwards(values: Floats) -> Floats:
    """For each quarter, the sum from it to the last."""
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


def _by_quarter(hours: Floats) -> Floats:
    """From a value for each hour of the day, one for each quarter of the recent days."""
    return np.tile(np.repeat(hours, QUARTERS, axis=-1), DAYS_BACK + 1)


def _with_the_last(values: Floats) -> Floats:
    """Each quarter, with the three before it."""
    totals = np.cumsum(values, axis=-1)
    totals[..., QUARTERS:] -= totals[..., :-QUARTERS].copy()
    return totals
