"""The test for a rise in a share, on random counts."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gapwatch.detect.shares import Shares, ShareWatch
from gapwatch.findings.broken_data.purchases import TEST

DAYS, PER_DAY = 15, 288
SIZE, TODAY = DAYS * PER_DAY, (DAYS - 1) * PER_DAY
SHOPS = {"seed": st.integers(0, 10**6), "a_day": st.sampled_from([30, 300, 30_000]), "usual": st.floats(0, 0.1)}


def rises(bad, cases):
    nothing = np.zeros(SIZE, bool)
    return ShareWatch(Shares(bad * 1.0, cases * 1.0), TEST, np.arange(SIZE) // 12 % 24, DAYS, 1, nothing, nothing).rises


def counts(seed, a_day, share):
    random = np.random.default_rng(seed)
    cases = random.poisson(a_day / PER_DAY, SIZE)
    return random.binomial(cases, share), cases


@given(**SHOPS)
def test_a_steady_share_raises_nothing(seed, a_day, usual):
    assert rises(*counts(seed, a_day, usual)) == []


@given(**SHOPS, start=st.integers(TODAY - 3 * PER_DAY, TODAY + 20))
def test_a_fault_is_found_from_the_steps_before_its_alarm_alone(seed, a_day, usual, start):
    bad, cases = counts(seed, a_day, np.where(np.arange(SIZE) < start, usual, 1))
    (rise,) = rises(bad, cases)
    assert start < rise.alarm and rise.course.over > SIZE
    if rise.alarm > TODAY:
        assert np.minimum(cases, 2)[start : rise.alarm].sum() <= 12 or start < TODAY
        has_come = np.arange(SIZE) < rise.alarm
        assert [(one.start, one.alarm) for one in rises(bad * has_come, cases * has_come)] == [(rise.start, rise.alarm)]


@given(**SHOPS)
def test_a_time_with_no_cases_ends_nothing_and_sound_ones_do(seed, a_day, usual):
    steps = np.arange(SIZE)
    bad, cases = counts(seed, a_day, np.where((steps >= TODAY - 4 * PER_DAY) & (steps < TODAY - 3 * PER_DAY), 1, usual))
    is_before = steps < TODAY - 3 * PER_DAY
    assert rises(bad * is_before, cases * is_before)[0].course.over > SIZE
    (rise,) = rises(bad, cases)
    assert TODAY - 3 * PER_DAY < rise.course.over <= SIZE
