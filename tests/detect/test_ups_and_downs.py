"""Holidays, sales, floods, small sites and slow falls: what healthy traffic does, and what must be caught in it."""

from datetime import date, datetime

import numpy as np
import pytest

from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import DAY, HOUR, MINUTE, Window
from gapwatch.core.verdict import Severity
from gapwatch.detect.special_days import SpecialDays
from gapwatch.detect.stream import Stream, Tuning
from gapwatch.findings.case import Ending
from tests.fakes.counts import APPS, MONDAY, Counts, SmallSite, alerts_of

# The moments of a winter that begins on Monday 2 November 2026.
FIRST_DAY, THANKSGIVING, CHRISTMAS, NEW_YEAR = date(2026, 11, 2), 24, 53, 60
US = SpecialDays("US")


@pytest.fixture
def backtest(gapwatch, tmp_path):
    def run(shop, *options):
        path = shop.write_csv(tmp_path / "counts.csv")
        return gapwatch("backtest", "--counts", path, "--format", "json", *options, code=0).json["alerts"]

    return run


def winter(days):
    """People leave on each holiday's eve, and come back after the weekend or the year's end."""
    levels = {THANKSGIVING - 0.5: 1, THANKSGIVING: 0.3, THANKSGIVING + 3.5: 0.4, THANKSGIVING + 4: 1}
    levels |= {CHRISTMAS - 0.7: 1, CHRISTMAS - 0.5: 0.3, NEW_YEAR + 2.5: 0.4, NEW_YEAR + 3: 1}
    return Counts(days, first_day=FIRST_DAY, zone="America/New_York", events_per_day=60_000).bend(levels)


@pytest.mark.parametrize("options", [("--timezone", "America/New_York"), ("--country", "united states")], ids=str)
def test_holidays_and_the_days_around_them_raise_no_alert(backtest, options):
    assert backtest(winter(78), "--timezone", "UTC-05:00", *options) == []


def test_another_countrys_holiday_is_no_excuse_but_the_years_end_needs_no_country(backtest):
    (alert,) = backtest(winter(66), "--timezone", "UTC-05:00")
    assert alert["started_at"].startswith("2026-11-2")


@pytest.mark.parametrize("day", [THANKSGIVING + 0.4, THANKSGIVING + 1.8, CHRISTMAS + 0.55])
@pytest.mark.parametrize("kept", [0, 0.05])
def test_a_sudden_stop_on_a_holiday_is_told_within_20_minutes_and_ends_at_the_days_own_level(day, kept):
    shop = winter(int(day) + 2)
    lost = (1 - kept) * shop.cells[..., round(day * 288) : round((day + 0.125) * 288)].sum()
    (alert,) = shop.scale(kept, day, day + 0.125).alerts(special_days=US)
    assert alert.incident.opened_at - shop.at(day) <= 20 * MINUTE
    assert alert.incident.resolved_at - shop.at(day + 0.125) <= HOUR
    assert alert.incident.events_lost == pytest.approx(lost, rel=0.4)


def test_an_office_that_is_shut_on_a_holiday_is_quiet_and_one_that_is_not_back_after_it_is_not():
    shop = Counts(30, first_day=FIRST_DAY, zone="UTC")
    moments = np.arange(30 * 288) / 288
    shop.cells[..., (moments % 1 < 0.35) | (moments % 1 > 0.75) | (moments % 7 >= 5)] = 0
    alerts = [one.incident for one in shop.scale(0, THANKSGIVING).alerts(special_days=US)]
    (alert,) = (one for one in alerts if one.opened_at > shop.at(7))
    assert shop.at(THANKSGIVING + 4.35) < alert.opened_at < shop.at(THANKSGIVING + 4.37)


def test_a_rush_hour_that_does_not_come_on_a_holiday_is_no_step():
    shop = Counts(26, first_day=FIRST_DAY, zone="UTC", events_per_day=200_000)
    for day in range(26):
        if day % 7 < 5 and day != THANKSGIVING:
            shop.scale(4, day + 0.3, day + 0.45)
    assert [one for one in shop.alerts(special_days=US) if one.incident.opened_at >= shop.at(THANKSGIVING)] == []


def test_holidays_are_not_learned_as_their_weekday():
    shop, thursday = winter(67), Window(winter(1).at(66), winter(1).at(67))
    # New Year's Eve is a Thursday, and so was Christmas Eve.
    shop.scale(8, NEW_YEAR - 0.2, NEW_YEAR)
    trace = shop.stream(special_days=US).trace(TOTAL, thursday)
    assert trace.expected_total == pytest.approx(60_000, rel=0.1)
    assert sum(trace.expected[-48:]) == pytest.approx(sum(trace.observed[-48:]), rel=0.2)


@pytest.mark.parametrize("kept", [0, 0.1])
def test_a_loss_in_a_sale_is_counted_at_the_sales_level(backtest, kept):
    shop = Counts(30).scale(3, 28, 29)
    lost = (1 - kept) * shop.cells[..., round(28.5 * 288) : round(28.75 * 288)].sum()
    (alert,) = backtest(shop.scale(kept, 28.5, 28.75))
    assert datetime.fromisoformat(alert["opened_at"]) - shop.at(28.5) <= 20 * MINUTE
    assert (alert["severity"], alert["events_lost"]) == ("critical", pytest.approx(lost, rel=0.15))


def test_an_outage_that_outlasts_a_sale_ends_at_the_ordinary_level():
    shop = Counts(31).scale(3, 28, 29).scale(0, 28.9, 29.3)
    (alert,) = shop.alerts()
    assert alert.incident.resolved_at - shop.at(29.3) <= HOUR


def test_a_partial_loss_that_outlasts_a_campaign_ends_at_the_ordinary_level():
    shop = Counts(36).scale(1.4, 21, 30).scale(0.4, 29.5, 31)
    (alert,) = shop.alerts()
    assert alert.incident.opened_at - shop.at(29.5) <= HOUR
    assert shop.at(31) < alert.incident.resolved_at < shop.at(32.5)


@pytest.mark.parametrize(("sessions", "kept", "start"), [(600, 0.25, 27.4), (1500, 0.5, 27.4), (1500, 0.5, 28.4)])
def test_a_few_long_sessions_do_not_end_a_partial_loss(sessions, kept, start):
    for seed in range(6):
        site = SmallSite(30, sessions, seed).lose(kept, start, 30).played()
        assert [one.incident.resolved_at for one in site.alerts() if one.incident.opened_at > site.at(27)] == [None]


def test_a_fall_from_a_sale_to_the_ordinary_level_alerts_only_if_the_mix_changes():
    assert Counts(31).scale(3, 28, 31).scale(0.3, 28.5).alerts() == []
    shop = Counts(31).scale(3, 28, 31).scale(0.3, 28.5, 30, event="add_to_cart")
    (alert,) = shop.alerts()
    assert [one.subject for one in alert.incident.findings] == [Subject("add_to_cart")]
    assert abs(alert.incident.started_at - shop.at(28.5)) <= 30 * MINUTE
    assert abs(alert.incident.ended_at - shop.at(30)) <= 3 * HOUR


@pytest.mark.parametrize("level", [0.7, 1.3])
def test_half_the_events_lost_is_seen_against_the_days_own_level(backtest, level):
    shop = Counts(30, events_per_day=100_000).bend({27: 1 / 1.3, 28: level / 1.3})
    (alert,) = backtest(shop.scale(0.5, 28.5, 28.75))
    assert alert["started_at"] == shop.at(28.5).isoformat()
    assert datetime.fromisoformat(alert["opened_at"]) - shop.at(28.5) <= 45 * MINUTE


@pytest.mark.parametrize("days", [1, 14])
@pytest.mark.parametrize("what", ["sale", "page_view", "purchase", "bot", "large bot"])
def test_the_end_of_a_sale_a_doubled_tag_or_a_flood_is_no_drop(what, days):
    shop, end = Counts(31 + days, seed=days), 21.3 + days
    if "bot" in what:
        shop.flood(5 if "large" in what else 0.5, 21.6, end)
    else:
        shop.scale(2, 21.6, end, event=None if what == "sale" else what)
    assert shop.alerts() == []


def test_an_outage_after_two_weeks_of_flood_is_caught_and_ends():
    shop = Counts(38).flood(3, 21, 35).scale(0, 35.5, 36.5)
    (alert,) = shop.alerts()
    assert (alert.incident.started_at, alert.incident.ending) == (shop.at(35.5), Ending.RECOVERED)


def test_small_sites_are_quiet_from_their_first_day_and_a_dead_tag_is_caught():
    assert sum(len(SmallSite(35, 45, seed).played().alerts()) for seed in range(3)) == 0
    site = SmallSite(30, 45).lose(0, 28.4, 30).played()
    (alert,) = site.alerts()
    assert alert.incident.opened_at - site.at(28.4) <= 8 * HOUR


def test_sessions_show_a_half_loss_sooner_than_the_events_do():
    site = SmallSite(30, 1500).lose(0.5, 28.4, 30).played()
    (alert,) = site.alerts()
    by_events = [one.incident.opened_at for one in alerts_of(Stream(site.series, site.traffic.zone, Tuning()))]
    assert alert.incident.opened_at < min([site.at(28.4) + 4 * HOUR, *by_events])


def test_users_moving_to_the_app_and_a_country_asleep_raise_no_alert():
    shop = Counts(32, platforms={"WEB": 0.4, "IOS": 0.4, "ANDROID": 0.2})
    shop.bend({22: 1, 30: 0.7}, platform="WEB").bend({22: 0.7, 30: 1}, platform="IOS")
    # Android's users live half a world away.
    shop.cells[:, 2] = np.roll(shop.cells[:, 2], 144, axis=-1)
    assert shop.alerts() == []


@pytest.mark.parametrize("first_weekday", range(7))
def test_a_peak_that_only_weekdays_have_raises_no_alert_at_the_weekend(first_weekday):
    shop = Counts(30, first_day=MONDAY + first_weekday * DAY, events_per_day=800_000, seed=first_weekday)
    for day in range(30):
        peak = 0.15 * ((first_weekday + day) % 7 < 5)
        shop.scale(0.25, day, day + 0.3).scale(0.25, day + 0.3 + peak, day + 1)
    assert [(one.incident.started_at - shop.start) / DAY for one in shop.alerts()] == []


def test_a_sudden_fall_needs_less_evidence_than_a_gradual_one():
    def caught(minutes):
        levels = {22.5 - minutes / 1440: 1, 22.5 + minutes / 1440: 0.5, 22.54: 0.5, 22.545: 1}
        return sum(len(Counts(23, events_per_day=2200, seed=seed).bend(levels).alerts()) for seed in range(10))

    assert (caught(1) >= 3, caught(40)) == (True, 0)


def test_a_pause_after_a_quiet_hour_is_given_longer():
    def minutes_to_alert(level):
        shop = Counts(29, events_per_day=1000).bend({28.2: 1, 28.45: level}).scale(0, 28.5)
        return (shop.alerts()[0].incident.opened_at - shop.at(28.5)) / MINUTE

    assert minutes_to_alert(1) < minutes_to_alert(0.6)


@pytest.mark.parametrize("minutes_late", [20, 45])
def test_a_daily_peak_that_comes_late_raises_no_alert(minutes_late):
    shop = Counts(30, events_per_day=400_000)
    for day in range(30):
        start = day + 0.5 + (day == 28) * minutes_late / 1440
        shop.scale(0.1, day, start).scale(0.1, start + 1 / 48, day + 1)
    assert [one for one in shop.alerts() if one.incident.opened_at > shop.at(21)] == []


def test_a_weekly_newsletter_raises_no_alert_when_it_goes_out_or_when_it_is_a_day_late():
    shop = Counts(33, events_per_day=200_000)
    levels = {day + later: level for day in (2, 9, 16, 23, 31) for later, level in ((0.41, 0.4), (0.42, 1), (0.6, 0.4))}
    assert shop.bend(levels).alerts() == []


def test_one_visitors_test_orders_raise_no_alert_then_or_later():
    shop = Counts(37, events={"page_view": 0.9985, "purchase": 0.0015})
    shop.cells[1, 0, 28 * 288 + 100 : 28 * 288 + 107] += 2
    assert shop.alerts() == []


@pytest.mark.parametrize("daily_noise", [0, 0.15])
def test_a_fall_of_a_tenth_a_day_is_a_warning_within_two_weeks_and_is_not_called_normal(daily_noise):
    shop = Counts(50).bend({day: max(0.9 ** max(day - 24, 0), 0.05) for day in range(50)})
    levels = np.random.default_rng(0).lognormal(0, daily_noise, 50)
    (alert,) = shop.bend(dict(enumerate(levels / levels.max()))).alerts()
    assert 5 * DAY < alert.incident.opened_at - shop.at(24) < 14 * DAY
    assert (alert.transitions[0].incident.severity, alert.incident.ending) == (Severity.WARNING, None)


def test_a_dead_tag_every_third_day_is_not_learned_as_a_quiet_day():
    shop = Counts(42, events={"scroll": 1.0})
    for day in range(8, 42, 3):
        shop.scale(0, day, day + 1)
    assert [one.incident.started_at for one in shop.alerts()] == [shop.at(day) for day in range(8, 42, 3)]


def test_a_slow_dip_of_every_platform_to_60_percent_wakes_nobody():
    assert Counts(32, platforms=APPS).bend({28.3: 1, 29: 0.6, 30.5: 0.6, 31: 1}).alerts() == []
