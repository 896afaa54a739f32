"""`notify`, through the real Apprise."""

from dataclasses import replace
from datetime import timedelta

import pytest

from gapwatch.incidents.incident import Change
from tests.fakes.incidents import END, NOW, changed, drop, incident, resolved
from tests.fakes.on_call import KEY, FakeTeams
from tests.fakes.server import CLOSED_PORT, LOSE_REPLY, Reply
from tests.fakes.shop import COUNTS_ONLY, make_shop, outage
from tests.fakes.shop import NOW as MORNING

HOUR = timedelta(hours=1)
PAGE = "gapwatch-id-acme"


def test_someone_with_no_slack_is_paged_and_mailed_and_the_page_resolves(
    gapwatch, configure, tmp_path, monkeypatch, pager, chat, mail
):
    broke = MORNING.replace(second=0) - HOUR
    shop = make_shop(tmp_path / "export", days=9, faults=[outage(broke, broke + 2 * HOUR)])
    monkeypatch.setenv("PAGER_URL", pager.apprise_url)
    client = {"url": mail.url_for("shop@acme.example"), "client": True}
    acme = {"name": "acme", "path": "export", "timezone": "America/New_York", "notify": [client]} | COUNTS_ONLY
    configure(notify=["${PAGER_URL}", chat.room()], properties=[acme | COUNTS_ONLY])

    def check(at):
        shop.publish(at)
        return gapwatch("check", "--quiet", at=at, code=0).out

    assert check(MORNING) == check(MORNING + HOUR / 4) == ""
    ((key, summary),) = pager.pages.items()
    assert "acme: no events since 10:00 EDT" in summary
    check(MORNING + 2 * HOUR)
    assert pager.events == [("open", key), ("close", key)]
    assert [text.splitlines()[0] for text in chat.said_in()] == [
        "🔴 acme: no events since 10:00 EDT",
        "✅ acme: recovered at 12:00 EDT, after 2 h",
    ]
    assert [letter["To"] for letter in mail.inbox] == ["shop@acme.example"] * 2
    body = mail.inbox[0].get_body().get_content()
    assert "We are looking into it" in body and "gapwatch" not in body
    assert KEY.encode() not in b"".join(path.read_bytes() for path in tmp_path.glob("gapwatch.db*"))


def test_each_incident_has_its_own_page_where_a_chat_gets_one_message(agency, pager, chat):
    agency.set_up({"acme": {}, "beta": {}}, slack=None, notify=[pager.apprise_url, chat.room()])
    agency.run(changed(incident("acme")), changed(incident("beta")))
    assert (sorted(pager.pages), len(chat.said_in())) == ([PAGE, "gapwatch-id-beta"], 1)
    agency.run(changed(incident("acme"), Change.IMPROVED), resolved(incident("beta")), at=END)
    assert (list(pager.pages), len(pager.events)) == ([PAGE], 3)


def test_a_warning_wakes_nobody_until_it_turns_critical(agency, pager):
    agency.set_up(notify=[{"url": pager.apprise_url, "min_severity": "critical"}])
    agency.run(changed(incident("acme", drop(observed=700))))
    assert pager.events == []
    agency.run(changed(incident(), Change.WORSENED))
    agency.run(resolved(incident()), at=END)
    assert pager.events == [("open", PAGE), ("close", PAGE)]


@pytest.mark.parametrize(
    "fault", [Reply(status=500), Reply(KEY, 429), Reply(status=302, headers={"Location": "/"}), LOSE_REPLY], ids=str
)
def test_a_page_that_failed_is_sent_later_and_is_not_left_open(agency, pager, slack, gapwatch, fault):
    agency.set_up(notify=[pager.apprise_url])
    pager.always = fault
    agency.run(changed(incident()))
    failed = gapwatch("incidents", "note", "id-acme", "Looking.", at=NOW, code=3)
    assert "Cannot deliver to notify" in failed.err and KEY not in failed.err
    assert len(slack.posts) == 2
    pager.always = None
    gapwatch("incidents", "accept", "acme", at=END, code=0)
    assert (pager.events[-2:], pager.pages) == ([("open", PAGE), ("close", PAGE)], {})


def test_a_page_whose_reply_was_lost_is_closed_by_a_dismissal(agency, pager, gapwatch):
    agency.set_up(notify=[pager.apprise_url])
    pager.faults.append(LOSE_REPLY)
    agency.run(changed(incident()))
    assert list(pager.pages) == [PAGE]
    gapwatch("incidents", "dismiss", "id-acme", "--reason", "A test.", at=END, code=0)
    assert pager.pages == {}


def test_an_unset_url_and_a_bad_one_hold_back_no_other_and_lose_nothing(agency, chat, pager, monkeypatch):
    agency.set_up(slack=None, notify=["${PAGER_URL}", f"nosuchservice://{KEY}", chat.room()])
    undelivered = " ".join(agency.run(changed(incident())).undelivered)
    assert "PAGER_URL" in undelivered and "Apprise cannot use this URL" in undelivered and KEY not in undelivered
    monkeypatch.setenv("PAGER_URL", pager.apprise_url)
    agency.set_up(slack=None, notify=["${PAGER_URL}", chat.room()])
    assert agency.run().undelivered == []
    assert (list(pager.pages), len(chat.said_in())) == ([PAGE], 1)


def test_a_property_that_cannot_be_checked_pages_until_it_can(agency, pager):
    agency.set_up(notify=[pager.apprise_url])
    for _ in range(4):
        agency.run(errors={"acme": "BigQuery did not answer."})
    assert len(pager.events) == len(pager.pages) == 1
    agency.run()
    assert pager.pages == {}


def test_names_stay_text_in_a_chat_and_in_a_letter(agency, chat, mail):
    agency.set_up(notify=[chat.room(), mail.url_for("team@agency.example")])
    agency.run(changed(incident("acme", drop("<!channel> @everyone <b>x</b>\nBcc: a@b.example"))))
    assert "<!channel>" not in chat.said_in()[0] and "@everyone" not in chat.said_in()[0]
    (letter,) = mail.inbox
    assert letter["Bcc"] is None
    assert letter.get_content_type() == "text/plain" and "<b>x</b>" in letter.get_content()


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_teams_gets_a_card_in_which_a_name_is_no_link_or_mention(agency, tmp_path):
    with FakeTeams(tmp_path) as teams:
        agency.set_up(slack=None, notify=[teams.apprise_url])
        assert agency.run(changed(incident("acme", drop("[pay](x) <at>boss</at>")))).undelivered == []
    (card,) = teams.requests[0].json["attachments"]
    text = " ".join(block["text"] for block in card["content"]["body"])
    assert "14:00 EDT\n\n0 " in text and "](" not in text and "<at>" not in text


def test_doctor_tests_each_and_leaves_no_page_open(agency, gapwatch, pager, chat):
    dead = f"{CLOSED_PORT.replace('http', 'json')}/{KEY}"
    own = {"notify": [{"url": chat.room("client"), "client": True}]}
    agency.set_up({"acme": own}, slack=None, notify=[pager.apprise_url, chat.room(), dead])
    assert "It is a URL of GoAlert" in " ".join(gapwatch("doctor").out.split())
    assert pager.requests == chat.requests == []
    shown = " ".join(gapwatch("doctor", "--send-test", code=1).out.split())
    assert "notify #1: A test page was accepted" in shown and "notify #3: JSON could not be reached" in shown
    assert KEY not in shown and "nobody is told" not in shown
    assert ([action for action, _ in pager.events], pager.pages) == (["open", "close"], {})
    assert (len(chat.said_in()), chat.said_in("client")) == (1, [])


def test_the_webhook_sends_its_headers_and_waits_for_an_unset_one(agency, listener, monkeypatch, tmp_path):
    webhook = {"url": listener.url, "headers": {"Authorization": "Bearer ${HOOK_TOKEN}"}}
    agency.set_up(webhook=webhook)
    assert "HOOK_TOKEN" in agency.run(changed(incident())).undelivered[0]
    monkeypatch.setenv("HOOK_TOKEN", KEY)
    agency.set_up(webhook=webhook)
    listener.faults.append(Reply(KEY, 401))
    assert KEY not in agency.run(changed(replace(incident(), id="other"))).undelivered[0]
    assert agency.run().undelivered == []
    assert {request.headers["authorization"] for request in listener.requests} == {f"Bearer {KEY}"}
    assert KEY.encode() not in (tmp_path / "gapwatch.db").read_bytes()
