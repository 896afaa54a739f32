"""A loss that is confined to a segment is found, and given its shortest name."""

import re

import pytest

from gapwatch.core.time import DAY, HOUR, MINUTE, to_micros
from tests.fakes.shop import NOW, outage

START = NOW.replace(second=0) - 3 * HOUR
SINCE_THE_START = f"event_timestamp >= {to_micros(START)}"
SAFARI = {"browser": "Safari"}
WITH_APPS = {"platforms": {"WEB": 0.6, "IOS": 0.2, "ANDROID": 0.2}}


def device(hostname="device.web_info.hostname", browser="device.web_info.browser"):
    web_info = f"{{'hostname': {hostname}, 'browser': {browser}}}"
    others = "'category': device.category, 'operating_system': device.operating_system"
    return f"{{{others}, 'web_info': {web_info}}} AS device"


def places(result):
    return [(one["event"], one["where"]) for one in result["findings"]]


@pytest.mark.parametrize(
    ("lost", "advice"),
    [
        ([{"hostname": "blog.shop.example"}], "tag is on the pages of blog.shop.example"),
        ([{"continent": "Europe"}], "consent banner"),
        ([{"country": "Canada"}, {"country": "Germany"}], "consent banner"),
        ([{"browser": "Chrome", "device_category": "desktop"}], "Open the site in Chrome on desktop"),
        ([{"app_version": "4.1.0"}], "release of app version 4.1.0"),
    ],
)
def test_each_kind_of_segment_is_named_with_its_advice(shop_with, slack, lost, advice):
    traffic = WITH_APPS if "app_version" in lost[0] else {}
    result = shop_with(*(outage(START, where=one) for one in lost), traffic=traffic).check()
    assert (result["verdict"], places(result)) == ("collection", [(None, lost)])
    assert advice in slack.posts[0].text


def test_a_dead_browser_is_told_with_its_size_and_shown_by_each_command(shop_with, slack, gapwatch):
    shop = shop_with(outage(START, where=SAFARI))
    shop.check()
    (post,) = slack.posts
    assert "acme: no events from Safari since 08:00" in post.headline
    assert re.search(r"Other browsers are normal\. Safari is 2\d% of visits and \d\d% of revenue\.", post.text)

    shown = gapwatch("diagnose", at=NOW).out
    assert "Events from Safari per" in shown and max(map(len, shown.splitlines())) <= 80
    assert re.search(r"Safari +0 +\d+ +2\d% +0%\n", shown) and re.search(r"Chrome .* 6\d% +[89]\d%\n", shown)
    worst = gapwatch("sql", "run", "segment_shares", "--format", "json", at=NOW, code=0).json["rows"][0]
    assert (worst["segment"], worst["percent_after"]) == ("Safari", 0)
    incident = gapwatch("incidents", "list", "--format", "json", at=NOW).json["incidents"][0]["id"]
    gapwatch("incidents", "report", incident, "--html", "report.html", at=NOW, code=0)
    assert "No events from Safari have been recorded" in (shop.folder.parent / "report.html").read_text()


def test_one_event_lost_on_one_device(shop_with):
    result = shop_with(outage(START - 3 * HOUR, event="add_to_cart", where={"device_category": "desktop"})).check()
    assert places(result) == [("add_to_cart", [{"device_category": "desktop"}])]


def test_a_drop_everywhere_blames_no_segment_and_says_so(shop_with, slack):
    shop = shop_with(outage(START, kept=0.4), traffic={"events_per_day": 40_000})
    assert places(shop.check()) == [(None, [])]
    assert "Every segment fell alike." in slack.posts[0].text


def test_two_unrelated_segments_are_two_findings(shop_with):
    result = shop_with(outage(START, where=SAFARI), outage(START + HOUR / 2, where={"continent": "Europe"})).check()
    assert sorted(places(result), key=str) == [(None, [SAFARI]), (None, [{"continent": "Europe"}])]


@pytest.mark.parametrize(
    "change",
    [
        device(f"replace(device.web_info.hostname, if({SINCE_THE_START}, 'blog', '-'), 'news')"),
        f"{{'version': replace(app_info.version, if({SINCE_THE_START}, '4.1', '-'), '4.3')}} AS app_info",
    ],
    ids=["hostname", "version"],
)
def test_traffic_that_has_only_moved_is_no_loss(shop_with, change):
    assert shop_with(change=change, traffic=WITH_APPS).check()["verdict"] == "healthy"


def test_a_hostile_value_stays_text(shop_with, slack, gapwatch, tmp_path):
    hostile = "<!channel> <script>'; DROP TABLE x; -- \x1b[2J[bold]" + "x" * 5000
    quoted = hostile.replace("'", "''")
    change = device(browser=f"if(device.web_info.browser = 'Safari', '{quoted}', device.web_info.browser)")
    shop = shop_with(outage(START, where={"browser": hostile}), change=change)
    assert places(shop.check()) == [(None, [{"browser": hostile[:100]}])]
    assert "<!channel>" not in str(slack.posts[0].payload)
    assert "\x1b[2J" not in gapwatch("diagnose", at=NOW).out
    incident = gapwatch("incidents", "list", "--format", "json", at=NOW).json["incidents"][0]["id"]
    gapwatch("incidents", "report", incident, "--html", "report.html", at=NOW, code=0)
    assert "<script>'" not in (tmp_path / "report.html").read_text()


def test_a_dimension_with_endless_values_keeps_the_cache_small(shop_with, tmp_path):
    shop = shop_with(outage(START, where=SAFARI), change=device(hostname="event_timestamp || '.example'"))
    assert places(shop.check()) == [(None, [SAFARI])]
    assert (tmp_path / "gapwatch.db.cache").stat().st_size < 600_000


def test_old_tables_that_lack_a_dimension_are_no_loss_and_hide_none(shop_with):
    shop = shop_with(outage(START, where={"continent": "Europe"}))
    shop.publish(NOW)
    for path in sorted(shop.folder.glob("events_2*"))[:4]:
        shop._engine.execute(f"COPY (SELECT * EXCLUDE (device, app_info, ecommerce) FROM '{path}') TO '{path}'")
    assert places(shop.check(publish=False)) == [(None, [{"continent": "Europe"}])]


def test_the_dimensions_are_read_only_now_and_then_even_during_an_incident(shop_with, bigquery):
    shop = shop_with(outage(START, where=SAFARI), in_bigquery=True, days=4)
    shop.check()
    read = []
    for minutes in range(10, 50, 10):
        bigquery.queries.clear()
        assert shop.check(NOW + minutes * MINUTE)["verdict"] == "collection"
        read.append(len(bigquery.queries))
    assert read == [2, 1, 1, 2]


def test_the_dimensions_can_be_left_unread(shop_with, bigquery):
    shop_with(in_bigquery=True, days=2, entry={"read_dimensions": False, "read_parameters": False}).check(NOW + DAY)
    assert bigquery.queries and not any("browser" in job.sql for job in bigquery.queries)
