"""One writer at a time for a table. A load job takes no precondition, but a change of labels does: its ETag."""

import time

from google.cloud import bigquery

from gapwatch.warehouse.protocol import Expected, TableChangedError

CLAIM_LABEL = "gapwatch_writer"


def claim(current: bigquery.Table, table_id: str, expected: Expected, seconds: float) -> str:
    """The label that claims the table for this long. It raises if the table has changed, or another has claimed it."""
    writer, _, until = (current.labels.get(CLAIM_LABEL) or "").rpartition("-")
    seconds_left = int(until) - time.time() if until.isdecimal() else 0
    # A writer's runs take turns, so its own claim is one that a failed run left behind.
    if seconds_left > 0 and writer != expected.writer:
        raise TableChangedError(table_id, f"Run this again when it has ended, or in {seconds_left / 60:.0f} minutes.")
    if current.modified != (expected.table and expected.table.modified_at):
        raise TableChangedError(table_id)
    return f"{expected.writer}-{time.time() + seconds:.0f}"
