"""Turn the sentences in the fill ledger into codes.

A reason becomes its code, and a JSON array of the names or numbers in its sentence. The sentences here are those of
format 1, so they stay as they are when `fill`'s wording changes.
"""

import json
import re
import sqlite3
from functools import cache

MAY_HAVE_ARRIVED = " The event may have arrived, so it is not sent again."
# The first that fits is taken. `{name}` stands for any text, and `{number}` for a count.
REASONS = {
    "the buyer declined analytics": "declined",
    "no confirmed consent (unknown country)": "no_consent",
    "no confirmed consent ({name})": "no_consent",
    "older than 70 hours": "too_old",
    "may be a purchase that GA4 has with no ID": "maybe_tracked",
    "refund already in GA4": "refund_in_ga4",
    "no purchase in GA4, so no refund needed": "no_purchase",
    "counted twice: the shop's tag tracked it later": "counted_twice",
    "in-app checkout ({name})": "in_app",
    "other channel ({name})": "channel",
    "subscription renewal, as the first order's customer": "renewal_same_user",
    "subscription renewal, as a separate user": "renewal_separate_user",
    "validation only (development store)": "validation_only",
    "test order": "test_order",
    "cancelled": "cancelled",
    "its kind of order is turned off": "kind_off",
    "not yet 26 hours old": "too_recent",
    "the orders source lacks the field that the tag uses as the transaction ID": "no_id_field",
    "its hour is under a processing incident": "processing_incident",
    "its hour had a processing incident, and no daily table covers it yet": "awaiting_daily_table",
    "the export has no whole table for its day": "no_whole_table",
    "GA4 has no complete data from after its hour yet": "no_later_data",
    "most of GA4's purchases since then match no order": "later_ids_unmatched",
    (
        "{number} of GA4's {number} recent purchases match no order, "
        "so the transaction ID format has changed or the orders are out of date"
    ): "ids_unmatched",
    (
        "no purchase from the shop's tag in 30 days matches an order, so its transaction ID format is not known"
    ): "id_format_unknown",
    "someone ran `gapwatch fill pause`": "paused_by_user",
    "{number} of the {number} sends checked were counted twice: the shop's tag tracked them later": "too_many_doubles",
}
FAILURES = {"{name}" + MAY_HAVE_ARRIVED: "request_failed", "{name}": "invalid"}

ANSWERS = """
-- The answer for each recent order, listed or not, and the answer last written to its metafield.
CREATE TABLE fill_answers (
    ledger_id INTEGER NOT NULL REFERENCES fill_ledgers (id),
    order_at INTEGER NOT NULL,
    order_name TEXT NOT NULL,
    order_id TEXT,
    status TEXT NOT NULL,
    reason TEXT,
    details TEXT NOT NULL,
    written_status TEXT,
    written_reason TEXT,
    written_details TEXT,
    PRIMARY KEY (ledger_id, order_at, order_name)
) WITHOUT ROWID
"""


def migrate(db: sqlite3.Connection) -> None:
    _migrate_ledgers(db)
    _migrate_entries(db)
    _migrate_answers(db)


def _migrate_ledgers(db: sqlite3.Connection) -> None:
    db.execute("ALTER TABLE fill_ledgers ADD COLUMN paused_details TEXT NOT NULL DEFAULT '[]'")
    db.execute("ALTER TABLE fill_ledgers ADD COLUMN held_details TEXT NOT NULL DEFAULT '[]'")
    for ledger_id, paused, held in db.execute("SELECT id, paused_because, held_because FROM fill_ledgers").fetchall():
        paused_reason, paused_details = _coded(paused or "", REASONS)
        # A pause must outlast the migration, whatever its words were.
        if paused and not paused_reason:
            paused_reason = "paused_by_user"
        db.execute(
            """UPDATE fill_ledgers SET paused_because = ?, paused_details = ?, held_because = ?, held_details = ?
               WHERE id = ?""",
            (paused_reason, paused_details, *_coded(held or "", REASONS), ledger_id),
        )


def _migrate_entries(db: sqlite3.Connection) -> None:
    db.execute("UPDATE fill_entries SET detail = NULL WHERE reason = 'no_consent' AND detail = 'unknown country'")
    db.execute(
        "UPDATE fill_entries SET message = replace(message, ?, '') WHERE message IS NOT NULL", (MAY_HAVE_ARRIVED,)
    )


def _migrate_answers(db: sqlite3.Connection) -> None:
    """Convert each answer and its written copy alike, so that a metafield that was up to date still is."""
    rows = db.execute("SELECT ledger_id, order_at, order_name, order_id, answer, written FROM fill_answers").fetchall()
    db.execute("DROP TABLE fill_answers")
    db.execute(ANSWERS)
    db.executemany(
        "INSERT INTO fill_answers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        ((*order, *_coded_answer(answer), *_coded_answer(written)) for *order, answer, written in rows),
    )


@cache
def _coded_answer(answer: str | None) -> tuple[str | None, str | None, str | None]:
    """The status, reason and details of an answer such as "not listed: test order"."""
    if answer is None:
        return None, None, None
    status, _, sentence = answer.partition(": ")
    return status.replace(" ", "_"), *_coded(sentence, FAILURES if status == "failed" else REASONS)


def _coded(sentence: str, codes: dict[str, str]) -> tuple[str | None, str]:
    """The code and details of a sentence. One that is empty, or not known, has no code."""
    for template, code in codes.items():
        pattern = re.escape(template).replace(r"\{name\}", "(.+)").replace(r"\{number\}", r"([\d,]+)")
        if found := re.fullmatch(pattern, sentence, re.DOTALL):
            is_counts = "{number}" in template
            return code, json.dumps([int(part.replace(",", "")) if is_counts else part for part in found.groups()])
    return None, "[]"
