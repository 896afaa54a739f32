"""What earlier runs know of an entry, and this one needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.incident import Ending, Incident
from gapwatch.state.fill_sends import filled_events
from gapwatch.state.store import Store


@dataclass(frozen=True)
class Recalled:
    # Newest first.
    incidents: tuple[Incident, ...] = ()
    # The times of the events that `fill` sent.
    filled: Sequence[datetime] = ()

    @property
    def open(self) -> Incident | None:
        return next((incident for incident in self.incidents if not incident.resolved_at), None)

    @property
    def accepted(self) -> tuple[Incident, ...]:
        return tuple(incident for incident in self.incidents if incident.ending is Ending.NEW_NORMAL)


def recall(store: Store, entry: Property | WatchedTable, since: datetime) -> Recalled:
    try:
        sent = filled_events(store.db, entry, since) if isinstance(entry, Property) else []
    except GapwatchError:
        # An unset variable: the assessment will report it if it matters there.
        sent = []
    return Recalled(tuple(incidents.history(store, [entry.name])), sent)


def cache_source(entry: Property | WatchedTable) -> str:
    """The name is part of it because two entries may watch different events in one export."""
    return f"counts {entry.name} {entry.place}"
