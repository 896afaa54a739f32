"""What keeps gapwatch from repeating itself: things already said, and runs that failed in a row."""

from typing import NamedTuple

from gapwatch.core.text import printable
from gapwatch.state.store import Store


class Failure(NamedTuple):
    """How many runs in a row have failed, and why the last did."""

    runs: int
    error: str


def mark_said(store: Store, name: str, key: str) -> bool:
    """Whether this is the first time."""
    return bool(store.db.execute("INSERT OR IGNORE INTO said VALUES (?, ?)", (name, key)).rowcount)


def unmark_said(store: Store, name: str, key: str) -> bool:
    """Whether it had been said."""
    return bool(store.db.execute("DELETE FROM said WHERE name = ? AND key = ?", (name, key)).rowcount)


def count_failure(store: Store, command: str, name: str, error: str = "") -> int:
    """How many runs in a row have now failed."""
    store.db.execute(
        """INSERT INTO failures (command, name, runs, error) VALUES (?, ?, 1, ?)
           ON CONFLICT (command, name) DO UPDATE SET runs = runs + 1, error = excluded.error""",
        (command, name, printable(error)),
    )
    (runs,) = store.db.execute("SELECT runs FROM failures WHERE command = ? AND name = ?", (command, name)).fetchone()
    return int(runs)


def failures_of(store: Store, command: str) -> dict[str, Failure]:
    """By name, for those whose last run failed."""
    rows = store.db.execute("SELECT name, runs, error FROM failures WHERE command = ?", (command,))
    return {name: Failure(runs, error) for name, runs, error in rows}


def clear_failures(store: Store, command: str, name: str) -> None:
    store.db.execute("DELETE FROM failures WHERE command = ? AND name = ?", (command, name))
