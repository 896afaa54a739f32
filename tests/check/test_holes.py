"""Partial losses that could pass for a slow day while they last, and are told when they end."""

from datetime import datetime

import numpy as np

from gapwatch.core.time import HOUR, MINUTE
from gapwatch.demo.traffic import Traffic
from tests.fakes.counts import Counts
from tests.fakes.shop import outage


class Erratic(Traffic):
    """Its level wanders by a third every six hours."""

    def counts(self, day):
        quarters = range(4 * day.toordinal(), 4 * day.toordinal() + 5)
        levels = [np.random.default_rng([self.seed, quarter]).lognormal(-1, 0.3) for quarter in quarters]
        counts = super().counts(day)
        kept = np.interp(np.linspace(0, 4, counts.shape[-1]), range(5), np.minimum(levels, 1))
        return np.random.default_rng([self.seed, day.toordinal()]).binomial(counts, kept)


def erratic(seed):
    shop = Counts(23)
    traffic = Erratic(shop.traffic.zone, 30_000, seed)
    shop.cells = np.concatenate([traffic.counts(shop.at(day).date()) for day in range(23)], axis=-1)
    return shop


def last_days(shop):
    return [alert.incident for alert in shop.alerts() if alert.incident.opened_at > shop.at(21)]


def test_a_half_loss_that_shows_only_when_it_ends_is_one_message_in_the_past_tense(watch, slack):
    began, ended = datetime.fromisoformat("2026-09-16T03:30-04:00"), datetime.fromisoformat("2026-09-16T12:00-04:00")
    shop = watch(faults=[outage(began, ended, kept=0.5)])
    shop.traffic = Erratic(shop.traffic.zone, 30_000, seed=5)
    for moment in (began, ended, ended + 45 * MINUTE, ended + HOUR, ended + 3 * HOUR):
        shop.check(moment)
        assert len(slack.posts) == (moment > ended)
    assert slack.headlines == ["🟠 acme (now over, after 8 h 30 min): events down 42% from 03:30 to 12:00 EDT"]


def test_half_losses_with_sudden_edges_are_told_far_more_often_than_gradual_dips():
    def told_as_over(levels):
        shops = (erratic(seed).bend(levels) for seed in range(12))
        return [one for shop in shops for one in last_days(shop) if one.opened_at == one.resolved_at]

    sudden = told_as_over({22.149: 1, 22.15: 0.5, 22.499: 0.5, 22.5: 1})
    gradual = told_as_over({22.1: 1, 22.2: 0.5, 22.45: 0.5, 22.55: 1})
    assert len(sudden) >= 4 and len(gradual) <= 1
    assert all(abs(one.ended_at - erratic(0).at(22.5)) <= 10 * MINUTE for one in sudden)
    assert {one.opened_at - one.ended_at for one in sudden} == {40 * MINUTE}


def test_the_ordinary_hours_between_two_surges_are_no_hole():
    assert last_days(Counts(23).scale(2, 22, 22.3).scale(2, 22.6, 22.9)) == []
