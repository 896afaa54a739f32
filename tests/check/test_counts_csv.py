import gzip
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwatch.check.backtest.counts_csv import read_counts
from gapwatch.core.errors import UsageError
from gapwatch.core.files.spellings import SpellingError, read_numbers, read_times
from gapwatch.core.time import YEARS

PATH = Path("counts.csv")
NEW_YORK = ZoneInfo("America/New_York")


def read(*rows, header="timestamp,count", zone=UTC):
    PATH.write_text("\n".join((header, *rows)), encoding="utf-8")
    return read_counts(PATH, zone)


@pytest.mark.parametrize(
    "stamps",
    [
        ("2026-09-13T14:00:00Z", "2026-09-13T14:05:00Z"),
        ("2026-09-13 14:00:00 UTC", "2026-09-13 14:05:00.000000 UTC"),
        ("2026-09-13T19:45+05:45", "2026-09-13 16:05 GMT+02:00"),
        ("2026-09-13 10:00", "2026/09/13 10:05"),
        ("9/13/26 10:00 AM", "9/13/26 10:05 AM"),
        ("13.09.2026 10:00", "13.09.2026 10:05"),
        ("13 Sep 2026 10:00", '"September 13, 2026 10:05"'),
        ("1789308000", "1789308300000"),
        ("46278.41666667", "46278.42013889"),
    ],
)
def test_spellings_of_time(stamps):
    series = read(f"{stamps[1]},2", f"{stamps[0]},1", zone=NEW_YORK)
    assert (series.start, list(series.counts)) == (datetime(2026, 9, 13, 14, tzinfo=UTC), [1, 2])


@pytest.mark.parametrize("count", ["1234", '"1,234"', "1.234", "1 234", "1'234", "1234.0", "1.234E+03", "１２３４"])
def test_spellings_of_a_count(count):
    assert list(read(f"2026-09-01T14:00Z,{count}", "2026-09-01T14:05Z,7").counts) == [1234, 7]


def test_absent_empty_and_repeated_rows():
    series = read("2026-09-01T14:00Z,5", "2026-09-01T14:00Z,5", "2026-09-01T14:10Z,", "2026-09-01T14:15Z,6")
    np.testing.assert_equal(series.counts, [5, 0, np.nan, 6])


@pytest.mark.parametrize("step", [1, -1])
def test_the_hour_that_comes_twice(step):
    times = [f"{hour:02}:{minute:02}" for hour in (0, 1, 1, 2) for minute in range(0, 60, 5)]
    rows = [f"2026-11-01 {time},{count}" for count, time in enumerate(times)]
    assert list(read(*rows[::step], zone=NEW_YORK).counts) == list(range(48))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "has no rows"),
        (["2026-09-01T14:00Z,5", "2026-09-01T14:00Z,6"], "line 3: .* comes twice"),
        (["2026-09-01T14:00Z,(5)"], "is negative"),
        (["2026-09-01T14:00Z,2.5"], "not a whole number"),
        (["2026-09-01T14:00Z,NaN"], "not a whole number"),
        (["2026-09-01T14:00Z,1.000"], "may mean 1.000 or 1000"),
        (["2026-09-01T14:00Z,1,234"], "has 3 cells"),
        ([",5"], "timestamp is empty"),
        (["14:00,5"], "is not a time"),
        (["01/02/2026 14:00,5"], "day-first or month-first"),
        (["13/02/2026 14:00,5", "02/13/2026 14:05,5"], "line 3: .* another order"),
        (["2026-09-01T14:01Z,5"], "does not start a 5-minute bucket"),
        (["2026-09-01T14:00Z,5", "2026-09-01T16:00Z,5"], "120 minutes apart"),
        (["2026-09-01T14:00Z,", "2026-09-01T14:05Z,"], "has no events"),
        (["2026-09-01T14:00Z,0", "2026-09-01T14:05Z,"], "has no events"),
        (["2026-09-01T14:00Z,5", "2062-09-01T14:00Z,5", "2026-09-01T14:05Z,5"], "line 3: .* over 90 days"),
        ([f"{2000 + month // 12}-{month % 12 + 1:02}-01T00:00Z,5" for month in range(150)], "over 10 years"),
    ],
)
def test_refusals(rows, message):
    with pytest.raises(UsageError, match=message):
        read(*rows)


def test_gzip_whole_cut_and_swollen():
    packed = gzip.compress(b"Count;Timestamp\n3;2026-09-01T14:00Z\n")
    PATH.write_bytes(packed)
    assert list(read_counts(PATH, UTC).counts) == [3]
    for content, message in ((packed[:-9], "damaged gzip"), (packed + gzip.compress(b"0\n" * 10**7), "too large")):
        PATH.write_bytes(content)
        with pytest.raises(UsageError, match=message):
            read_counts(PATH, UTC)


@given(st.lists(st.decimals(0, 10**9, places=2), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_money_in_any_locale_reads_back(amounts, marks):
    texts = {f"{amount:,.2f}".translate(str.maketrans(",.", marks)): amount for amount in amounts}
    assert read_numbers(list(texts), whole=False, prefer_point=False) == texts


def test_three_decimals_need_a_clue():
    assert read_numbers(["1.250", "0.500"], whole=False, prefer_point=False)["1.250"] == Decimal("1.25")
    with pytest.raises(SpellingError):
        read_numbers(["1.250", "5"], whole=False, prefer_point=False)


@settings(max_examples=300)
@given(st.lists(st.text("0123459 .,-+:/()ETZ$٣²Sep", min_size=1, max_size=26), max_size=3), st.booleans())
def test_any_text_is_read_or_refused(texts, whole):
    with suppress(SpellingError):
        assert all(number.is_finite() for number in read_numbers(texts, whole=whole, prefer_point=False).values())
    with suppress(SpellingError):
        assert all(time.year in YEARS for time in read_times(texts).values())
