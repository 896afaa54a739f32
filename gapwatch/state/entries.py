"""The entries that the state knows. An entry is known by its data, so a new name in the config takes over the old."""

import sqlite3
from contextlib import suppress

from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError

# Each statement that changes an entry's name. The timeline comes first, as it is found through the incidents.
RENAMES = (
    """UPDATE timeline SET document = json_set(document, '$.incident.name', :new)
       WHERE incident_id IN (SELECT id FROM incidents WHERE name = :old)""",
    "UPDATE incidents SET name = :new, document = json_set(document, '$.name', :new) WHERE name = :old",
    "UPDATE outbox SET name = :new, notice = json_set(notice, '$.name', :new) WHERE name = :old",
    *(
        f"UPDATE OR REPLACE {table} SET name = :new WHERE name = :old"
        for table in ("entries", "said", "failures", "silences")
    ),
)


def data_of(entry: Property | WatchedTable) -> str:
    """What identifies an entry's data, whatever the entry is called."""
    return entry.place if isinstance(entry, Property) else f"{entry.place} {entry.time_column.lower()}"


def load_record(db: sqlite3.Connection, name: str) -> str | None:
    row = db.execute("SELECT record FROM entries WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def load_own_record(db: sqlite3.Connection, entry: Property | WatchedTable) -> str | None:
    """The record under an entry's name, unless it was made of other data."""
    row = db.execute("SELECT record FROM entries WHERE name = ? AND data = ?", (entry.name, data_of(entry))).fetchone()
    return row[0] if row else None


def save_record(db: sqlite3.Connection, entry: Property | WatchedTable, record: str) -> None:
    db.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", (entry.name, data_of(entry), record))


def follow_renames(db: sqlite3.Connection, config: Config) -> None:
    """Move all that is stored under an entry's old name to the name that the config now gives its data."""
    stored: dict[str, str | None] = dict(db.execute("SELECT name, data FROM entries ORDER BY name").fetchall())
    wanted: dict[str, str | None] = {}
    for entry in config.watched:
        # An entry whose variable is unset keeps what it has.
        wanted[entry.name] = stored.get(entry.name)
        with suppress(GapwatchError):
            wanted[entry.name] = data_of(entry)

    free = {name: data for name, data in stored.items() if data and wanted.get(name) != data}
    renames = {}
    for new, data in wanted.items():
        if stored.get(new) != data and (old := next((name for name in free if free[name] == data), None)):
            renames[old] = new
            del free[old]
    # What another entry left under one of the new names makes way.
    renames |= {name: f"{name} (former)" for name in renames.values() if name in stored and name not in renames}

    # By way of a name that no entry can have, since two may have swapped.
    steps = [(old, f"{'~' * 81}{old}") for old in renames] + [(f"{'~' * 81}{old}", new) for old, new in renames.items()]
    for old, new in steps:
        for statement in RENAMES:
            db.execute(statement, {"old": old, "new": new})
