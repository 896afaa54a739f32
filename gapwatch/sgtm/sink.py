"""Log entries from BigQuery: a log sink's tables, or the one that Stape's logger tag writes."""

import re
from collections.abc import Iterator
from datetime import UTC

from gapwatch.core.errors import GapwatchError, NotFoundError
from gapwatch.core.progress import Progress
from gapwatch.core.time import Window
from gapwatch.sgtm.entries import LoggedRequest, request_of
from gapwatch.warehouse.protocol import Query, Warehouse
from gapwatch.warehouse.table import Table
from gapwatch.warehouse.templates import render

# Where each part of a request may be, by the kind of log. A sink has only the columns that its entries have filled.
PARTS = {
    "url": ("httpRequest.requestUrl", "protoPayload.resource"),
    "method": ("httpRequest.requestMethod", "protoPayload.method"),
    "status": ("httpRequest.status", "protoPayload.status"),
    "line": ("textPayload",),
    "type": ("jsonPayload.type", "type"),
    "request_url": ("jsonPayload.requesturl", "request_url"),
    "request_body": ("jsonPayload.requestbody", "request_body"),
    "event_data": ("jsonPayload.eventdata", "event_data"),
}


def sink_tables(warehouse: Warehouse, table_id: str, window: Window) -> list[Table]:
    """The table of this name, or those of its daily tables (named by UTC date) that the window touches."""
    dataset, _, name = table_id.rpartition(".")
    pattern = re.compile(rf"{re.escape(name)}(_\d{{8}})?")
    found = [table for table in warehouse.list_tables(dataset) if pattern.fullmatch(table.name)]
    if not found:
        raise NotFoundError(
            f"There is no table {table_id}, with or without a date.",
            "Check sgtm.table. A sink makes its table when the first entry arrives.",
        )
    wanted = {name, *(f"{name}_{day:%Y%m%d}" for day in window.days(UTC))}
    return [warehouse.describe(table.id) for table in found if table.name in wanted]


def sink_query(table: Table, window: Window, only: str | None = None) -> Query:
    """The query for a sink table's requests in the window.

    With `only`, the hits that plainly have another name and no campaign stay in BigQuery.
    """
    types = {column.name.lower(): column.type for column in table.columns}
    types |= {f"{top.name}.{leaf.name}".lower(): leaf.type for top in table.columns for leaf in top.fields}
    parts = {part: path for part, paths in PARTS.items() for path in reversed(paths) if path.lower() in types}
    if types.get("timestamp") != "TIMESTAMP" or not parts:
        raise GapwatchError(
            f"{table.id} is not a log sink's table: it needs timestamp, and httpRequest or a payload.",
            "Point sgtm.table at the sink's run_googleapis_com_requests.",
        )
    records = {part for part, path in parts.items() if types[path.lower()] in ("STRUCT", "JSON")}
    return render("sgtm_requests", table=table, parts=parts, records=records, window=window, only=only)


def read_sink(
    warehouse: Warehouse, table_id: str, window: Window, only: str | None, progress: Progress
) -> Iterator[LoggedRequest]:
    for table in sink_tables(warehouse, table_id, window):
        for count, row in enumerate(warehouse.query(sink_query(table, window, only))):
            if count % 1000 == 0:
                progress(f"Reading {table.name}", count, None)
            http = {"requestUrl": row.get("url"), "requestMethod": row.get("method"), "status": row.get("status")}
            is_logger = row.get("request_url") or row.get("event_data")
            payload = row if is_logger else row.get("line")
            if request := request_of({"timestamp": row["logged_at"], "httpRequest": http, "jsonPayload": payload}):
                yield request
