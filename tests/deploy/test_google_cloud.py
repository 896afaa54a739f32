"""`gapwatch grant` and `deploy/cloud-run.sh`, against stand-ins for Google's tools."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.gcloud import FakeCloud
from tests.fakes.shop import NOW, make_shop

ROOT = Path(__file__).parents[2]
ACME = {"name": "acme", "dataset": "acme.analytics_1", "timezone": "America/New_York"}
DATASETS = {"acme.analytics_1": "EU", "bakery.analytics_2": "US", "acme.shop": "EU", "acme.ads": "EU"}


@pytest.fixture
def fleet(configure):
    acme = ACME | {"ga4_api": True, "orders": {"table": "acme.shop.orders"}}
    bakery = {"name": "bakery", "dataset": "bakery.analytics_2", "billing_project": "agency"}
    own_key = {"name": "cafe", "dataset": "cafe.analytics_3", "credentials": "cafe.json"}
    configure(
        properties=[acme, bakery, own_key], tables=[{"name": "ads", "table": "acme.ads.daily", "time_column": "day"}]
    )


def test_grant_gives_each_role_where_it_is_needed_and_can_be_run_twice(gapwatch, fleet, tmp_path, monkeypatch):
    cloud = FakeCloud(tmp_path, monkeypatch, DATASETS)
    before = cloud.state
    assert "gcloud iam service-accounts create" in gapwatch("grant", "--project", "agency", "--dry-run", code=0).out
    assert cloud.state == before

    said = gapwatch("grant", "--project", "agency", "--key", "key.json", code=0).out
    assert cloud.holders("bigquery.jobUser") == {"acme", "agency"}
    assert cloud.holders("bigquery.dataViewer") == set(DATASETS)
    assert cloud.holders("bigquery.dataEditor") == {"acme.analytics_recovered_1"}
    assert cloud.state["made"]["datasets acme.analytics_recovered_1"] == "EU"
    assert {"analyticsdata.googleapis.com", "analyticsadmin.googleapis.com"} < set(cloud.state["apis"])
    assert "add it as a Viewer of acme." in " ".join(said.split())

    once = cloud.state, (tmp_path / "key.json").read_text()
    gapwatch("grant", "--project", "agency", "--key", "key.json", code=0)
    assert (cloud.state, (tmp_path / "key.json").read_text()) == once


def test_a_clients_refusal_stops_nothing_else_and_says_what_to_ask_for(gapwatch, fleet, tmp_path, monkeypatch):
    cloud = FakeCloud(tmp_path, monkeypatch, DATASETS, denied=["acme.analytics_1"])
    ran = gapwatch("grant", "--project", "agency", "--format", "json", code=3)
    assert [one["on"] for one in ran.json["roles"] if not one["granted"]] == ["acme.analytics_1"]
    assert "bakery.analytics_2" in cloud.holders("bigquery.dataViewer") and "Its owner can run: bq" in ran.err


def test_grant_needs_googles_tools(gapwatch, fleet, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "gcloud is not installed" in gapwatch("grant", "--project", "agency", code=2).err


def test_cloud_run_can_be_set_up_twice_and_its_jobs_have_the_roles_they_use(gapwatch, configure, tmp_path, monkeypatch):
    cloud = FakeCloud(tmp_path, monkeypatch, DATASETS)
    config = configure(properties=[ACME], state="gs://agency-gapwatch/state", heartbeat_url="${BEAT}")

    def set_up(**variables):
        settings = os.environ | {"PROJECT": "agency", "REGION": "europe-west1", "REALTIME": "acme"} | variables
        return subprocess.run(
            [ROOT / "deploy/cloud-run.sh", config], env=settings, capture_output=True, text=True, check=False
        )

    assert "BEAT is used in the config" in set_up().stderr and not cloud.state["apis"]
    for beat in ("https://beat.example/1", "https://beat.example/2"):
        ran = set_up(BEAT=beat)
        assert ran.returncode == 0, ran.stderr
    made = cloud.state["made"]
    assert made["secrets gapwatch-BEAT"][-1] == "https://beat.example/2"
    assert cloud.holders("storage.objectUser") == {"gs://agency-gapwatch"}
    jobs = {name.split()[-1]: job["args"] for name, job in made.items() if name.startswith("run jobs")}
    assert cloud.holders("run.invoker") == jobs.keys() == {name.split()[-1] for name in made if "scheduler" in name}

    shop = make_shop(tmp_path / "export", days=1, detailed=True, traffic={"events_per_day": 500})
    shop.publish(NOW)
    with FakeBigQuery(tmp_path / "bigquery") as bigquery:
        datasets = {name.split()[-1] for name in made if name.startswith("datasets")}
        for name in datasets:
            bigquery.dataset(name, shop.folder if name == ACME["dataset"] else None, made[f"datasets {name}"])
        bigquery.read_only = datasets - cloud.holders("bigquery.dataEditor")
        bigquery.denied = bigquery.read_only - cloud.holders("bigquery.dataViewer")
        bigquery.no_jobs = {"acme", "agency"} - cloud.holders("bigquery.jobUser")
        configure({"bigquery": bigquery.url}, properties=[ACME])
        for arguments in jobs.values():
            gapwatch(*arguments.split(","), at=NOW, code=0)
        assert bigquery.loads
