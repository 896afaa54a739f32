"""The fill ledger's answer for each recent order, whether the history lists it or not."""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from gapwatch.core.time import DAY, from_micros, to_micros
from gapwatch.fill.entry import TRACKED, EntryStatus, OrderKey

KEEP = 14 * DAY
IS_JUDGED = " OR ".join(f"answer LIKE '{word}%'" for word in (TRACKED, *EntryStatus))


class Answers:
    def __init__(self, db: sqlite3.Connection, ledger_id: int) -> None:
        self._db = db
        self._id = ledger_id

    def put(self, answers: Iterable[tuple[OrderKey, str]]) -> None:
        self._db.executemany(
            """INSERT INTO fill_answers (ledger_id, order_at, order_name, order_id, answer) VALUES (?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET answer = excluded.answer WHERE answer != excluded.answer""",
            ((self._id, to_micros(order.created_at), order.name, order.id, answer) for order, answer in answers),
        )

    def find(self, text: str) -> tuple[OrderKey, str] | None:
        """The newest order with this ID or name. The name's # may be left out."""
        found = self._select("(order_name IN (?2, '#' || ?2) OR order_id = ?2)", text)
        return found[-1] if found else None

    def tracked(self, since: datetime) -> set[tuple[str, datetime]]:
        query = "SELECT order_name, order_at FROM fill_answers WHERE ledger_id = ? AND order_at >= ? AND answer = ?"
        return {(name, from_micros(at)) for name, at in self._db.execute(query, (self._id, to_micros(since), TRACKED))}

    def waiting(self, since: datetime, until: datetime) -> Counter[str]:
        """How many of the orders placed in this span wait, by the reason."""
        span = "order_at >= ? AND order_at < ? AND answer LIKE 'waiting: %'"
        return Counter(
            answer.partition(": ")[2] for _, answer in self._select(span, to_micros(since), to_micros(until))
        )

    def tracking_rate(self, until: datetime) -> float | None:
        """The share of the judged orders placed before `until` that the tag tracked in time."""
        query = f"SELECT avg(answer = ?) FROM fill_answers WHERE ledger_id = ? AND order_at < ? AND ({IS_JUDGED})"
        rate: float | None = self._db.execute(query, (TRACKED, self._id, to_micros(until))).fetchone()[0]
        return rate

    def unwritten(self) -> list[tuple[OrderKey, str]]:
        """The answers that their orders' metafields lack. A passing one, such as "waiting", only replaces another."""
        return self._select(f"order_id IS NOT NULL AND answer IS NOT written AND (written IS NOT NULL OR {IS_JUDGED})")

    def mark_written(self, answers: Iterable[tuple[OrderKey, str]]) -> None:
        self._db.executemany(
            "UPDATE fill_answers SET written = ? WHERE ledger_id = ? AND order_at = ? AND order_name = ?",
            ((answer, self._id, to_micros(order.created_at), order.name) for order, answer in answers),
        )

    def prune(self, now: datetime) -> None:
        self._db.execute(
            "DELETE FROM fill_answers WHERE ledger_id = ? AND order_at < ?", (self._id, to_micros(now - KEEP))
        )

    def _select(self, condition: str, *values: object) -> list[tuple[OrderKey, str]]:
        rows = self._db.execute(
            f"""SELECT order_id, order_name, order_at, answer FROM fill_answers
                WHERE ledger_id = ?1 AND {condition} ORDER BY order_at""",
            (self._id, *values),
        )
        return [(OrderKey(order_id, name, from_micros(at)), answer) for order_id, name, at, answer in rows]
