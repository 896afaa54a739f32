from datetime import date

import numpy as np
import pytest

from gapwatch.config.detection import FixedRule, Sensitivity
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import DAY, HOUR, MINUTE, Window
from gapwatch.core.verdict import Severity
from gapwatch.findings.case import Ending
from gapwatch.incidents.incident import Change
from tests.fakes.counts import APPS, Counts, findings_of

PURCHASE, IOS = Subject("purchase"), Subject.on_platform("IOS")


def changes(alert):
    return [transition.change for transition in alert.transitions]


def test_thirty_healthy_weeks_raise_one_alert_at_most():
    shops = (Counts(70, events_per_day=size, platforms=APPS) for size in (1_000, 20_000, 1_000_000))
    assert sum(len(shop.alerts()) for shop in shops) <= 1


def test_purchases_stop_while_page_views_go_on():
    shop = Counts().scale(0, 28.5, event="purchase")
    (finding,) = shop.findings(28.6)
    assert (finding.subject, finding.severity, finding.observed) == (PURCHASE, Severity.CRITICAL, 0)
    assert abs(finding.started_at - shop.at(28.5)) <= 15 * MINUTE
    assert finding.expected == pytest.approx(40, rel=0.3)


@pytest.mark.parametrize("platform", ["IOS", "WEB"])
def test_a_dead_platform_is_named_first_and_no_event_is_blamed(platform):
    first, *others = Counts(platforms=APPS).scale(0, 28.5, platform=platform).findings(28.7)
    assert (first.kind, first.subject.platform) == ("platform_down", platform)
    assert {finding.subject for finding in others} <= {TOTAL}


def test_everything_stopping_is_one_finding_one_alert_and_one_recovery():
    shop = Counts(platforms=APPS).scale(0, 28.25, 28.75)
    assert [(one.kind, one.subject) for one in shop.findings(28.7)] == [("stale", TOTAL)]
    (alert,) = shop.alerts()
    incident = alert.incident
    assert changes(alert) == [Change.OPENED, Change.RESOLVED]
    assert (incident.started_at, incident.ended_at) == (shop.at(28.25), shop.at(28.75))
    assert incident.opened_at - incident.started_at <= 15 * MINUTE
    assert incident.resolved_at - incident.ended_at <= 30 * MINUTE
    assert incident.events_lost == pytest.approx(Counts(platforms=APPS).cells[..., 8136:8280].sum(), rel=0.2)


@pytest.mark.parametrize("days", [14, 28])
@pytest.mark.parametrize("kept", [0, 0.4])
def test_outages_at_this_hour_yesterday_and_last_week_are_not_learned(days, kept):
    shop = Counts(days + 1)
    for day in (days - 7, days - 1, days):
        shop.scale(kept, day + 0.5, day + 0.625)
    assert shop.findings(days + 0.55)[0].started_at == shop.at(days + 0.5)


@pytest.mark.parametrize("days", [7, 8, 13])
def test_last_weeks_dead_tag_is_not_learned_from_the_only_such_weekday(days):
    shop = Counts(days + 1)
    for day in (days - 7, days - 1, days):
        shop.scale(0, day + 0.5, day + 0.7, event="purchase")
    assert [finding.subject for finding in shop.findings(days + 0.625)] == [PURCHASE]


@pytest.mark.parametrize("level", [0.78, 1])
def test_an_outage_is_over_after_a_quarter_of_an_hour_even_on_a_poor_day(level):
    shop = Counts(events_per_day=200_000)
    shop.cells[:] = 50
    (alert,) = shop.scale(level, 28).scale(0, 28.5, 28.5625).alerts()
    assert (alert.incident.ended_at, alert.incident.resolved_at) == (shop.at(28.5625), shop.at(28.5625) + 20 * MINUTE)


def test_an_outage_that_comes_back_at_half_stays_open():
    (alert,) = Counts().scale(0.5, 28.4).scale(0, 28.4, 28.5).alerts()
    assert alert.incident.resolved_at is None


def test_a_bots_hours_are_not_expected_again_a_week_later():
    shop = Counts(15)
    shop.cells[:] = 50
    assert shop.scale(12, 6.5, 6.625, event="page_view").alerts() == []


def test_a_long_outage_is_still_seen_with_no_state_and_does_not_blind_the_days_after():
    shop = Counts(36).scale(0, 28.5, 34).scale(0.4, 35.5)
    (finding,) = shop.findings(31.5)
    assert finding.started_at == shop.at(28.5)
    assert finding.expected == pytest.approx(60_000, rel=0.15)
    assert shop.stream().trace(TOTAL, Window(shop.at(28.5), shop.at(31.5))).expected_total == pytest.approx(
        finding.expected, abs=1
    )
    assert [alert.incident.started_at for alert in shop.alerts()] == [shop.at(28.5), shop.at(35.5)]


@pytest.mark.parametrize("kept", [0, 0.05, 0.2])
def test_quiet_nights_do_not_end_an_outage(kept):
    shop = Counts(27)
    for day in range(27):
        shop.scale(0.01, day, day + 0.25)
    (alert,) = shop.scale(kept, 21.5).alerts()
    assert (changes(alert), alert.incident.resolved_at) == ([Change.OPENED], None)


def test_an_outage_that_outlasts_the_history_ends_only_when_the_events_come_back():
    shop = Counts(68, events={"scroll": 1.0}).scale(0.1, 14.5, 65)
    (alert,) = shop.alerts()
    assert alert.incident.ending is Ending.RECOVERED
    assert shop.at(65) < alert.incident.resolved_at < shop.at(66.5)
    assert alert.incident.events_lost == pytest.approx(0.9 * 20_000 * 50.5, rel=0.15)


def test_a_warning_that_turns_critical_is_told_once():
    (alert,) = Counts().scale(0.5, 27.5).scale(0, 28.5).alerts()
    assert [(one.change, one.incident.severity) for one in alert.transitions] == [
        (Change.OPENED, Severity.WARNING),
        (Change.WORSENED, Severity.CRITICAL),
    ]


@pytest.mark.parametrize("history", [8, 15, 28])
@pytest.mark.parametrize(("length", "event"), [(1, None), (0.2, None), (5, None), (1.5, "page_view")])
def test_black_friday_or_a_bot_is_no_incident_then_or_a_week_later(history, length, event):
    assert Counts(history + 15).scale(3, history, history + length, event=event).alerts() == []


@pytest.mark.parametrize("first_weekday", range(7))
def test_quiet_weekends_and_empty_nights_are_healthy_from_the_first_day(first_weekday):
    shop = Counts(22, first_day=date(2026, 6, 1 + first_weekday))
    for day in range(22):
        shop.scale(0.005, day, day + 0.25)
        if (day + first_weekday) % 7 >= 5:
            shop.scale(0.15, day, day + 1)
    assert shop.alerts() == []


def test_ten_purchases_a_day_may_pause_for_five_hours_but_not_for_two_days():
    def shop(hours):
        return Counts(32, events={"page_view": 0.9995, "purchase": 0.0005}).scale(
            0, 28.5, 28.5 + hours / 24, event="purchase"
        )

    assert shop(5).alerts() == []
    assert [alert.incident.findings[0].subject for alert in shop(48).alerts()] == [PURCHASE]
    assert 12 * HOUR < shop(5).stream().time_to_notice(PURCHASE) < 2 * DAY


def test_a_series_whose_spread_dwarfs_its_mean_is_caught_at_zero():
    shop = Counts(events={"scroll": 1.0})
    shop.cells = shop.random.poisson(shop.random.gamma(0.8, 100, shop.cells.shape))
    assert shop.cells.mean() < shop.cells.std()
    (finding,) = shop.scale(0, 28.5).findings(28.5 + 40 / 1440)
    assert finding.started_at == shop.at(28.5)


def test_an_event_never_seen_is_listed_and_is_no_incident():
    shop = Counts().scale(0, event="purchase")
    assert (shop.stream().never_seen, shop.stream().time_to_notice(PURCHASE), shop.alerts()) == ((PURCHASE,), None, [])


@pytest.mark.parametrize(
    ("zone", "first_day"),
    [
        ("America/New_York", date(2026, 2, 14)),
        ("Europe/Paris", date(2026, 10, 3)),
        ("America/Santiago", date(2026, 3, 14)),
    ],
)
def test_the_baseline_follows_the_wall_clock_through_a_clock_change(zone, first_day):
    shop = Counts(30, zone=zone, first_day=first_day, events_per_day=500_000)
    hours = np.array([shop.at(n / 288).astimezone(shop.traffic.zone).hour for n in range(shop.cells.shape[-1])])
    shop.cells[..., (hours < 9) | (hours >= 17)] = 0
    # Nothing tells the very first closing time from an outage.
    assert [alert for alert in shop.alerts() if alert.incident.started_at > shop.at(1)] == []


@pytest.mark.parametrize("history", [0.4, 1.5, 3.5])
def test_with_little_history_only_silence_alerts(history):
    assert not Counts(5).stream().has_history(Counts(1).at(history))
    assert Counts(5).scale(0.5, history).alerts() == []
    shop = Counts(5).scale(0, history)
    (alert,) = shop.alerts()
    assert alert.incident.findings[0].kind == "stale"
    assert (alert.incident.opened_at, alert.incident.resolved_at) == (shop.at(history) + 30 * MINUTE, None)


def test_seven_days_are_enough_to_see_half_the_events_go():
    shop = Counts(8).scale(0.5, 7.5)
    assert shop.stream().has_history(shop.at(7))
    assert shop.findings(7.7)[0].severity is Severity.WARNING


def test_an_export_that_is_daily_only_is_never_stale_and_shows_a_hole_that_is_over():
    shop = Counts().scale(0, 28.25, 28.5).scale(0, 28.9)
    found = findings_of(shop.stream(stale_after=None), shop.at(29), since=shop.at(28))
    assert [(one.kind, one.ended_at) for one in found] == [
        ("volume_drop", shop.at(28.5)),
        ("volume_drop", None),
    ]


def test_sensitivity_sets_how_small_a_drop_alerts():
    def is_found(kept, sensitivity):
        return bool(Counts(events_per_day=200_000).scale(kept, 27.5).alerts(sensitivity=sensitivity))

    assert [is_found(0.7, level) for level in (Sensitivity.LOW, Sensitivity.HIGH)] == [False, True]
    assert is_found(0.4, Sensitivity.LOW)


@pytest.mark.parametrize("limit", [{"min_per_hour": 400}, {"min_percent_of_median": 78}])
def test_a_fixed_rule_alerts_on_what_the_detector_lets_pass_and_ends_once(limit):
    shop = Counts(events={"page_view": 1.0})
    shop.cells[:] = 40
    shop.cells[..., 8000:8100] = 29
    assert shop.alerts() == []
    (alert,) = shop.alerts(rules=(FixedRule(event="page_view", **limit),))
    assert [(one.kind, one.subject.event) for one in alert.incident.findings] == [("fixed_rule", "page_view")]
    assert changes(alert) == [Change.OPENED, Change.RESOLVED]


def test_purchases_dying_soon_after_ios_is_news_and_nothing_is_counted_twice():
    shop = Counts(platforms=APPS).scale(0, 28.4, platform="IOS").scale(0, 28.5, event="purchase")
    (alert,) = shop.alerts()
    assert changes(alert) == [Change.OPENED, Change.SPREAD]
    assert [finding.subject for finding in alert.transitions[1].findings] == [PURCHASE]
    ios, purchases = (one.expected - one.observed for one in alert.incident.findings)
    assert alert.incident.events_lost == round(max(ios, purchases))


@pytest.mark.parametrize("event", ["purchase", None])
def test_what_stops_a_day_after_ios_is_an_incident_of_its_own(event):
    alerts = Counts(platforms=APPS).scale(0, 27.5, platform="IOS").scale(0, 28.5, event=event).alerts()
    assert [(changes(alert), alert.incident.findings[0].subject) for alert in alerts] == [
        ([Change.OPENED], IOS),
        ([Change.OPENED], Subject(event)),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_settling_at_60_percent_is_one_incident_that_time_does_not_close(seed):
    (alert,) = Counts(45, seed=seed, platforms=APPS).scale(0.6, 21.4 + seed).alerts()
    assert (changes(alert), alert.incident.ending) == ([Change.OPENED], None)


def sinking(shop, **part):
    """Down by a fiftieth every two hours, to about 45%."""
    for step in range(40):
        shop.scale(0.98, 21 + step / 12, **part)
    return shop


def test_a_gradual_fall_of_everything_closes_by_itself_and_the_next_outage_is_caught():
    alerts = sinking(Counts(34, platforms=APPS)).scale(0, 32.5, 32.6).alerts()
    assert [alert.incident.ending for alert in alerts] == [Ending.NEW_NORMAL, Ending.RECOVERED]


@pytest.mark.parametrize("part", [{"event": "page_view"}, {"platform": "WEB"}], ids=str)
def test_a_gradual_fall_of_one_part_does_not_close_by_itself(part):
    (alert,) = sinking(Counts(34, platforms=APPS), **part).alerts()
    assert alert.incident.resolved_at is None


@pytest.mark.parametrize("part", [{}, {"event": "page_view"}], ids=str)
def test_each_outage_during_a_lasting_drop_is_told_and_so_is_its_end(part):
    shop = Counts(34).scale(0 if part else 0.5, 28.5, **part).scale(0, 30.5, 30.7).scale(0, 32.5, 32.7)
    told = sorted((one.at, one.change) for alert in shop.alerts() for one in alert.transitions)
    assert [change for _, change in told] == [Change.OPENED, *[Change.WORSENED, Change.IMPROVED] * 2]
    assert max(at - shop.at(day) for (at, _), day in zip(told[1::2], (30.5, 32.5), strict=True)) <= 20 * MINUTE


def test_a_stop_of_half_an_hour_at_night_is_told_during_a_lasting_drop():
    (alert,) = Counts(30).scale(0.4, 28.3).scale(0, 29.02, 29.05).alerts()
    assert [one.change.value for one in alert.transitions] == ["opened", "worsened", "improved"]


def test_weeks_of_outage_that_are_over_do_not_blind_the_days_after():
    alerts = Counts(56).scale(0, 28.5, 47.5).scale(0.1, 49.5, 49.8).alerts()
    assert [round((alert.incident.started_at - Counts(1).at(0)) / DAY, 1) for alert in alerts] == [28.5, 49.5]
