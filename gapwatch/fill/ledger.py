"""The fill ledger: what was planned, skipped and sent for a GA4 property.

Nothing here commits. The caller persists the store, and does so before it sends.
"""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any, Self

from gapwatch.config.watched import Property
from gapwatch.core.time import EPOCH, from_micros, to_micros
from gapwatch.fill.entry import DUE_AFTER, OLDEST, Delivery, EntryKind, EntryStatus, LedgerEntry, Mode, OrderKey
from gapwatch.fill.ledger_answers import Answers, stored_why, why_columns
from gapwatch.fill.reasons import FillReason, Why
from gapwatch.state.fill_sends import SAME_PROPERTY, property_ids


@dataclass(frozen=True)
class FillState:
    """A ledger's own row: whose it is, whether it is approved or paused, and what its last run found."""

    id: int
    property_id: str | None
    measurement_id: str | None
    created_at: datetime
    approved_at: datetime | None
    first_use: bool
    paused_because: Why | None
    last_run_at: datetime | None
    # The property's, as the last run found it.
    zone: str | None
    # What stops every send for now, though `fill` is not paused.
    held_because: Why | None
    sends_unseen: bool
    resumed_at: datetime | None

    @property
    def mode(self) -> Mode:
        if self.paused_because:
            return Mode.PAUSED
        return Mode.SENDING if self.approved_at else Mode.DRY_RUN

    def may_predate(self, entry: LedgerEntry) -> bool:
        """Whether a lost ledger could have sent the event before this one was created."""
        return not self.first_use and self.created_at - entry.at >= DUE_AFTER


class Ledger:
    """One GA4 property's ledger in the state."""

    def __init__(self, db: sqlite3.Connection, state: FillState) -> None:
        self.db = db
        self.state = state
        self.answers = Answers(db, state.id)

    @classmethod
    def find(cls, db: sqlite3.Connection, entry: Property) -> Self | None:
        """The property's ledger, if it has one.

        It goes by GA4's own IDs, so that a renamed or repeated config entry finds the same ledger.
        """
        rows = _select(
            db,
            """SELECT * FROM fill_ledgers
               WHERE property_id = :property_id
                  OR (measurement_id = :measurement_id AND (property_id IS NULL OR :property_id IS NULL))
               ORDER BY property_id IS NOT :property_id, id LIMIT 1""",
            property_ids(entry),
        )
        return cls(db, _state(rows[0])) if rows else None

    @classmethod
    def open(cls, db: sqlite3.Connection, entry: Property, now: datetime) -> Self:
        """The property's ledger, which is new, and so in the dry run, if it had none."""
        if (ledger := cls.find(db, entry)) is None:
            _write(db, "fill_ledgers", property_ids(entry) | {"created_at": now})
            return cls.open(db, entry, now)
        ledger.update(property_id=entry.known_id or ledger.state.property_id, measurement_id=entry.measurement_id)
        return ledger

    def update(self, **changes: Any) -> None:
        state = replace(self.state, **changes)
        if state != self.state:
            _write(self.db, "fill_ledgers", _state_row(state))
            self.state = state

    def entries(self, since: datetime = EPOCH) -> list[LedgerEntry]:
        """The entries whose events are dated `since` or later, oldest first."""
        return self._entries("ledger_id = :id AND at >= :since", since=to_micros(since))

    def planned(self) -> list[LedgerEntry]:
        return self._entries("ledger_id = :id AND status = :status", status=EntryStatus.PLANNED)

    def sent_since(self, since: datetime) -> list[LedgerEntry]:
        return self._entries(
            "ledger_id = :id AND at >= :dated AND sent_at >= :since",
            since=to_micros(since),
            dated=to_micros(since - OLDEST),
        )

    def entries_of(self, order: OrderKey) -> list[LedgerEntry]:
        """All of an order's entries, with the sends of any other ledger for the same GA4 property."""
        found = self._entries(
            f"""(order_name = :name OR order_id = :order_id)
                AND (+ledger_id = :id OR (sent_at IS NOT NULL AND +ledger_id IN ({SAME_PROPERTY})))""",
            name=order.name,
            order_id=order.id,
        )
        return [entry for entry in found if entry.order.may_be(order)]

    def save(self, entry: LedgerEntry) -> LedgerEntry:
        row = {name: getattr(entry, name) for name in LedgerEntry.__slots__ if name != "order"}
        row |= {"order_id": entry.order.id, "order_name": entry.order.name, "order_at": entry.order.created_at}
        row |= {"value": str(entry.value), "aliases": json.dumps(entry.aliases)}
        if entry.id is None:
            row["ledger_id"] = self.state.id
        if entry.kind is EntryKind.PURCHASE:
            self.answers.put([(entry.order, entry.answer)])
        return replace(entry, id=_write(self.db, "fill_entries", row))

    def remove(self, entry: LedgerEntry) -> None:
        self.db.execute("DELETE FROM fill_entries WHERE id = ? AND sent_at IS NULL", (entry.id,))

    def forget_aliases(self, sent_before: datetime) -> None:
        """Drop the other transaction IDs of old sends.

        They are most of an entry's size, and serve only to find it in the export.
        """
        self.db.execute(
            "UPDATE fill_entries SET aliases = '[]' WHERE ledger_id = ? AND sent_at < ? AND aliases != '[]'",
            (self.state.id, to_micros(sent_before)),
        )

    def named(self, text: str) -> list[LedgerEntry]:
        """The entries of the order with this ID or name. The name's # may be left out."""
        return self._entries("ledger_id = :id AND (order_name IN (:text, '#' || :text) OR order_id = :text)", text=text)

    def subscribers(self) -> dict[str, str]:
        """The client ID of each subscriber's first order, by `Order.customer_key`."""
        query = "SELECT customer_key, client_id FROM fill_subscribers WHERE ledger_id = ?"
        return dict(self.db.execute(query, (self.state.id,)))

    def note_subscriber(self, customer_key: str, client_id: str | None) -> None:
        """Remember a subscriber's first client ID. None, for a buyer who has declined, erases it."""
        key = (self.state.id, customer_key)
        if client_id:
            self.db.execute("INSERT OR IGNORE INTO fill_subscribers VALUES (?, ?, ?)", (*key, client_id))
        else:
            self.db.execute("DELETE FROM fill_subscribers WHERE ledger_id = ? AND customer_key = ?", key)

    def _entries(self, condition: str, **values: Any) -> list[LedgerEntry]:
        ids = {name: getattr(self.state, name) for name in ("id", "property_id", "measurement_id")}
        return list(
            map(_entry, _select(self.db, f"SELECT * FROM fill_entries WHERE {condition} ORDER BY at, id", ids | values))
        )


def _select(db: sqlite3.Connection, sql: str, values: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Run a query, and give its rows as dicts. A column that is named `at`, or ends in `_at`, holds a time."""
    cursor = db.execute(sql, values)
    names = [column[0] for column in cursor.description]
    times = [name for name in names if name.rpartition("_")[2] == "at"]
    rows = [dict(zip(names, row, strict=True)) for row in cursor]
    return [row | {name: from_micros(row[name]) for name in times if row[name] is not None} for row in rows]


def _write(db: sqlite3.Connection, table: str, row: Mapping[str, Any]) -> int | None:
    """Updates the row if it has an `id`, else inserts it. Returns the `id`."""
    values = {name: to_micros(value) if isinstance(value, datetime) else value for name, value in row.items()}
    columns, places = ", ".join(row), ", ".join(f":{name}" for name in row)
    if row.get("id") is None:
        return db.execute(f"INSERT INTO {table} ({columns}) VALUES ({places})", values).lastrowid
    db.execute(f"UPDATE {table} SET ({columns}) = ({places}) WHERE id = :id", values)
    return int(row["id"])


def _state(row: dict[str, Any]) -> FillState:
    for name in ("paused", "held"):
        reason, details = row[f"{name}_because"], row.pop(f"{name}_details")
        row[f"{name}_because"] = stored_why(reason, details) if reason else None
    return FillState(**row)


def _state_row(state: FillState) -> dict[str, Any]:
    row = asdict(state)
    row["paused_because"], row["paused_details"] = why_columns(state.paused_because or Why())
    row["held_because"], row["held_details"] = why_columns(state.held_because or Why())
    return row


def _entry(row: dict[str, Any]) -> LedgerEntry:
    del row["ledger_id"]
    order = OrderKey(row.pop("order_id"), row.pop("order_name"), row.pop("order_at"))
    typed: dict[str, Any] = {
        "kind": EntryKind(row["kind"]),
        "status": EntryStatus(row["status"]),
        "value": Decimal(row["value"]),
        "reason": row["reason"] and FillReason(row["reason"]),
        "has_consent": bool(row["has_consent"]),
        "aliases": tuple(json.loads(row["aliases"])),
        "delivery": row["delivery"] and Delivery(row["delivery"]),
    }
    return LedgerEntry(order, **row | typed)
