"""The drops that broken data accounts for, which are no faults of their own."""

from collections.abc import Iterable
from datetime import datetime

from gapwatch.core.breakdown import LANDING_EVENTS
from gapwatch.core.time import HOUR
from gapwatch.detect.deviation import Deviation
from gapwatch.findings.finding import Finding

# A drop begins this near to the end of what had swollen the counts; and that end may take this long to be seen.
TOGETHER = 2 * HOUR
# It is only the return to normal while it keeps this share of the counts that were sound.
SOUND_ABOVE = 0.6


def is_return_to_normal(drop: Deviation, known: Iterable[Finding], until: datetime) -> bool:
    """Whether a drop is only the end of a flood of bots, or of an event's being sent twice."""
    for one in known:
        if one.kind == "duplicated" and drop.subject.event in (None, one.subject.event):
            sound = 0.5
        elif one.kind == "flood" and drop.subject.event in (None, *LANDING_EVENTS):
            sound = one.share
        else:
            continue
        has_ended_with_it = abs(drop.started_at - (one.ended_at or until)) <= TOGETHER and not one.new_normal
        if has_ended_with_it and one.started_at < drop.started_at and drop.share >= SOUND_ABOVE * sound:
            return True
    return False


def told_of_the_event(drop: Finding, told: Iterable[Finding]) -> Finding | None:
    """The finding that says that a dropped event has a new name, or that it stopped while it was not yet watched."""
    own = (one for one in told if one.subject.event == drop.subject.event and one.overlaps(drop))
    has_stopped = (one for one in own if one.renamed_to or one.kind == "event_gone")
    return next((one for one in has_stopped if not one.details.get("is_sent_elsewhere")), None)
