from dataclasses import replace

import pytest

from gapwatch.check.assessment import Assessment
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.findings.case import Ending
from gapwatch.findings.finding import Finding
from gapwatch.incidents.evidence import Evidence, Outcome, Step
from gapwatch.incidents.incident import Change
from gapwatch.incidents.lifecycle import accept, step
from tests.fakes.counts import Counts

PARTS = [{"platform": "WEB"}, {"platform": "IOS"}, {"event": "page_view"}]


class Checks:
    """Runs checks one after another, and keeps the open incident."""

    def __init__(self, shop):
        self.shop, self.incident, self.accepted = shop, None, ()

    def __call__(self, day, verdict=Verdict.COLLECTION, *, others=(), **more):
        stream, at = self.shop.stream(accepted=self.accepted), self.shop.at(day)
        findings = (*stream.findings(at, at), *others)
        seen = Assessment("acme", at, verdict if findings else Verdict.HEALTHY, findings=findings, **more)
        stepped = step(self.incident, seen, stream, at)
        self.incident, self.told = stepped.incident, stepped.transitions
        return [transition.change for transition in stepped.transitions]


def overdue(shop):
    return Finding("daily_overdue", Severity.WARNING, shop.at(27), 100, 0, day=shop.at(26).date())


def processing(outcome):
    return Evidence((Step(Verdict.PROCESSING, outcome, ()),))


def test_the_id_is_short_and_fixed_by_the_name_and_time():
    first, again, later = (Checks(Counts().scale(0, 28.5)) for _ in range(3))
    assert first(28.6) == again(28.6) == later(28.7) == [Change.OPENED]
    assert first.incident.id == again.incident.id != later.incident.id
    assert len(first.incident.id) == 6


def test_a_check_that_could_not_tell_changes_nothing():
    check = Checks(Counts().scale(0, 28.5))
    check(28.6)
    stepped = step(check.incident, Assessment("acme", check.shop.at(28.9), Verdict.UNKNOWN), None, None)
    assert (stepped.incident, stepped.transitions) == (check.incident, ())


def test_the_kind_follows_realtime_and_holds_when_it_cannot_be_asked():
    check = Checks(Counts().scale(0, 28.5))
    assert check(28.55) == [Change.OPENED]
    assert check(28.6, Verdict.PROCESSING) == [Change.RECLASSIFIED]
    assert (check(28.65), check.incident.verdict) == ([], Verdict.PROCESSING)
    assert check(28.7, confirmed=True) == [Change.RECLASSIFIED]
    assert (check(28.75), check.incident.confirmed) == ([], True)


def test_a_hole_that_late_rows_fill_ends_at_once_with_nothing_lost():
    check = Checks(Counts().scale(0, 28.5))
    check(28.6)
    check.shop = Counts()
    assert check(28.61) == [Change.RESOLVED]
    assert check.told[0].incident.events_lost == 0


def test_a_late_daily_table_ends_only_when_it_is_seen_to_have_come():
    check = Checks(Counts())
    assert check(28.1, Verdict.PROCESSING, others=[overdue(check.shop)]) == [Change.OPENED]
    assert check(28.2, evidence=processing(Outcome.NOT_CHECKED)) == []
    assert check(28.3, evidence=processing(Outcome.OK)) == [Change.RESOLVED]


def test_a_hole_during_a_processing_delay_changes_the_kind_and_gets_its_own_recovery():
    check = Checks(Counts().scale(0, 28.5, 28.6))
    late = [overdue(check.shop)]
    check(28.1, Verdict.PROCESSING, others=late)
    assert (check(28.55, others=late), check.incident.started_at) == ([Change.RECLASSIFIED], check.shop.at(28.5))
    assert check(28.7, Verdict.PROCESSING, others=late) == [Change.RESOLVED, Change.OPENED]
    assert [one.incident.verdict for one in check.told] == [Verdict.COLLECTION, Verdict.PROCESSING]


def test_a_second_hole_between_two_checks_is_counted_as_well():
    check = Checks(Counts().scale(0, 28.4, 28.5).scale(0, 28.7))
    check(28.45)
    assert check(28.8) == []
    assert [finding.ended_at for finding in check.incident.findings] == [check.shop.at(28.5), None]


def test_a_daily_export_tells_of_a_hole_once_however_often_it_is_checked():
    shop, incident, told = Counts(30).scale(0, 28.25, 28.5), None, []
    for day, hours in ((29, 14), (29, 15), (29, 16), (30, 14), (30, 15)):
        stream, until, at = shop.stream(stale_after=None), shop.at(day), shop.at(day + hours / 24)
        found = stream.findings(until, at, since=shop.at(day - 1))
        verdict = Verdict.COLLECTION if found else Verdict.HEALTHY
        stepped = step(incident, Assessment("acme", at, verdict, findings=found), stream, until)
        incident = stepped.incident
        told += [(day, transition.change) for transition in stepped.transitions]
    assert told == [(29, Change.OPENED), (30, Change.RESOLVED)]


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
    ended = accept(check.incident, check.shop.at(21.51 + after))
    assert (ended.change, ended.incident.ending) == (Change.RESOLVED, Ending.NEW_NORMAL)
    check.incident, check.accepted = None, (ended.incident,)
    assert check(21.5 + after) == []
    stream = shop.stream(accepted=check.accepted)
    later = {one for day in range(25, 61, 7) for one in stream.findings(shop.at(day), shop.at(day), since=ended.at)}
    assert [finding.started_at for finding in later] == [shop.at(59.5)]


def test_a_look_back_still_shows_a_drop_that_was_accepted_later():
    check = Checks(Counts().scale(0.1, 26.5))
    check(28.5)
    accepted = (accept(check.incident, check.shop.at(28.6)).incident,)
    assert [len(check.shop.findings(day, accepted=accepted)) for day in (27, 28.5)] == [1, 0]


def test_an_event_that_is_no_longer_watched_does_not_stay_open_for_ever():
    check = Checks(Counts().scale(0, 28.2, event="purchase"))
    check(28.6)
    check.shop.traffic = replace(check.shop.traffic, events={f"other_{name}": 1 for name in check.shop.traffic.events})
    assert check(28.7) == [Change.RESOLVED]
    assert check.told[0].incident.ending is Ending.NEW_NORMAL
