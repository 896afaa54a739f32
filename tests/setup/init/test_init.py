from datetime import datetime

import pytest
from ruamel.yaml import YAML

from tests.fakes.events import event, write_days
from tests.fakes.server import CLOSED_PORT
from tests.fakes.shop import NOW, make_shop


@pytest.fixture
def written(tmp_path):
    return lambda: YAML(typ="safe").load(tmp_path / "gapwatch.yaml")


def test_init_doctor_and_check_on_a_project_with_a_denied_dataset(gapwatch, bigquery, written):
    endpoints = ("--endpoint", f"bigquery={bigquery.url}", "--endpoint", f"status_feed={CLOSED_PORT}")
    ran = gapwatch("init", "--project", "agency", *endpoints, at=NOW, code=3)
    assert "agency.analytics_3 was left out" in ran.err
    assert "roles/bigquery.dataViewer" in ran.err
    shop, site = written()["properties"]
    assert (shop["dataset"], shop["location"]) == ("agency.analytics_1", "EU")
    assert (shop["events"], site["events"]) == (
        ["page_view", "add_to_cart", "purchase"],
        ["page_view", "generate_lead"],
    )
    assert "UTC-04:00" in ran.out
    gapwatch("doctor", at=NOW, code=0)
    checked = gapwatch("check", "--format", "json", at=NOW, code=0).json["properties"]
    assert [(one["verdict"], one["timezone"]) for one in checked] == [
        ("healthy", "UTC-04:00"),
        ("healthy", "UTC+09:00"),
    ]

    bigquery.denied.clear()
    added = gapwatch("init", "--project", "agency", "--add", "--format", "json", at=NOW, code=0).json
    assert ([one["name"] for one in added["added"]], len(added["kept"])) == (["analytics_3"], 2)


def test_a_config_is_never_overwritten_unasked(gapwatch, exports, tmp_path, written):
    config = tmp_path / "gapwatch.yaml"
    mine = f"slack: {{webhook_url: '${{HOOK}}'}}\nproperties:\n  - name: shop  # first\n    path: {exports}/site\n"
    config.write_text(mine)
    config.chmod(0o600)
    assert "--add" in gapwatch("init", "--path", exports / "shop", code=2).err
    assert config.read_text() == mine

    gapwatch("init", "--path", exports / "shop", "--path", exports / "site", "--add", at=NOW, code=0)
    assert (config.read_text().startswith(mine), config.stat().st_mode & 0o777) == (True, 0o600)
    assert [one["name"] for one in written()["properties"]] == ["shop", "shop-2"]

    gapwatch("init", "--path", exports / "shop", "--force", "--timezone", "america/new york", at=NOW, code=0)
    assert [(one["name"], one["timezone"]) for one in written()["properties"]] == [("shop", "America/New_York")]


def test_a_clock_change_in_the_history_names_the_zone(gapwatch, tmp_path, written):
    now = datetime.fromisoformat("2026-11-05T12:00Z")
    make_shop(tmp_path / "berlin", now, days=24, zone="Europe/Berlin").publish(now)
    gapwatch("init", "--path", "berlin", at=now, code=0)
    assert (written()["properties"][0]["path"], written()["properties"][0]["timezone"]) == ("berlin", "Europe/Berlin")


def test_the_busiest_plausible_host_names_the_property(gapwatch, tmp_path, written):
    hosts = ["www.acme.example"] * 2 + ["localhost"] + ["${HOME}: <x>"] * 5
    write_days(tmp_path / "export", [event(NOW, device={"web_info": {"hostname": host}}) for host in hosts])
    gapwatch("init", "--path", "export", at=NOW, code=0)
    assert written()["properties"][0]["name"] == "acme.example"


def test_slack_is_turned_on_when_its_variable_is_set_and_the_url_is_not_written(
    gapwatch, exports, monkeypatch, written
):
    monkeypatch.setenv("SLACK_WEBHOOK_URL", "https://hooks.slack.example/secret")
    gapwatch("init", "--path", exports / "site", at=NOW, code=0)
    assert written()["slack"] == {"webhook_url": "${SLACK_WEBHOOK_URL}"}


def test_nothing_is_written_when_nothing_is_found(gapwatch, bigquery, tmp_path):
    bigquery.dataset("other.sales")
    endpoint = ("--endpoint", f"bigquery={bigquery.url}")
    assert "No analytics_<number> dataset" in gapwatch("init", "--project", "other", *endpoint, code=3).err
    assert "--project" in gapwatch("init", code=2).err
    assert "https://" in gapwatch("init", "--project", "x", "--endpoint", "bigquery=http://host.example", code=2).err
    assert not (tmp_path / "gapwatch.yaml").exists()
