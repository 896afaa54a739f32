"""A change to an incident, as one destination is to hear it."""

from dataclasses import dataclass

from gapwatch.incidents.incident import COMMENTS, ENDINGS, Change, Incident, Transition


@dataclass(frozen=True)
class Alert:
    """A transition on its way to one destination."""

    transition: Transition
    # For an ending: the news that this destination never had, since the incident was over before it could be told.
    missed: Transition | None = None
    # The commands for lost revenue that somebody has run already.
    done: frozenset[str] = frozenset()

    @property
    def incident(self) -> Incident:
        return self.transition.incident

    @property
    def is_late(self) -> bool:
        """Whether it is the first that this destination hears of an incident that is over."""
        return self.missed is not None and self.missed.change is Change.OPENED

    @property
    def is_ending(self) -> bool:
        return self.transition.change in ENDINGS

    @property
    def is_comment(self) -> bool:
        return self.transition.change in COMMENTS
