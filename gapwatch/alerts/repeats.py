"""What keeps gapwatch from repeating itself: things already said, and runs that failed in a row."""

from gapwatch.state.store import Store


def mark_said(store: Store, name: str, key: str) -> bool:
    """Whether this is the first time."""
    return bool(store.db.execute("INSERT OR IGNORE INTO said VALUES (?, ?)", (name, key)).rowcount)


def unmark_said(store: Store, name: str, key: str) -> bool:
    """Whether it had been said."""
    return bool(store.db.execute("DELETE FROM said WHERE name = ? AND key = ?", (name, key)).rowcount)


def count_failure(store: Store, command: str, name: str) -> int:
    """How many runs in a row have now failed."""
    store.db.execute(
        "INSERT INTO failures VALUES (?, ?, 1) ON CONFLICT (command, name) DO UPDATE SET runs = runs + 1",
        (command, name),
    )
    (runs,) = store.db.execute("SELECT runs FROM failures WHERE command = ? AND name = ?", (command, name)).fetchone()
    return int(runs)


def clear_failures(store: Store, command: str, name: str) -> None:
    store.db.execute("DELETE FROM failures WHERE command = ? AND name = ?", (command, name))
