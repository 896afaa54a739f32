"""The detectors that judge one week of a property, each with the weeks before it as history."""

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from functools import partial

import numpy as np

from gapwatch.config.detection import Sensitivity
from gapwatch.core.lazy import lazy
from gapwatch.core.series import Floats, Series
from gapwatch.core.subject import TOTAL, WEB, Subject
from gapwatch.core.time import DAY, HOUR, MINUTE, Window
from gapwatch.detect.baseline import Baseline
from gapwatch.detect.batches import regular_batches
from gapwatch.detect.buckets import Calendar
from gapwatch.detect.late_apps import SubjectDetector
from gapwatch.detect.level_changes import Falls, LevelChanges
from gapwatch.detect.series_detector import FOLLOWED_FOR, SeriesDetector
from gapwatch.detect.special_days import SpecialDays

USUAL_STALE_AFTER = 30 * MINUTE
# A platform with less than this share of a subject is not waited for.
WORTH_WAITING_FOR = 0.05
# A fall is gradual if the hours on either side of its start show less than this part of it.
STEP_HOURS, MOST_AT_ONCE = 6 * HOUR, 0.5
# A part with this many events due has fallen like the total if their shares are this close.
ENOUGH_TO_COMPARE, ALIKE_WITHIN = 200, 1.25


@dataclass(frozen=True)
class Tuning:
    """What a property's detectors are told besides its counts."""

    sensitivity: Sensitivity = Sensitivity.NORMAL
    # None: never stale, as with an export that is daily only.
    stale_after: timedelta | None = USUAL_STALE_AFTER
    lasting_falls: tuple[Falls, ...] = ()
    # For each platform that delivers later than the web: by how much.
    waits: Mapping[str, timedelta] = field(default_factory=dict)
    special_days: SpecialDays = field(default_factory=SpecialDays)
    # Only an entry of `tables` may load in batches. A small site in office hours can look as if it did.
    is_table: bool = False


@dataclass(frozen=True)
class WeekCounts:
    """A property's series, cut to one week and its history."""

    series: dict[Subject, Series]
    calendar: Calendar
    is_batch: bool
    level_changes: LevelChanges
    sessions: Series | None
    # Of the week, which the series may not have reached.
    end: datetime

    @classmethod
    def of(
        cls, cut: Sequence[Series], zone: tzinfo, tuning: Tuning, sessions: Series | None, end: datetime
    ) -> "WeekCounts":
        calendar = Calendar.of(cut[0], zone, tuning.special_days)
        batches = regular_batches(cut[0].counts, calendar) if tuning.is_table else None
        if batches is not None:
            cut = [replace(cut[0], counts=batches)]
        series = {one.subject: one for one in cut}
        is_batch = batches is not None or cut[0].width >= DAY
        return cls(series, calendar, is_batch, LevelChanges(series, calendar, tuning.lasting_falls), sessions, end)

    @property
    def total(self) -> Series:
        return self.series[TOTAL]


@dataclass(frozen=True)
class WeekDetectors:
    """A detector for each subject, made on first use, by what is known of lasting falls at `moment`."""

    counts: WeekCounts
    tuning: Tuning
    moment: int
    _by_subject: dict[Subject, SubjectDetector] = field(default_factory=dict)
    _rests: dict[tuple[Subject, frozenset[Subject]], tuple[Floats, Baseline]] = field(default_factory=dict)

    def __getitem__(self, subject: Subject) -> SubjectDetector:
        if subject not in self._by_subject:
            self._by_subject[subject] = self._detector(subject)
        return self._by_subject[subject]

    @lazy
    def judged(self) -> list[Subject]:
        """The subjects that are searched for drops. Where apps are waited for, the web's come with the total's."""
        subjects = [subject for subject in self.counts.series if is_watched(subject)]
        return [subject for subject in subjects if not (subject.platform == WEB and self._wait(TOTAL))]

    def rest(self, whole: Subject, parts: Sequence[Subject], window: Window, until: datetime) -> tuple[float, float]:
        """A subject's events in the window, and those due, apart from some events and platforms."""
        detector = self[whole]
        delivered = max(min(window.end, until - detector.wait), window.start)
        observed, due = self._rest(whole, parts, Window(window.start, delivered))
        if not detector.web:
            return observed, due
        on_web = self._rest(detector.web.series.subject, parts, Window(delivered, window.end))
        return observed + on_web[0], due + on_web[1]

    def _rest(self, whole: Subject, parts: Sequence[Subject], window: Window) -> tuple[float, float]:
        if (key := (whole, frozenset(parts))) not in self._rests:
            counts = self._without(whole, parts)
            self._rests[key] = counts, Baseline.of(counts, self.counts.calendar)
        counts, baseline = self._rests[key]
        first, last = (self.counts.total.index_of(moment) for moment in (window.start, window.end))
        if last <= first:
            return 0.0, 0.0
        due = baseline.frozen(first, last)[~np.isnan(counts[first:last])].sum()
        return float(np.nansum(counts[first:last])), float(due)

    def _without(self, whole: Subject, parts: Sequence[Subject]) -> Floats:
        """By inclusion and exclusion: events do not overlap each other, and nor do platforms."""

        def cell(event: str | None, platform: str | None) -> Floats | float:
            if (event and whole.event not in (None, event)) or (platform and whole.platform not in (None, platform)):
                return 0.0
            event, platform = event or whole.event, platform or whole.platform
            subject = Subject.on_platform(platform, event) if platform else Subject(event)
            return self._learned(subject) if subject in self.counts.series else 0.0

        events = {part.event for part in parts if not part.where}
        platforms = {part.platform for part in parts if part.platform and not part.event}
        counts = self._learned(whole).copy()
        for event in events:
            counts -= cell(event, None) - sum(cell(event, platform) for platform in platforms)
        for platform in platforms:
            counts -= cell(None, platform)
        for part in set(parts):
            if part.event and part.platform and part.event not in events and part.platform not in platforms:
                counts -= cell(part.event, part.platform)
        return np.maximum(counts, 0)

    def _learned(self, subject: Subject) -> Floats:
        return self[subject].whole.learned

    def _detector(self, subject: Subject) -> SubjectDetector:
        wait, on_web = self._wait(subject), Subject.on_platform(WEB, subject.event)
        if subject == TOTAL or (subject == Subject.on_platform(WEB) and self._wait(TOTAL)):
            total = None
        elif subject.event and subject.platform and Subject(where=subject.where) in self.counts.series:
            total = self[Subject(where=subject.where)].whole
        else:
            total = self[TOTAL].whole
        whole = self._series_detector(self.counts.series[subject], total)
        whole = replace(whole, dealt_with=self.counts.level_changes.dealt_with(subject, self.moment))
        if subject == TOTAL:
            sessions = self._series_detector(self.counts.sessions, None) if self.counts.sessions else None
            # A detector that held its owner would keep all their memory until the next collection of cycles.
            may_settle = partial(WeekDetectors._is_gradual_and_even, weakref.proxy(self))
            whole = replace(whole, may_settle=may_settle, sessions=sessions)
        has_web = wait and not subject.where and on_web in self.counts.series
        return SubjectDetector(whole, wait, self[on_web].whole if has_web else None)

    def _series_detector(self, series: Series, total: SeriesDetector | None) -> SeriesDetector:
        return SeriesDetector(
            series,
            self.counts.level_changes.learned(series, self.moment),
            self.counts.calendar,
            self.tuning.sensitivity,
            self.tuning.stale_after or USUAL_STALE_AFTER,
            self.counts.is_batch,
            total,
            series.index_of(self.counts.end - FOLLOWED_FOR),
        )

    def _wait(self, subject: Subject) -> timedelta:
        if subject.where:
            values, longest = dict(subject.where[0]), max(self.tuning.waits.values(), default=timedelta())
            platform = WEB if values.keys() & {"hostname", "browser"} else values.get("platform")
            return self.tuning.waits.get(platform, timedelta()) if platform else longest
        waits = [timedelta()]
        for platform, wait in self.tuning.waits.items():
            part = self.counts.series.get(Subject.on_platform(platform, subject.event))
            if part and np.nansum(part.counts) > WORTH_WAITING_FOR * np.nansum(self.counts.series[subject].counts):
                waits.append(wait)
        return max(waits)

    def _is_gradual_and_even(self, start: int, moment: int) -> bool:
        """Whether the total sank without a step, and every event and platform sank with it."""
        calendar, total = self.counts.calendar, self[TOTAL].whole
        hours, last_day = calendar.buckets(STEP_HOURS), slice(moment - calendar.per_day, moment)

        def share(detector: SeriesDetector, span: slice) -> tuple[float, float]:
            forecast = np.concatenate([detector.baseline.usual[:start], detector.baseline.frozen(start, moment)])
            due = float(forecast[span][~np.isnan(detector.series.counts[span])].sum())
            return float(np.nansum(detector.series.counts[span])) / max(due, 1), due

        before, after, reached = (
            share(total, span)[0]
            for span in (slice(max(start - hours, 0), start), slice(start, start + hours), last_day)
        )
        if min(before, 1) - after >= MOST_AT_ONCE * (1 - reached):
            return False
        parts = (share(self[subject].whole, last_day) for subject in self.counts.series if not subject.is_in_segment)
        return all(
            reached / ALIKE_WITHIN <= kept <= reached * ALIKE_WITHIN for kept, due in parts if due >= ENOUGH_TO_COMPARE
        )


def is_watched(subject: Subject) -> bool:
    """Whether a series is searched for drops. The others are there to explain them, or for a rule."""
    return not (subject.is_in_segment or (subject.event and subject.where))
