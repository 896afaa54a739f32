"""A generated property as counts alone, with no export files: quick enough for months of traffic."""

from datetime import date, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from gapwatch.check.backtest.run import replay_all
from gapwatch.core.series import BUCKET, Series
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import midnight
from gapwatch.demo.traffic import EVENT_SHARES, Traffic
from gapwatch.detect.stream import Stream, Tuning
from gapwatch.findings.kinds import find_all
from gapwatch.findings.observation import Observation

WATCHED = ("page_view", "add_to_cart", "purchase")
APPS = {"WEB": 0.7, "IOS": 0.2, "ANDROID": 0.1}
MONDAY = date(2026, 6, 1)


class Counts:
    """Moments are given as days since the first midnight: 21.5 is noon on the fourth Monday."""

    def __init__(self, days=29, *, first_day=MONDAY, zone="UTC", **traffic):
        self.traffic = Traffic(ZoneInfo(zone), **traffic)
        self.start = midnight(first_day, self.traffic.zone)
        self.cells = np.concatenate([self.traffic.counts(first_day + timedelta(n)) for n in range(days)], axis=-1)
        self.random = np.random.default_rng(self.traffic.seed)

    def at(self, day):
        return self.start + BUCKET * round(day * 288)

    def scale(self, factor, start=0, end=None, *, event=None, platform=None):
        """Keep that share of the events, or with over 1, multiply them."""
        part = *self._part(event, platform), slice(round(start * 288), end and round(end * 288))
        self.cells[part] = self.random.binomial(self.cells[part], factor) if factor <= 1 else self.cells[part] * factor
        return self

    def bend(self, levels, **part):
        """Keep a share of the events that moves smoothly between `levels`, a dict from moments to shares."""
        shares = np.interp(np.arange(self.cells.shape[-1]) / 288, list(levels), list(levels.values()))
        self.cells[self._part(**part)] = self.random.binomial(self.cells[self._part(**part)], shares)
        return self

    def flood(self, times, start, end):
        """Add a bot on the web that views pages day and night, at so many times the site's mean rate."""
        span = slice(round(start * 288), round(end * 288))
        rate = times * self.cells.sum() / self.cells.shape[-1]
        for event, share in (("page_view", 0.6), ("session_start", 0.4)):
            cells = self.cells[*self._part(event, "WEB"), span]
            cells += self.random.poisson(share * rate, cells.size)
        return self

    def _part(self, event=None, platform=None):
        events = list(self.traffic.events).index(event) if event else slice(None)
        return events, list(self.traffic.platforms).index(platform) if platform else slice(None)

    @property
    def series(self):
        rows = {TOTAL: self.cells.sum(axis=(0, 1))}
        events = zip(self.traffic.events, self.cells.sum(axis=1), strict=True)
        rows |= {Subject(event): row for event, row in events if event in WATCHED}
        if len(self.traffic.platforms) > 1:
            for platform, cells in zip(self.traffic.platforms, self.cells.swapaxes(0, 1), strict=True):
                rows[Subject.on_platform(platform)] = cells.sum(axis=0)
                events = zip(self.traffic.events, cells, strict=True)
                rows |= {Subject.on_platform(platform, event): row for event, row in events if event in WATCHED}
        return [Series(subject, self.start, row.astype(float)) for subject, row in rows.items()]

    def stream(self, **tuning):
        by_event = dict(zip(self.traffic.events, self.cells.sum(axis=1).astype(float), strict=True))
        sessions = Series(TOTAL, self.start, by_event["session_start"]) if "session_start" in by_event else None
        return Stream(self.series, self.traffic.zone, Tuning(**tuning), sessions)

    def findings(self, day, **tuning):
        return findings_of(self.stream(**tuning), self.at(day))

    def alerts(self, rules=(), **tuning):
        return alerts_of(self.stream(**tuning), rules)

    def write_csv(self, path):
        total = self.series[0]
        rows = (f"{total.time_of(n):%Y-%m-%dT%H:%MZ},{count:.0f}\n" for n, count in enumerate(total.counts))
        path.write_text("timestamp,count\n" + "".join(rows))
        return path


class SmallSite(Counts):
    """Events that come in sessions, a few of them very long, as on a real site."""

    def __init__(self, days, sessions_per_day, seed=0):
        super().__init__(days, seed=seed, events_per_day=sessions_per_day / EVENT_SHARES["session_start"])
        self.starts = self.cells[self._part("session_start", "WEB")].copy()

    def lose(self, kept, start, end):
        """Keep that share of the sessions."""
        span = slice(round(start * 288), round(end * 288))
        self.starts[span] = self.random.binomial(self.starts[span], kept)
        return self

    def played(self):
        """Fill in each session's events."""
        self.cells[:] = 0
        self.cells[self._part("session_start", "WEB")] = self.starts
        began = np.repeat(np.arange(self.starts.size), self.starts)
        sizes = np.ceil(self.random.lognormal(1.2, 1.2, began.size)).astype(int)
        # About two events a minute.
        buckets = np.repeat(began, sizes) + (self.random.random(sizes.sum()) * np.repeat(sizes, sizes) / 10).astype(int)
        shops = np.repeat(self.random.random(began.size) < 0.1, sizes) & (self.random.random(buckets.size) < 0.3)
        for event, is_it in (("add_to_cart", shops), ("page_view", ~shops)):
            counts = np.bincount(buckets[is_it], minlength=self.starts.size)
            self.cells[self._part(event, "WEB")] = counts[: self.starts.size]
        return self


def observed(stream, until, since=None, **more):
    return Observation(name="acme", at=until + BUCKET, until=until, since=since or until, stream=stream, **more)


def findings_of(stream, until, since=None, **more):
    """The deepest first, and of equals the total."""
    found = find_all(observed(stream, until, since, **more))
    return tuple(sorted(found, key=lambda finding: (round(finding.share, 1), finding.subject != TOTAL)))


def alerts_of(stream, rules=()):
    return replay_all(observed(stream, stream.total.end, rules=rules), BUCKET)
