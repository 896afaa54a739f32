"""The official client against the fake."""

import pytest

from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError, NotFoundError
from gapwatch.core.time import EPOCH, from_micros
from gapwatch.warehouse.bigquery import client
from gapwatch.warehouse.connect import connect_bigquery
from gapwatch.warehouse.pricing import MIB, bytes_billed, cost_usd
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.table import Column
from tests.fakes.bigquery import error, impatient
from tests.fakes.events import event, write_table
from tests.fakes.server import CUT_OFF, HANG, Reply

TABLE = "p.ga.events_20260901"
NAMES = Query("names", f"SELECT event_name FROM `{TABLE}`")
CALLS = {
    "list": lambda warehouse: warehouse.list_tables("p.ga"),
    "describe": lambda warehouse: warehouse.describe(TABLE),
    "query": lambda warehouse: list(warehouse.query(NAMES)),
    "dry run": lambda warehouse: warehouse.dry_run(NAMES),
}
query = CALLS["query"]


def answer(kind="STRING", cells=(), **fields):
    schema = {"fields": [{"name": "x", "type": kind}]}
    return Reply({"jobComplete": True, "schema": schema, "rows": [{"f": [{"v": cell}]} for cell in cells]} | fields)


def failure(call, *args):
    with pytest.raises(GapwatchError) as caught:
        call(*args)
    assert str(caught.value).count("\n") == 1
    return str(caught.value)


def test_a_query_is_one_request_with_labels_and_a_cap(bigquery, connect):
    warehouse = connect(billing_project="payer", location="EU")
    assert len(query(warehouse)) == 5
    [request] = bigquery.requests
    assert request.path == "/bigquery/v2/projects/payer/queries"
    assert "authorization" not in request.headers
    assert request.json["labels"] == {"app": "gapwatch", "query": "names", "property": "acme_ltd"}
    assert (request.json["maximumBytesBilled"], request.json["location"]) == (str(20 * 2**30), "EU")
    assert (warehouse.usage.bytes_processed, warehouse.usage.bytes_billed) == (5 * (2 + len("page_view")), 10 * MIB)


def test_only_the_leaves_that_are_named_are_billed(connect):
    sql = f"SELECT (SELECT p.value.int_value FROM UNNEST(event_params) AS p WHERE p.key = 'k') FROM `{TABLE}`"
    assert connect().dry_run(Query("q", sql)).bytes_processed == 5 * (2 + len("ga_session_id") + 8)


def test_pricing():
    assert [bytes_billed(1, 3), bytes_billed(40 * MIB + 1, 3), bytes_billed(0, 0)] == [30 * MIB, 41 * MIB, 0]
    assert cost_usd(2**41) == 12.5


@pytest.mark.parametrize("slow_jobs", [False, True])
def test_rows_are_paged(bigquery, connect, slow_jobs):
    bigquery.page_size, bigquery.slow_jobs = 2, slow_jobs
    assert len(query(connect())) == 5


def test_listings_are_paged_and_a_page_may_be_empty(bigquery, connect):
    write_table(bigquery.root / "p.ga", "events_intraday_20260902", [event("2026-09-02T00:00Z")] * 3)
    bigquery.add_view("p.ga.events_flat")
    bigquery.dataset("p.other")
    bigquery.page_size = 1
    bigquery.faults.append(Reply({"nextPageToken": "0"}))
    assert [table.is_view for table in connect().list_tables("p.ga")] == [False, True, False]
    assert connect().list_tables("p.other") == []
    assert connect().list_datasets("p") == ["p.ga", "p.other"]


def test_describe(bigquery, connect):
    bigquery.buffered_rows[TABLE], bigquery.partitioned_by[TABLE] = 2, "_PARTITIONTIME"
    bigquery.modified[TABLE] = from_micros(10**15)
    table = connect().describe(TABLE)
    assert (table.rows, table.is_streaming, table.partition_column) == (3, True, "_PARTITIONTIME")
    assert (table.modified_at, table.columns[1]) == (from_micros(10**15), Column("event_timestamp", "INT64"))


def test_a_domain_scoped_project(bigquery):
    dataset = "example.com:shop.ga"
    write_table(bigquery.dataset(dataset), "events_20260901", [])
    warehouse = connect_bigquery(Property(name="a", dataset=dataset), bigquery.url, dataset)
    [table] = warehouse.list_tables(dataset)
    assert list(warehouse.query(Query("q", f"SELECT COUNT(*) AS n FROM `{table.id}`"))) == [{"n": 0}]
    assert bigquery.queries[0].project == "example.com:shop"


def test_the_least_that_an_emulator_might_say(bigquery, connect):
    reference = {"tableReference": {"projectId": "p", "datasetId": "ga", "tableId": "t"}}
    bigquery.faults += [Reply({"tables": [reference]}), Reply(reference), answer("TIMESTAMP", ["1.5E9", "7", None])]
    assert connect().list_tables("p.ga")[0].created_at == EPOCH
    assert connect().describe("p.ga.t").rows is None
    assert [row["x"] for row in query(connect())] == [from_micros(15 * 10**14), from_micros(7), None]


@pytest.mark.parametrize("fault", [Reply("", 429), Reply("<html>", 502), error(403, "rateLimitExceeded"), CUT_OFF])
@pytest.mark.parametrize("call", CALLS)
def test_a_passing_fault_is_retried(bigquery, connect, monkeypatch, fault, call):
    monkeypatch.setattr("time.sleep", lambda _: None)
    bigquery.faults.append(fault)
    assert CALLS[call](connect())


def test_a_retried_query_keeps_its_request_id(bigquery, connect, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    bigquery.faults.append(error(503, "backendError"))
    query(connect())
    first, second = (request.json["requestId"] for request in bigquery.requests)
    assert first == second


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        (HANG, "did not answer"),
        (error(503, "backendError"), "HTTP 503"),
        (CUT_OFF, "connection"),
        (Reply("<p>"), "whole"),
    ],
)
@pytest.mark.parametrize("call", CALLS)
def test_a_lasting_fault_ends(bigquery, connect, monkeypatch, fault, why, call):
    impatient(monkeypatch, 0.1 if fault is HANG else 10)
    bigquery.always = fault
    assert why in failure(CALLS[call], connect())


def test_a_query_that_outlasts_one_request_is_waited_for_and_run_once(bigquery, connect, monkeypatch):
    impatient(monkeypatch, 1)
    bigquery.query_seconds = 1.2
    assert query(connect()) and len(bigquery.queries) == 1 < len(bigquery.requests)


def test_a_loaded_integer_keeps_every_digit(bigquery, connect):
    bigquery.dataset("p.out")
    columns = [Column("key", "INT64"), Column("nested", "RECORD", fields=(Column("key", "INT64"),))]
    row = {"key": 2**53 + 1, "nested": {"key": 1 - 2**62}}
    connect().replace_table("p.out.keys", columns, [row], {})
    assert bigquery.select("SELECT * FROM `p.out.keys`") == [row]


def test_a_hang_after_the_first_page_ends_too(bigquery, connect, monkeypatch):
    monkeypatch.setattr(client, "CALL_SECONDS", 1)
    bigquery.page_size, bigquery.always = 2, HANG
    bigquery.faults += [None, None]
    assert "did not answer" in failure(query, connect())


@pytest.mark.parametrize("reply", [Reply({"jobComplete": True}), answer(cells=["a"], totalRows="2")])
def test_a_short_answer_is_not_taken_for_fewer_events(bigquery, connect, reply):
    bigquery.faults.append(reply)
    assert "not a whole BigQuery answer" in failure(query, connect())


def test_each_denial_names_its_role(bigquery, connect):
    bigquery.read_only |= {"p.ga", "p.new"}
    assert "roles/bigquery.dataEditor" in failure(connect().replace_table, "p.ga.t", [Column("a", "INT64")], [], {})
    assert "roles/bigquery.user" in failure(connect().create_dataset, "p.new", "EU")
    bigquery.denied.add("p.ga")
    assert failure(query, connect()) == (
        "Cannot read p.ga (access denied).\n"
        "Grant roles/bigquery.dataViewer on the dataset to the account that runs gapwatch."
    )
    bigquery.no_jobs.add("payer")
    assert "roles/bigquery.jobUser on the project payer" in failure(query, connect(billing_project="payer"))


def test_a_new_table_has_its_labels_even_if_the_run_dies_after_the_load(bigquery, connect):
    bigquery.faults += [None, None, error(400, "invalid")]
    failure(connect().replace_table, "p.ga.t", [Column("a", "INT64")], [{"a": 1}], {"owner": "acme"})
    assert connect().describe("p.ga.t").labels == {"owner": "acme"}


def test_a_wrong_location_and_a_deleted_table(bigquery, connect):
    assert "not found in the location US" in failure(query, connect(location="US"))
    bigquery.before_query = lambda _: (bigquery.root / "p.ga" / "events_20260901.parquet").unlink()
    with pytest.raises(NotFoundError, match=f"no table {TABLE}"):
        query(connect())


def test_the_cap_stops_a_query_before_it_runs(bigquery, connect):
    write_table(bigquery.root / "p.ga", "events_20260902", [])
    both = Query("q", "SELECT event_name FROM `p.ga.events_*`")
    assert f"raise max_bytes_billed to {20 * MIB}" in failure(connect(max_bytes_billed="10MiB").query, both)
    assert not bigquery.queries


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (error(401, "authError"), "gcloud auth"),
        (Reply("Unauthorized", 401), "gcloud auth"),
        (error(403, "billingNotEnabled"), "Enable billing for p"),
        (error(403, "quotaExceeded"), "quota"),
        (error(403, "accessNotConfigured"), "services enable"),
        (error(403, "policyViolation", "VPC Service Controls: Request is prohibited"), "perimeter"),
        (error(400, "resourcesExceeded"), "fewer days"),
        (error(400, "invalidQuery", "Unrecognized name: x at [1:8]"), "Unrecognized name: x"),
        (error(400, "invalidQuery", "Bad int64 value: buyer@example.com"), "Bad int64 value)"),
        (error(400, "invalidQuery", "Invalid timestamp: 'buyer@example.com'"), "Invalid timestamp)"),
    ],
)
def test_refusals_are_explained_and_not_retried(bigquery, connect, reply, said):
    bigquery.always = reply
    assert said in failure(query, connect())
    assert len(bigquery.requests) == 1
