from dataclasses import replace
from datetime import UTC

import pytest

from gapwatch.core.series import BUCKET
from gapwatch.core.subject import TOTAL
from gapwatch.core.verdict import Verdict
from gapwatch.detect.daily_tables import DailyTables
from gapwatch.detect.sightings import Sighting
from gapwatch.findings.case import Ending
from gapwatch.findings.kinds import find_all, kind_of
from gapwatch.incidents.by_hand import accept
from gapwatch.incidents.incident import Change, Comment
from gapwatch.incidents.replay import Replay
from tests.fakes.counts import Counts, findings_of, observed
from tests.fakes.incidents import drop

PARTS = [{"platform": "WEB"}, {"platform": "IOS"}, {"event": "page_view"}]
STALLED, ABSENT = ((Sighting(TOTAL, 100, 0, realtime),) for realtime in (100, 0))


class Checks:
    """Runs checks one after another, replaying the time between them as `check` does."""

    def __init__(self, shop, **tuning):
        self.shop, self.tuning, self.replay, self.until = shop, tuning, Replay({}), None

    def __call__(self, day, **more):
        self.replay.transitions = []
        seen = observed(self.shop.stream(**self.tuning), self.shop.at(day), self.until)
        self.seen = replace(self.replay.run(seen, BUCKET, seen.at), **more)
        self.replay.step(self.seen, find_all(self.seen), seen.at)
        self.until, self.told = seen.until, self.replay.transitions
        return [transition.change for transition in self.told]

    @property
    def incident(self):
        (only,) = self.replay.open
        return only

    def accept(self, day):
        ended = accept(self.incident, Comment("on-call"), self.shop.at(day))
        self.replay.incidents[ended.incident.id] = ended.incident
        return ended


def tables(shop, days):
    """Daily tables for so many days, beside a stream that has all of them."""
    arrivals = {shop.at(day).date(): shop.at(day + 1.5) for day in range(days)}
    return DailyTables(UTC, arrivals, {shop.at(day).date(): 20_000 for day in range(29)}, {}, is_streaming=True)


def test_the_id_is_short_and_fixed_by_the_name_and_time():
    first, again, later = (Checks(Counts().scale(0, 28.5)) for _ in range(3))
    assert first(28.6) == again(28.6) == later(28.7) == [Change.OPENED]
    assert first.incident.id == again.incident.id != later.incident.id
    assert len(first.incident.id) == 6


def test_the_kind_follows_realtime_and_holds_when_it_cannot_be_asked():
    check = Checks(Counts().scale(0, 28.5))
    assert check(28.55) == [Change.OPENED]
    assert check(28.6, sightings=STALLED) == [Change.RECLASSIFIED]
    assert (check(28.65), check.incident.verdict) == ([], Verdict.PROCESSING)
    assert check(28.7, sightings=ABSENT) == [Change.RECLASSIFIED]
    assert (check(28.75), check.incident.confirmed) == ([], True)


def test_a_hole_that_late_rows_fill_ends_at_once_with_nothing_lost():
    check = Checks(Counts().scale(0, 28.5))
    check(28.6)
    check.shop = Counts()
    assert check(28.61) == [Change.RESOLVED]
    assert check.told[0].incident.events_lost == 0


def test_a_late_daily_table_ends_only_when_it_is_seen_to_have_come():
    check = Checks(Counts())
    assert check(28.1, daily=tables(check.shop, 26)) == [Change.OPENED]
    assert check(28.2) == []
    assert check(28.3, daily=tables(check.shop, 27)) == [Change.RESOLVED]


def test_a_hole_during_a_processing_delay_is_an_incident_of_its_own():
    check = Checks(Counts().scale(0, 28.5, 28.6))
    late = tables(check.shop, 26)
    check(28.1, daily=late)
    delay = check.incident
    assert (check(28.55, daily=late), check.told[0].incident.started_at) == ([Change.OPENED], check.shop.at(28.5))
    assert (check(28.7, daily=late), check.told[0].incident.verdict) == ([Change.RESOLVED], Verdict.COLLECTION)
    assert check.incident == delay


def test_a_second_hole_between_two_checks_is_told_as_well():
    check = Checks(Counts().scale(0, 28.4, 28.5).scale(0, 28.7))
    check(28.45)
    assert check(28.8) == [Change.RESOLVED, Change.OPENED]
    assert [one.incident.ended_at for one in check.told] == [check.shop.at(28.5), None]


@pytest.mark.parametrize("after", [0.03, 2])
@pytest.mark.parametrize(
    "fall",
    [{"factor": 0.5}, {"factor": 0.1}, *({"factor": 0} | part for part in PARTS)],
    ids=str,
)
def test_an_accepted_change_does_not_reopen_but_the_next_outage_alerts(fall, after):
    shop = Counts(60, events_per_day=500_000, platforms={"WEB": 0.7, "IOS": 0.3})
    check = Checks(shop.scale(start=21.5, **fall).scale(0, 59.5))
    assert check(21.5 + after) == [Change.OPENED]
    ended = check.accept(21.51 + after)
    assert (ended.change, ended.incident.ending) == (Change.RESOLVED, Ending.NEW_NORMAL)

    assert check(21.5 + after) == []
    assert (check(59.9), check.incident.started_at) == ([Change.OPENED], shop.at(59.5))


@pytest.mark.parametrize("kept", [0, 0.1, 0.5])
@pytest.mark.parametrize("part", [{}, {"event": "page_view"}], ids=str)
@pytest.mark.parametrize("lasts", [1, 12])
def test_an_acceptance_ends_when_the_data_comes_back(kept, part, lasts):
    shop = Counts(40, events_per_day=200_000).scale(kept, 21.5, 21.5 + lasts, **part)
    check = Checks(shop.scale(kept, 23.5 + lasts, **part))
    check(21.7)
    check.accept(21.71)
    assert check(23.4 + lasts) == []
    assert (check(23.7 + lasts), check.incident.started_at) == ([Change.OPENED], shop.at(23.5 + lasts))


def test_a_look_back_still_shows_a_drop_that_was_accepted_later():
    check = Checks(Counts().scale(0.1, 26.5))
    check(28.5)
    check.accept(28.6)
    stream = check.replay.informed(check.seen).stream
    assert [len(findings_of(stream, check.shop.at(day))) for day in (27, 28.5)] == [1, 0]


@pytest.mark.parametrize(
    ("findings", "lost"),
    [
        ([drop(expected=1000), drop("page_view", expected=450), drop(None, "IOS", expected=200)], 1000),
        ([drop("page_view", expected=450), drop("purchase", expected=30), drop(None, "IOS", expected=200)], 480),
        ([drop("purchase", expected=30), drop(None, "IOS", expected=200), drop(None, "ANDROID", expected=100)], 300),
        ([drop("purchase", expected=30), drop("purchase", expected=40, kind="fixed_rule")], 40),
        ([drop("purchase", expected=30), drop("purchase", expected=20, observed=5)], 45),
        ([drop(expected=100, observed=120)], 0),
    ],
)
def test_no_event_is_counted_as_lost_twice(findings, lost):
    assert kind_of(findings[0]).events_lost(findings) == lost
