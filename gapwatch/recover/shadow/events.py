"""The table of sGTM's events other than purchases."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from functools import cache

from gapwatch.core.time import MINUTE, Window, from_micros, to_micros
from gapwatch.recover.shadow.export_columns import common_columns, item_row
from gapwatch.recover.transaction import Source
from gapwatch.sgtm.event import LoggedEvent
from gapwatch.warehouse.ga4_schema import EVENT_COLUMNS
from gapwatch.warehouse.protocol import Query, Row
from gapwatch.warehouse.table import Column
from gapwatch.warehouse.templates import identifier, render

COLUMNS = (*EVENT_COLUMNS, Column("source", "STRING"), Column("hit_key", "INT64"))
# Another log may have given the same hit a slightly different time.
OTHER_LOGS_DIFFER_BY = MINUTE
# Every zone's midnight falls on a quarter of an hour.
QUARTER_MICROS = 15 * 60 * 10**6


def keys_query(table_id: str, window: Window) -> Query:
    """The query for the keys of the window's events that are already loaded."""
    return render("recovered_hit_keys", table=table_id, window=window)


def removal(table_id: str, window: Window) -> Query:
    """The statement that takes the window's events out. It is no template, as `sql render` prints all of those."""
    condition = f"event_timestamp >= {to_micros(window.start)} AND event_timestamp < {to_micros(window.end)}"
    return Query("undo_events", f"DELETE FROM {identifier(table_id)} WHERE {condition}")


def event_rows(events: Iterable[LoggedEvent], zone: tzinfo) -> Iterator[Row]:
    date_of = cache(lambda quarter: f"{from_micros(quarter * QUARTER_MICROS).astimezone(zone):%Y%m%d}")
    source = Source.SGTM.value
    for event in events:
        row = common_columns(event.params, event.client_id, event.session_id, event.consent, event.campaign)
        row["event_date"] = date_of(event.micros // QUARTER_MICROS)
        row["event_timestamp"] = event.micros
        row["event_name"] = event.name
        row["items"] = list(map(item_row, event.items))
        row["source"] = source
        row["hit_key"] = event.key
        yield row
