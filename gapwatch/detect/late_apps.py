"""Judging a subject that has events from apps, which upload them up to an hour late.

The whole is judged only as far as the apps have had time to deliver. Its web part is judged at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from gapwatch.core.time import HOUR, MINUTE
from gapwatch.detect.baseline import CRITICAL_BELOW
from gapwatch.detect.deviation import Deviation
from gapwatch.detect.series_detector import DUE_TO_BE_EMPTY, Rules, SeriesDetector

# With this many app events due, a share of them this large shows that the apps are well.
ENOUGH_DUE, WELL_ABOVE = 20, 0.65
# Even before they have had time, this many, and this share, show that they have not stopped with the web.
SIGNS_OF_LIFE, SIGNS_SHARE = 3, 0.02
# The whole must have been judged for this long before it says more than the web does.
LONG_ENOUGH = 30 * MINUTE
LATELY = 3 * HOUR


@dataclass(frozen=True)
class SubjectDetector:
    """Finds one subject's drops, leaving the last `wait` unjudged but for the web. With no apps, that is no time."""

    whole: SeriesDetector
    wait: timedelta = timedelta()
    web: SeriesDetector | None = None

    def drops(self, since: datetime, until: datetime, rules: Rules = ()) -> Iterator[Deviation]:
        """The drops, or the breaches of `rules`, that have been open at some time from `since` to `until`."""
        delivered = list(self.whole.drops(since - self.wait, until - self.wait, rules))
        if rules or not self.web:
            yield from delivered
            return
        yield from (self._with_the_web_since(drop, until) for drop in delivered)
        for early in self.web.drops(since, until):
            # A shallow drop of one event can wait for the apps, which spares a second chance of a false alert.
            if early.subject.event and min(early.share, early.observed / max(early.expected, 1)) >= CRITICAL_BELOW:
                continue
            same = [drop for drop in delivered if drop.overlaps(early)]
            came_later = any(early.started_at - drop.started_at > LONG_ENOUGH for drop in same)
            if came_later or self._are_apps_well(early, until):
                yield early
            elif not same:
                yield replace(early, subject=self.whole.series.subject)

    def follow(self, known: Deviation, until: datetime, rules: Rules = ()) -> Deviation:
        if rules or not self.web:
            return self.whole.follow(known, until - self.wait, rules)
        if until - self.wait - known.started_at < LONG_ENOUGH:
            return replace(self.web.follow(known, until), subject=known.subject)
        return self._with_the_web_since(self.whole.follow(self._delivered(known), until - self.wait), until)

    def turning_points(self, until: datetime, followed: Sequence[Deviation], rules: Rules = ()) -> list[datetime]:
        delivered = [self._delivered(known) for known in followed]
        moments = [moment + self.wait for moment in self.whole.turning_points(until - self.wait, delivered, rules)]
        if self.web and not rules:
            moments += self.web.turning_points(until, followed)
            moments += [known.started_at + self.wait + LONG_ENOUGH for known in followed]
        return moments

    def _delivered(self, known: Deviation) -> Deviation:
        """As the detector of the whole last saw it."""
        if not (self.web and known.counted_until):
            return known
        return replace(known, counted_until=known.counted_until - self.wait)

    def _with_the_web_since(self, drop: Deviation, until: datetime) -> Deviation:
        """A drop of the whole, with the web's figures for the time that the apps still have."""
        assert self.web
        if drop.ended_at or not drop.counted_until or self.whole.is_learned(drop, until - self.wait):
            return replace(drop, counted_until=drop.ended_at or until)
        series = self.web.series
        start, first, last = (series.index_of(moment) for moment in (drop.started_at, drop.counted_until, until))
        observed = round(np.nansum(series.counts[first:last]))
        known_until = max((one.ended_at or until for one in drop.relapses), default=drop.started_at)
        on_the_web = [one for one in self.web.follow(drop, until).relapses if one.started_at >= known_until]
        shares = (round(one.observed / max(one.expected, 1), 4) for one in on_the_web if not one.ended_at)
        return replace(
            drop,
            expected=round(drop.expected + float(self.web.baseline.frozen(start, last)[first - start :].sum()), 1),
            observed=drop.observed + observed,
            counted_until=series.time_of(last),
            empty_since=None if observed else drop.empty_since,
            share=min([drop.share, *shares]),
            relapses=(*drop.relapses, *on_the_web),
        )

    def _are_apps_well(self, early: Deviation, until: datetime) -> bool:
        """Whether the apps are seen to have carried on, or come back, during a drop on the web."""
        end = early.ended_at or until
        delivered = min(end, until - self.wait)
        # They may have been down with it at first.
        observed, due = self._app_events(max(early.started_at, delivered - LATELY), delivered)
        if due >= ENOUGH_DUE and observed >= WELL_ABOVE * due:
            return True
        observed, due = self._app_events(early.started_at, delivered)
        if due >= ENOUGH_DUE:
            return observed >= WELL_ABOVE * due
        # The bucket after `until` has begun to fill.
        observed, due = self._app_events(self._surely_begun(early), early.ended_at or until + self.whole.series.width)
        has_stopped = early.observed <= SIGNS_SHARE * early.expected
        return observed >= max(SIGNS_OF_LIFE, (SIGNS_SHARE if has_stopped else WELL_ABOVE) * due)

    def _surely_begun(self, early: Deviation) -> datetime:
        """The end of a web drop's first bucket, or of as many as may have been empty by chance."""
        assert self.web
        start = self.web.series.index_of(early.started_at)
        due = np.cumsum(self.web.expected[start:])
        return self.web.series.time_of(start + 1 + int(np.searchsorted(due, DUE_TO_BE_EMPTY)))

    def _app_events(self, start: datetime, end: datetime) -> tuple[float, float]:
        """Those observed, and those due."""
        assert self.web
        span = slice(self.whole.series.index_of(start), self.whole.series.index_of(end))
        observed = np.nansum(self.whole.series.counts[span] - self.web.series.counts[span])
        return float(observed), float(np.nansum(self.whole.expected[span] - self.web.expected[span]))
