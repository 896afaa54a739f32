"""Reading GA4 Realtime beside the export: does it have the events that the export lacks?"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import sqrt

from gapwatch.core.series import BUCKET
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import MINUTE, Window, floor
from gapwatch.detect.deviation import STRAY_SHARE

OLDEST_REALTIME_MINUTE = 29
# Realtime is known to undercount by half at times.
SHOWN_SHARE = 0.35
# With fewer missing than this, Realtime's silence could be chance.
MISSING_TO_CONFIRM = 4
# While everything is missing from the export, Realtime's silence on one event counts if this many were due.
DUE_TO_SINGLE_OUT = 20
NORMAL_SHARE = 0.85


# Above this ratio to the export, Realtime counts things that are not exported. Far above or below it, it says nothing.
HAS_EXTRAS_ABOVE = 1.25
USABLE_RATIOS = (0.1, 2)


@dataclass(frozen=True)
class Sighting:
    """One subject over the same few minutes, in the export and in GA4 Realtime."""

    subject: Subject
    expected: float
    exported: float
    realtime: int
    # What Realtime usually shows for each exported event. None until that has been seen.
    usual_ratio: float | None = None
    # It has no finding of its own, and was asked about because the whole export has stalled.
    is_extra: bool = False

    @property
    def is_shown(self) -> bool:
        """Realtime has the very events that the export lacks."""
        if not USABLE_RATIOS[0] <= self._ratio <= USABLE_RATIOS[1]:
            return False
        realtime = self.realtime / self._ratio
        extra = realtime - self.exported
        if realtime >= NORMAL_SHARE * self.expected:
            return self._has_more and extra >= SHOWN_SHARE * self.exported / 2
        # Where both are low, Realtime must hold far more than the export, or they are two views of one loss.
        is_far_more = extra >= max(self.exported, SHOWN_SHARE * (self.expected - self.exported))
        return self._has_more and is_far_more and self._ratio <= HAS_EXTRAS_ABOVE

    @property
    def is_absent(self) -> bool:
        """Realtime lacks them too. If it has some that the export lacks, that is not known."""
        missing = (self.expected - self.exported) * min(self._ratio, 1)
        extra = self.realtime / self._ratio - self.exported
        has_some = self._has_more and extra > max(self.exported, STRAY_SHARE * self.expected)
        return not (self.is_shown or has_some) and missing >= MISSING_TO_CONFIRM

    @property
    def is_dead(self) -> bool:
        return not self.realtime and not self.exported and self.expected * min(self._ratio, 1) >= DUE_TO_SINGLE_OUT

    @property
    def _has_more(self) -> bool:
        return self.realtime / self._ratio - self.exported > 2 * sqrt(self.exported / min(self._ratio, 1))

    @property
    def _ratio(self) -> float:
        usual = 1 if self.usual_ratio is None else max(self.usual_ratio, USABLE_RATIOS[0] / 2)
        # Far more than usual means that Realtime has stopped undercounting.
        return (
            1
            if usual < 1 and self.realtime > HAS_EXTRAS_ABOVE * usual * self.expected + 2 * self.realtime**0.5
            else usual
        )


def minutes_to_compare(started_at: datetime, until: datetime, now: datetime) -> tuple[Window, int, int]:
    """The judged buckets to compare, and the same minutes as Realtime counts them: first and last, in minutes ago.

    Later minutes are left out, or the end of an outage would look like a stalled export. When the export lags by more
    than Realtime remembers, Realtime's oldest minutes stand in.
    """
    last = min((floor(now, MINUTE) - until) // MINUTE + 1, OLDEST_REALTIME_MINUTE - 4)
    buckets = max(min((until - started_at) // BUCKET, (OLDEST_REALTIME_MINUTE + 1 - last) // 5), 1)
    return Window(until - buckets * BUCKET, until), last + 5 * buckets - 1, last


def is_export_stalled(sightings: Sequence[Sighting]) -> bool:
    """Realtime clears only what it shows. An event too rare to tell goes with the total."""
    shown = {sighting.subject for sighting in sightings if sighting.is_shown}
    return bool(shown) and all(s.is_shown or (TOTAL in shown and not s.is_absent) for s in sightings)


def is_loss_confirmed(sightings: Sequence[Sighting]) -> bool:
    """Realtime lacks the events too. Not so when it has the rest of them: then most of the gap is only late."""
    return any(one.is_absent for one in sightings) and not any(s.subject == TOTAL and s.is_shown for s in sightings)
