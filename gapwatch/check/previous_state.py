"""What earlier runs know of an entry, and this one needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from gapwatch.check.entry_record import EntryRecord
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.incidents import storage
from gapwatch.incidents.incident import Incident
from gapwatch.state import entries
from gapwatch.state.documents import decode
from gapwatch.state.fill_sends import filled_events
from gapwatch.state.store import Store


@dataclass(frozen=True)
class PreviousState:
    """One entry's part of the state, as a run found it."""

    # Newest first.
    incidents: tuple[Incident, ...] = ()
    # The times of the events that `fill` sent.
    filled: Sequence[datetime] = ()
    stored_record: str | None = None

    @property
    def open(self) -> tuple[Incident, ...]:
        return tuple(incident for incident in self.incidents if not incident.resolved_at)

    def record(self) -> EntryRecord:
        """A copy to change. It is decoded only now, so that a fleet's records are not all in memory at once."""
        return decode(EntryRecord, self.stored_record) if self.stored_record else EntryRecord()


def previous_state(store: Store, entry: Property | WatchedTable, since: datetime) -> PreviousState:
    """`since` is how far back the events that `fill` sent are wanted."""
    try:
        sent = filled_events(store.db, entry, since) if isinstance(entry, Property) else []
    except GapwatchError:
        # An unset variable: the assessment will report it if it matters there.
        sent = []
    return PreviousState(tuple(storage.history(store, [entry.name])), sent, entries.load_record(store.db, entry.name))


def cache_source(entry: Property | WatchedTable) -> str:
    """The entry's part of the cache. Two entries may watch different events in one export."""
    events = sorted(entry.watched_events) if isinstance(entry, Property) else []
    return f"counts {entries.data_of(entry)} {events}"
