"""An agency's first day, through the official clients, against servers that we did not write."""

from datetime import UTC, datetime

import pytest
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery
from ruamel.yaml import YAML

from gapwatch.config.root import Endpoints
from gapwatch.core.time import DAY, HOUR, Window, floor
from gapwatch.demo import records
from gapwatch.warehouse.bigquery.resources import schema_of
from gapwatch.warehouse.ga4_schema import EVENT_COLUMNS
from tests.fakes.server import CLOSED_PORT
from tests.fakes.shop import make_shop, outage
from tests.fakes.slack import FakeSlack

DATASET = "agency.analytics_123456789"
# The emulators stamp tables and objects with the real time.
NOW = datetime.now(UTC)
HOLE = Window(floor(NOW, DAY) - 2 * DAY + 18 * HOUR, floor(NOW, DAY) - 2 * DAY + 21 * HOUR)


@pytest.fixture(scope="module")
def client(bigquery_url):
    return bigquery.Client("agency", AnonymousCredentials(), client_options={"api_endpoint": bigquery_url})


@pytest.fixture(scope="module")
def shop(client, tmp_path_factory):
    """Safari has been dead for hours, and two days ago there was an outage."""
    faults = [outage(HOLE.start, HOLE.end), outage(NOW - 12 * HOUR, where={"browser": "Safari"})]
    traffic = {"events_per_day": 6_000}
    shop = make_shop(tmp_path_factory.mktemp("export"), NOW, days=9, detailed=True, faults=faults, traffic=traffic)
    shop.publish(NOW)
    client.create_dataset(DATASET)
    job = bigquery.LoadJobConfig(source_format="NEWLINE_DELIMITED_JSON", schema=schema_of(EVENT_COLUMNS))
    for table in sorted(shop.folder.glob("*.parquet")):
        lines = table.with_suffix(".txt")
        shop._engine.execute(f"COPY (FROM '{table}') TO '{lines}' (FORMAT json)")
        with lines.open("rb") as file:
            client.load_table_from_file(file, f"{DATASET}.{table.stem}", job_config=job).result()
    return shop


@pytest.fixture
def slack():
    with FakeSlack() as fake:
        yield fake


@pytest.fixture
def run(gapwatch, shop, slack, bigquery_url, storage_url, tmp_path, request):
    """Runs a command with the config that `init` wrote, and its state in Cloud Storage. Returns its JSON."""
    endpoints = dict.fromkeys(Endpoints.model_fields, CLOSED_PORT) | {"bigquery": bigquery_url, "storage": storage_url}
    options = [f"--endpoint={service}={url}" for service, url in endpoints.items()]
    gapwatch("init", "--project", "agency", "--timezone", "America/New_York", *options, code=0)
    records.write_orders(tmp_path / "orders.csv", shop, HOLE.widened(DAY))
    config = YAML().load(tmp_path / "gapwatch.yaml")
    config.update(state=f"gs://agency-gapwatch/{request.node.name}", slack={"webhook_url": slack.hook()})
    config["properties"][0].update(name="acme", orders={"csv": "orders.csv"}, stale_after="2h")
    YAML().dump(config, tmp_path / "gapwatch.yaml")
    return lambda *args, code=0: gapwatch(*args, "--format", "json", code=code).json


def test_doctor_passes(run):
    assert run("doctor")["ok"]


def test_check_tells_of_the_dead_browser_once(run, slack):
    for _ in range(2):
        (result,) = run("check")["properties"]
        assert (result["verdict"], result["findings"][0]["where"]) == ("collection", [{"browser": "Safari"}])
    assert ["Safari" in post.headline for post in slack.posts] == [True]
    assert run("incidents", "list")["incidents"][0]["id"] == result["incident"]


def test_a_query_gives_the_rows_that_the_files_do(run, shop, gapwatch):
    local = gapwatch("sql", "run", "event_names", "--path", shop.folder, "--format", "json", code=0).json["rows"]
    assert sorted(run("sql", "run", "event_names")["rows"], key=str) == sorted(local, key=str) != []


def test_an_audit_gives_the_results_that_the_files_do(run, shop, gapwatch):
    def results(document):
        return [{key: one[key] for key in one.keys() - {"sql"}} for one in document["properties"][0]["checks"]]

    local = gapwatch("audit", "--path", shop.folder, "--format", "json", code=1).json
    assert results(run("audit", code=1)) == results(local) != []


def test_the_reporting_table_can_be_written_twice(run, client):
    counts = []
    for _ in range(2):
        run("realtime", "acme", "--write")
        (table,) = client.list_tables("agency.analytics_reporting_123456789")
        counts.append(client.get_table(table).num_rows)
    assert 0 < counts[0] <= counts[1] <= counts[0] + 10


def test_recovering_twice_counts_each_order_once(run, client, shop):
    window = ["--from", HOLE.start.isoformat(), "--to", HOLE.end.isoformat()]
    missing = run("reconcile", "acme", *window)["missing"]["orders"]
    for _ in range(2):
        run("recover", "acme", *window)
        assert (
            client.get_table("agency.analytics_recovered_123456789.purchase_events_recovered").num_rows == missing > 0
        )
