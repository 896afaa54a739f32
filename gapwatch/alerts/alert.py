"""What is on its way to a destination, and what holds it back."""

from dataclasses import dataclass
from datetime import datetime

from gapwatch.incidents.incident import ENDINGS, Incident, Transition


@dataclass(frozen=True)
class Alert:
    """A transition as one destination is to hear it."""

    transition: Transition
    # It could not be delivered while the incident was open.
    is_over: bool = False

    @property
    def incident(self) -> Incident:
        return self.transition.incident

    @property
    def is_ending(self) -> bool:
        return self.transition.change in ENDINGS


@dataclass(frozen=True)
class Silence:
    id: int
    name: str
    # None for the whole property.
    event: str | None
    starts_at: datetime
    ends_at: datetime
    reason: str
