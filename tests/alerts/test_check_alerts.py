"""From a generated export, through `gapwatch check`, to Slack."""

import json
import re
from datetime import timedelta

import pytest

from tests.fakes.bigquery import FakeBigQuery
from tests.fakes.server import Reply
from tests.fakes.shop import COUNTS_ONLY, NOW, make_shop, outage
from tests.fakes.slack import HOOK_SECRET, TOKEN
from tests.fakes.status_feed import FakeStatusFeed
from tests.fakes.storage import BUCKET, FakeStorage

HOUR = timedelta(hours=1)
BROKE = NOW.replace(second=0) - HOUR
FIXED = BROKE + 2 * HOUR
ACME = {"name": "acme", "path": "export", "timezone": "America/New_York"} | COUNTS_ONLY
SMALL = {"events_per_day": 8000}


@pytest.fixture
def shop(tmp_path):
    """Everything stops at 10:00 local time, for two hours."""
    return make_shop(tmp_path / "export", days=9, traffic=SMALL, faults=[outage(BROKE, FIXED)])


@pytest.fixture
def check(gapwatch, configure, shop, slack):
    configure(slack={"webhook_url": slack.hook()}, properties=[ACME])

    def run(*options, at=NOW, code=0):
        shop.publish(at)
        return gapwatch("check", *options, at=at, code=code)

    return run


def test_twelve_checks_during_one_outage_give_one_alert_and_one_recovery(check, slack):
    for minutes in range(0, 60, 5):
        check(at=NOW + timedelta(minutes=minutes))
    assert [post.headline for post in slack.posts] == ["🔴 acme: no events since 10:00 EDT"]
    for hours in (1, 2):
        check(at=FIXED + hours * HOUR)
    _, recovery = slack.posts
    assert recovery.headline == "✅ acme: recovered at 12:00 EDT, after 2 h"
    assert re.search(r"About [\d,]+ events possibly lost", recovery.text)


@pytest.mark.parametrize("fault", [Reply(status=503), Reply("rate_limited", 429, {"Retry-After": 1})], ids=str)
def test_an_alert_that_slack_refused_comes_even_after_the_incident_has_ended(check, slack, fault):
    slack.always = fault
    assert "Cannot deliver to slack" in check(code=3).err
    slack.always = None
    check(at=FIXED + HOUR)
    assert [post.headline for post in slack.posts] == [
        "🟠 acme (now over, after 2 h): no events from 10:00 to 12:00 EDT"
    ]


@pytest.mark.parametrize(("length", "sent"), [("30m", ["🔴", "✅"]), ("150m", [])])
def test_a_silence_ends(check, gapwatch, slack, length, sent):
    gapwatch("silence", "add", "acme", "--for", length, "--reason", "migration", at=NOW, code=0)
    for hours in (0, 0.75, 2, 3):
        check(at=NOW + hours * HOUR)
    assert [post.headline[0] for post in slack.posts] == sent


def test_an_accepted_change_is_not_raised_again(check, gapwatch, shop, slack):
    shop.faults = [outage(BROKE, event="page_view", kept=0.1)]
    check()
    gapwatch("incidents", "accept", "acme", at=NOW, code=0)
    assert check("--format", "json", at=NOW + HOUR).json["properties"][0]["verdict"] == "healthy"
    assert [post.headline[0] for post in slack.posts] == ["🔴", "🔵"]


def test_forty_properties_fail_at_once(check, configure, slack):
    names = [f"shop-{number:02}" for number in range(40)]
    own = [ACME | {"name": name, "slack": {"webhook_url": slack.hook(name), "client": True}} for name in names]
    configure(slack={"webhook_url": slack.hook()}, properties=own)
    check()
    (post,) = slack.posts_in("agency")
    assert all(name in post.text for name in names) and "may share a cause" in post.text
    for name in names:
        (post,) = slack.posts_in(name)
        assert set(re.findall(r"shop-\d+", json.dumps(post.payload))) == {name}


def test_an_events_name_stays_text(gapwatch, configure, slack, tmp_path):
    shares = {"page_view": 0.8, "<!channel>": 0.1, "=cmd()": 0.1}
    faults = [outage(BROKE, event=event) for event in ("<!channel>", "=cmd()")]
    make_shop(tmp_path / "export", days=9, traffic=SMALL | {"events": shares}, faults=faults).publish(NOW)
    configure(slack={"webhook_url": slack.hook()}, properties=[ACME | {"events": list(shares)}])
    gapwatch("check", at=NOW, code=0)
    (post,) = slack.posts
    assert "0 &lt;!channel&gt; events" in post.text and "0 =cmd() events" in post.text
    assert "<" not in json.dumps(post.payload)


def test_a_property_that_cannot_be_checked_is_reported_once(gapwatch, configure, shop, slack):
    configure(slack={"webhook_url": slack.hook()}, properties=[ACME])
    for _ in range(6):
        gapwatch("check", at=BROKE, code=3)
    shop.publish(BROKE)
    gapwatch("check", at=BROKE, code=0)
    assert [post.headline for post in slack.posts] == [
        "🔴 acme: cannot be checked by gapwatch (3 runs in a row)",
        "✅ acme: can be checked again",
    ]


def test_a_dry_run_prints_the_message_and_changes_nothing(check, slack, tmp_path):
    assert "Would send to slack:\n🔴 acme: no events since 10:00 EDT" in check("--dry-run").out
    assert (slack.requests, list(tmp_path.glob("gapwatch.db*"))) == ([], [])
    check()
    before = (tmp_path / "gapwatch.db").read_bytes()
    assert "recovered" in check("--dry-run", at=FIXED + HOUR).out
    assert (len(slack.posts), (tmp_path / "gapwatch.db").read_bytes()) == (1, before)


def test_with_no_slack_an_alert_is_printed_once_and_stays_out_of_the_json(check, configure):
    configure(properties=[ACME])
    assert "For the client" in check().out
    assert "For the client" not in check().out
    ran = check("--format", "json", at=FIXED + HOUR)
    assert ran.json["properties"][0]["verdict"] == "healthy" and "recovered" in ran.err


def test_google_is_named_when_its_feed_names_analytics(check, configure, shop, slack):
    shop.publish(NOW)
    with FakeBigQuery() as bigquery, FakeStatusFeed() as feed:
        bigquery.dataset("agency.analytics_1", shop.folder)
        feed.add("Analytics is dropping hits.")
        entry = {"name": "acme", "dataset": "agency.analytics_1", "timezone": "America/New_York"}
        configure(
            {"bigquery": bigquery.url, "status_feed": feed.url}, slack={"webhook_url": slack.hook()}, properties=[entry]
        )
        check()
    assert "Analytics is dropping hits. (its status feed, at 11:00 EDT)" in slack.posts[0].text


@pytest.mark.parametrize("state", ["gapwatch.db", f"gs://{BUCKET}/prod"])
def test_no_secret_reaches_any_output_or_the_state(check, gapwatch, configure, slack, listener, tmp_path, state):
    with FakeStorage() as storage:
        configure(
            {"slack": slack.api, "storage": storage.url},
            state=state,
            properties=[ACME],
            slack=[{"webhook_url": slack.hook()}, {"token": TOKEN, "channel": "#alerts"}],
            webhook=[{"url": f"{listener.url}/{HOOK_SECRET}"}, {"url": f"http://127.0.0.1:9/{HOOK_SECRET}"}],
            heartbeat_url=f"{listener.url}/{HOOK_SECRET}",
        )
        runs = [check("--dry-run")]
        for fault in (Reply(f"No {slack.hook()} for {TOKEN}", 404), Reply(status=500), None):
            slack.always = listener.always = fault
            runs.append(check("--format", "json", code=3))
        runs.append(gapwatch("incidents", "show", runs[-1].json["properties"][0]["incident"], "--format", "json"))
        stored = [content for _, content in storage.objects.values()]
    stored += [path.read_bytes() for path in tmp_path.glob("gapwatch.db*")]
    assert len(slack.posts) == 2 and len(stored) >= 2
    seen = [ran.out + ran.err for ran in runs] + [json.dumps(post.payload) for post in slack.posts]
    for text in seen + [content.decode("latin-1") for content in stored]:
        assert HOOK_SECRET not in text and TOKEN not in text
