"""Planned quiet, as it is stored."""

import json
from dataclasses import dataclass
from datetime import datetime

from gapwatch.core.subject import Subject
from gapwatch.core.time import DAY, Window, from_micros, to_micros
from gapwatch.findings.finding import Finding
from gapwatch.state.store import Store

# A gap in the schedule is replayed later, and a silence still covers what happened in its time.
KEPT_AFTER_END = 45 * DAY


@dataclass(frozen=True)
class Silence:
    """A time in which a property's alerts, or one event's or segment's, are held back."""

    id: int
    name: str
    # None for the whole property.
    event: str | None
    # Dimensions and their values. Empty for everywhere.
    where: dict[str, str]
    starts_at: datetime
    ends_at: datetime
    reason: str
    added_at: datetime

    @property
    def is_of_everything(self) -> bool:
        return not (self.event or self.where)

    def is_about(self, finding: Finding) -> bool:
        """Whether all of a finding is within the silence's event and segment."""
        return self.event in (None, finding.subject.event) and (not self.where or finding.is_within(self.where))

    def is_in_force(self, moment: datetime) -> bool:
        return self.starts_at <= moment < self.ends_at


def add(store: Store, name: str, about: Subject, window: Window, reason: str, now: datetime) -> Silence:
    event, where = about.event, dict(about.where[0] if about.where else ())
    cursor = store.db.execute(
        "INSERT INTO silences (name, event, segment, starts_at, ends_at, reason, added_at) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        (name, event, json.dumps(where), to_micros(window.start), to_micros(window.end), reason, to_micros(now)),
    )
    assert cursor.lastrowid
    return Silence(cursor.lastrowid, name, event, where, window.start, window.end, reason, now)


def ending_after(store: Store, moment: datetime) -> list[Silence]:
    """Those that are in force at the moment, or start later."""
    rows = store.db.execute(
        "SELECT id, name, event, segment, starts_at, ends_at, reason, added_at FROM silences "
        "WHERE ends_at > ? ORDER BY id",
        (to_micros(moment),),
    )
    return [
        Silence(
            number, name, event, json.loads(where), from_micros(start), from_micros(end), reason, from_micros(added)
        )
        for number, name, event, where, start, end, reason, added in rows
    ]


def end(store: Store, silence: Silence, now: datetime) -> None:
    store.db.execute("UPDATE silences SET ends_at = ? WHERE id = ?", (to_micros(now), silence.id))


def prune(store: Store, now: datetime) -> None:
    store.db.execute("DELETE FROM silences WHERE ends_at <= ?", (to_micros(now - KEPT_AFTER_END),))
