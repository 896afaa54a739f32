from datetime import timedelta

import pytest

from gapwatch.incidents.incident import Change
from tests.fakes.incidents import END, NOW, START, changed, drop, incident, resolved

AFTER = START + timedelta(hours=5)
PURCHASE = drop("purchase", expected=30)


@pytest.fixture
def silence(agency, gapwatch):
    def add(*options):
        gapwatch("silence", "add", "acme", "--for", "4h", "--reason", "migration", *options, at=START, code=0)

    return add


def headlines(slack):
    return [post.headline for post in slack.posts]


def test_what_is_still_open_when_a_silence_ends_is_sent_once_with_the_latest_figures(agency, slack, silence):
    silence()
    agency.run(changed(incident("acme", drop(observed=700))))
    agency.run(changed(incident("acme", drop(expected=9000)), Change.WORSENED))
    assert slack.posts == []
    agency.run(at=AFTER)
    agency.run(at=AFTER)
    assert headlines(slack) == ["🔴 acme: no events since 14:00 EDT"]
    assert "9,000" in slack.posts[0].text


@pytest.mark.parametrize("resolved_at", [END, AFTER])
def test_what_was_held_back_and_has_resolved_is_never_sent(agency, slack, silence, resolved_at):
    silence()
    agency.run(changed(incident()))
    agency.run(resolved(incident()), at=resolved_at)
    agency.run(changed(resolved(incident()).incident, Change.SETTLED), at=AFTER)
    assert slack.posts == []


def test_those_who_heard_before_the_silence_hear_the_end(agency, slack, silence):
    agency.run(changed(incident("acme", drop(observed=700))))
    silence()
    agency.run(changed(incident(), Change.WORSENED))
    agency.run(resolved(incident()), at=END)
    agency.run(at=AFTER)
    assert [headline[0] for headline in headlines(slack)] == ["🟠", "✅"]


def test_a_silence_covers_only_its_property_and_its_period(agency, slack, silence):
    agency.set_up({"acme": {}, "beta": {}})
    silence("--from", "2026-09-15T15:00")
    agency.run(changed(incident("acme", PURCHASE)))
    both = incident("acme", PURCHASE, drop("page_view"))
    agency.run(changed(both, Change.SPREAD, END), changed(incident("beta")), at=END)
    assert [headline.split()[1] for headline in headlines(slack)] == ["acme:", "beta:"]


def test_a_silenced_event_does_not_hide_another(agency, slack, silence):
    silence("--event", "purchase")
    agency.run(changed(incident("acme", PURCHASE)))
    cart = drop("add_to_cart")
    agency.run(changed(incident("acme", PURCHASE, cart), Change.SPREAD, about=(cart,)))
    agency.run(at=AFTER)
    assert "purchase" not in slack.posts[0].text
    assert headlines(slack) == [
        "🔴 acme: no add_to_cart events since 14:00 EDT",
        "🔴 acme (spreading): no purchase events since 14:00 EDT",
    ]


def test_an_event_that_began_with_another_is_told_when_its_silence_ends(agency, slack, silence):
    silence("--event", "purchase")
    agency.run(changed(incident("acme", PURCHASE, drop("add_to_cart"))))
    for _ in range(2):
        agency.run(at=AFTER)
    assert headlines(slack) == [
        "🔴 acme: no add_to_cart events since 14:00 EDT",
        "🔴 acme (spreading): no purchase events since 14:00 EDT",
    ]


def test_a_second_silence_prolongs_the_first(agency, gapwatch, slack, silence):
    silence()
    agency.run(changed(incident()))
    gapwatch("silence", "add", "acme", "--for", "4h", "--reason", "longer", at=END, code=0)
    agency.run(at=AFTER)
    assert slack.posts == []


def test_what_outlasted_its_silence_is_told_even_if_it_is_over_by_the_next_check(agency, slack, silence):
    silence()
    agency.run(changed(incident()))
    agency.run(resolved(incident(), at=AFTER), at=AFTER)
    assert headlines(slack) == ["🟠 acme (now over, after 5 h): no events from 14:00 to 19:00 EDT"]


def test_failures_during_a_silence_are_told_only_if_they_outlast_it(agency, slack, silence):
    silence()
    for errors in [{"acme": "Gone."}] * 4 + [{}] + [{"acme": "Gone."}] * 3:
        agency.run(errors=errors)
    assert slack.posts == []
    agency.run(errors={"acme": "Gone."}, at=AFTER)
    assert headlines(slack) == ["🔴 acme: cannot be checked by gapwatch (4 runs in a row)"]


def test_silences_are_listed_and_ended(agency, gapwatch, silence):
    silence("--event", "purchase")
    gapwatch("silence", "acme", "--to", "2026-09-16", "--reason", "new\ntheme \x1b[2J", at=START, code=0)
    listed = gapwatch("silence", "list", "--format", "json", at=NOW, code=0).json["silences"]
    assert [(one["id"], one["event"]) for one in listed] == [(1, "purchase"), (2, None)]
    assert listed[1]["ends_at"] == "2026-09-16T04:00:00+00:00"
    table = gapwatch("silence", "list", at=AFTER, code=0).out
    assert "new theme" in table and "\x1b" not in table and "migration" not in table
    gapwatch("silence", "end", "1", at=NOW, code=0)
    gapwatch("silence", "end", "acme", at=NOW, code=0)
    assert gapwatch("silence", "list", at=NOW, code=0).out == "No silences.\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("add acme --reason x", "either --for"),
        ("add acme --reason x --for 1h --to 2030-01-01", "either --for"),
        ("add acme --reason x --for soon", "not a length of time"),
        ("add acme --reason x --to 2020-01-01", "in the past"),
        ("add acne --reason x --for 1h", "Did you mean 'acme'"),
        ("add acme --reason x --for 1h --event Purchase", "add_to_cart, page_view, purchase"),
        ("end 7", "no silence '7'"),
        ("lst", "No such command"),
    ],
)
def test_mistakes_name_the_fix(agency, gapwatch, arguments, words):
    assert words in gapwatch("silence", *arguments.split(), code=2).err
