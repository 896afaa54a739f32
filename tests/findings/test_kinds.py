"""A kind of finding is one module, and says everything for itself."""

import pkgutil
from dataclasses import fields
from importlib import import_module
from inspect import isabstract

import pytest

from gapwatch import findings
from gapwatch.core.time import HOUR, MINUTE
from gapwatch.findings import kinds
from gapwatch.findings.case import Ending, Telling
from gapwatch.findings.kind import FindingKind
from tests.fakes.incidents import END, START, drop, incident, resolved
from tests.fakes.shop import NOW, make_shop
from tests.fakes.slack import FakeSlack
from tests.findings.late_night import LateNight


def all_subclasses(parent):
    return [one for child in parent.__subclasses__() for one in (child, *all_subclasses(child))]


def test_every_kind_in_the_folder_is_complete_and_listed():
    for module in pkgutil.walk_packages(findings.__path__, "gapwatch.findings."):
        import_module(module.name)
    ours = [one for one in all_subclasses(FindingKind) if one.__module__.startswith("gapwatch.")]
    leaves = {one for one in ours if not any(child in ours for child in one.__subclasses__())}
    assert [one for one in leaves if isabstract(one)] == []
    assert leaves <= {type(kind) for kind in kinds.KINDS}
    assert len({kind.code for kind in kinds.KINDS}) == len(kinds.KINDS)


@pytest.mark.parametrize("part", sorted(FindingKind.__abstractmethods__))
def test_a_kind_that_forgets_a_part_cannot_be_made(part):
    own = {name: value for name, value in vars(LateNight).items() if name != part and not name.startswith("_")}
    with pytest.raises(TypeError, match=part):
        type("Forgetful", (FindingKind,), own)()


@pytest.mark.parametrize("kind", kinds.KINDS, ids=lambda kind: kind.code)
@pytest.mark.parametrize("ending", [None, *Ending])
def test_every_kind_has_words_for_every_stage(kind, ending):
    day = START.date() if kind.group in ("daily_tables", "reports") else None
    case = incident("acme", drop(kind=kind.code, day=day), verdict=kind.verdict)
    case = resolved(case, ending).incident if ending else case
    words = kinds.words(Telling(case, END))
    empty = {one.name for one in fields(words) if getattr(words, one.name) == ""}
    assert empty <= ({"outcome"} if ending is None else set())
    assert all(sentence.endswith(".") for sentence in (words.data, words.client_line, words.summary, words.cause))
    assert "`" not in words.client_line + words.client_headline


@pytest.fixture
def one_more_line():
    kinds.KINDS.append(LateNight())
    yield
    kinds.KINDS.pop()


def test_a_new_kind_reaches_every_output_in_its_own_words(one_more_line, gapwatch, configure, tmp_path):
    now = NOW - 8 * HOUR
    shop = make_shop(tmp_path / "export", now, days=8)
    with FakeSlack() as slack:
        acme = {"name": "acme", "path": shop.folder, "timezone": "America/New_York"}
        configure(
            slack=[{"webhook_url": slack.hook()}, {"webhook_url": slack.hook("client"), "client": True}],
            properties=[acme],
        )
        shop.publish(now)
        (checked,) = gapwatch("check", "--format", "json", at=now, code=0).json["properties"]
        diagnosis = gapwatch("diagnose", at=now, code=1).out
        shop.publish(now + 3 * HOUR + 20 * MINUTE)
        gapwatch("check", at=now + 3 * HOUR + 20 * MINUTE, code=0)
    backtest = gapwatch("backtest", at=now + 4 * HOUR - 40 * MINUTE, code=0).out
    report = gapwatch(
        "incidents", "report", checked["incident"], "--for-client", "--format", "markdown", at=now + 4 * HOUR, code=0
    ).out

    (finding,) = checked["findings"]
    hour = shop.traffic.counts(now.date())[list(shop.traffic.events).index("view_item"), :, 24:34].sum()
    assert (checked["verdict"], finding["kind"], finding["observed"]) == ("collection", "late_night", hour)
    assert [post.headline for post in slack.posts_in("agency")] == [
        "🟠 acme: night owls since 02:00 EDT",
        "✅ acme: the owls have gone to bed",
    ]
    assert "Some visitors are up late." in slack.posts_in("client")[0].text
    assert "COLLECTION, night owls since 02:00" in diagnosis and "What to do: Let them be." in diagnosis
    assert "owls" in backtest and "Visitors browsed at night." in report
    said = " ".join([diagnosis, report, *(post.text for post in slack.posts)])
    assert not any(words in said for words in ("only be late", "no view_item", "missing", "lost"))
