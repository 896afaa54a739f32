import json

import pytest

from gapwatch.core.time import DAY, Window
from gapwatch.demo import records
from tests.fakes.analytics import FakeAnalytics, refusal
from tests.fakes.server import Reply
from tests.fakes.shop import NOW, make_shop
from tests.fakes.slack import FakeSlack

SHOP = {"name": "shop", "dataset": "agency.analytics_1", "timezone": "America/New_York"}


@pytest.fixture
def doctor(gapwatch, configure, bigquery):
    """Each test's status and detail, for one property."""

    def run(entry, *arguments, code=0, endpoints=None, **config):
        configure({"bigquery": bigquery.url} | (endpoints or {}), properties=[entry], **config)
        result = gapwatch("doctor", "--format", "json", *arguments, at=NOW, code=code).json
        tests = result["tests"] + result["properties"][0]["tests"]
        worst_last = sorted(tests, key=lambda test: ["ok", "warn", "fail"].index(test["status"]))
        return {test["test"]: f"{test['status']}: {test['detail']}" for test in worst_last}

    return run


def test_a_sound_set_up_passes_states_its_cost_and_changes_nothing(doctor, tmp_path):
    found = doctor(SHOP)
    assert found["exports"] == "ok: Streaming and daily."
    assert found["history"] == "ok: 15 days read."
    # 304 counts, 54 breakdowns and a read of the parameters a day, each at the minimum of 10 MiB.
    assert found["cost"].startswith("ok: About 105.2 GiB a month at a check every 5 min: $0.64")
    assert found["alerts"].startswith("warn")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bigquery", "gapwatch.yaml"]


def test_the_missing_role_is_named(doctor, bigquery):
    assert "roles/bigquery.dataViewer" in doctor(SHOP | {"dataset": "agency.analytics_3"}, code=1)["access"]
    bigquery.no_jobs.add("agency")
    assert "roles/bigquery.jobUser" in doctor(SHOP, code=1)["access"]


def test_a_wrong_zone_fails_and_a_daily_export_warns(doctor):
    found = doctor(SHOP | {"dataset": "agency.analytics_2", "events": ["page_view"]}, code=1)
    assert found["time zone"].startswith("fail: The configured timezone is America/New_York")
    assert "detection takes a day" in found["exports"]


def test_rare_events_and_the_export_limit(doctor, tmp_path):
    events = {"page_view": 1, "purchase": 0.00001}
    make_shop(tmp_path / "big", days=8, traffic={"events_per_day": 850_000, "events": events}).publish(NOW)
    found = doctor({"name": "big", "path": "big"})
    assert found["rare events"].startswith("warn: Too rare for a quick alert. A stop would be noticed: purchase")
    assert "add_to_cart has never been seen" in found["events"]
    assert found["export limit"].startswith("warn")


def test_each_ga4_api_is_tested(doctor):
    with FakeAnalytics("America/New_York") as analytics:
        analytics.refusals[":runRealtimeReport"] = refusal(403, "PERMISSION_DENIED")
        analytics.links[0]["excludedEvents"] = ["purchase"]
        found = doctor(SHOP | {"ga4_api": True}, endpoints=analytics.endpoints, code=1)
    assert found["Data API"].startswith("ok")
    assert "as a Viewer" in found["Realtime API"]
    assert found["Admin API"].startswith("fail: The BigQuery link excludes purchase.")


def test_slack_is_posted_to_only_when_asked(doctor):
    with FakeSlack() as slack:
        hook = {"webhook_url": slack.hook("agency")}
        doctor(SHOP, slack=hook)
        assert slack.posts == []
        doctor(SHOP, "--send-test", slack=hook)
        assert len(slack.posts) == 1
    assert "NO_SUCH_HOOK" in doctor(SHOP, slack={"webhook_url": "${NO_SUCH_HOOK}"}, code=1)["alerts"]


def test_a_login_that_lacks_the_scope_is_not_told_to_get_a_role(doctor):
    with FakeAnalytics("America/New_York") as analytics:
        analytics.always = refusal(403, "PERMISSION_DENIED", "ACCESS_TOKEN_SCOPE_INSUFFICIENT")
        found = doctor(SHOP | {"ga4_api": True}, endpoints=analytics.endpoints, code=1)["Data API"]
    assert "Use a service account" in found and "Viewer" not in found


def test_a_personal_login_gets_a_warning_and_the_heartbeat_a_test(doctor, tmp_path):
    login = {"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c"}
    (tmp_path / "login.json").write_text(json.dumps(login))
    with FakeSlack() as service:
        service.always = Reply("OK (not found)")
        found = doctor(SHOP | {"credentials": "login.json"}, heartbeat_url=service.url)
        assert found["sign-in"].startswith("warn: This is a personal login") and not service.requests
        found = doctor(SHOP, "--send-test", heartbeat_url=service.url, code=1)
    assert (
        found["heartbeat"].startswith("fail: The heartbeat service answered OK (not found)") and "sign-in" not in found
    )


def test_a_corrupt_state_fails(doctor, tmp_path):
    (tmp_path / "gapwatch.db").write_text("not a database")
    assert doctor(SHOP, code=1)["state"].startswith("fail")


def test_the_share_of_orders_with_a_client_id_and_consent(doctor, tmp_path):
    shop, window = make_shop(tmp_path / "unused"), Window(NOW - DAY, NOW)
    records.write_orders(tmp_path / "orders.csv", shop, window)
    sales = list(records.sales(shop, window))
    share = sum(not sale.is_one_in(7) for sale in sales) / len(sales)
    assert doctor(SHOP | {"orders": {"csv": "orders.csv"}})["orders"] == (
        f"ok: Of {len(sales)} recent orders, {share:.0%} carry a client ID and 100% a consent record."
    )


def test_an_export_that_ended_long_ago_is_dated(doctor, tmp_path):
    make_shop(tmp_path / "old", NOW - 400 * DAY, days=9, traffic={"events_per_day": 500}).publish(NOW - 400 * DAY)
    found = doctor({"name": "old", "path": "old", "timezone": "America/New_York"})
    assert found["history"].endswith("days read, but the newest data is from 11 Aug 2025.")
