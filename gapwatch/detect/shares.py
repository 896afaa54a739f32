"""The test for a rise in a share: so many bad of so many cases, in each step of time, against the usual share.

Evidence is a log likelihood ratio, added up from wherever it last stood at zero (a CUSUM). Each answer depends only
on the steps before it, so it is the same whether or not the later ones have come.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gapwatch.core.lazy import lazy
from gapwatch.core.series import Floats
from gapwatch.detect.buckets import Flags, ratio, running
from gapwatch.detect.segments.usual import HOURS, around

# From the usual share, a higher one.
Level = Callable[[Floats], Floats]

# A usual share needs this much history.
FEWEST_DAYS, FEWEST_CASES = 3, 15
# An hour's own share has to outweigh this many cases at the day's.
PRIOR_CASES = 100
# A rise needs this many times the evidence that the history's third worst day gave, so what recurs is no news.
ABOVE_THE_HISTORY = 2.2
BACK_EVIDENCE = 7.0
# A rise is severe once it has this much evidence that over half of what was sound is bad.
SEVERE_EVIDENCE = 8.0
NEVER = 10**9


def losing(part: float) -> Level:
    """The share at which a part of what is usually sound has gone bad."""
    return lambda usual: usual + part * (1 - usual)


def times(factor: float, plus: float = 0) -> Level:
    """The share whose odds are the usual odds times a factor, plus a little."""

    def level(usual: Floats) -> Floats:
        bad = factor * usual + plus * (1 - usual)
        return bad / (bad + 1 - usual)

    return level


@dataclass(frozen=True, eq=False)
class Shares:
    """So many bad of so many cases, with the steps along the last axis."""

    bad: Floats
    cases: Floats

    def scaled(self, weights: Floats | float) -> "Shares":
        return Shares(self.bad * weights, self.cases * weights)

    def capped(self, most: float) -> "Shares":
        """With no step worth more than so many cases."""
        return self.scaled(np.minimum(ratio(np.array(most), self.cases, 1), 1))


@dataclass(frozen=True)
class ShareTest:
    """How far a share may wander, the levels that mean a fault, lowest first, and the evidence that is needed."""

    tolerated: Level
    broken: Sequence[Level]
    needed: float
    # The cases of one step may share a cause, such as one visitor, so they count as at most this many.
    most_cases: float
    back_evidence: float = BACK_EVIDENCE


@dataclass(frozen=True)
class Course:
    """The steps by which a rise was seen to be severe, and to be over; and its last step. Each may be NEVER."""

    severe: int
    over: int
    end: int


@dataclass(frozen=True)
class Rise:
    """A rise from step `start`, which was seen once `alarm` steps had passed."""

    start: int
    alarm: int
    course: Course


@dataclass(frozen=True, eq=False)
class ShareWatch:
    """Judges some whole days of one share. All but the last are its history."""

    shares: Shares
    test: ShareTest
    # The hour of the day of each step.
    hours: np.typing.NDArray[np.intp]
    days: int
    strictness: float
    # The steps that are not judged, and those that say nothing of what is usual.
    is_known: Flags
    is_unusual: Flags
    # The usual share by hour where the history is too short or, with `is_fixed`, whatever the history.
    fallback: Floats | None = None
    is_fixed: bool = False

    @lazy
    def judged(self) -> Shares:
        return self.shares.capped(self.test.most_cases)

    @lazy
    def is_ordinary(self) -> Flags:
        """The steps of the history, but for known faults and the days that look like one."""
        weights = ~self.is_unusual
        bad, cases = (self._by_day(one * weights).sum(axis=1) for one in (self.judged.bad, self.judged.cases))
        is_ordinary = (cases > 0) & (np.arange(self.days) < self.days - 1)
        if is_ordinary.any():
            median = np.median((bad / np.maximum(cases, 1e-9))[is_ordinary], keepdims=True)
            limit = (self.test.tolerated(median) + self.test.broken[0](median)) / 2
            is_ordinary &= bad <= limit * cases + 2 * np.sqrt(limit * (1 - limit) * cases)
        return np.asarray(np.repeat(is_ordinary, weights.size // self.days) & weights)

    @lazy
    def usual(self) -> Floats | None:
        """The usual share in each hour of the day. None if it is not known."""
        bad, cases = self.judged.bad * self.is_ordinary, self.judged.cases * self.is_ordinary
        if self.is_fixed or cases.sum() < FEWEST_CASES or self._by_day(cases).any(axis=1).sum() < FEWEST_DAYS:
            return self.fallback
        # Having seen no bad case does not mean that there are none.
        overall = (bad.sum() + 0.5) / (cases.sum() + 0.5)
        bad_by_hour, by_hour = (around(np.bincount(self.hours, one, HOURS).astype(float)) for one in (bad, cases))
        return np.asarray((bad_by_hour + PRIOR_CASES * overall) / (by_hour + PRIOR_CASES))

    @lazy
    def rises(self) -> list[Rise]:
        """Each rise in turn. The next can begin only when the last is over."""
        if not (self.judged.bad * ~self.is_known).any() or self.usual is None:
            return []
        tolerated = self.test.tolerated(self.usual)
        evidence = np.array([self._evidence(level(self.usual), tolerated) for level in self.test.broken])
        evidence[:, self.is_known] = -1e3
        needed = self.test.needed * self.strictness
        if _piled_up(evidence).max() <= needed:
            return []
        bars = np.maximum(ABOVE_THE_HISTORY * self._recurring(evidence), needed)[:, None]

        rises, first = [], 0
        while first < self.hours.size and (is_over_bar := (piles := _piled_up(evidence[:, first:])) > bars).any():
            alarm = int(is_over_bar.any(axis=0).argmax())
            start = first + _pile_start(piles[int((piles[:, alarm] / bars[:, 0]).argmax()), :alarm])
            rises.append(Rise(start, first + alarm + 1, self.course(start, self.usual, first + alarm + 1)))
            first = rises[-1].course.over
        return [rise for rise in rises if self.is_fixed or self._has_a_before(rise)]

    def course(self, start: int, usual: Floats, alarm: int = 0) -> Course:
        """How a rise went on from step `start`. Nothing before `alarm` can end it."""
        overall = np.array(usual.mean())
        bad, cases = (running(one[start:])[1:] for one in (self.judged.bad, self.judged.cases))
        lowest, by_step = self.test.broken[0](usual)[self.hours[start:]], usual[self.hours[start:]]
        # A return is told from the level that the rise has kept, but not from one that a partial fix would beat.
        kept = np.clip((bad + 6 * overall) / (cases + 6), lowest, np.maximum(lowest, losing(0.7)(by_step)))
        back = _weighed(self.judged, start, self.test.tolerated(by_step), kept)
        back[: max(alarm - start, 0)] = 0
        piles = _piled_up(back)
        over = _first(piles > self.test.back_evidence)
        end = _pile_start(piles[:over]) if over < NEVER else NEVER
        if over < NEVER:
            # It ended after its last bad case, and not when the next sound one happened to come.
            end = 1 + int(np.flatnonzero(np.r_[1, self.judged.bad[start + 1 : start + end]])[-1])
        severe = _first(_piled_up(self._evidence(losing(0.65)(usual), losing(0.35)(usual))[start:]) > SEVERE_EVIDENCE)
        return Course(start + severe + 1 if severe < over else NEVER, start + over + 1, start + end)

    def _evidence(self, level: Floats, against: Floats) -> Floats:
        """For each step, that the share is at one level and not another. The levels are by hour."""
        return _weighed(self.judged, 0, level[self.hours], against[self.hours])

    def _recurring(self, evidence: Floats) -> Floats:
        """For each level, the most evidence within the history's third worst day."""
        if self.is_fixed:
            return np.zeros(len(evidence))
        peaks = _piled_up(self._by_day(evidence * ~self.is_unusual)[:, :-1]).max(axis=-1)
        return np.sort(peaks, axis=-1)[:, -3]

    def _has_a_before(self, rise: Rise) -> bool:
        """What was so from the first day is not a change."""
        cases = self.judged.cases
        return self.fallback is not None or bool(cases[: max(rise.start - cases.size // self.days, 0)].any())

    def _by_day(self, values: Floats) -> Floats:
        return values.reshape(*values.shape[:-1], self.days, -1)


def likelihood(bad: Floats, cases: Floats, share: Floats) -> Floats:
    """The log likelihood of some counts at a share."""
    share = np.clip(share, 1e-6, 1 - 1e-6)
    return np.asarray(bad * np.log(share) + (cases - bad) * np.log1p(-share))


def _weighed(shares: Shares, first: int, level: Floats, against: Floats) -> Floats:
    bad, cases = shares.bad[first:], shares.cases[first:]
    return likelihood(bad, cases, level) - likelihood(bad, cases, against)


def _piled_up(evidence: Floats) -> Floats:
    """Along the last axis, the sum since it was last at zero."""
    totals = np.cumsum(evidence, axis=-1)
    return np.asarray(totals - np.minimum(np.minimum.accumulate(totals, axis=-1), 0))


def _pile_start(piles: Floats) -> int:
    """The step after the last at which there was no evidence."""
    return int(np.flatnonzero(np.r_[True, piles < 1e-6])[-1])


def _first(flags: Flags) -> int:
    return int(flags.argmax()) if flags.any() else NEVER
