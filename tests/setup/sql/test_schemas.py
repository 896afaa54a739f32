"""Every query of the export is valid on the tables of 2020, as on today's."""

from dataclasses import replace

import pytest

from gapwatch.setup.sql.queries import PROPERTY_QUERIES
from gapwatch.warehouse.ga4_schema import EVENT_COLUMNS
from gapwatch.warehouse.protocol import Query
from tests.fakes.events import event, purchase, write_table
from tests.fakes.googlesql import SUFFIX, assert_valid
from tests.fakes.orders_csv import rows_of, write_orders

AT = "2026-09-02T01:10:00+00:00"
ADDED_LATER = (
    "batch_",
    "collected_traffic_source",
    "event_dimensions",
    "event_original_occurrence_timestamp",
    "hostname",
    "is_active_user",
    "item_params",
    "publisher",
    "session_traffic_source_last_click",
)
# These read tables that the property of this test does not have.
OF_OTHER_TABLES = {"orders", "recovered_hit_keys", "sgtm_requests"}


def of_2020(columns):
    """As Google's sample shop has them, with numbers for consent and for the stream."""
    return tuple(
        replace(
            column,
            fields=of_2020(column.fields),
            type="INT64" if column.name.endswith(("_storage", "stream_id")) else column.type,
        )
        for column in columns
        if not column.name.startswith(ADDED_LATER)
    )


@pytest.mark.parametrize("columns", [of_2020(EVENT_COLUMNS), EVENT_COLUMNS], ids=["2020", "today"])
def test_every_query_is_valid(gapwatch, configure, bigquery, tmp_path, columns):
    write_table(bigquery.root / "p.ga", "events_20260901", [purchase("2026-09-01T12:00:09Z", 1001, 40.0)])
    write_table(bigquery.root / "p.ga", "events_intraday_20260902", [event("2026-09-02T01:00Z")])
    describe = bigquery.warehouse.describe
    bigquery.warehouse.describe = lambda table: (
        replace(describe(table), columns=columns) if ".events_" in table else describe(table)
    )
    orders = write_orders(
        tmp_path / "orders.csv", [rows_of(1001, "2026-09-01T12:00Z"), rows_of(1002, "2026-09-01T13:00Z")]
    )
    acme = {"name": "acme", "dataset": "p.ga", "property_id": "1", "timezone": "UTC", "orders": {"csv": orders}}
    configure({"bigquery": bigquery.url}, properties=[acme])
    gapwatch("recover", "acme", "--from", "2026-09-01", "--to", "2026-09-02", at=AT, code=0)

    queries = gapwatch("sql", "render", "--format", "json", at=AT, code=0).json["queries"]
    assert {query["name"] for query in queries} == PROPERTY_QUERIES.keys() - OF_OTHER_TABLES
    tables = dict.fromkeys(("p.ga.events_20260901", "p.ga.events_intraday_20260902"), columns)
    tables |= dict.fromkeys(("p.ga.events_*", "p.ga.events_20*", "p.ga.events_intraday_*"), (*columns, SUFFIX))
    for query in queries:
        assert_valid(Query(query["name"], query["sql"]), bigquery, tables)
