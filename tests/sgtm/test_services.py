"""Logs from Cloud Logging and from a BigQuery sink."""

import json

import pytest

from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.time import DAY, HOUR, Window
from gapwatch.sgtm import cloud_logging
from gapwatch.sgtm.read import hit_volume, probe_logs
from gapwatch.sgtm.sink import sink_query
from gapwatch.warehouse.table import Column
from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.googlesql import assert_same_rows
from tests.fakes.server import CUT_OFF, HANG, Reply
from tests.fakes.sgtm import (
    MEASUREMENT_ID,
    START,
    FakeLogging,
    app_engine_entry,
    hit,
    logger_entry,
    minute,
    purchase_hit,
    request_entry,
    write_log,
)

API = {"project": "tagging", "service": "sgtm"}
WINDOW = Window(START, START + HOUR)
SPILLED = hit(None)
REQUESTS = [
    request_entry(minute(-1), hit()),
    request_entry(minute(1), hit(dl="https://shop.example/?utm_source=news")),
    request_entry(minute(2), hit("scroll"), status=429),
    request_entry(minute(3), purchase_hit("1001", 40)),
    request_entry(minute(4), hit(None), method="POST"),
    request_entry(minute(55), SPILLED, method="POST"),
]
BODY = "en=purchase&ep.transaction_id=1002"


def record(name, *fields):
    return Column(name, "STRUCT", fields=tuple(Column(f, "STRING") if isinstance(f, str) else f for f in fields))


TIME = Column("timestamp", "TIMESTAMP")
REQUEST_COLUMNS = (TIME, record("httpRequest", "requestMethod", "requestUrl", Column("status", "INT64")))


def bought(events):
    return sorted(event.params["transaction_id"] for event in events if event.name == "purchase")


@pytest.fixture
def api():
    others = request_entry(minute(5), purchase_hit("9", 1))
    others["resource"]["labels"]["service_name"] = "preview"
    entries = [*REQUESTS, others, logger_entry(minute(55), SPILLED, BODY), app_engine_entry(minute(6), hit("login"))]
    with FakeLogging(entries) as fake:
        yield fake


@pytest.fixture
def bigquery(tmp_path):
    with FakeBigQuery(tmp_path / "bigquery") as fake:
        fake.dataset("tagging.logs")
        yield fake


def sink(bigquery, name, columns, rows):
    bigquery.warehouse.replace_table(f"tagging.logs.{name}", columns, rows, {})
    table = bigquery.warehouse.describe(f"tagging.logs.{name}")
    assert_same_rows(sink_query(table, WINDOW, "purchase"), bigquery)


def test_the_api_is_read_past_its_empty_pages(api, read_logs):
    events, traffic = read_logs(API, endpoints={"logging": api.url})
    assert [event.name for event in events] == ["page_view", "scroll", "purchase", "login", "purchase"]
    assert (traffic.hits, traffic.server_errors, traffic.hidden) == (6, 1, 1)
    assert "authorization" not in api.requests[0].headers


def test_for_purchases_alone_the_server_leaves_out_what_plainly_is_none(api, read_logs):
    events, traffic = read_logs(API, only="purchase", endpoints={"logging": api.url})
    assert (bought(events), events[0].campaign.source, traffic.hidden, api.sent) == (["1001", "1002"], "news", 1, 6)


FAULTS = [Reply(status=429), Reply(status=503), CUT_OFF, HANG, Reply("<html>"), Reply([])]


@pytest.mark.parametrize("fault", FAULTS, ids=["429", "503", "cut off", "timeout", "html", "list"])
def test_a_fault_midway_is_retried_and_one_that_lasts_is_an_error(api, read_logs, monkeypatch, fault):
    monkeypatch.setattr(cloud_logging, "TIMEOUT_SECONDS", 0.3 if fault is HANG else 30)
    api.faults.extend([None, None, None, fault])
    assert bought(read_logs(API, endpoints={"logging": api.url})[0]) == ["1001", "1002"]
    api.always = fault
    with pytest.raises(GapwatchError, match="Cloud Logging"):
        read_logs(API, endpoints={"logging": api.url})


def test_the_quota_is_waited_out(api, read_logs):
    api.faults.extend([Reply({"error": {"status": "RESOURCE_EXHAUSTED"}}, 429)] * 8)
    assert bought(read_logs(API, endpoints={"logging": api.url})[0]) == ["1001", "1002"]


def test_a_page_that_points_at_itself_ends_the_reading(api, read_logs):
    api.always = Reply({"nextPageToken": "1"})
    with pytest.raises(GapwatchError, match="same page twice"):
        read_logs(API, endpoints={"logging": api.url})


def test_denied_access_names_the_role(api, read_logs):
    with pytest.raises(GapwatchError, match=r"roles/logging\.viewer"):
        read_logs(API | {"project": "theirs"}, endpoints={"logging": api.url})


def test_a_window_past_the_apis_retention_brings_a_warning(api, read_logs):
    _, traffic = read_logs(API, now=START + 31 * DAY, endpoints={"logging": api.url})
    assert "30 days" in traffic.warnings[0].text


def test_counting_through_the_api_stops_at_its_limit_and_says_so(api, sgtm_property, monkeypatch):
    monkeypatch.setattr("gapwatch.sgtm.read.MOST_API_ENTRIES_COUNTED", 2)
    traffic = hit_volume(*sgtm_property(API, {"logging": api.url}), WINDOW, WINDOW.end)
    assert (traffic.hits, traffic.warnings) == (
        2,
        [("partly_counted", "Only the window's first 2 log entries were counted.")],
    )


@pytest.mark.parametrize(("stored", "named"), [("requests", "requests"), ("requests_20260901", "requests_*")])
def test_a_sink_is_read_whether_partitioned_or_daily(bigquery, read_logs, stored, named):
    sink(bigquery, stored, REQUEST_COLUMNS, REQUESTS * 2)
    bigquery.warehouse.replace_table("tagging.logs.requests_20260801", [TIME], [], {})
    settings = {"sgtm": {"table": f"tagging.logs.{named}"}, "endpoints": {"bigquery": bigquery.url}}
    events, traffic = read_logs(**settings)
    assert (len(events), traffic.hits, traffic.server_errors, traffic.hidden) == (3, 5, 1, 2)
    assert bought(read_logs(**settings, only="purchase")[0]) == ["1001"]


EVENT = {"event_name": "purchase", "x_ga_measurement_id": MEASUREMENT_ID, "transaction_id": "1002"}
LOGGER_TABLES = {
    "body": (
        [record("jsonPayload", "type", "requesturl", "requestbody")],
        {"jsonPayload": {"type": "Message", "requesturl": SPILLED, "requestbody": BODY}},
    ),
    "event": (
        [record("jsonPayload", "requesturl", record("eventdata", *EVENT))],
        {"jsonPayload": {"requesturl": SPILLED, "eventdata": EVENT}},
    ),
    "text": ([Column("textPayload", "STRING")], logger_entry(minute(55), SPILLED, BODY, as_text=True)),
    "the tag's own, with a quoted body": (
        [Column("request_url", "STRING"), Column("request_body", "STRING")],
        {"request_url": SPILLED, "request_body": json.dumps(f"en=scroll\r\n{BODY}")},
    ),
    "the tag's own": (
        [Column("request_url", "STRING"), Column("event_data", "STRING")],
        {"request_url": SPILLED, "event_data": json.dumps(EVENT)},
    ),
}


@pytest.mark.parametrize("kind", LOGGER_TABLES)
def test_a_logger_tags_table_fills_in_what_the_requests_lack(bigquery, read_logs, kind):
    columns, row = LOGGER_TABLES[kind]
    sink(bigquery, "requests", REQUEST_COLUMNS, REQUESTS)
    sink(bigquery, "stdout", [TIME, *columns], [row | {"timestamp": minute(55)}])
    tables = {"table": ["tagging.logs.requests", "tagging.logs.stdout"]}
    events, traffic = read_logs(tables, only="purchase", endpoints={"bigquery": bigquery.url})
    assert (bought(events), traffic.hidden) == (["1001", "1002"], 1)


@pytest.mark.parametrize(("name", "words"), [("absent", "There is no table"), ("other", "not a log sink's table")])
def test_a_wrong_sink_table_is_named(bigquery, read_logs, name, words):
    bigquery.warehouse.replace_table("tagging.logs.other", [TIME], [], {})
    with pytest.raises(GapwatchError, match=words):
        read_logs({"table": f"tagging.logs.{name}"}, endpoints={"bigquery": bigquery.url})


def test_the_probe_tests_each_kind_of_source_and_bills_nothing(api, bigquery, sgtm_property, tmp_path):
    sink(bigquery, "requests", REQUEST_COLUMNS, REQUESTS)
    file = {"file": write_log(tmp_path / "log.json", REQUESTS)}

    def probe(source, **settings):
        return probe_logs(
            *sgtm_property(source, {"logging": api.url, "bigquery": bigquery.url}, **settings), WINDOW.end
        )

    assert probe(file) == "6 hits in a sample of log.json"
    assert probe(API) == "2 hits in a sample of sgtm in the last day"
    assert probe({"table": "tagging.logs.requests"}) == "tagging.logs.requests can be read"
    assert bigquery.bytes_billed == 0
    with pytest.raises(GapwatchError, match="none of this property's hits"):
        probe(file, measurement_id="G-OTHER")


@pytest.mark.parametrize("source", [{}, {"project": "p"}, {"file": "a", "service": "s"}, API | {"service": 'a" OR "'}])
def test_the_config_names_one_whole_source(sgtm_property, source):
    with pytest.raises(UsageError, match="sgtm"):
        sgtm_property(source)
