"""A change to an incident, as one destination is to hear it."""

from dataclasses import dataclass

from gapwatch.incidents.incident import ENDINGS, Incident, Transition


@dataclass(frozen=True)
class Alert:
    """A transition on its way to one destination."""

    transition: Transition
    # For an ending: the opening that this destination never had, since the incident was over before it could be told.
    missed_opening: Transition | None = None

    @property
    def incident(self) -> Incident:
        return self.transition.incident

    @property
    def is_late(self) -> bool:
        return self.missed_opening is not None

    @property
    def is_ending(self) -> bool:
        return self.transition.change in ENDINGS
