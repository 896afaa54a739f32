from datetime import timedelta

import pytest

from gapwatch.alerts import alerting, outbox
from gapwatch.check.status_feed import google_status
from gapwatch.core.errors import GapwatchError
from gapwatch.incidents.incident import Change, Notice
from gapwatch.state.store import read_store
from tests.fakes.incidents import END, NOW, changed, drop, incident, resolved
from tests.fakes.server import CUT_OFF, HANG, TRICKLE, Reply
from tests.fakes.status_feed import FakeStatusFeed

DENIED = {"acme": "Access denied.\nGrant the role."}


def crash(agency, error, command="check"):
    with pytest.raises(type(error)) as raised, alerting.scheduled(agency.config, command, ["acme"], NOW, print) as run:
        alerting.announce(run.store, changed(incident()))
        raise error
    assert raised.value is error


def test_only_failures_in_a_row_count_and_each_command_counts_its_own(agency, slack):
    for errors in (DENIED, DENIED, {}, DENIED, DENIED):
        agency.run(errors=errors)
    agency.run(errors=DENIED, command="fill run")
    assert slack.posts == []
    for _ in range(4):
        agency.run(errors=DENIED, command="fill run")
    agency.run(command="fill run")
    failing, working = slack.posts
    assert "acme: `gapwatch fill run` keeps failing (3 runs in a row)" in failing.headline
    assert "Grant the role." in failing.text
    assert working.headline == "✅ acme: `gapwatch fill run` works again"


def test_a_command_that_keeps_crashing_is_reported_without_its_message(agency, slack):
    for _ in range(4):
        crash(agency, KeyError("xoxb-secret"))
    (post,) = slack.posts
    assert "KeyError" in post.text and "xoxb" not in post.text


def test_a_notice_is_said_once_until_it_is_rearmed(agency, slack):
    for rearm in (False, False, True):
        with alerting.scheduled(agency.config, "check", ["acme"], NOW, print) as run:
            if rearm:
                alerting.rearm(run.store, "acme", "unseen")
            alerting.notify_once(run.store, "unseen", Notice("acme", NOW, "purchase has never been seen"))
    assert [post.headline for post in slack.posts] == ["🔵 acme: purchase has never been seen"] * 2


def test_only_a_critical_incident_is_repeated_and_only_when_due(agency, slack):
    agency.set_up({"acme": {}, "beta": {}}, remind_after="2h")
    agency.run(changed(incident()), changed(incident("beta", drop(observed=700))))
    for minutes in (60, 120, 180, 240):
        agency.run(at=NOW + timedelta(minutes=minutes))
    assert [post.headline for post in slack.posts[1:]] == [
        f"🔴 acme (still open after {hours} h 20 min): no events since 14:00 EDT" for hours in (2, 4)
    ]


def test_changes_that_waited_arrive_as_one_message_in_the_past_tense_if_it_is_over(agency, slack):
    slack.always = Reply(status=503)
    agency.run(changed(incident("acme", drop(observed=700))))
    agency.run(changed(incident(), Change.WORSENED))
    agency.run(resolved(incident()), at=END)
    slack.always = None
    agency.run(at=END)
    assert [post.headline for post in slack.posts] == [
        "🟠 acme (now over, after 3 h 30 min): no events from 14:00 to 17:30 EDT"
    ]


def test_the_outbox_stays_bounded_behind_a_dead_destination(agency, slack):
    agency.set_up({"acme": {}, "beta": {}}, remind_after="1d")
    slack.always = Reply("no_service", 404)
    agency.run(changed(incident()), changed(incident("beta")), resolved(incident("beta")))
    for days in range(1, 41, 4):
        agency.run(at=END + timedelta(days=days))
    with read_store(agency.config) as store:
        waiting = outbox.items(store, ["acme", "beta"])
    assert [(item.name, item.content.change) for item in waiting] == [("acme", "opened"), ("acme", "reminder")]


def test_the_heartbeat_hears_how_each_check_went(agency, slack, listener):
    agency.set_up(heartbeat_url=f"{listener.url}/ping/abc/?create=1")
    agency.run()
    agency.run(dry_run=True)
    agency.run(errors=DENIED)
    crash(agency, GapwatchError("Broken."))
    slack.faults.append(Reply(status=500))
    agency.run(changed(incident()))
    assert [request.path for request in listener.requests] == ["/ping/abc/"] + ["/ping/abc/fail"] * 3
    assert listener.requests[-1].query == {"create": "1"}


def test_no_other_command_speaks_for_the_monitor(agency, listener):
    agency.set_up(heartbeat_url=f"{listener.url}/ping")
    agency.run(command="fill run")
    agency.run(command="fill run", errors=DENIED)
    assert listener.requests == []


@pytest.mark.parametrize(
    "reply", [Reply("OK (not found)"), Reply(status=404), Reply(status=302, headers={"Location": "/"})], ids=str
)
def test_a_heartbeat_that_the_service_does_not_know_fails_the_run(agency, listener, reply):
    agency.set_up(heartbeat_url=listener.url)
    listener.always = reply
    assert "Copy heartbeat_url" in agency.run().undelivered[0]


@pytest.mark.parametrize("fault", [Reply("OK (rate limited)"), Reply(status=429), Reply(status=500), CUT_OFF], ids=str)
def test_a_failing_heartbeat_hides_and_breaks_nothing(agency, listener, fault):
    agency.set_up(heartbeat_url=listener.url)
    listener.always = fault
    assert not agency.run().failed
    crash(agency, GapwatchError("The real error."))


def test_corrupt_state_fails_the_heartbeat(agency, listener, tmp_path):
    agency.set_up(heartbeat_url=listener.url)
    (tmp_path / "gapwatch.db").write_text("junk")
    with pytest.raises(GapwatchError, match="corrupt"):
        agency.run()
    assert [request.path for request in listener.requests] == ["/fail"]


def test_the_status_feed_gives_only_open_analytics_incidents():
    with FakeStatusFeed() as feed:
        assert google_status(feed.url, NOW).summaries == ()
        feed.add("Reports are\n delayed.")
        feed.add("Several are down.", service="Multiple Products", products=["AdSense", " Google Analytics"])
        feed.add("Over.", end="2026-09-01T00:00:00+00:00")
        feed.add("Not ours.", service="Google Ads")
        for endpoint in (feed.url, f"{feed.url}/incidents.json"):
            assert google_status(endpoint, NOW).summaries == ("Reports are delayed.", "Several are down.")


@pytest.mark.parametrize(
    "fault",
    [Reply(status=429), Reply(status=500), Reply([], 404), Reply(""), Reply({}), CUT_OFF, HANG, TRICKLE],
    ids=str,
)
def test_a_status_feed_that_fails_says_nothing(fault, monkeypatch):
    monkeypatch.setattr("gapwatch.check.status_feed.TIMEOUT_SECONDS", 0.1)
    with FakeStatusFeed() as feed:
        feed.always = fault
        assert google_status(feed.url, NOW) is None
