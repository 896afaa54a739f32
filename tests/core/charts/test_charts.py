import io
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gapwatch.core.charts.blocks import terminal_chart
from gapwatch.core.charts.fit import fit
from gapwatch.core.charts.pictures import trace_png, trace_svg
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import Window

ZONE = ZoneInfo("Asia/Kathmandu")
MIDNIGHT = datetime.fromisoformat("2026-08-31T18:15Z")
OUTAGE = Window(MIDNIGHT + timedelta(hours=12), MIDNIGHT + timedelta(hours=18))
DAY_WITH_OUTAGE = [100] * 144 + [0] * 72 + [100] * 72
counts = st.none() | st.integers(0, 10**7)


def trace(observed, expected=None, width=300):
    return Trace(TOTAL, MIDNIGHT, width, tuple(observed), tuple(expected or [100] * len(observed)))


@given(
    st.lists(st.tuples(counts, counts), max_size=40),
    st.integers(1, 30),
    st.sampled_from([300, 420, 3600, 86400]),
    st.integers(30, 120),
)
def test_any_trace_fits_the_terminal(pairs, repeat, width, columns):
    observed, expected = ([pair[side] for pair in pairs] * repeat for side in (0, 1))
    lines = terminal_chart(trace(observed, expected, width), ZONE, "Events", columns).plain.splitlines()
    assert all(len(line) <= columns for line in lines[1:-1])


@given(st.lists(st.integers(0, 50), min_size=1, max_size=500), st.integers(8, 100))
def test_wider_buckets_hold_the_same_counts_and_end_at_the_same_time(observed, columns):
    whole = trace(observed)
    fitted = fit(whole, columns)
    assert 0 < len(fitted.observed) <= columns
    assert fitted.end == whole.end
    assert sum(fitted.observed) == sum(observed[(fitted.start - whole.start) // timedelta(minutes=5) :])


@pytest.mark.parametrize(("level", "days", "minutes"), [(500, 1, 5), (0.1, 1, 60), (500, 14, 60), (500, 105, 1440)])
def test_sparse_and_long_series_are_summed(level, days, minutes):
    values = [level] * 288 * days
    assert fit(trace(values, values), 336).width_seconds == 60 * minutes


def test_a_bucket_that_was_not_observed_is_no_gap():
    fitted = fit(trace([100, None] * 100 + [None] * 9), 50)
    assert fitted.observed == fitted.expected


def test_the_terminal_shows_a_gap_under_its_local_hours_without_colour():
    lines = terminal_chart(trace(DAY_WITH_OUTAGE), ZONE, "Events").plain.splitlines()
    bottom, labels = lines[-4], lines[-2]
    assert (bottom.index("░"), bottom.rindex("░") + 1) == (labels.index("12:00"), labels.index("18:00"))


def test_the_page_chart_is_in_local_time_and_keeps_its_title_as_text():
    svg = trace_svg(trace(DAY_WITH_OUTAGE), ZONE, r"$\frac{$ <i>x", [OUTAGE])
    labels = re.findall(r"<text[^>]*>([^<]*)</text>", svg)
    assert {"01 Sep", "12:00", "Gap", r"$\frac{$ &lt;i&gt;x per 5 min"} <= set(labels)
    assert "<i>" not in svg
    assert "http" not in svg


def test_the_gap_is_shaded_only_where_it_is_marked():
    def colour_at(across, marked):
        picture = Image.open(io.BytesIO(trace_png(trace(DAY_WITH_OUTAGE), ZONE, "購入 events", marked))).convert("RGB")
        return picture.getpixel((int(picture.width * across), int(picture.height * 0.66)))

    red, _, blue = colour_at(0.62, [OUTAGE])
    assert red > blue + 50
    assert colour_at(0.3, [OUTAGE]) == colour_at(0.62, []) == (255, 255, 255)


@pytest.mark.parametrize("observed", [[], [None] * 3, [0], [0, None, 0]])
def test_next_to_no_counts_still_make_a_picture(observed):
    assert trace_png(trace(observed, [None] * len(observed)), ZONE, "events", [OUTAGE]).startswith(b"\x89PNG")
