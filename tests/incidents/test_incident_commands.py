from dataclasses import replace
from datetime import timedelta

import pytest

from gapwatch.core.errors import UsageError
from gapwatch.core.time import Window
from gapwatch.core.verdict import Verdict
from gapwatch.incidents import records
from gapwatch.incidents.evidence import Evidence, Outcome, Step
from gapwatch.incidents.incident import Change
from tests.fakes.incidents import END, NOW, START, changed, drop, incident, resolved
from tests.fakes.server import Reply

EVIDENCE = Evidence(steps=(Step(Verdict.COLLECTION, Outcome.FAILED, ("The newest event is from 13:59.",)),))


@pytest.fixture(autouse=True)
def history(agency, slack):
    agency.set_up({"acme": {}, "beta": {}})
    agency.run(changed(incident("acme", drop(observed=700))), changed(incident("beta", drop(observed=700))))
    agency.run(changed(incident(), Change.WORSENED, evidence=EVIDENCE))
    agency.run(resolved(incident()), at=END)
    slack.posts.clear()


def test_list_puts_open_incidents_first_and_filters(gapwatch):
    def listed(*arguments):
        return [one["id"] for one in gapwatch("incidents", "list", *arguments, "--format", "json").json["incidents"]]

    assert (listed(), listed("acme"), listed("--open")) == (["id-beta", "id-acme"], ["id-acme"], ["id-beta"])
    row = gapwatch("incidents", "list", at=END, code=0).out.splitlines()[-1]
    assert " ".join(row.split()) == "id-acme acme 2026-09-15 14:00 3 h 30 min collection ended"


def test_a_long_history_is_cut_unless_all_is_asked_for(agency, gapwatch):
    agency.run(*(resolved(replace(incident(), id=f"old{number}")) for number in range(60)))
    assert "And 11 older ones" in gapwatch("incidents", "list", code=0).out
    assert gapwatch("incidents", "list", "--all", code=0).out.count("ended") == 61


def test_a_property_that_left_the_config_keeps_its_history(agency, gapwatch):
    agency.set_up({"beta": {}})
    assert "id-acme" in gapwatch("incidents", "list", "acme", code=0).out
    with pytest.raises(UsageError, match="not a GA4 property in this config"):
        records.incident_window(agency.config, "id-acme", END)


def test_show_gives_the_standing_the_timeline_and_the_evidence(agency, gapwatch):
    shown = gapwatch("incidents", "show", "ID-ACME", at=END, code=0).out
    assert shown.startswith("✅ acme: recovered at 17:30 EDT")
    assert "opened: events down 44% since 14:00 EDT" in shown
    assert "The newest event is from 13:59." in shown
    records.attach(agency.config, "id-acme", "reconcile", {"missing_orders": 2})
    document = gapwatch("incidents", "show", "id-acme", "--format", "json", code=0).json
    assert [entry["change"] for entry in document["timeline"]] == ["opened", "worsened", "resolved"]
    assert document["attachments"] == {"reconcile": {"missing_orders": 2}}


def test_an_open_incidents_window_ends_now(agency):
    later = END + timedelta(days=1)
    windows = [records.incident_window(agency.config, name, later)[2] for name in ("id-acme", "id-beta")]
    margin = timedelta(minutes=5)
    assert windows == [Window(START - margin, END + margin), Window(START - margin, later)]


@pytest.mark.parametrize("which", ["id-beta", "beta"])
def test_accept_closes_it_as_the_new_normal(gapwatch, slack, which):
    assert gapwatch("incidents", "accept", which, "--format", "json", at=NOW, code=0).json["ending"] == "new_normal"
    (post,) = slack.posts
    assert "the new normal" in post.headline and "recover" not in post.text


def test_accept_holds_when_slack_is_down(agency, gapwatch, slack):
    slack.faults.append(Reply(status=500))
    gapwatch("incidents", "accept", "beta", at=NOW, code=3)
    agency.run()
    assert "the new normal" in slack.posts[0].headline


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("show nothing", "no incident 'nothing'"),
        ("list acne", "Did you mean 'acme'"),
        ("accept id-acme", "already closed"),
        ("accept acme", "no open incident"),
    ],
)
def test_mistakes_name_the_fix(gapwatch, arguments, words):
    assert words in gapwatch("incidents", *arguments.split(), code=2).err
