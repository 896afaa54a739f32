"""The fill ledger's answer for each recent order, whether the history lists it or not."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

from gapwatch.core.time import DAY, from_micros, to_micros
from gapwatch.fill.entry import EntryStatus, OrderKey
from gapwatch.fill.reasons import Answer, AnswerStatus, FillReason, Why

KEEP = 14 * DAY
# Orders that GA4 is known to have, or to have lacked.
IS_JUDGED = f"status IN {tuple(map(str, (AnswerStatus.TRACKED, *EntryStatus)))}"
IS_WRITTEN = "(status, reason, details) IS (written_status, written_reason, written_details)"


# Cached, since a run stores thousands of answers and only a few differ.
@lru_cache(maxsize=256)
def why_columns(why: Why) -> tuple[str | None, str]:
    """A reason as the ledger stores it: its code, and its details as a JSON array."""
    return why.reason, json.dumps(why.details)


@lru_cache(maxsize=256)
def stored_why(reason: str | None, details: str) -> Why:
    """The reason that `why_columns` stored."""
    return Why(FillReason(reason) if reason else None, tuple(json.loads(details)))


class Answers:
    """One ledger's rows of `fill_answers`."""

    def __init__(self, db: sqlite3.Connection, ledger_id: int) -> None:
        self._db = db
        self._id = ledger_id

    def put(self, answers: Iterable[tuple[OrderKey, Answer]]) -> None:
        self._db.executemany(
            """INSERT INTO fill_answers (ledger_id, order_at, order_name, order_id, status, reason, details)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
               ON CONFLICT DO UPDATE SET (status, reason, details) = (?5, ?6, ?7)
               WHERE (status, reason, details) IS NOT (?5, ?6, ?7)""",
            (
                (self._id, to_micros(order.created_at), order.name, order.id, answer.status, *why_columns(answer.why))
                for order, answer in answers
            ),
        )

    def find(self, text: str) -> tuple[OrderKey, Answer] | None:
        """The newest order with this ID or name. The name's # may be left out."""
        found = self._select("(order_name IN (?2, '#' || ?2) OR order_id = ?2)", text)
        return found[-1] if found else None

    def tracked(self, since: datetime) -> set[tuple[str, datetime]]:
        """The name and time of each order placed since then that the tag tracked."""
        rows = self._db.execute(
            "SELECT order_name, order_at FROM fill_answers WHERE ledger_id = ? AND order_at >= ? AND status = ?",
            (self._id, to_micros(since), AnswerStatus.TRACKED),
        )
        return {(name, from_micros(at)) for name, at in rows}

    def waiting(self, since: datetime, until: datetime) -> Counter[Why]:
        """How many of the orders placed in this span wait, by the reason."""
        condition = "order_at >= ? AND order_at < ? AND status = ?"
        found = self._select(condition, to_micros(since), to_micros(until), AnswerStatus.WAITING)
        return Counter(answer.why for _, answer in found)

    def tracking_rate(self, until: datetime) -> float | None:
        """The share of the judged orders placed before `until` that the tag tracked in time."""
        query = f"SELECT avg(status = ?) FROM fill_answers WHERE ledger_id = ? AND order_at < ? AND {IS_JUDGED}"
        rate: float | None = self._db.execute(query, (AnswerStatus.TRACKED, self._id, to_micros(until))).fetchone()[0]
        return rate

    def unwritten(self) -> list[tuple[OrderKey, Answer]]:
        """The answers that their orders' metafields lack. A passing one, such as "waiting", only replaces another."""
        return self._select(
            f"order_id IS NOT NULL AND NOT {IS_WRITTEN} AND (written_status IS NOT NULL OR {IS_JUDGED})"
        )

    def mark_written(self, answers: Iterable[tuple[OrderKey, Answer]]) -> None:
        self._db.executemany(
            """UPDATE fill_answers SET (written_status, written_reason, written_details) = (?, ?, ?)
               WHERE ledger_id = ? AND order_at = ? AND order_name = ?""",
            (
                (answer.status, *why_columns(answer.why), self._id, to_micros(order.created_at), order.name)
                for order, answer in answers
            ),
        )

    def prune(self, now: datetime) -> None:
        self._db.execute(
            "DELETE FROM fill_answers WHERE ledger_id = ? AND order_at < ?", (self._id, to_micros(now - KEEP))
        )

    def _select(self, condition: str, *values: object) -> list[tuple[OrderKey, Answer]]:
        rows = self._db.execute(
            f"""SELECT order_id, order_name, order_at, status, reason, details FROM fill_answers
                WHERE ledger_id = ?1 AND {condition} ORDER BY order_at""",
            (self._id, *values),
        )
        return [
            (OrderKey(order_id, name, from_micros(at)), Answer(AnswerStatus(status), stored_why(reason, details)))
            for order_id, name, at, status, reason, details in rows
        ]
