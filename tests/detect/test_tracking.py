"""Falls in the tracking rate, on generated counts whose truth is known."""

from datetime import date, timedelta

import numpy as np
import pytest

from gapwatch.detect.order_causes import OrderCount
from gapwatch.detect.tracking import TrackedDay, general_fall, new_cause

FIRST = date(2026, 9, 1)
SHARES = {("card", "US"): 0.5, ("card", "SE"): 0.1, ("Klarna", "SE"): 0.15, ("PayPal", "US"): 0.25}


def days_of(seed, orders_a_day, count, missed):
    random = np.random.default_rng(seed)
    for day in range(count):
        cells, drift = [], random.uniform(-0.02, 0.02)
        for (method, country), share in SHARES.items():
            orders = int(random.poisson(orders_a_day * share))
            missing = int(random.binomial(orders, min(missed(method, day) + drift, 1)))
            cells += [((("payment_method", method), ("country", country)), OrderCount(orders, missing))] * bool(orders)
        yield TrackedDay(FIRST + timedelta(day), tuple(cells))


@pytest.mark.parametrize("orders_a_day", [5, 60, 5000])
def test_steady_blocking_is_never_a_fall_even_where_one_group_has_more(orders_a_day):
    days = list(days_of(1, orders_a_day, 90, lambda method, _: 0.5 if method == "PayPal" else 0.1))
    for end in range(1, len(days)):
        recent = days[max(end - 21, 0) : end]
        assert not (new_cause(recent, FIRST, ()) or general_fall(recent, FIRST, ()))


@pytest.mark.parametrize("seed", range(10))
def test_a_dead_payment_method_is_named_and_not_its_country(seed):
    days = list(days_of(seed, 40, 17, lambda method, day: 1.02 if method == "Klarna" and day >= 14 else 0.1))
    fall = new_cause(days, FIRST, ())
    assert (fall.group, fall.since) == (("payment_method", "Klarna"), FIRST + timedelta(14))
    assert not (new_cause(days, FIRST, [fall.group]) or general_fall(days, FIRST, [fall.group]))
