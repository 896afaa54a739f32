"""One series, judged over one stretch of history, and its drops as findings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from gapwatch.config.detection import FixedRule, Sensitivity
from gapwatch.core.lazy import lazy
from gapwatch.core.series import BUCKET, Floats, Series
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.core.verdict import Severity
from gapwatch.detect.baseline import CRITICAL_BELOW, Baseline
from gapwatch.detect.buckets import Calendar, running
from gapwatch.detect.dips import Dips, find_dips
from gapwatch.detect.drops import RECOVERED_DAY_ABOVE, SETTLES_AFTER, Drop, Tracker
from gapwatch.detect.fixed_rules import breaches
from gapwatch.detect.gaps import Silences, find_silences
from gapwatch.detect.sample import Sample
from gapwatch.detect.sums import Sums
from gapwatch.findings.finding import Finding, FindingKind
from gapwatch.incidents.incident import Incident

USUAL_STALE_AFTER = 30 * MINUTE
DUE_TO_BE_STALE = 4
# An older drop has too little history before it to be followed against its forecast.
FOLLOWED_FOR = 21 * DAY


@dataclass(frozen=True)
class Tuning:
    sensitivity: Sensitivity = Sensitivity.NORMAL
    rules: tuple[FixedRule, ...] = ()
    # None: never stale, as with an export that is daily only.
    stale_after: timedelta | None = USUAL_STALE_AFTER
    # The incidents that ended as the new normal.
    accepted: tuple[Incident, ...] = ()


@dataclass(frozen=True, eq=False)
class Judged:
    """Nothing is worked out until it is asked for."""

    series: Series
    # The counts to learn from, in which the time before a new normal is scaled to match it.
    learned: Floats
    calendar: Calendar
    tuning: Tuning
    total: "Judged | None"
    is_batch: bool

    @lazy
    def baseline(self) -> Baseline:
        return Baseline.of(self.learned, self.calendar)

    @lazy
    def sums(self) -> Sums:
        return Sums.of(self.learned, self.baseline, self.total.sums if self.total else None)

    @lazy
    def _sample(self) -> Sample:
        stale_after = self.tuning.stale_after or USUAL_STALE_AFTER
        if self.is_batch and (gaps := np.diff(np.flatnonzero(self.series.counts > 0))).size:
            stale_after = max(stale_after, self.series.width * int(np.median(gaps)) + BUCKET)
        return Sample(self.series.counts, self.sums, self.baseline, self.tuning.sensitivity, stale_after, self.is_batch)

    @lazy
    def _dips(self) -> Dips:
        return find_dips(self._sample)

    @lazy
    def _silences(self) -> Silences:
        return find_silences(self._sample, self._dips)

    @lazy
    def _tracker(self) -> Tracker:
        # One line a test: for each bucket, the length of the alarming run that ends with it, or 0. The first counts.
        alarms = [
            self._silences.lengths,
            self._dips.lengths,
        ]
        first = np.select([lengths > 0 for lengths in alarms], alarms)
        return Tracker(self.series.counts, self.baseline, self._dips, first, self.is_batch)

    @lazy
    def drops(self) -> Sequence[tuple[FindingKind, Drop]]:
        """Every drop and breach of a rule, but those that have been accepted."""
        subject = self.series.subject
        kind = FindingKind.PLATFORM_DOWN if subject.platform else FindingKind.VOLUME_DROP
        accepted = (one for incident in self.tuning.accepted for one in incident.findings if one.new_normal)
        after = max((self._moment(one.ended_at) for one in accepted if one.subject == subject), default=0)
        rules = [rule for rule in self.tuning.rules if rule.event == subject.event and not subject.platform]
        broken = breaches(rules, self.series.counts, self.baseline) if rules else ()
        return [
            *((kind, drop) for drop in self._tracker.drops(after)),
            *((FindingKind.FIXED_RULE, drop) for drop in broken if drop.opened > after),
        ]

    @lazy
    def expected(self) -> Floats:
        expected = self.baseline.usual.copy()
        for kind, drop in self.drops:
            if kind is not FindingKind.FIXED_RULE:
                stop = drop.closed or expected.size
                expected[drop.start : stop] = self.baseline.frozen(drop.start, stop)
        return expected

    @lazy
    def turning_points(self) -> list[datetime]:
        """Every moment at which a finding may appear, end or change in severity."""
        moments = []
        for _, drop in self.drops:
            while_open = np.arange(drop.opened, drop.closed or drop.start + drop.shares.size)
            is_critical = drop.shares[while_open - drop.start] < CRITICAL_BELOW
            moments += [drop.opened, *while_open[1:][np.diff(is_critical)].tolist(), drop.closed or drop.opened]
        return [self.series.time_of(moment) for moment in moments]

    def findings(self, since: datetime, until: datetime, now: datetime) -> Iterator[Finding]:
        first, last = self.series.index_of(since), self.series.index_of(until)
        for kind, drop in self.drops:
            if drop.opened <= last and not drop.is_closed(first):
                finding = self._finding(kind, drop, last)
                yield replace(finding, kind=FindingKind.STALE) if self._is_stale(finding, drop, last, now) else finding

    def follow(self, finding: Finding, until: datetime) -> Finding:
        start, last = self.series.index_of(finding.started_at), self.series.index_of(until)
        counted = self._moment(finding.counted_until)
        if last <= start:
            return finding
        if finding.kind is FindingKind.FIXED_RULE:
            broken = (drop for kind, drop in self.drops if kind is finding.kind and drop.opened <= last)
            same = [drop for drop in broken if drop.end is None or drop.end > start]
            if not same:
                return replace(finding, ended_at=finding.counted_until or until)
            return self._finding(finding.kind, same[0], last)
        if until - finding.started_at > FOLLOWED_FOR or finding.started_at < self.series.start:
            return self._follow_by_the_day(finding, counted, last)
        return self._finding(finding.kind, self._tracker.follow(start, max(min(counted, last - 1), start)), last)

    def time_to_notice(self) -> timedelta | None:
        """The median, over the hours of the last week, of how long a silence from then would take to alarm."""
        week = self.baseline.cautious[-self.calendar.buckets(7 * DAY) :]
        due = running(np.tile(week, 4))
        starts = np.arange(0, week.size, self.calendar.buckets(HOUR))
        stops = np.searchsorted(due, due[starts] + self._silences.bars[-1], "right")
        return None if (stops == due.size).any() else self.series.width * int(np.median(stops - starts))

    def _moment(self, time: datetime | None) -> int:
        return self.series.index_of(time) if time else 0

    def _finding(self, kind: FindingKind, drop: Drop, moment: int) -> Finding:
        end = drop.end if drop.is_closed(moment) else None
        length = (moment if end is None else end) - drop.start
        share = float(drop.shares[length])
        return Finding(
            kind,
            Severity.CRITICAL if length and share < CRITICAL_BELOW else Severity.WARNING,
            self.series.time_of(drop.start),
            round(float(drop.expected[length]), 1),
            round(drop.observed[length]),
            self.series.subject,
            share=round(share, 4),
            usual_per_day=round(self.baseline.per_day(drop.start), 1),
            counted_until=self.series.time_of(drop.start + length),
            ended_at=None if end is None else self.series.time_of(end),
            new_normal=end is not None and drop.is_new_normal,
        )

    def _is_stale(self, finding: Finding, drop: Drop, moment: int, now: datetime) -> bool:
        if finding.subject != TOTAL or finding.kind is FindingKind.FIXED_RULE or finding.ended_at:
            return False
        length = moment - drop.start
        silent_from = int(np.searchsorted(drop.observed, drop.observed[length]))
        has_lasted = now - self.series.time_of(drop.start + silent_from) >= (self.tuning.stale_after or timedelta.max)
        were_due = drop.expected[length] - drop.expected[silent_from] >= DUE_TO_BE_STALE
        return bool(has_lasted and were_due and finding.severity is Severity.CRITICAL)

    def _follow_by_the_day(self, finding: Finding, counted: int, moment: int) -> Finding:
        """The history has learned this drop, so it is measured against the daily count from before it."""
        counts, per_day = self.series.counts[:moment], self.calendar.per_day

        def share(span: timedelta) -> float:
            return float(np.nansum(counts[-self.calendar.buckets(span) :]) / max(finding.usual_per_day * span.days, 1))

        lately, time = share(DAY), self.series.time_of(moment)
        has_recovered = lately >= RECOVERED_DAY_ABOVE
        has_settled = not has_recovered and min(lately, share(SETTLES_AFTER)) >= CRITICAL_BELOW
        due = finding.usual_per_day * np.count_nonzero(~np.isnan(counts[counted:])) / per_day
        return replace(
            finding,
            expected=finding.expected + float(due),
            observed=finding.observed + round(np.nansum(counts[counted:])),
            share=round(lately, 4),
            counted_until=time,
            ended_at=time if has_recovered or has_settled else None,
            new_normal=has_settled,
        )
