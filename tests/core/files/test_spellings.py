"""The order of day and month, which every file's times share."""

import pytest

from gapwatch.core.files.spellings import SpellingError, read_times


@pytest.mark.parametrize(
    ("texts", "days"),
    [
        (["01.09.2026"], ["2026-09-01"]),
        (["09.01.2026", "09.13.2026"], ["2026-09-01", "2026-09-13"]),
        (["09/01/2026", "09/13/2026"], ["2026-09-01", "2026-09-13"]),
        (["09/09/2026"], ["2026-09-09"]),
    ],
)
def test_the_order_comes_from_the_dates_or_else_from_their_dots(texts, days):
    assert [str(moment.date()) for moment in read_times(texts).values()] == days


@pytest.mark.parametrize("text", ["01/09/2026", "01-09-2026"])
def test_without_either_it_is_not_guessed(text):
    with pytest.raises(SpellingError):
        read_times([text])
