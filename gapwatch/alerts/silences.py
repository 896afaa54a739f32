"""Planned quiet."""

from datetime import datetime

from gapwatch.alerts.alert import Silence
from gapwatch.core.time import Window, from_micros, to_micros
from gapwatch.state.store import Store


def add(store: Store, name: str, event: str | None, window: Window, reason: str) -> Silence:
    cursor = store.db.execute(
        "INSERT INTO silences (name, event, starts_at, ends_at, reason) VALUES (?, ?, ?, ?, ?)",
        (name, event, to_micros(window.start), to_micros(window.end), reason),
    )
    assert cursor.lastrowid
    return Silence(cursor.lastrowid, name, event, window.start, window.end, reason)


def unexpired(store: Store, now: datetime) -> list[Silence]:
    """Those in force, and those yet to start."""
    rows = store.db.execute(
        "SELECT id, name, event, starts_at, ends_at, reason FROM silences WHERE ends_at > ? ORDER BY id",
        (to_micros(now),),
    )
    return [
        Silence(number, name, event, from_micros(start), from_micros(end), reason)
        for number, name, event, start, end, reason in rows
    ]


def in_force(store: Store, now: datetime) -> dict[str, set[str | None]]:
    """The silenced events of each property. None stands for the whole property."""
    events: dict[str, set[str | None]] = {}
    for silence in unexpired(store, now):
        if silence.starts_at <= now:
            events.setdefault(silence.name, set()).add(silence.event)
    return events


def remove(store: Store, silence: Silence) -> None:
    store.db.execute("DELETE FROM silences WHERE id = ?", (silence.id,))


def prune(store: Store, now: datetime) -> None:
    store.db.execute("DELETE FROM silences WHERE ends_at <= ?", (to_micros(now),))
