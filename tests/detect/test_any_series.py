from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwatch.config.detection import FixedRule
from gapwatch.core.series import BUCKET, Series
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import DAY, HOUR, Window, parse_zone
from gapwatch.detect.stream import HISTORY, Stream, Tuning
from gapwatch.findings.kinds import find_all, kind_of
from tests.fakes.counts import APPS, Counts, alerts_of, observed

pytestmark = pytest.mark.filterwarnings("error")

faults = st.tuples(
    st.sampled_from([0, 0.2, 0.5]),
    st.floats(40, 53),
    st.floats(0.01, 5),
    st.sampled_from([{}, {"event": "purchase"}, {"platform": "IOS"}]),
)


@settings(max_examples=12)
@given(st.lists(faults, min_size=1, max_size=3), st.floats(0, 1.5))
def test_findings_use_nothing_after_their_moment_or_before_the_history(cuts, after):
    shop = Counts(55, platforms=APPS, zone="Asia/Kathmandu")
    for kept, start, length, part in cuts:
        shop.scale(kept, start, start + length, **part)
    until = shop.at(cuts[0][1] + after)
    span = slice(shop.series[0].index_of(until - HISTORY), shop.series[0].index_of(until))
    *loaded, sessions = (
        replace(one, start=one.time_of(span.start), counts=one.counts[span])
        for one in (*shop.series, shop.stream().sessions)
    )
    since = until - 7 * DAY
    found = Stream(loaded, shop.traffic.zone, Tuning(), sessions).drops(until, since)
    assert found == shop.stream().drops(until, since)


@given(
    st.lists(st.tuples(st.sampled_from([np.nan, 0, 0.05, 3, 1e9]), st.floats(0, 9)), min_size=1, max_size=5),
    st.sampled_from([BUCKET, HOUR, DAY]),
    st.sampled_from(["UTC", "America/Havana", "Pacific/Chatham"]),
    st.booleans(),
)
def test_any_counts_give_sane_figures(stretches, width, zone, has_part):
    levels = np.concatenate([np.full(int(days * (DAY / width)), level) for level, days in stretches])
    counts = np.random.default_rng(0).poisson(np.nan_to_num(levels)) + 0 * levels
    total = Series(TOTAL, datetime(2026, 10, 24, tzinfo=UTC), counts, width)
    series = [total, replace(total, subject=Subject("purchase"), counts=counts // 3)][: 1 + has_part]
    stream = Stream(series, parse_zone(zone), Tuning())
    seen = observed(stream, total.end, total.start, rules=(FixedRule(min_percent_of_median=20),))
    for finding in find_all(seen):
        assert total.start <= finding.started_at <= (finding.ended_at or total.end) <= total.end
        assert 0 <= finding.observed <= np.nansum(counts)
        assert 0 <= finding.expected < np.inf
        assert kind_of(finding).follow(finding, seen).started_at == finding.started_at
    trace = stream.trace(TOTAL, Window(total.start - DAY, total.end + DAY))
    assert len(trace.observed) == len(trace.expected) == counts.size
    assert (stream.time_to_notice(TOTAL) or width) >= width


def test_days_with_no_table_are_neither_a_drop_nor_a_recovery():
    def with_gaps(shop):
        series = shop.series
        for one in series:
            one.counts[10 * 288 : 13 * 288] = one.counts[25 * 288 : 27 * 288] = np.nan
        return alerts_of(Stream(series, UTC, Tuning()))

    assert with_gaps(Counts()) == []
    (alert,) = with_gaps(Counts().scale(0, 24.5))
    assert alert.incident.resolved_at is None
