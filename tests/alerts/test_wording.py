import itertools
import json
import re
from dataclasses import replace
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gapwatch.alerts.alert import Alert
from gapwatch.alerts.destinations.sender import Parcel
from gapwatch.alerts.destinations.slack_layout import payload
from gapwatch.alerts.messages import alerts_message, notices_message
from gapwatch.config.load import load
from gapwatch.core.verdict import Verdict
from gapwatch.findings import kinds
from gapwatch.findings.case import Ending, Settlement, Telling
from gapwatch.incidents.incident import Change, GoogleStatus, Notice
from gapwatch.incidents.wording import period_option
from tests.fakes.incidents import END, NOW, START, changed, drop, incident, resolved
from tests.fakes.slack import over_limits

MONDAY = date(2026, 9, 14)
STALLED = incident(verdict=Verdict.PROCESSING)
OVERDUE = incident("acme", drop(kind="daily_overdue", day=MONDAY), verdict=Verdict.PROCESSING)
SHORT = incident("acme", drop(kind="daily_short", day=MONDAY, observed=9), verdict=Verdict.PROCESSING)
REPORTS = incident("acme", drop(kind="reports_empty", day=MONDAY), verdict=Verdict.REPORTING)
TABLE = incident("acme", is_ga4=False)


def with_details(standing, **details):
    return replace(standing, findings=tuple(replace(finding, details=details) for finding in standing.findings))


def text(transition, **options):
    return str(alerts_message([Alert(transition)], transition.at, **options))


def test_an_opening_alert_in_full():
    dead_tag = incident("acme", drop("purchase", expected=31.6), confirmed=True)
    assert text(changed(dead_tag, orders_since_start=12)).splitlines() == [
        "🔴 acme: no purchase events since 14:00 EDT",
        "0 purchase events since 14:00 EDT; about 32 expected.",
        "Data: Being lost: GA4 Realtime lacks these events too.",
        "Orders: Still coming in (12 since it began), so the shop is up.",
        "Next: Check the latest tag, consent or code change. Missed orders: `gapwatch reconcile --incident id-acme`",
        "For the client: Since 14:00 EDT, Google Analytics has received no purchases. Orders are still coming "
        "in, so the shop is up. We are looking into it.",
        "Incident id-acme · CRITICAL · collection failure",
    ]


@pytest.mark.parametrize(
    ("standing", "headline", "data"),
    [
        (incident(), "no events since 14:00 EDT", "unconfirmed"),
        (incident("acme", drop(None, "IOS", observed=124)), "iOS events down 90% since 14:00 EDT", "unconfirmed"),
        (incident("acme", drop(observed=1)), "events down 99% since 14:00 EDT", "unconfirmed"),
        (incident("acme", drop(started_at=START - timedelta(days=1))), "no events since Mon 14 Sep 14:00 EDT", "lost"),
        (incident(zone="Asia/Kathmandu"), "no events since Tue 15 Sep 23:45 +0545", "lost"),
        (incident("acme", drop(kind="stale", observed=3)), "no events since 14:00 EDT", "unconfirmed"),
        (
            incident("acme", drop(kind="stale", observed=300)),
            "events low since 14:00 EDT, and now stopped",
            "",
        ),
        (STALLED, "GA4's export to BigQuery has stalled since 14:00 EDT", "Not being lost"),
        (OVERDUE, "GA4's daily table for Mon 14 Sep is overdue", "24 to 72 hours"),
        (SHORT, "GA4's daily table for Mon 14 Sep is far too small", "24 to 72 hours"),
        (REPORTS, "GA4's reports are nearly empty for Mon 14 Sep", "Nothing is lost"),
        (TABLE, "no rows since 14:00 EDT", "missing from the table"),
    ],
)
def test_the_first_line_says_who_what_and_since_when(standing, headline, data):
    first, _, status, *_ = text(changed(standing)).splitlines()
    assert first[2:] == f"acme: {headline}"
    assert data in status


def test_only_a_collection_failure_calls_for_a_backfill():
    for standing in (incident(), STALLED, OVERDUE, REPORTS, TABLE):
        for transition in (changed(standing), resolved(standing)):
            assert ("gapwatch reconcile" in text(transition)) == (standing == incident())


@pytest.mark.parametrize(
    ("sources", "named"),
    [({}, []), ({"sgtm": {"file": "log.json"}}, ["recover"]), ({"orders": {"csv": "a.csv"}}, ["reconcile", "recover"])],
)
def test_only_commands_that_the_property_is_set_up_for_are_named(configure, sources, named):
    config = load(configure(properties=[{"name": "acme", "dataset": "p.analytics_1"} | sources]))
    assert re.findall(r"gapwatch (\w+)", text(resolved(incident()), config=config)) == [*named, "incidents"]
    assert ("reconcile" in text(changed(incident()), config=config)) == ("reconcile" in named)


@pytest.mark.parametrize(
    ("standing", "back"),
    [(OVERDUE, "daily export for Mon 14 Sep is in"), (REPORTS, "reports for Mon 14 Sep have caught up")],
)
def test_a_delay_is_timed_from_its_alert_and_not_from_the_day_that_it_is_about(standing, back):
    ending = resolved(replace(standing, started_at=START - timedelta(days=2)))
    assert text(ending).splitlines()[0] == f"✅ acme: recovered, GA4's {back} (3 h 10 min after the alert)"


def test_a_table_gets_no_talk_of_ga4():
    transitions = [changed(TABLE), resolved(TABLE), resolved(TABLE, Ending.NEW_NORMAL)]
    for transition, for_client in itertools.product(transitions, (False, True)):
        assert not re.search(r"(?i)GA4|google|analytics|event|\btag", text(transition, for_client=for_client))


def test_the_new_normal_is_never_called_a_recovery():
    for standing, for_client in itertools.product((incident(), STALLED, OVERDUE, REPORTS, TABLE), (False, True)):
        message = text(resolved(standing, Ending.NEW_NORMAL), for_client=for_client)
        assert "the new normal" in message.splitlines()[0]
        assert not re.search("recover|back to normal", message)


def test_an_ending_gives_its_length_and_claims_only_the_loss_that_is_known():
    assert "after 3 h 30 min\n0 events from 14:00 to 17:30 EDT" in text(resolved(incident()))
    assert "About 1,240 events possibly lost" in text(resolved(incident()))
    assert "About 1,240 events lost" in text(resolved(incident(confirmed=True)))
    assert "About 1,240 events delayed, not lost" in text(resolved(STALLED))
    assert "only late" in text(resolved(with_details(OVERDUE, is_whole=True)))
    assert not re.search("only late|Nothing was lost", text(resolved(OVERDUE)))
    assert not re.search("only late|recovered|is now in", text(resolved(with_details(OVERDUE, is_given_up=True))))


@pytest.mark.parametrize(
    ("settlement", "words"),
    [(Settlement.LOST, "was lost"), (Settlement.PARTLY_LOST, "partly lost"), (Settlement.ARRIVED_LATE, "arrived late")],
)
def test_a_settlement_corrects_the_story(settlement, words):
    message = text(changed(replace(resolved(STALLED).incident, settlement=settlement), Change.SETTLED, END))
    assert message.splitlines()[0].endswith(words)
    assert ("gapwatch recover" in message) == (settlement is not Settlement.ARRIVED_LATE)


def test_google_is_named_only_if_its_feed_does():
    assert "Google reports" not in text(changed(incident(), google_status=GoogleStatus(NOW, ())))
    named = text(changed(incident(), google_status=GoogleStatus(NOW, ("Data is delayed.",))))
    assert "Google reports: Data is delayed. (its status feed, at 14:20 EDT)" in named


def test_the_export_limit_is_suspected_only_above_it():
    large = replace(OVERDUE, findings=(replace(OVERDUE.findings[0], expected=1_200_000),))
    assert ["export limit" in kinds.words(Telling(standing, NOW)).next_step for standing in (OVERDUE, large)] == [
        False,
        True,
    ]


def test_with_no_incident_the_next_step_gives_the_window():
    def next_step(now):
        unsaved = incident("my shop")
        return kinds.words(Telling(unsaved, now, period_option=period_option(unsaved, now))).next_step

    assert "reconcile 'my shop' --from 2026-09-15T14:00 --to 2026-09-15T14:20`" in next_step(NOW)
    assert "--to 2026-11-01T01:30-05:00`" in next_step(datetime.fromisoformat("2026-11-01T06:30Z"))


HOSTILE = st.lists(st.sampled_from(["<!channel>", "<http://x|y>", "&", "\n", "\x1b", "*", "`", " ", "é", "&" * 900]))


@given(HOSTILE.map("".join), st.integers(1, 4))
def test_any_name_stays_text_within_slacks_limits(name, count):
    status = GoogleStatus(NOW, (name,))
    broken = [incident(f"{i}{name}"[:80], drop(name, name), id="x") for i in range(count)]
    alerts = [Alert(changed(standing, google_status=status)) for standing in broken]
    notices = [Notice(standing.name, NOW, name, name) for standing in broken]
    for message in (
        alerts_message(alerts, NOW),
        alerts_message(alerts, NOW, for_client=True),
        notices_message(notices),
    ):
        body = payload(Parcel(message))
        assert over_limits(body) is None
        assert not re.search(r"<|&(?!amp;|lt;|gt;)|\\u001b", json.dumps(body))
        assert len(str(message).splitlines()) <= len(message.lines) + 2
