"""What has yet to reach every destination, and who has had what. It holds no message text and no address."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from gapwatch.core.time import to_micros
from gapwatch.incidents.incident import Change, Incident, Notice, Transition
from gapwatch.state.documents import decode, encode
from gapwatch.state.store import Store


@dataclass(frozen=True)
class OutboxItem:
    """A transition or a notice that some destination has yet to get."""

    id: int
    name: str
    content: Transition | Notice
    was_held: bool
    delivered_to: frozenset[str]
    # The positions of the transition's findings that it stands for. Empty: all of them.
    part: tuple[int, ...] = ()


@dataclass(frozen=True)
class Heard:
    """That a destination has heard of an incident."""

    as_critical: bool
    thread: str | None


def add_transition(store: Store, transition: Transition, timeline_id: int) -> None:
    store.db.execute(
        "INSERT INTO outbox (name, at, timeline_id) VALUES (?, ?, ?)",
        (transition.incident.name, to_micros(transition.at), timeline_id),
    )


def add_notice(store: Store, notice: Notice) -> None:
    store.db.execute(
        "INSERT INTO outbox (name, at, notice) VALUES (?, ?, ?)", (notice.name, to_micros(notice.at), encode(notice))
    )


def items(store: Store, names: Collection[str]) -> list[OutboxItem]:
    """Those of these properties, oldest first. Transitions come without their evidence."""
    rows = store.db.execute(
        """SELECT outbox.id, name, document, notice, held, part,
                  (SELECT group_concat(destination, ' ') FROM deliveries WHERE outbox_id = outbox.id)
           FROM outbox LEFT JOIN timeline ON timeline.id = timeline_id ORDER BY outbox.id"""
    )
    return [
        OutboxItem(
            number,
            name,
            decode(Notice, notice) if notice else decode(Transition, transition),
            bool(held),
            frozenset((destinations or "").split()),
            tuple(json.loads(part or "[]")),
        )
        for number, name, transition, notice, held, part, destinations in rows
        if name in names
    ]


def divide(store: Store, item: OutboxItem, going: Sequence[int], held: Sequence[int]) -> None:
    """Say which of an item's findings may go, and which a silence holds back. The rest are dropped."""
    if going and held:
        store.db.execute(
            """INSERT INTO outbox (name, at, timeline_id, held, part)
               SELECT name, at, timeline_id, 1, ? FROM outbox WHERE id = ?""",
            (json.dumps(held), item.id),
        )
    if going or held:
        values = (not going, json.dumps(going or held), item.id)
        store.db.execute("UPDATE outbox SET held = ?, part = ? WHERE id = ?", values)
    else:
        remove(store, [item.id])


def remove(store: Store, item_ids: Iterable[int]) -> None:
    store.db.executemany("DELETE FROM outbox WHERE id = ?", ((number,) for number in item_ids))


def drop_reminders(store: Store, incident: Incident) -> None:
    """Drop an incident's reminders that are still waiting, as a new one takes their place."""
    for item in items(store, [incident.name]):
        match item.content:
            case Transition(change=Change.REMINDER, incident=about) if about.id == incident.id:
                remove(store, [item.id])


def expire(store: Store, before: datetime) -> int:
    """Give up on what is older, unless its incident is still open. Returns how many."""
    return store.db.execute(
        """DELETE FROM outbox WHERE at < ? AND NOT EXISTS (
               SELECT 1 FROM timeline JOIN incidents ON incidents.id = incident_id
               WHERE timeline.id = timeline_id AND resolved_at IS NULL)""",
        (to_micros(before),),
    ).rowcount


def mark_delivered(store: Store, item_ids: Iterable[int], destination: str) -> None:
    store.db.executemany(
        "INSERT OR IGNORE INTO deliveries VALUES (?, ?)", ((number, destination) for number in item_ids)
    )


def audience(store: Store, incident_id: str) -> dict[str, Heard]:
    """By destination."""
    rows = store.db.execute("SELECT destination, critical, thread FROM audience WHERE incident_id = ?", (incident_id,))
    return {destination: Heard(bool(critical), thread) for destination, critical, thread in rows}


def mark_told(store: Store, incident_id: str, destination: str, told: Heard) -> None:
    store.db.execute(
        """INSERT INTO audience VALUES (?, ?, ?, ?) ON CONFLICT (incident_id, destination) DO UPDATE SET
           critical = max(critical, excluded.critical), thread = coalesce(thread, excluded.thread)""",
        (incident_id, destination, told.as_critical, told.thread),
    )
