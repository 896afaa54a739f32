"""What is left of a drop's subject apart from the events and platforms that are down, and whether it is as usual."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gapwatch.core.time import HOUR
from gapwatch.detect.deviation import Deviation
from gapwatch.findings.observation import Observation

# What is left of a series is as usual above this share, or within this many standard deviations.
USUAL_ABOVE, BY_CHANCE_WITHIN = 0.65, 3
# Under an older and wider drop, the rest is set against its level in this long before.
LEVEL_SPAN = 3 * HOUR


@dataclass(frozen=True)
class Rest:
    """The rest's events during a drop, those that were due, and all that the drop lacks."""

    observed: float
    due: float
    shortfall: float

    @property
    def is_as_usual(self) -> bool:
        """Where little is left to compare, the parts must also be most of the shortfall."""
        return self.due - self.observed < self.shortfall * USUAL_ABOVE and not is_short(self.observed, self.due)


def rest_of(drop: Deviation, others: Sequence[Deviation], seen: Observation) -> Rest | None:
    """The rest of a drop, apart from those of the other drops that take a part of it. None if there are none."""
    parts = [one.subject for one in others if not one.subject.contains(drop.subject)]
    if not (during := seen.stream.rest(drop, parts, seen.until) if parts else None):
        return None
    level = 1.0
    if older := [one.started_at for one in others if one.subject.contains(drop.subject) and not one.ended_at]:
        lead_in = replace(drop, started_at=max(*older, drop.started_at - LEVEL_SPAN), ended_at=drop.started_at)
        observed, due = seen.stream.rest(lead_in, parts, seen.until) or (0, 0)
        level = observed / due if is_short(observed, due) else 1
    return Rest(during[0], level * during[1], level * drop.expected - drop.observed)


def is_short(observed: float, expected: float) -> bool:
    """Whether a count is clearly under what was expected."""
    return observed < min(USUAL_ABOVE * expected, expected - BY_CHANCE_WITHIN * expected**0.5)
