"""Where the last run left off."""

from dataclasses import dataclass
from datetime import datetime

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.core.time import DAY, HOUR
from gapwatch.fill.entry import OLDEST, LedgerEntry
from gapwatch.fill.ledger import Ledger
from gapwatch.fill.rules import arrivals
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.incident import Incident
from gapwatch.state.store import Store

FIRST_LOOK_BACK = 7 * DAY
LONGEST_LOOK_BACK = 30 * DAY


@dataclass(frozen=True)
class PreviousRun:
    """What the state held as the run began."""

    # Orders placed from then on are judged: every one that the last run may have left undecided.
    since: datetime
    # The entries reach back further, to the oldest send that may still be looked for in the export.
    entries_since: datetime
    entries: list[LedgerEntry]
    incidents: list[Incident]

    @classmethod
    def of(cls, store: Store, config: Config, entry: Property, now: datetime) -> "PreviousRun":
        ledger = Ledger.open(store.db, entry, now)
        last_run_at = ledger.state.last_run_at
        since = min(last_run_at, now) - OLDEST - 2 * HOUR if last_run_at else now - FIRST_LOOK_BACK
        since = max(since, now - LONGEST_LOOK_BACK)
        entries_since = min(since, now - arrivals.CHECKED_UNTIL - OLDEST)
        names = {other.name for other in config.properties if _is_same_property(other, entry)}
        known = [*incidents.open_incidents(store), *incidents.closed_since(store, since)]
        return cls(since, entries_since, ledger.entries(entries_since), [one for one in known if one.name in names])


def _is_same_property(other: Property, entry: Property) -> bool:
    try:
        return (other.dataset, other.path) == (entry.dataset, entry.path) or other.known_id == (entry.known_id or "")
    except GapwatchError:
        # Its variable is unset, so `check` has found no incident for it either.
        return False
