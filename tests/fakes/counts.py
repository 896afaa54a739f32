"""A generated property as counts alone, with no export files: quick enough for months of traffic."""

from datetime import date, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from gapwatch.check.backtest.run import replay_all
from gapwatch.core.series import BUCKET, Series
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import midnight
from gapwatch.demo.traffic import Traffic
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
        events = list(self.traffic.events).index(event) if event else slice(None)
        platforms = list(self.traffic.platforms).index(platform) if platform else slice(None)
        part = events, platforms, slice(round(start * 288), end and round(end * 288))
        self.cells[part] = self.random.binomial(self.cells[part], factor) if factor <= 1 else self.cells[part] * factor
        return self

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
        return Stream(self.series, self.traffic.zone, Tuning(**tuning))

    def findings(self, day, **tuning):
        return findings_of(self.stream(**tuning), self.at(day))

    def alerts(self, rules=(), **tuning):
        return alerts_of(self.stream(**tuning), rules)

    def write_csv(self, path):
        total = self.series[0]
        rows = (f"{total.time_of(n):%Y-%m-%dT%H:%MZ},{count:.0f}\n" for n, count in enumerate(total.counts))
        path.write_text("timestamp,count\n" + "".join(rows))
        return path


def observed(stream, until, since=None, **more):
    return Observation(name="acme", at=until + BUCKET, until=until, since=since or until, stream=stream, **more)


def findings_of(stream, until, since=None, **more):
    """The deepest first, and of equals the total."""
    found = find_all(observed(stream, until, since, **more))
    return tuple(sorted(found, key=lambda finding: (round(finding.share, 1), finding.subject != TOTAL)))


def alerts_of(stream, rules=()):
    return replay_all(observed(stream, stream.total.end, rules=rules), BUCKET)
