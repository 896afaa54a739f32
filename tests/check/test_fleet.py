"""One broken property never stops the others."""

import pytest

from gapwatch.core.fleet import AT_ONCE
from gapwatch.core.time import HOUR
from tests.fakes.shop import NOW, make_shop, outage
from tests.fakes.status_feed import FakeStatusFeed


@pytest.fixture
def broken_export(tmp_path):
    shop = make_shop(tmp_path / "export", days=8, faults=[outage(NOW.replace(second=0) - 2 * HOUR)])
    shop.publish(NOW)
    return shop.folder


def test_each_fault_is_its_own_propertys_error(gapwatch, configure, bigquery, slack, broken_export, tmp_path):
    bigquery.dataset("p.analytics_1", broken_export)
    bigquery.dataset("p.analytics_2", broken_export)
    bigquery.dataset("p.analytics_4")
    bigquery.denied.add("p.analytics_2")
    (tmp_path / "cut").mkdir()
    (tmp_path / "cut/events_20260914.parquet").write_bytes(b"PAR1")
    expected = {
        "denied": ({"dataset": "p.analytics_2"}, "roles/bigquery.dataViewer"),
        "missing": ({"dataset": "p.analytics_3"}, "p.analytics_3"),
        "empty": ({"dataset": "p.analytics_4"}, "no events_YYYYMMDD"),
        "unset": ({"dataset": "${NO_SUCH_VARIABLE}"}, "NO_SUCH_VARIABLE"),
        "cut": ({"path": "cut"}, "events_20260914.parquet"),
        "gone": ({"path": "gone"}, "gone"),
    }
    properties = [{"name": name} | place for name, (place, _) in expected.items()]
    hook = {"webhook_url": slack.hook("agency")}
    configure(
        {"bigquery": bigquery.url}, slack=hook, properties=[*properties, {"name": "fine", "dataset": "p.analytics_1"}]
    )
    *failed, fine = gapwatch("check", "--fail-on-incident", "--format", "json", at=NOW, code=3).json["properties"]
    assert (fine["verdict"], len(slack.posts)) == ("collection", 1)
    for result in failed:
        assert result["verdict"] == "unknown"
        assert expected[result["name"]][1] in result["error"]
        assert len(result["error"].splitlines()) <= 2


def test_properties_that_hang_are_unknown_by_the_deadline_and_hold_up_nobody(
    gapwatch, configure, bigquery, slack, broken_export
):
    bigquery.dataset("p.analytics_1")
    bigquery.hanging.add("p.analytics_1")
    hanging = [{"name": f"hangs-{number}", "dataset": "p.analytics_1"} for number in range(AT_ONCE)]
    properties = [*hanging, {"name": "last", "path": broken_export}]
    configure({"bigquery": bigquery.url}, slack={"webhook_url": slack.hook("a")}, deadline="5s", properties=properties)
    *hung, last = gapwatch("check", "--format", "json", at=NOW, code=3).json["properties"]
    assert {(one["verdict"], one["error"].splitlines()[0]) for one in hung} == {
        ("unknown", "No answer within the deadline of 5 s.")
    }
    assert (last["verdict"], len(slack.posts)) == ("collection", 1)


@pytest.mark.parametrize("feed_says", ["Collection is delayed.", None])
def test_google_is_named_only_if_its_feed_does(gapwatch, configure, bigquery, slack, broken_export, feed_says):
    bigquery.dataset("p.analytics_1", broken_export)
    with FakeStatusFeed() as feed:
        if feed_says:
            feed.add(feed_says)
        endpoints = {"bigquery": bigquery.url, "status_feed": feed.url}
        properties = [{"name": name, "dataset": "p.analytics_1"} for name in "ab"]
        configure(endpoints, slack={"webhook_url": slack.hook("agency")}, properties=properties)
        gapwatch("check", at=NOW, code=0)
        gapwatch("check", at=NOW + HOUR, code=0)
    (post,) = slack.posts
    assert (len(feed.requests), "Collection is delayed." in post.text) == (1, bool(feed_says))


def test_a_path_property_never_asks_for_googles_status(gapwatch, configure, broken_export):
    with FakeStatusFeed() as feed:
        configure({"status_feed": feed.url}, properties=[{"name": "acme", "path": broken_export}])
        assert "acme: no events since" in gapwatch("check", at=NOW, code=0).out
    assert feed.requests == []
