"""How far a source can be judged: only up to what it has had time to deliver.

Nothing records when a row landed. So the lag is learned by comparing runs: a bucket that has grown since an earlier
run was still filling then, at an age that we know.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from gapwatch.core.series import BUCKET, Series
from gapwatch.core.time import HOUR, MINUTE

USUAL_LAG = 5 * MINUTE
# Firebase uploads an app's events about once an hour, with their own times.
APP_LAG = 75 * MINUTE
LONGEST_APP_LAG = 2 * HOUR
# Runs closer together than this see too little change to learn from.
SHORTEST_INTERVAL = 4 * MINUTE
# A bucket with less than this share of its rows could pass for a drop.
STILL_FILLING_BELOW = 0.8
MARGIN = 1.1
SAMPLES_KEPT = 288
SAMPLES_TO_TRUST = 3
# An hour of 5-minute runs, which sees every phase of an hourly upload.
APP_SAMPLES_TO_TRUST = 12
# With fewer events than this in its last hours, an app's lag does not show.
APP_EVENTS_TO_LEARN = 20
# A stall that catches up gives a few long samples, which should not slow every later alert.
QUANTILE = 0.95


@dataclass(frozen=True)
class NewestCounts:
    """The newest buckets' counts, as one run saw them."""

    seen_at: datetime
    start: datetime
    counts: tuple[int, ...]


@dataclass(frozen=True)
class LagRecord:
    """What has been learned of one platform's lag, in seconds, and the snapshots still to be learned from."""

    snapshots: tuple[NewestCounts, ...] = ()
    samples: tuple[int, ...] = ()
    # The youngest that the newest event has been at any run. Rows can land at least that quickly.
    youngest_event: int | None = None

    @property
    def lag(self) -> timedelta:
        measured = np.quantile(self.samples, QUANTILE, method="higher") if self.samples else 0
        return max(USUAL_LAG, timedelta(seconds=float(measured)))

    @property
    def app_allowance(self) -> timedelta:
        """How much of an app's recent past to leave unjudged."""
        return self.lag if len(self.samples) >= APP_SAMPLES_TO_TRUST else max(self.lag, APP_LAG)

    def allowance(self, stale_after: timedelta) -> timedelta:
        """How much of the recent past to leave unjudged, for the web or a table."""
        quiet = timedelta(seconds=self.youngest_event or 0)
        if len(self.samples) >= SAMPLES_TO_TRUST or quiet >= stale_after:
            return self.lag
        # Until the lag is known, a short gap may be nothing more than that lag.
        return max(self.lag, min(quiet + USUAL_LAG, stale_after - USUAL_LAG))


def observe(record: LagRecord, series: Series, now: datetime, age: timedelta, longest: timedelta) -> LagRecord:
    """Learn from the last run. The newest event is `age` old, and no lag exceeds `longest`."""
    snapshots, samples = _compare(record, series, now, longest, SHORTEST_INTERVAL, fewest_events=0)
    seconds = round(age.total_seconds())
    return LagRecord(
        snapshots, samples, seconds if record.youngest_event is None else min(seconds, record.youngest_event)
    )


def observe_app(record: LagRecord, series: Series, now: datetime) -> LagRecord:
    """Learn from the runs that are old enough for an app to have uploaded what it held then."""
    return LagRecord(*_compare(record, series, now, LONGEST_APP_LAG, APP_LAG, APP_EVENTS_TO_LEARN))


def _compare(
    record: LagRecord, series: Series, now: datetime, longest: timedelta, after: timedelta, fewest_events: int
) -> tuple[tuple[NewestCounts, ...], tuple[int, ...]]:
    """Turn the snapshots that are `after` old into samples, and take a new one. `series` runs to `now`'s bucket."""
    waiting, samples = [], list(record.samples)
    for snapshot in record.snapshots:
        if abs(now - snapshot.seen_at) < after:
            waiting.append(snapshot)
        elif series.start <= snapshot.start and snapshot.seen_at < now:
            lag = _lag_then(snapshot, series, fewest_events)
            samples += [] if lag is None else [round(min(lag * MARGIN, longest).total_seconds())]
    if not waiting or now - waiting[-1].seen_at >= SHORTEST_INTERVAL:
        first = series.index_of(now - longest)
        counts = np.nan_to_num(series.counts[first:]).astype(int).tolist()
        waiting.append(NewestCounts(now, series.time_of(first), tuple(counts)))
    return tuple(waiting), tuple(samples[-SAMPLES_KEPT:])


def _lag_then(snapshot: NewestCounts, series: Series, fewest_events: int) -> timedelta | None:
    """How far back the counts were still filling at a snapshot, if any have grown since."""
    first = series.index_of(snapshot.start)
    later = np.nan_to_num(series.counts[first : first + len(snapshot.counts)])
    grown = np.flatnonzero(np.array(snapshot.counts[: len(later)]) < STILL_FILLING_BELOW * later)
    if not grown.size or later.sum() < fewest_events:
        return None
    index = int(grown[0])
    unfilled = BUCKET * (1 - snapshot.counts[index] / float(later[index]))
    return snapshot.seen_at - series.time_of(first + index + 1) + unfilled
