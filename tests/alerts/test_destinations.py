import json
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from gapwatch.alerts.destinations import slack as slack_module
from gapwatch.alerts.probe import probe_destinations
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL
from gapwatch.core.verdict import Severity
from gapwatch.incidents.evidence import Evidence
from gapwatch.incidents.incident import Change
from tests.fakes.incidents import END, NOW, START, changed, drop, incident, resolved
from tests.fakes.server import CUT_OFF, HANG, LOSE_REPLY, TRICKLE, Reply
from tests.fakes.slack import HOOK_SECRET, TOKEN

BOT = {"token": TOKEN, "channel": "#alerts"}
WARNING = incident("acme", drop(observed=700))
CRITICAL = replace(WARNING, findings=(drop(),), severity=Severity.CRITICAL)
CHARTED = Evidence(traces=(Trace(TOTAL, START - timedelta(minutes=10), 300, (9, 8, 0, 0), (9, 9, 9, 9)),))


def headlines(posts):
    return [post.headline for post in posts]


@pytest.mark.parametrize("settings", ["webhook", "bot"])
@pytest.mark.parametrize(
    "fault",
    [
        Reply("rate_limited", 429, {"Retry-After": 30}),
        Reply("rollup_error", 500),
        Reply({"ok": False, "error": "fatal_error"}, 503),
        Reply(f"<html>No such page: /{HOOK_SECRET}</html>"),
        HANG,
        TRICKLE,
        CUT_OFF,
        LOSE_REPLY,
    ],
    ids=str,
)
def test_an_alert_outlasts_any_fault_of_slack(agency, slack, monkeypatch, settings, fault):
    agency.set_up(slack=BOT if settings == "bot" else {"webhook_url": slack.hook()})
    slack.faults.append(fault)
    with monkeypatch.context() as patch:
        patch.setattr(slack_module, "TIMEOUT_SECONDS", 0.2 if fault in (HANG, TRICKLE) else 10)
        (failure,) = agency.run(changed(incident())).undelivered
    assert HOOK_SECRET not in failure and TOKEN not in failure
    slack.posts.clear()
    assert not agency.run().failed
    assert not agency.run().failed
    assert headlines(slack.posts) == ["🔴 acme: no events since 14:00 EDT"]


def test_an_empty_reply_from_the_web_api_is_not_acceptance(agency, slack):
    agency.set_up(slack=BOT)
    slack.faults.append(Reply(""))
    assert agency.run(changed(incident())).failed


def test_a_failing_destination_neither_blocks_nor_repeats_the_others(agency, slack, listener):
    agency.set_up(slack=[{"webhook_url": slack.hook(name)} for name in ("dead", "live")], webhook={"url": listener.url})
    slack.refusals["dead"] = "channel_is_archived"
    for transitions in ([changed(incident())], []):
        (failure,) = agency.run(*transitions).undelivered
        assert "slack #1" in failure and "Unarchive" in failure
    slack.refusals.clear()
    assert not agency.run().failed
    assert [len(slack.posts_in("dead")), len(slack.posts_in("live")), len(listener.requests)] == [1, 1, 1]


def test_a_rotated_webhook_gets_what_the_old_one_was_owed(agency, slack):
    agency.set_up({"acme": {}, "beta": {}})
    agency.run(changed(incident()))
    slack.refusals["agency"] = "no_service"
    assert agency.run(changed(incident("beta")), resolved(incident())).failed
    agency.set_up({"acme": {}, "beta": {}}, slack={"webhook_url": slack.hook("new")})
    assert not agency.run().failed
    assert [post.headline.split()[1:3] for post in slack.posts_in("new")] == [["beta:", "no"], ["acme:", "recovered"]]


def test_an_unset_variable_loses_nothing(agency, slack, monkeypatch):
    agency.set_up(slack={"webhook_url": "${AGENCY_HOOK}"})
    assert not agency.run().failed
    assert "AGENCY_HOOK" in agency.run(changed(incident())).undelivered[0]
    assert "no events" in agency.printed[0]
    monkeypatch.setenv("AGENCY_HOOK", slack.hook())
    agency.set_up(slack={"webhook_url": "${AGENCY_HOOK}"})
    assert not agency.run().failed
    assert len(slack.posts) == 1


def test_another_config_on_the_same_state_leaves_these_alerts_alone(agency, slack):
    slack.faults.append(Reply(status=500))
    agency.run(changed(incident()))
    agency.set_up({"beta": {}}, slack={"webhook_url": slack.hook("other")})
    agency.run()
    agency.set_up()
    agency.run()
    assert [post.channel for post in slack.posts] == ["agency"]


def test_a_destination_listed_twice_is_told_once(agency, slack):
    agency.set_up({"acme": {"slack": {"webhook_url": slack.hook(), "mention": "here"}}})
    agency.run(changed(incident()))
    assert headlines(slack.posts) == ["🔴 acme: no events since 14:00 EDT <!here>"]


def test_a_critical_only_destination_gets_a_whole_story_or_none(agency, slack):
    pager = {"webhook_url": slack.hook("pager"), "min_severity": "CRITICAL", "mention": "<!subteam^S012AB|@data>"}
    agency.set_up(slack=[{"webhook_url": slack.hook()}, pager])
    for transition in (changed(replace(WARNING, id="mild")), resolved(replace(WARNING, id="mild")), changed(WARNING)):
        agency.run(transition)
    assert slack.posts_in("pager") == []
    agency.run(changed(CRITICAL, Change.WORSENED))
    agency.run(resolved(CRITICAL), at=END)
    assert slack.posts_in("agency")[-2].headline == "🔴 acme (worse): no events since 14:00 EDT"
    assert headlines(slack.posts_in("pager")) == [
        "🔴 acme: no events since 14:00 EDT <!subteam^S012AB>",
        "✅ acme: recovered at 17:30 EDT, after 3 h 30 min",
    ]


def test_a_group_cannot_be_mentioned_by_name(agency, slack):
    with pytest.raises(UsageError, match="by name"):
        agency.set_up(slack={"webhook_url": slack.hook(), "mention": "@data-team"})


def test_a_client_hears_only_of_itself_in_its_own_words(agency, slack):
    own = {name: {"slack": {"webhook_url": slack.hook(name), "client": True}} for name in ("acme", "beta")}
    agency.set_up(own, remind_after="1h")
    agency.run(changed(incident()), changed(incident("beta")))
    for hours in (2, 3, 4):
        agency.run(at=NOW + timedelta(hours=hours), errors={"beta": "Denied."})
    agency.run(resolved(incident()), at=END)
    assert [len(slack.posts_in(name)) for name in ("acme", "beta")] == [2, 1]
    for post in slack.posts_in("acme"):
        assert not re.search("beta|gapwatch|id-acme|CRITICAL|export|share a cause", json.dumps(post.payload))


def test_a_clients_channel_that_is_also_the_top_level_one_shows_no_other_client(agency, slack):
    agency.set_up({"acme": {"slack": {"webhook_url": slack.hook(), "client": True}}, "beta": {}})
    (failure,) = agency.run(changed(incident()), changed(incident("beta"))).undelivered
    assert "a client's own" in failure
    assert "beta" not in json.dumps([post.payload for post in slack.posts])


@pytest.mark.parametrize(("count", "name_length", "listed"), [(40, 12, 40), (400, 12, 400), (400, 80, 100)])
def test_a_fleet_fits_in_one_message(agency, slack, count, name_length, listed):
    names = [f"shop-{number:03}".ljust(name_length, "&") for number in range(count)]
    agency.set_up(dict.fromkeys(names, {}))  # noqa: RUF024
    broken = [incident(name, drop(started_at=START - timedelta(minutes=5 * i))) for i, name in enumerate(names)]
    assert not agency.run(*map(changed, broken)).failed
    assert not agency.run(*map(resolved, broken), at=END).failed
    opening, ending = slack.posts
    assert "may share a cause" in opening.text and "Next:" in opening.text
    assert ending.headline.endswith(f"and {count - 2} more: recovered")
    for post in slack.posts:
        assert "blocks" in post.payload
        assert len(set(re.findall(r"shop-\d+", post.text))) >= listed
        assert not re.search("&(?!amp;)", json.dumps(post.payload))


def test_a_bot_threads_follow_ups_and_adds_a_chart(agency, slack):
    agency.set_up(slack=BOT)
    for transition in (changed(WARNING, evidence=CHARTED), changed(CRITICAL, Change.WORSENED), resolved(CRITICAL)):
        assert not agency.run(transition).failed
    first, *replies = slack.posts
    assert [(post.thread, post.payload["reply_broadcast"]) for post in replies] == [(first.ts, True)] * 2
    (upload,) = slack.uploads
    assert (upload.channel_id, upload.thread, upload.content[:4]) == ("C0ALERTS", first.ts, b"\x89PNG")


def test_the_alert_goes_when_its_chart_cannot(agency, slack):
    agency.set_up(slack=BOT)
    slack.refusals["files.getUploadURLExternal"] = "missing_scope"
    assert not agency.run(changed(incident(), evidence=CHARTED)).failed
    agency.run()
    assert (len(slack.posts), slack.uploads) == (1, [])


def test_a_channel_that_allows_no_threads_gets_follow_ups_as_posts(agency, slack):
    agency.set_up(slack=BOT)
    slack.has_threads = False
    agency.run(changed(incident()))
    assert not agency.run(resolved(incident())).failed
    assert [post.thread for post in slack.posts] == [None, None]


def test_a_follow_up_whose_thread_is_gone_is_posted_afresh(agency, slack):
    agency.set_up(slack=BOT)
    agency.run(changed(incident()))
    slack.posts.clear()
    assert not agency.run(resolved(incident())).failed
    assert [post.thread for post in slack.posts] == [None]


def test_blocks_that_slack_refuses_are_left_out(agency, slack):
    slack.faults.append(Reply("invalid_blocks", 400))
    assert not agency.run(changed(incident())).failed
    assert "blocks" not in slack.posts[0].payload and "For the client" in slack.posts[0].text


def test_the_json_webhook_gets_the_incident(agency, listener):
    agency.set_up(slack=None, webhook={"url": f"{listener.url}/in?key={HOOK_SECRET}"})
    listener.faults.extend([Reply(status=500), Reply(status=302, headers={"Location": "/elsewhere"})])
    for transitions in ([changed(incident("acme", drop("purchase")), orders_since_start=4)], []):
        (failure,) = agency.run(*transitions).undelivered
        assert HOOK_SECRET not in failure
    assert not agency.run().failed
    body = listener.requests[-1].json
    (alert,) = body["alerts"]
    assert (alert["change"], alert["orders_since_start"], body["notices"]) == ("opened", 4, [])
    assert alert["incident"]["started_at"] == "2026-09-15T18:00:00+00:00"
    assert alert["incident"]["findings"][0]["event"] == "purchase"
    assert agency.printed == [body["text"] + "\n"]


def test_probing_sends_only_when_asked_and_never_to_a_client(agency, slack):
    own = [{"webhook_url": slack.hook("client"), "client": True}, {"webhook_url": "${UNSET}"}, BOT | {"token": "old"}]
    agency.set_up({"acme": {"slack": own}, "beta": {"slack": {"webhook_url": slack.hook("beta")}}}, slack=BOT)
    for send, channels in ((False, []), (True, ["#alerts"])):
        found = dict(probe_destinations(agency.config, ["acme"], NOW, send))
        broken = {label for label, result in found.items() if isinstance(result, GapwatchError)}
        assert (len(found), broken) == (4, {"acme's slack #2", "acme's slack #3"})
        assert [post.channel for post in slack.posts] == channels
