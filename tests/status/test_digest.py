"""`status --send`."""

from tests.fakes.incidents import NOW as LATER
from tests.fakes.incidents import changed, incident
from tests.fakes.on_call import KEY
from tests.fakes.shop import NOW
from tests.fakes.slack import HOOK_SECRET


def test_each_destination_gets_what_is_its_own(fleet, gapwatch, slack, chat, pager, listener):
    found = gapwatch("incidents", "ack", "down", "--by", "on-call", "--format", "json", at=NOW).json["id"]
    own = {
        "down": {"slack": {"webhook_url": slack.hook("down"), "client": True}},
        "well": {"notify": [{"url": chat.room("well"), "client": True}]},
        "new": {"notify": [{"url": chat.room("new"), "client": True}]},
        "mended": {"slack": {"webhook_url": slack.hook("revoked")}},
    }
    others = [{"url": chat.room("sms"), "pager": True}, {"url": "${UNSET_URL}", "digest": False}]
    teams = [{"webhook_url": slack.hook()}, {"webhook_url": slack.hook("alerts-only"), "digest": False}]
    fleet(own, slack=teams, notify=[pager.apprise_url, *others], webhook={"url": listener.url})
    slack.refusals["revoked"] = "no_service"

    ran = gapwatch("status", "--send", "--format", "json", at=NOW, code=3)
    assert ran.err.count("Cannot send") == 1 and "mended's slack" in ran.err
    assert HOOK_SECRET not in ran.err and KEY not in ran.out
    assert (pager.requests, chat.said_in("sms"), slack.posts_in("alerts-only")) == ([], [], [])
    (team,) = slack.posts_in("agency")
    assert team.headline == (
        "🔴 The last 7 days: 1 with an open incident, 1 unknown, 1 had an incident, 1 healthy throughout"
    )
    assert f"({found}, owner: on-call)" in team.text and "*Healthy:* well." in team.text
    assert listener.requests[0].json["status"]["properties"] == ran.json["properties"]

    (client,) = slack.posts_in("down")
    assert "We are looking into it" in client.text
    assert not any(word in str(client.payload) for word in ("well", "mended", "on-call", found, "gapwatch"))
    assert chat.said_in("well") == [
        "✅ well: your analytics data in the last 7 days\nWe found no problem with your analytics data."
    ]
    assert "We cannot confirm" in chat.said_in("new")[0] and "no problem" not in chat.said_in("new")[0]


def test_hundreds_in_trouble_fit_one_message(agency, gapwatch, slack):
    names = [f"client-with-a-long-name-{number}" for number in range(200)]
    agency.set_up({name: {} for name in names})
    agency.run(*(changed(incident(name)) for name in names))
    gapwatch("status", "--send", at=LATER, code=0)
    digest = slack.posts[-1]
    shown = digest.text.count("CRITICAL")
    assert "blocks" in digest.payload and f"And {200 - shown} more." in digest.text


def test_with_only_a_pager_there_is_nowhere_to_send(agency, gapwatch, pager):
    agency.set_up(slack=None, notify=[pager.apprise_url])
    assert "nowhere to send" in gapwatch("status", "--send", code=2).err
