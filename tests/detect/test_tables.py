from datetime import UTC, datetime

import numpy as np
import pytest

from gapwatch.core.series import Series
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import DAY, HOUR
from gapwatch.detect.stream import Stream, Tuning
from gapwatch.findings.case import Ending
from tests.fakes.counts import Counts, alerts_of

MONDAY = datetime(2026, 6, 1, tzinfo=UTC)
DAYS = 50
# Hours between loads, the first one's hour, and how many minutes early or late each may be.
SCHEDULES = [(24, 3, 45), (24, 23.9, 20), (6, 1, 15), (4, 2, 0), (1, 0.2, 5)]


def loaded(every, first, jitter, *, sizes=None, weekdays_only=False, seed=0):
    """`sizes` scales the first load of a day."""
    random, counts = np.random.default_rng(seed), np.zeros(DAYS * 288)
    for hour in np.arange(first, DAYS * 24, every):
        day = int(hour // 24)
        size = 5000 * random.lognormal(0, 0.12) * (sizes or {}).get(day if hour % 24 < every else None, 1)
        bucket = int(hour * 12 + random.uniform(-jitter, jitter) / 5)
        counts[bucket : bucket + 2] += round(size / 2) * (day % 7 < 5 or not weekdays_only)
    return incidents(counts)


def incidents(counts, **width):
    return [
        alert.incident
        for alert in alerts_of(Stream([Series(TOTAL, MONDAY, counts, **width)], UTC, Tuning(is_table=True)))
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("schedule", [*SCHEDULES, (5, 0, 10)])
def test_loads_at_slightly_varying_times_are_healthy(schedule, seed):
    assert loaded(*schedule, seed=seed) == []


@pytest.mark.parametrize("size", [0, 0.1])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_load_that_is_missed_or_far_too_small_alerts_until_the_next(schedule, size):
    every, first, _ = schedule
    (incident,) = loaded(*schedule, sizes={30: size})
    due = MONDAY + 30 * DAY + first * HOUR
    assert due < incident.opened_at < due + min(every, 4) * HOUR
    assert incident.ending is Ending.RECOVERED
    assert incident.resolved_at < due + (every + 4) * HOUR


def test_a_table_that_rests_at_weekends_is_healthy_once_it_has_been_seen_to():
    assert [one for one in loaded(24, 3, 30, weekdays_only=True) if one.opened_at > MONDAY + 8 * DAY] == []


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("per_day", [1, 288])
def test_a_load_of_a_few_rows_alerts_when_missed_twice_and_recovers_with_the_next(rows, per_day):
    counts = np.zeros((DAYS, per_day))
    counts[:, per_day // 24] = rows
    counts[26:31] = 0
    (incident,) = incidents(counts.ravel(), width=DAY / per_day)
    assert MONDAY + 27 * DAY < incident.opened_at < MONDAY + 28.1 * DAY
    assert MONDAY + 31 * DAY < incident.resolved_at < MONDAY + 32.1 * DAY


@pytest.mark.parametrize("orders_a_day", [0.5, 2])
def test_a_few_rows_that_come_by_chance_are_not_taken_for_loads(orders_a_day):
    random, office_hours = np.random.default_rng(0), np.tile(np.arange(288) // 96 == 1, DAYS)
    assert incidents(random.poisson(orders_a_day / 96 * office_hours).astype(float)) == []
    assert len(incidents(random.poisson(orders_a_day, 365).astype(float), width=DAY)) <= 2


@pytest.mark.parametrize("width", [HOUR, DAY])
@pytest.mark.parametrize("kept", [0, 0.2])
def test_wider_buckets(width, kept):
    def rows(shop):
        return shop.series[0].counts.reshape(-1, 288 // (DAY // width)).sum(axis=1)

    assert incidents(rows(Counts(DAYS)), width=width) == []
    (incident,) = incidents(rows(Counts(DAYS).scale(kept, 30, 32)), width=width)
    assert (incident.started_at, incident.ended_at) == (MONDAY + 30 * DAY, MONDAY + 32 * DAY)
