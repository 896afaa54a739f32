"""One share that a kind watches, and a stretch in which it has risen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from gapwatch.core.series import Floats
from gapwatch.core.subject import Segment
from gapwatch.detect.buckets import Flags
from gapwatch.detect.forecasted import STRICTNESS
from gapwatch.detect.segments.usual import HOURS
from gapwatch.detect.shares import NEVER, Shares, ShareTest, ShareWatch
from gapwatch.findings.broken_data.period import Period
from gapwatch.findings.finding import Finding
from gapwatch.findings.standing import About

# Gives a measure's values by its name, with the steps along the last axis.
Reader = Callable[[str], Floats]


@dataclass(frozen=True, eq=False)
class Signal:
    """A share, and its test. Signals of one kind, event and field are ways of seeing the same trouble."""

    about: About
    test: ShareTest
    judged: Shares
    # What the figures are taken from, if not from what is judged.
    counted: Shares | None = None
    # Set where the history has no say in what is usual.
    usual: float | None = None
    # The same share from the measures of visits, to say where it has risen.
    in_segments: Callable[[Reader], Shares] | None = None
    # What must stay as it was for as long as a finding is followed.
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.about.event or ''}:{self.about.field or ''}"

    @property
    def figures(self) -> Shares:
        return self.counted or self.judged


@dataclass(frozen=True, eq=False)
class Stretch:
    """The steps of a period, up to a look, in which a signal has risen."""

    period: Period
    signal: Signal
    steps: slice
    # The steps of the history that were as usual.
    is_ordinary: Flags
    where: tuple[Segment, ...] = ()

    def usual_ratio(self, top: Floats, bottom: Floats) -> float:
        """The one to the other, in the ordinary steps before the stretch."""
        before = self.is_ordinary & (np.arange(self.period.size) < self.steps.start)
        return float(top[before].sum() / max(bottom[before].sum(), 1))

    def against_usual(self, values: Floats) -> float:
        """Their sum in the stretch, as a multiple of that for the same times of an ordinary day."""
        by_day = self.period.days, -1
        days = self.is_ordinary.reshape(by_day).sum(axis=0)
        usual = np.tile((values * self.is_ordinary).reshape(by_day).sum(axis=0) / np.maximum(days, 1), by_day[0])
        return float(values[self.steps].sum() / max(usual[self.steps].sum(), 1))


def about_of(finding: Finding) -> About:
    return About(finding.details.get("signal", ""), finding.subject.event, finding.field, finding.renamed_to)


def watch_of(signal: Signal, period: Period, known: Sequence[Finding]) -> ShareWatch:
    """A signal's detector. The `known` findings of its trouble, oldest first, are neither found again nor learned."""
    is_known, is_unusual = np.zeros((2, period.size), bool)
    fixed = None if signal.usual is None else np.full(HOURS, signal.usual)

    def watch(fallback: Floats | None) -> ShareWatch:
        strictness = STRICTNESS[period.seen.stream.tuning.sensitivity]
        flags = is_known, is_unusual, fallback, fixed is not None
        return ShareWatch(signal.judged, signal.test, period.hours, period.days, strictness, *flags)

    fallback = fixed
    for finding in known:
        is_own = about_of(finding) == signal.about
        steps = period.steps(finding.started_at, finding.ended_at or period.time_of(period.size))
        usual = np.array(finding.details["usual"])
        if finding.new_normal and finding is known[-1]:
            back = watch(None).course(steps.stop, usual).end if is_own and steps.stop < period.size else NEVER
            if back >= NEVER:
                # The accepted level is the usual one, until the old one is back.
                is_known[: steps.stop] = is_unusual[: steps.start] = True
                return watch(np.full(HOURS, 1 - finding.share) if is_own else fixed)
            steps = slice(steps.start, back)
        is_known[: steps.stop] = is_unusual[steps] = True
        fallback = usual if is_own and fixed is None else fallback
    return watch(fallback)


def alarm_of(finding: Finding) -> datetime:
    return datetime.fromisoformat(finding.details["alarm_at"])
