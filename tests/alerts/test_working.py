"""`incidents ack`, `note`, `accept` and `dismiss`, and who hears of each."""

import csv
import io
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.fakes.incidents import END, NOW, changed, drop, incident, resolved
from tests.fakes.server import Reply
from tests.fakes.shop import COUNTS_ONLY, make_shop, outage
from tests.fakes.shop import NOW as MORNING
from tests.fakes.slack import TOKEN

HOUR = timedelta(hours=1)
PRIVATE = ("on-call-1", "their developer", "not billable")


@pytest.fixture
def told(agency, slack, pager, chat):
    """An incident that the team's bot, a pager and two destinations of the client's have heard of."""
    own = {
        "slack": {"webhook_url": slack.hook("client"), "client": True},
        "notify": [{"url": chat.room("client"), "client": True}],
    }
    team = {"token": TOKEN, "channel": "team"}
    agency.set_up({"acme": own, "beta": {}}, slack=team, notify=[pager.apprise_url], remind_after="1h")
    agency.run(changed(incident("acme", drop("purchase"))))


@pytest.fixture
def work(gapwatch, monkeypatch):
    monkeypatch.setenv("GAPWATCH_USER", "on-call-1")
    return lambda *arguments, at=NOW, code=0: gapwatch("incidents", *arguments, at=at, code=code)


def client_reports(work, tmp_path):
    work("report", "id-acme", "--for-client", "--html", "client.html", at=END)
    printed = (work("report", "id-acme", "--for-client", "--format", form, at=END).out for form in ("markdown", "json"))
    return [(tmp_path / "client.html").read_text(), *printed]


@pytest.mark.parametrize("ending", ["accept", "dismiss"])
def test_the_team_hears_in_the_thread_and_the_client_never_does(told, work, slack, pager, chat, tmp_path, ending):
    work("ack", "acme")
    work("note", "id-acme", "Rang their developer. <!channel>", "--by", "account-lead", at=NOW + HOUR)
    assert (len(pager.events), len(slack.posts_in("client"))) == (1, 1)
    assert "on-call-1" in work("list").out
    work(ending, "id-acme", "--reason", "not billable", at=END)

    first, *later = slack.posts_in("team")
    assert [post.thread for post in later] == [first.ts] * 3
    assert [post.payload["reply_broadcast"] for post in later] == [False, False, True]
    assert all(words in post.text for words, post in zip(PRIVATE, later, strict=True))
    assert "<!channel>" not in str(later[1].payload)
    timeline = work("show", "id-acme", "--format", "json").json["timeline"][1:]
    assert [(one["comment"]["by"], one["at"][11:16]) for one in timeline] == [
        ("on-call-1", "18:20"),
        ("account-lead", "19:20"),
        ("on-call-1", "21:30"),
    ]
    assert all(words in work("report", "id-acme", "--format", "markdown").out for words in PRIVATE[1:])

    heard = [*(str(post.payload) for post in slack.posts_in("client")), *chat.said_in("client")]
    assert (len(heard), pager.pages) == (4, {})
    assert not any(words in text for words in PRIVATE for text in (*heard, *client_reports(work, tmp_path)))


def test_an_ack_stops_reminders_even_one_that_is_waiting_and_a_note_does_not(told, agency, work, slack):
    work("note", "id-acme", "Seen.", at=NOW + HOUR / 2)
    agency.run(at=NOW + 1.1 * HOUR)
    slack.always = Reply(status=503)
    agency.run(at=NOW + 3 * HOUR)
    work("ack", "id-acme", at=NOW + 3 * HOUR, code=3)
    slack.always = None
    agency.run(at=NOW + 9 * HOUR)
    assert ["still open" in post.headline for post in slack.posts_in("team")] == [False, False, True, False]


def test_a_note_marked_as_the_cause_is_the_one_that_the_client_reads(told, agency, work, slack, tmp_path):
    agency.run(resolved(incident("acme", drop("purchase"), confirmed=True)), at=END)
    assert "We have not established why" in client_reports(work, tmp_path)[0]
    work("note", "id-acme", "A guess.", "--cause", at=END)
    work("note", "id-acme", "A release removed the <b>tag</b>.", "--cause", at=END)
    page, markdown, _ = client_reports(work, tmp_path)
    assert "A release removed the &lt;b&gt;tag" in page and "A release removed the" in markdown
    assert not any(words in page + markdown for words in ("We have not established why", "A guess"))
    assert len(slack.posts_in("client")) == 2


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_dismissed_incident_is_no_loss_anywhere_and_all_who_heard_are_told(
    told, agency, work, slack, chat, tmp_path, is_closed
):
    if is_closed:
        agency.run(resolved(incident("acme", drop("purchase"))), at=END)
    work("dismiss", "id-acme", "--reason", "The shop was shut.", at=END)
    assert "is dismissed" in slack.posts_in("team")[-1].headline
    assert all("No data was lost" in text for text in (slack.posts_in("client")[-1].text, chat.said_in("client")[-1]))
    (row,) = csv.DictReader(io.StringIO(work("export").out))
    assert (row["ending"], row["events_lost"], row["minutes"]) == ("dismissed", "0", "0")
    page = client_reports(work, tmp_path)[0]
    assert "There was no fault" in page and "≈" not in page and "did not record" not in page
    assert "already dismissed" in work("dismiss", "id-acme", "--reason", "Again.", code=2).err


def test_whoever_never_heard_of_it_does_not_hear_of_its_dismissal(agency, work, slack):
    slack.always = Reply(status=503)
    agency.run(changed(incident()))
    slack.always = None
    work("dismiss", "id-acme", "--reason", "A test.")
    agency.run()
    assert slack.posts == []


def test_check_keeps_the_owner_and_does_not_raise_what_was_dismissed(gapwatch, configure, work, slack, tmp_path):
    shop = make_shop(tmp_path / "export", days=9, faults=[outage(MORNING.replace(second=0) - HOUR)])
    configure(slack={"webhook_url": slack.hook()}, properties=[{"name": "acme", "path": "export"} | COUNTS_ONLY])

    def check(hours):
        shop.publish(at := MORNING + hours * HOUR)
        return gapwatch("check", "--format", "json", at=at, code=0).json["properties"][0]

    found = check(0)["incident"]
    work("ack", found, at=MORNING)
    check(1)
    assert (
        work("dismiss", found, "--reason", "Shut.", "--format", "json", at=MORNING + HOUR).json["owner"] == PRIVATE[0]
    )
    assert (check(3)["incident"], len(slack.posts)) == (None, 3)


def test_the_clients_report_has_nothing_of_the_set_up_and_says_purchases(gapwatch, configure, work, tmp_path):
    start = MORNING.replace(second=0)
    faults = [outage(start, start + 4 * HOUR, event="purchase")]
    shop = make_shop(tmp_path / "export", days=9, traffic={"events_per_day": 40_000}, faults=faults)
    configure(properties=[{"name": "acme", "path": "export", "timezone": "America/New_York"} | COUNTS_ONLY])
    for hours in (2, 6):
        shop.publish(at := MORNING + hours * HOUR)
        gapwatch("check", at=at, code=0)
    (found,) = work("list", "--format", "json").json["incidents"]
    team, client = (work("report", found["id"], "--format", "markdown", *more).out for more in ([], ["--for-client"]))
    for words in ("not read", "purchase events", "ga4"):
        assert words in team and words not in client
    assert "No purchases were recorded" in client


@pytest.mark.parametrize(
    ("period", "ids"),
    [
        ("--from 2026-09-16", ["later"]),
        ("--to 2026-09-15T14:00", []),
        ("--from 2026-09-15T17:00 --to 2026-09-16", ["id-acme"]),
        ("--from 2026-09-15T21:30Z --to 2026-09-16", []),
    ],
)
def test_list_takes_a_period_in_the_propertys_zone(agency, work, period, ids):
    agency.run(resolved(incident()), changed(replace(incident(), id="later", started_at=END + 48 * HOUR)))
    listed = work("list", *period.split(), "--format", "json", at=END + 50 * HOUR).json["incidents"]
    assert [one["id"] for one in listed] == ids


@pytest.mark.parametrize(("which", "heard"), [("acme beta", ["gamma"]), ("--all", [])])
def test_one_silence_covers_several_names_or_all(agency, gapwatch, slack, which, heard):
    agency.set_up({"acme": {}, "beta": {}, "gamma": {}})
    gapwatch("silence", "add", *which.split(), "--for", "2h", "--reason", "A move.", at=NOW - HOUR, code=0)
    agency.run(*(changed(incident(name)) for name in ("acme", "beta", "gamma")))
    assert [post.headline.split()[1].rstrip(":") for post in slack.posts] == heard
    gapwatch("silence", "end", "--all", at=NOW + HOUR / 4, code=0)
    agency.run(at=NOW + HOUR / 2)
    assert len(slack.posts) == len(heard) + 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["incidents", "note", "id-acme", " "], "is empty"),
        (["incidents", "note", "id-acme", "x" * 2001], "2,001 characters"),
        (["incidents", "dismiss", "id-acme"], "--reason"),
        (["incidents", "ack", "beta"], "no open incident"),
        (["incidents", "list", "--from", "soon"], "soon"),
        (["silence", "add", "--for", "1h", "--reason", "x"], "either names or --all"),
        (["silence", "add", "acme", "acne", "--for", "1h", "--reason", "x"], "Did you mean 'acme'"),
    ],
)
def test_a_mistake_changes_nothing(agency, gapwatch, tmp_path, arguments, words):
    agency.set_up({"acme": {}, "beta": {}})
    agency.run(changed(incident()))
    before = (tmp_path / "gapwatch.db").read_bytes()
    assert words in gapwatch(*arguments, "--format", "json", at=NOW, code=2).err
    assert (tmp_path / "gapwatch.db").read_bytes() == before
