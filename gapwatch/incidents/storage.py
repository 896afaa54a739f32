"""Incidents, each with an append-only timeline, its latest evidence, and what other commands found out about it."""

import json
import zlib
from dataclasses import replace
from datetime import datetime
from typing import Any

from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.time import DAY, from_micros, to_micros
from gapwatch.incidents.evidence import Evidence
from gapwatch.incidents.incident import Change, Incident, Transition
from gapwatch.state.documents import decode, encode
from gapwatch.state.store import Store

KEEP_EVIDENCE = 400 * DAY


def _select(store: Store, condition: str, *values: object) -> list[Incident]:
    rows = store.db.execute(f"SELECT document FROM incidents WHERE {condition} ORDER BY started_at DESC, id", values)
    return [decode(Incident, document) for (document,) in rows]


def open_incidents(store: Store) -> list[Incident]:
    """Those of every entry, newest first."""
    return _select(store, "resolved_at IS NULL")


def history(store: Store, names: list[str] | None = None) -> list[Incident]:
    """The incidents of these properties, or of all, newest first."""
    if names is None:
        return _select(store, "TRUE")
    return _select(store, "name IN (SELECT value FROM json_each(?))", json.dumps(names))


def get(store: Store, incident_id: str) -> Incident:
    found = _select(store, "id = ?", incident_id.strip().encode(errors="replace").decode())
    if not found:
        raise UsageError(f"There is no incident {incident_id!r}.", "`gapwatch incidents list` shows their IDs.")
    return found[0]


def closed_since(store: Store, since: datetime) -> list[Incident]:
    return _select(store, "resolved_at >= ?", to_micros(since))


def save(store: Store, incident: Incident, evidence: Evidence | None = None) -> None:
    """Add or update an incident, open or closed. Evidence, if there is any, becomes its latest."""
    if evidence and evidence.traces:
        evidence = _with_earlier_traces(store, incident.id, evidence)
    store.db.execute(
        """INSERT INTO incidents VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
           started_at = excluded.started_at, resolved_at = excluded.resolved_at, document = excluded.document,
           evidence = coalesce(excluded.evidence, evidence)""",
        (
            incident.id,
            incident.name,
            to_micros(incident.started_at),
            to_micros(incident.resolved_at) if incident.resolved_at else None,
            encode(incident),
            _pack(evidence),
        ),
    )


def append(store: Store, transition: Transition) -> int:
    """Save the transition's incident and add to its timeline, telling nobody. Returns the entry's number."""
    # Days later, the evidence of a settlement no longer shows the incident.
    save(store, transition.incident, None if transition.change is Change.SETTLED else transition.evidence)
    cursor = store.db.execute(
        "INSERT INTO timeline (incident_id, at, document, evidence) VALUES (?, ?, ?, ?)",
        (
            transition.incident.id,
            to_micros(transition.at),
            encode(replace(transition, evidence=Evidence())),
            _pack(transition.evidence),
        ),
    )
    assert cursor.lastrowid
    return cursor.lastrowid


def timeline(store: Store, incident_id: str) -> list[Transition]:
    """Oldest first, each with its evidence."""
    rows = store.db.execute("SELECT document, evidence FROM timeline WHERE incident_id = ? ORDER BY id", (incident_id,))
    return [replace(decode(Transition, document), evidence=_unpack(evidence)) for document, evidence in rows]


def last_change_at(store: Store, incident: Incident) -> datetime:
    """A note does not count, since not everybody hears of one."""
    (at,) = store.db.execute(
        "SELECT max(at) FROM timeline WHERE incident_id = ? AND json_extract(document, '$.change') != ?",
        (incident.id, Change.NOTED),
    ).fetchone()
    return from_micros(at) if at else incident.opened_at


def latest_evidence(store: Store, incident_id: str) -> Evidence:
    """From the last check of an open incident, or from the one that closed it."""
    row = store.db.execute("SELECT evidence FROM incidents WHERE id = ?", (incident_id,)).fetchone()
    return _unpack(row[0] if row else None)


def attach(store: Store, incident_id: str, kind: str, document: dict[str, Any]) -> None:
    """Keep a JSON document with an incident, in place of any earlier one of its kind."""
    store.db.execute("INSERT OR REPLACE INTO attachments VALUES (?, ?, ?)", (incident_id, kind, encode(document)))


def attachments(store: Store, incident_id: str) -> dict[str, dict[str, Any]]:
    """By kind."""
    rows = store.db.execute("SELECT kind, document FROM attachments WHERE incident_id = ?", (incident_id,))
    return {kind: json.loads(document) for kind, document in rows}


def prune(store: Store, now: datetime) -> None:
    """Long-closed incidents keep their figures and timelines, and lose what is bulky."""
    old = "(SELECT id FROM incidents WHERE resolved_at < ?)"
    for statement in (
        f"UPDATE timeline SET evidence = NULL WHERE evidence IS NOT NULL AND incident_id IN {old}",
        f"UPDATE incidents SET evidence = NULL WHERE evidence IS NOT NULL AND id IN {old}",
        f"DELETE FROM audience WHERE incident_id IN {old}",
    ):
        store.db.execute(statement, (to_micros(now - KEEP_EVIDENCE),))


def _with_earlier_traces(store: Store, incident_id: str, evidence: Evidence) -> Evidence:
    """Some columns are read only hourly or daily, and a check in between must not take their charts away."""
    try:
        earlier = latest_evidence(store, incident_id).traces
    except GapwatchError:
        return evidence
    drawn = {trace.identity for trace in evidence.traces}
    return replace(evidence, traces=(*(one for one in earlier if one.identity not in drawn), *evidence.traces))


def _pack(evidence: Evidence | None) -> bytes | None:
    return None if evidence in (None, Evidence()) else zlib.compress(encode(evidence).encode())


def _unpack(packed: bytes | None) -> Evidence:
    try:
        return decode(Evidence, zlib.decompress(packed)) if packed else Evidence()
    except zlib.error:
        raise GapwatchError("An incident's stored evidence is corrupt.", "Restore the state from a backup.") from None
