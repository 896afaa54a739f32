"""Format 2 of the incidents and alerts: conditions, several open incidents, a record for each entry, and codes.

It works on plain JSON, so that later changes to the classes cannot change what it does.
"""

import json
import re
import sqlite3
import zlib
from datetime import datetime
from typing import Any

SCHEMA = (
    "DROP INDEX one_open_incident",
    # `data` says where the entry's data is. `record` is JSON: what one check leaves for the next.
    "CREATE TABLE entries (name TEXT PRIMARY KEY, data TEXT, record TEXT NOT NULL)",
    # Why the last of those runs failed.
    "ALTER TABLE failures ADD COLUMN error TEXT NOT NULL DEFAULT ''",
    # A silence holds back only what is raised after it was added.
    "ALTER TABLE silences ADD COLUMN added_at INTEGER NOT NULL DEFAULT 0",
    # As JSON, the dimensions and values of the segment that it is for.
    "ALTER TABLE silences ADD COLUMN segment TEXT NOT NULL DEFAULT '{}'",
    # As JSON, the positions of the transition's findings that this item stands for. NULL: all of them.
    "ALTER TABLE outbox ADD COLUMN part TEXT",
    # What a silence held back of an incident that has closed was never going to be sent.
    """DELETE FROM outbox WHERE held AND timeline_id IN (
           SELECT timeline.id FROM timeline JOIN incidents ON incidents.id = incident_id
           WHERE resolved_at IS NOT NULL)""",
)
# Each kind's test and group.
KINDS = {
    "volume_drop": ("drop", "missing_events"),
    "stale": ("drop", "missing_events"),
    "platform_down": ("drop", "missing_events"),
    "fixed_rule": ("rule", "missing_events"),
    "daily_overdue": ("daily_overdue", "daily_tables"),
    "daily_short": ("daily_short", "daily_tables"),
    "reports_empty": ("reports_empty", "reports"),
}
GROUPS = ("missing_events", "daily_tables", "reports")
SAID = {
    r"The event (.*) has never been seen\. .*": r"never_seen:\1",
    r"The configured timezone is (.*), but the export's days follow (.*)\. Correct it\.": r"wrong_zone:\1:\2",
}
WEEK_MICROS = 7 * 86400 * 10**6

Document = dict[str, Any]


def migrate(db: sqlite3.Connection) -> None:
    for statement in SCHEMA:
        db.execute(statement)
    for name, key in db.execute("SELECT name, key FROM said").fetchall():
        for sentence, code in SAID.items():
            if match := re.fullmatch(sentence, key, re.DOTALL):
                db.execute(
                    "UPDATE OR REPLACE said SET key = ? WHERE name = ? AND key = ?", (match.expand(code), name, key)
                )

    orders: dict[str, int] = {}
    for number, incident_id, text, evidence in db.execute(
        "SELECT id, incident_id, document, evidence FROM timeline ORDER BY id"
    ).fetchall():
        transition = json.loads(text)
        if transition.get("orders_since_start") is not None:
            orders[incident_id] = transition["orders_since_start"]
        transition["incident"] = _incident(transition["incident"], orders.get(incident_id))
        transition["findings"] = [_finding(finding) for finding in transition.get("findings", ())]
        db.execute(
            "UPDATE timeline SET document = ?, evidence = ? WHERE id = ?",
            (json.dumps(transition), _evidence(evidence), number),
        )

    for incident_id, text, evidence in db.execute("SELECT id, document, evidence FROM incidents").fetchall():
        incident = _incident(json.loads(text), orders.get(incident_id))
        db.execute(
            "UPDATE incidents SET document = ?, evidence = ? WHERE id = ?",
            (json.dumps(incident), _evidence(evidence), incident_id),
        )
        if not incident.get("resolved_at"):
            db.execute("INSERT INTO entries VALUES (?, NULL, ?)", (incident["name"], json.dumps(_record(incident))))


def _incident(old: Document, orders: int | None) -> Document:
    """Format 1 told of an incident as a whole, so each of its findings counts as told."""
    conditions = []
    for finding in map(_finding, old["findings"]):
        told = {
            "first_seen_at": old["opened_at"],
            "severity": finding["severity"],
            "counted_until": finding.get("counted_until") or old["opened_at"],
            "is_end_told": finding.get("ended_at") is not None,
        }
        if finding.get("day") and finding.get("ended_at") and not finding.get("new_normal"):
            waited = _micros(finding["ended_at"]) - _micros(finding["started_at"])
            finding["details"] = {"is_given_up": finding["group"] == "daily_tables" and waited >= WEEK_MICROS}
        conditions.append(finding | {"told": told})
    return old | {"findings": sorted(conditions, key=lambda one: GROUPS.index(one["group"])), "orders": orders}


def _finding(old: Document) -> Document:
    test, group = KINDS[old["kind"]]
    return old | {"subject": _subject(old.get("subject") or {}), "test": test, "group": group}


def _subject(old: Document) -> Document:
    return {"event": old.get("event"), "where": [[["platform", old["platform"]]]] if old.get("platform") else []}


def _evidence(packed: bytes | None) -> bytes | None:
    try:
        evidence = json.loads(zlib.decompress(packed)) if packed else None
    except zlib.error:
        # Whoever reads it is told that it is corrupt, as before.
        return packed
    if evidence is None:
        return None
    evidence["traces"] = [trace | {"subject": _subject(trace["subject"])} for trace in evidence.get("traces", ())]
    return zlib.compress(json.dumps(evidence).encode())


def _record(incident: Document) -> Document:
    """An open incident shows how far its entry was judged, and if it went stale, that the export is streaming."""
    counted = [
        one["counted_until"] for one in incident["findings"] if one.get("counted_until") and not one.get("ended_at")
    ]
    is_streaming = any(finding["kind"] == "stale" for finding in incident["findings"])
    return {"judged_until": max(counted, key=_micros, default=None), "is_streaming": is_streaming}


def _micros(moment: str) -> int:
    return round(datetime.fromisoformat(moment).timestamp() * 10**6)
