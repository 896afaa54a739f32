"""The base of the kinds that find broken data. Each names some shares, and this finds, follows and ends their rises."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, ClassVar

import numpy as np

from gapwatch.core.series import Trace
from gapwatch.core.subject import Subject
from gapwatch.core.tally import Tally
from gapwatch.core.time import DAY, HOUR, Window
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.detect.shares import NEVER, Course, Rise, ShareWatch
from gapwatch.findings.broken_data import wording
from gapwatch.findings.broken_data.locate import located
from gapwatch.findings.broken_data.period import WAITS, Pace, Period, look_of
from gapwatch.findings.broken_data.signal import Signal, Stretch, about_of, alarm_of, watch_of
from gapwatch.findings.case import Case, Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import C, FindingKind, Judgement, Words
from gapwatch.findings.observation import Observation
from gapwatch.findings.segment_losses import next_look
from gapwatch.findings.standing import About, Problem, StandingRules

# For this long, a finding's `where` may change as more is seen.
LOCATED_FOR = 2 * DAY
# Nobody is woken for what has lasted less than this.
CRITICAL_AFTER = HOUR


@dataclass(frozen=True, eq=False)
class _Watched:
    """A kind's signals in one period, each with its detector."""

    period: Period
    # The findings that were known when it was made.
    known: object
    watches: dict[About, tuple[Signal, ShareWatch]]


class BrokenData(FindingKind, StandingRules):
    """Data that arrives, but is wrong. A subclass gives its signals by the pace at which their columns are read."""

    group = "broken_data"
    verdict = Verdict.COLLECTION
    is_in_stream = False
    # Those of its tallies that `daily` reads, which are all that `backtest` pays for.
    daily_tallies: Sequence[Tally] = ()
    _by_code: ClassVar[dict[str, "BrokenData"]] = {}

    def __init__(self) -> None:
        self._by_code[self.code] = self

    def at_every_check(self, period: Period, known: Sequence[Finding]) -> Iterable[Signal]:
        """Its signals from the measures of buckets. Those of the `known` findings must be among them."""
        return ()

    def hourly(self, period: Period, known: Sequence[Finding]) -> Iterable[Signal]:
        """The same, from the measures of visits."""
        return ()

    def daily(self, period: Period, known: Sequence[Finding]) -> Iterable[Signal]:
        """The same, from the tallies."""
        return ()

    def examine(self, stretch: Stretch, seen: Observation) -> dict[str, Any] | None:
        """The details of a new finding, or None if the rise is not this kind of fault after all."""
        return {}

    def may_be_critical(self, finding: Finding) -> bool:
        """Whether it is worth waking people for, once most cases are bad."""
        return False

    def facts(self, finding: Finding) -> str:
        """Any sentences to follow its figures."""
        return ""

    def public_code(self, finding: Finding) -> str:
        return self.code

    def find(self, seen: Observation) -> Iterable[Finding]:
        found: dict[str, Finding] = {}
        for finding in self.candidates(seen):
            found.setdefault(finding.key, finding)
        return found.values()

    def candidates(self, seen: Observation) -> Iterator[Finding]:
        """What each signal finds. Several may be the same trouble."""
        for pace in Pace:
            if not (look := look_of(seen, pace)):
                continue
            watched = self._watched(seen, pace, look)
            period, last = watched.period, watched.period.step_of(look)
            last_look = period.step_of(min(seen.since, look) - WAITS[pace])
            for signal, watch, rise in self._rises(watched):
                is_new = last_look < rise.alarm <= last
                # One that was not confirmed when it was new waits for a read of the visits.
                if is_new or (rise.alarm <= last < rise.course.over and (pace is Pace.DAILY or seen.looks)):
                    steps = slice(rise.start, rise.course.end if rise.course.over <= last else last)
                    stretch = located(Stretch(period, signal, steps, watch.is_ordinary), seen)
                    if (details := self.examine(stretch, seen)) is not None:
                        yield self._counted(self._named(stretch, watch, rise, details), watched, look)

    def has_new_alarm(self, seen: Observation) -> bool:
        """Whether the counts since the last check have raised an alarm, which calls for a read of the visits now."""
        if not seen.measured:
            return False
        watched = self._watched(seen, Pace.EVERY_CHECK, seen.until)
        first, last = map(watched.period.step_of, (seen.since, seen.until))
        return any(first < rise.alarm <= last for _, _, rise in self._rises(watched))

    def follow(self, finding: Finding, seen: Observation) -> Finding:
        pace = Pace(finding.details["pace"])
        look = look_of(seen, pace)
        if look is None or look < (finding.counted_until or look):
            return finding
        watched = self._watched(seen, pace, look)
        if about_of(finding) not in watched.watches:
            return finding
        followed = self._counted(finding, watched, look)
        if look_of(seen, Pace.HOURLY) and look - finding.started_at < LOCATED_FOR and not followed.ended_at:
            signal, watch = watched.watches[about_of(finding)]
            stretch = Stretch(watched.period, signal, watched.period.steps(finding.started_at, look), watch.is_ordinary)
            if signal.in_segments:
                return replace(followed, confined_to=located(stretch, seen).where)
        return followed

    def next_change(self, followed: Sequence[Finding], seen: Observation) -> datetime | None:
        moments = [look for look in seen.daily_looks if look > seen.until][:1]
        if seen.segments:
            moments.append(next_look(seen.stream.total, max(seen.until, seen.segments.since)))
        if seen.measured:
            moments += self._next_in_the_counts(followed, seen)
        return min(moments, default=None)

    def judge(self, findings: Sequence[Finding], seen: Observation) -> Judgement:
        return Judgement(self.verdict)

    def explanation(self, finding: Finding, told: Sequence[Finding], seen: Observation) -> Finding | None:
        return None

    def events_lost(self, findings: Sequence[Finding]) -> int:
        return 0

    def settle(self, before: Case, case: C, seen: Observation) -> C:
        return case

    def chart(self, finding: Finding, seen: Observation, window: Window) -> Trace | None:
        pace = Pace(finding.details["pace"])
        is_read = {Pace.EVERY_CHECK: seen.measured, Pace.HOURLY: seen.segments, Pace.DAILY: seen.tallies}[pace]
        if not is_read:
            return None
        period = Period.ending_after(window.end.replace(minute=0) if pace is Pace.DAILY else window.end, seen, pace)
        signals: Iterable[Signal] = getattr(self, pace)(period, [finding])
        steps = slice(period.step_of(window.start), period.step_of(window.end))
        for signal in signals:
            if signal.about == about_of(finding):
                usual = (finding.details["usual_ratio"] * signal.figures.cases[steps]).round(2)
                values = tuple(signal.figures.bad[steps].tolist()), tuple(usual.tolist())
                title = self.chart_title(finding)
                return Trace(finding.subject, period.time_of(steps.start), period.width.seconds, *values, title=title)
        return None

    def chart_title(self, finding: Finding) -> str:
        return self.label(finding)

    def label(self, finding: Finding) -> str:
        return self.problem(about_of(finding)).title

    def headline(self, finding: Finding, telling: Telling) -> str:
        return f"{self.label(finding)}{wording.place(finding)} {telling.span(finding.started_at, finding.ended_at)}"

    def figures(self, finding: Finding, telling: Telling) -> str:
        counts = wording.figures(finding, self.problem(about_of(finding)), telling)
        return " ".join(filter(None, (counts, self.facts(finding), wording.where(finding))))

    def brief_figures(self, finding: Finding) -> str:
        cases = self.problem(about_of(finding)).cases
        return f"{finding.observed:,} of {finding.details['cases']:,} {cases}; usually {finding.expected:,.0f}."

    def words(self, telling: Telling) -> Words:
        problems: list[Problem] = [self._by_code[one.kind].problem(about_of(one)) for one in telling.case.current]
        return wording.of_case(telling, problems)

    def _watched(self, seen: Observation, pace: Pace, look: datetime) -> _Watched:
        """Made once a day, and again whenever a finding begins or ends."""
        period = Period.ending_after(look, seen, pace)
        broken = [one for one in (*seen.earlier, *seen.going_on) if one.kind in self._by_code]
        stamp = [(one.identity, one.started_at, one.ended_at) for one in broken]
        watched = seen.worked_out.get((self.code, pace))
        if isinstance(watched, _Watched) and (watched.period.start, watched.known) == (period.start, stamp):
            return watched

        known = sorted((one for one in broken if one.test == self.test), key=lambda one: one.started_at)
        by_key = defaultdict(list)
        for finding in known:
            by_key[finding.key].append(finding)
        signals: Iterable[Signal] = getattr(self, pace)(period, [one for one in known if one.kind == self.code])
        watches = {signal.about: (signal, watch_of(signal, period, by_key[signal.key])) for signal in signals}
        seen.worked_out[self.code, pace] = watched = _Watched(period, stamp, watches)
        return watched

    def _rises(self, watched: _Watched) -> Iterator[tuple[Signal, ShareWatch, Rise]]:
        return ((signal, watch, rise) for signal, watch in watched.watches.values() for rise in watch.rises)

    def _named(self, stretch: Stretch, watch: ShareWatch, rise: Rise, details: dict[str, Any]) -> Finding:
        """A finding with no figures yet, and all that was usual, so that it can be followed beyond the history."""
        signal, period = stretch.signal, stretch.period
        assert watch.usual is not None
        usual_ratio = 0 if signal.usual == 0 else stretch.usual_ratio(signal.figures.bad, signal.figures.cases)
        usual = {
            "signal": signal.about.test,
            "pace": period.pace.value,
            "alarm_at": period.time_of(rise.alarm).isoformat(),
            "usual": watch.usual.round(5).tolist(),
            "usual_ratio": round(usual_ratio, 6),
        }
        return self.finding(
            subject=Subject(signal.about.event),
            field=signal.about.field,
            renamed_to=signal.about.renamed_to,
            key=signal.key,
            started_at=period.time_of(rise.start),
            severity=Severity.WARNING,
            expected=0,
            observed=0,
            confined_to=stretch.where,
            details=usual | signal.details | details,
        )

    def _course(self, finding: Finding, watched: _Watched) -> Course:
        period, (_, watch) = watched.period, watched.watches[about_of(finding)]
        start = period.step_of(finding.started_at)
        course = watch.course(start, np.array(finding.details["usual"]), period.step_of(alarm_of(finding)))
        earliest = (finding.started_at + CRITICAL_AFTER - period.start) // period.width
        is_critical = self.may_be_critical(finding) and earliest < course.end
        return replace(course, severe=max(course.severe, earliest) if is_critical else NEVER)

    def _counted(self, finding: Finding, watched: _Watched, look: datetime) -> Finding:
        """A finding with its figures up to a look, and with `ended_at` set if it is seen to be over by then."""
        period, (signal, _) = watched.period, watched.watches[about_of(finding)]
        course, last = self._course(finding, watched), period.step_of(look)
        start, stop = period.step_of(finding.started_at), course.end if course.over <= last else last

        def total(values: np.typing.NDArray[np.float64], so_far: float) -> float:
            if finding.started_at >= period.start:
                return float(values[start:stop].sum())
            # What is further back than the period has been added up already.
            counted = period.step_of(finding.counted_until or finding.started_at)
            return max(so_far + float(values[:stop].sum() - values[:counted].sum()), 0)

        cases = total(signal.figures.cases, finding.details.get("cases", 0))
        lately = slice(max(start, stop - 2 * period.per_day), stop)
        bad, of = signal.judged.bad[lately].sum(), signal.judged.cases[lately].sum()
        return replace(
            finding,
            observed=round(total(signal.figures.bad, finding.observed)),
            expected=round(finding.details["usual_ratio"] * cases, 1),
            share=round(float(1 - bad / of), 4) if of else finding.share,
            severity=Severity.CRITICAL if course.severe <= last else finding.severity,
            counted_until=period.time_of(stop),
            ended_at=period.time_of(stop) if course.over <= last else None,
            details=finding.details | {"cases": round(cases)},
        )

    def _next_in_the_counts(self, followed: Sequence[Finding], seen: Observation) -> list[datetime]:
        after = seen.until + seen.stream.total.width
        watched = self._watched(seen, Pace.EVERY_CHECK, after)
        period, last = watched.period, watched.period.step_of(seen.until)
        rises = [rise for _, _, rise in self._rises(watched)]
        courses = [self._course(one, watched) for one in followed if about_of(one) in watched.watches]
        steps = [period.size, *(rise.alarm for rise in rises), *(s for one in courses for s in (one.severe, one.over))]
        moments = [period.time_of(step) for step in steps if last < step <= period.size]
        if any(rise.alarm <= last < rise.course.over for rise in rises):
            moments.append(next_look(seen.stream.total, seen.until))
        # A new day has a new history, by which a finding may be over at once.
        return moments + [after] * any(one.over <= last for one in courses)
