"""The one look into the fill ledger that other features need: when the events that `fill` sent are dated."""

import sqlite3
from datetime import datetime

from gapwatch.config.watched import Property
from gapwatch.core.time import from_micros, to_micros

# Ledgers whose events land in the same GA4 property. There are several only if the config's IDs were changed.
SAME_PROPERTY = "SELECT id FROM fill_ledgers WHERE property_id = :property_id OR measurement_id = :measurement_id"


def property_ids(entry: Property) -> dict[str, str | None]:
    """The parameters of SAME_PROPERTY."""
    return {"property_id": entry.known_id, "measurement_id": entry.measurement_id}


def filled_events(db: sqlite3.Connection, entry: Property, since: datetime) -> list[datetime]:
    """The timestamp of each event dated `since` or later that `fill` sent, or may have sent, to GA4."""
    rows = db.execute(
        f"""SELECT DISTINCT at, kind, order_name, refund_id FROM fill_entries
            WHERE ledger_id IN ({SAME_PROPERTY}) AND at >= :since AND delivery IS NOT NULL""",
        property_ids(entry) | {"since": to_micros(since)},
    )
    return [from_micros(row[0]) for row in rows]
