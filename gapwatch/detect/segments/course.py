"""The course of one segment's loss: its figures, a further fall, and its end."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gapwatch.core.breakdown import (
    EVERYTHING,
    QUARTER,
    REVENUE,
    events_named,
    quarter_of,
    start_of,
    visits_with,
)
from gapwatch.core.series import Floats, Trace
from gapwatch.core.subject import Subject
from gapwatch.detect.buckets import ratio, running
from gapwatch.detect.deviation import STRAY_SHARE, Deviation, Relapse
from gapwatch.detect.segments.localise import NEEDED, Named, dimensions
from gapwatch.detect.segments.look import Look, backwards
from gapwatch.detect.segments.people import People
from gapwatch.detect.segments.usual import DAYS, HOURS, PER_DAY, QUARTERS, evidence

# It is back once it has had this share of a poor day's, for so many quarters, with this much evidence of a rise.
BACK_ABOVE, BACK_FOR, BACK_EVIDENCE = 0.7, 2, 10.0
# A relapse is under this share of the level that the loss had been keeping.
RELAPSE_BELOW = 0.2
# "Lately" is a stretch of at least this many quarters and visits due.
LATELY = (12, 60)
# Fewer purchases than this say nothing of where revenue comes from.
FEWEST_PURCHASES = 20


@dataclass(frozen=True, kw_only=True)
class SegmentLoss(Deviation):
    """A loss confined to segments. Its figures are events, though it is judged on visits."""

    # What was usual when it began, as plain JSON values, so that it can be followed for longer than the history.
    details: dict[str, Any] = field(default_factory=dict)


def describe(look: Look, named: Named) -> SegmentLoss:
    """A loss with no figures yet, and all that was usual for its segments."""
    day, rows, past = look.day, list(named.rows), slice(DAYS * PER_DAY)
    shares = np.minimum((day.usual.odds / (1 + day.usual.odds))[:, rows].sum(axis=1), 0.999)
    events, visits = (values[0, rows, past].sum() for values in (day.events, day.visits))
    usual_visits = day.usual.counts[0, rows].sum() * QUARTERS

    def part_of(values: Floats, *, is_lumpy: bool = False) -> float | None:
        """The segments' share of a measure, on the days that they had any. Of a lumpy one, without their best day."""
        own, whole = (one[past].reshape(DAYS, -1).sum(axis=1) for one in (values[rows].sum(axis=0), values[-1]))
        is_present = day.visits[0, rows, past].sum(axis=0).reshape(DAYS, -1).any(axis=1)
        is_present[ratio(own, whole, 0).argmax()] &= not is_lumpy
        return round(float(own[is_present].sum() / whole[is_present].sum()), 3) if whole[is_present].any() else None

    own_events = day.measure(events_named(day.event))
    revenue = day.measure(REVENUE)[0]
    has_revenue = np.count_nonzero(revenue[-1, past]) >= FEWEST_PURCHASES
    names = {
        name.partition(":")[2]
        for block in day.people.breakdown.blocks[-1:]
        for name in block.packed
        if name.startswith("events:")
    }
    details = {
        "odds": (shares / (1 - shares)).round(4).tolist(),
        "caution": round(float(day.usual.caution[0, rows].mean()), 3),
        "events_per_visit": round(float(events / max(visits, 1)), 3),
        "of_visits": round(float(usual_visits / max(usual_visits + _usual_rest(look, shares[0], rows), 1e-9)), 3),
        "of_revenue": part_of(revenue, is_lumpy=True) if has_revenue else None,
        "of_events": {name: part_of(day.measure(events_named(name))[0]) for name in ["", *sorted(names)]},
        "of_the_web": part_of(own_events[1]),
        "of_the_apps": part_of(own_events[0] - own_events[1]),
        "continents": {
            one[0][1]: one[1][1]
            for one in day.segments
            if dimensions(one) == ("country", "continent") and one[:1] in [day.segments[row] for row in rows]
        },
    }
    return SegmentLoss(
        subject=Subject(day.event, tuple(day.segments[row] for row in rows)),
        started_at=start_of(named.start),
        counted_until=start_of(named.start),
        expected=0,
        observed=0,
        usual_per_day=round(float(usual_visits * events / max(visits, 1)), 1),
        details=details,
    )


def _usual_rest(look: Look, shares: Floats, rows: list[int]) -> float:
    """The visits of all the other segments on a usual day."""
    counts = look.day.usual.counts[0, rows].sum(axis=0)
    return float(ratio(counts * (1 - shares), shares, 0).sum() * QUARTERS)


def follow(loss: SegmentLoss, look: Look) -> SegmentLoss:
    """A loss's figures at the end of a look, with `ended_at` set if it is seen to be back."""
    start, counted = quarter_of(loss.started_at), quarter_of(loss.counted_until or loss.started_at)
    if look.last <= start or look.last < counted:
        return loss
    # What is further back than a look reaches has been added up already.
    first = max(start, min(look.first, counted))
    visits, due, rest, events = _counts(loss, look.day.people, first, look.delivered, look.last)
    end = _end(loss, visits, due, rest)
    length = visits.size if end is None else end
    events_due = due * loss.details["events_per_visit"]
    if first == start:
        observed, expected = events[:length].sum(), events_due[:length].sum()
    else:
        observed, expected = (
            total + running(one)[length] - running(one)[counted - first]
            for total, one in ((loss.observed, events), (loss.expected, events_due))
        )

    visits, due, rest = visits[:length], due[:length], rest[:length]
    lately = slice(
        max(min(length - LATELY[0], int(np.searchsorted(-backwards(due), -LATELY[1], "right")) - 1), 0), None
    )
    share = visits[lately].sum() / due[lately].sum() if due[lately].any() else loss.share
    relapses: tuple[Relapse, ...] = ()
    if (fall := _relapse(visits, due, rest)) is not None:
        figures = round(float(events_due[fall:length].sum()), 1), round(events[fall:length].sum())
        relapses = (Relapse(start_of(first + fall), *figures, None if end is None else start_of(first + end)),)
        share = visits[fall:].sum() / due[fall:].sum()
    return replace(
        loss,
        observed=round(observed),
        expected=round(float(expected), 1),
        share=round(float(share), 4),
        counted_until=start_of(first + length),
        ended_at=None if end is None else start_of(first + end),
        relapses=relapses,
    )


def first_return(loss: SegmentLoss, people: People, first: int, last: int) -> int | None:
    """The first quarter from `first` at which the segments had clearly come back, whatever has happened since."""
    visits, due, _, _ = _counts(loss, people, first, last, max(last, first))
    observed, expected = running(visits), running(due * max(loss.details["caution"], BACK_ABOVE))
    # The further the loss's level is from back, the fewer visits tell them apart.
    enough = 2 * NEEDED / max(1 - loss.share, 0.1) ** 3
    stops = np.searchsorted(expected, expected + enough)
    starts = np.flatnonzero(stops < expected.size)
    threshold = max(BACK_ABOVE, (1 + loss.share) / 2) * (expected[stops[starts]] - expected[starts])
    is_back = observed[stops[starts]] - observed[starts] >= threshold
    return first + int(starts[is_back.argmax()]) if is_back.any() else None


def trace(loss: SegmentLoss, people: People, first: int, delivered: int, last: int) -> Trace:
    """The segments' events, beside those expected from what the rest had."""
    _, due, _, events = _counts(loss, people, first, delivered, last)
    expected = (due * loss.details["events_per_visit"]).round(2)
    return Trace(loss.subject, start_of(first), QUARTER.seconds, tuple(events.tolist()), tuple(expected.tolist()))


def _counts(
    loss: SegmentLoss, people: People, first: int, delivered: int, last: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each quarter: the segments' visits, those due, the rest's, and the segments' events."""
    quarters, segments, event = np.arange(first, last), [*loss.subject.where, EVERYTHING], loss.subject.event
    layers, places = (quarters >= delivered).astype(int), quarters - first
    visits, events = (
        people.values(name, segments, first, last)[layers, :, places].T
        for name in (visits_with(event), events_named(event))
    )
    own = visits[:-1].sum(axis=0)
    rest = np.maximum(visits[-1] - own, 0)
    return (
        own,
        np.array(loss.details["odds"])[layers, quarters // QUARTERS % HOURS] * rest,
        rest,
        events[:-1].sum(axis=0),
    )


def _end(loss: SegmentLoss, visits: Floats, due: Floats, rest: Floats) -> int | None:
    """The likeliest quarter from which it has been back, if it clearly is."""
    due = due * max(loss.details["caution"], BACK_ABOVE)
    seen, owed, others = backwards(visits), backwards(due), backwards(rest)
    level = np.minimum((visits.sum() - seen + 0.5) / (due.sum() - owed + 1), BACK_ABOVE)
    weights = np.where(seen >= BACK_ABOVE * owed, evidence(seen, level * owed, others), 0)[: -BACK_FOR + 1 or None]
    if not (weights > BACK_EVIDENCE).any():
        return None
    # Where the counts came nearer to the expectation than to the loss's level.
    balance = running(visits - (1 + level[int(weights.argmax())]) / 2 * due)
    peak = int(balance[: int(weights.argmax()) + 1].argmax())
    end = max(len(balance) - 1 - int(balance[peak:][::-1].argmin()), 1)
    # After a full stop, even a few visits are its return, if chance can explain that there were no more.
    may_be_back = (visits > 0) & (visits >= due - 2 * np.sqrt(due))
    while end > 1 and may_be_back[end - 1] and visits[:end].sum() <= STRAY_SHARE * due[:end].sum():
        end -= 1
    return end


def _relapse(visits: Floats, due: Floats, rest: Floats) -> int | None:
    """The quarter from which it has been far under the level that it had been keeping."""
    seen, owed, others = backwards(visits), backwards(due), backwards(rest)
    had = visits.sum() - seen
    level = np.minimum(ratio(had, due.sum() - owed, 0), 1)
    is_fall = (had >= 2 * NEEDED) & (seen < RELAPSE_BELOW * level * owed) & (np.arange(seen.size) >= QUARTERS)
    weights = np.where(is_fall, evidence(seen, level * owed, others), 0)
    return int(weights.argmax()) if (weights > 2 * NEEDED).any() else None
