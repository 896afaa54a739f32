"""`backtest --counts` on hourly and half-hourly counts, and on GA4's own download."""

from datetime import date
from pathlib import Path

import pytest

from tests.fakes.counts import Counts

COMMENTS = "\ufeff# ----------------------------------------\n# Acme\n# Start date: 20261012\n# -----\n\n"
HOUR_COLUMN = "Date + hour (YYYYMMDDHH)"


@pytest.fixture
def backtest(gapwatch):
    def run(text, *options, code=0):
        Path("counts.csv").write_text(text, encoding="utf-8")
        ran = gapwatch("backtest", "--counts", "counts.csv", "--format", "json", *options, code=code)
        if code:
            return " ".join(ran.err.split())
        return [(alert["started_at"], alert["ended_at"]) for alert in ran.json["alerts"]]

    return run


def rows(shop, buckets):
    counts = shop.series[0].counts.reshape(-1, buckets).sum(axis=1).astype(int)
    return [(shop.at(n * buckets / 288).astimezone(shop.traffic.zone), count) for n, count in enumerate(counts)]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
@pytest.mark.parametrize("buckets", [6, 12])
def test_wider_buckets_are_judged_as_they_are(backtest, buckets, zone):
    shop = Counts(26, zone=zone).scale(0.4, 22.5, 22.75)
    text = "timestamp,count\n" + "".join(f"{at:%F %T},{count}\n" for at, count in rows(shop, buckets))
    assert backtest(text, "--timezone", zone) == [(shop.at(22.5).isoformat(), shop.at(22.75).isoformat())]


@pytest.mark.parametrize(
    ("columns", "spelling"), [(HOUR_COLUMN, "%Y%m%d%H"), ("dateHour", "%Y%m%d%H"), ("Date,Hour", "%Y%m%d,%H")]
)
def test_ga4s_download_is_summed_by_the_hour_through_a_clock_change(backtest, columns, spelling):
    shop = Counts(26, zone="America/New_York", first_day=date(2026, 10, 12)).scale(0, 23.5, 23.625)
    # GA4 has no row for an empty hour, and the last one is still filling.
    hours = [(at, count) for at, count in rows(shop, 12)[:-8] if count]
    hours[-1] = hours[-1][0], 40
    lines = [f"{channel},{at:{spelling}},7,{count // 2}\n" for channel in ("Direct", "Email") for at, count in hours]
    total = "," * columns.count(",") + ",,900,400000,Grand total\n"
    text = f"{COMMENTS}Channel,{columns},Sessions,Event count\n{total}{''.join(lines)}"
    (alert,) = backtest(text, "--timezone", "America/New_York")
    assert alert == (shop.at(23.5).isoformat(), shop.at(23.625).isoformat())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HOUR_COLUMN},Sessions\n2026101200,5\n", "has no column Event count"),
        ("Date,Event count\n20261012,5\n", 'a download from GA4 with "Date + hour" and "Event count"'),
        (f"{HOUR_COLUMN},Event count\n", "has no rows"),
        (f"{HOUR_COLUMN},Event count\n2026101200,0\n", "has no events"),
        (f"{HOUR_COLUMN},Event count\n2026101200,5\n2026101225,5\n", "line 8: Date + hour (YYYYMMDDHH) '2026101225'"),
        (f"{HOUR_COLUMN},Event count\n2.0261E+09,5\n", "rounded by a spreadsheet"),
        (f"{HOUR_COLUMN},Event count\n(other),5\n", "whose hour GA4 has dropped"),
    ],
)
def test_a_download_that_cannot_be_judged_is_refused(backtest, text, message):
    assert message in backtest(COMMENTS + text, code=2)
