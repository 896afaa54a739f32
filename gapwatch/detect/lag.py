"""How far a source can be judged: only up to what it has had time to deliver.

Nothing records when a row landed. So the lag is learned by comparing runs: a bucket that has grown since the last run
was still filling then, at an age that we know.
"""

import json
from dataclasses import astuple, dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from gapwatch.core.series import BUCKET, Series
from gapwatch.core.time import MINUTE

FORMAT = "1"
USUAL_LAG = 5 * MINUTE
# Runs closer together than this see too little change to learn from.
MIN_GAP = 4 * MINUTE
# A bucket with less than this share of its rows could pass for a drop.
STILL_FILLING_BELOW = 0.8
MARGIN = 1.1
SAMPLES_KEPT = 288
SAMPLES_TO_TRUST = 3
# A stall that catches up gives a few long samples, which should not slow every later alert.
QUANTILE = 0.95


@dataclass(frozen=True)
class LagRecord:
    """The latest counts as one run saw them, and what has been learned so far, in seconds."""

    seen_at: datetime
    start: datetime
    counts: list[float]
    samples: list[float]
    # The youngest that the newest event has been at any run. Rows can land at least that quickly.
    shortest_silence: float

    def to_bytes(self) -> bytes:
        return json.dumps(astuple(self), default=datetime.isoformat).encode()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "LagRecord":
        seen_at, start, *rest = json.loads(stored)
        return cls(datetime.fromisoformat(seen_at), datetime.fromisoformat(start), *rest)

    @property
    def lag(self) -> timedelta:
        measured = np.quantile(self.samples, QUANTILE, method="higher") if self.samples else 0
        return max(USUAL_LAG, timedelta(seconds=float(measured)))

    def allowance(self, stale_after: timedelta) -> timedelta:
        """How much of the recent past to leave unjudged."""
        silence = timedelta(seconds=self.shortest_silence)
        if len(self.samples) >= SAMPLES_TO_TRUST or silence >= stale_after:
            return self.lag
        # Until the lag is known, a short silence may be nothing more than that lag.
        return max(self.lag, min(silence + USUAL_LAG, stale_after - USUAL_LAG))


def observe(last: LagRecord | None, total: Series, now: datetime, silence: timedelta, longest: timedelta) -> LagRecord:
    """`total` runs to the bucket that holds `now`, and its newest event is `silence` old. No lag exceeds `longest`."""
    shortest = min(silence.total_seconds(), last.shortest_silence if last else np.inf)
    if last and abs(now - last.seen_at) < MIN_GAP:
        return replace(last, shortest_silence=shortest)
    samples = last.samples if last else []
    if last and total.start <= last.start and last.seen_at < now and (lag := _lag_then(last, total)) is not None:
        samples = [*samples, min(lag * MARGIN, longest).total_seconds()][-SAMPLES_KEPT:]
    first = total.index_of(now - longest)
    return LagRecord(now, total.time_of(first), np.nan_to_num(total.counts[first:]).tolist(), samples, shortest)


def _lag_then(last: LagRecord, total: Series) -> timedelta | None:
    """How far back the counts were still filling at the last run, if any have grown since."""
    first = total.index_of(last.start)
    later = np.nan_to_num(total.counts[first : first + len(last.counts)])
    for index in np.flatnonzero(np.array(last.counts[: len(later)]) < STILL_FILLING_BELOW * later).tolist():
        unfilled = BUCKET * (1 - last.counts[index] / float(later[index]))
        return last.seen_at - total.time_of(first + index + 1) + unfilled
    return None
