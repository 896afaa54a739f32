"""What is read, and when it is read again."""

import re
from datetime import date, datetime

import pytest

from gapwatch.core.time import DAY, HOUR, MINUTE, Window
from tests.fakes.shop import COUNTS_ONLY, NOW, outage


def tables_read(bigquery, template="event_counts"):
    """By each query of one kind since the last call."""
    jobs = [job for job in bigquery.queries if template in job.request["labels"].values()]
    read = [sorted(re.findall(r"\.events_(\w+)`", job.sql)) for job in jobs]
    bigquery.queries.clear()
    return read


@pytest.fixture
def watch(watch):
    """With every read on, as it is by default."""
    return lambda *now, entry=None, **options: watch(
        *now, entry=dict.fromkeys(COUNTS_ONLY, True) | (entry or {}), **options
    )


def test_the_first_run_takes_a_few_queries_and_a_warm_one_reads_one_table(watch, bigquery):
    bigquery.count_bytes = True
    shop = watch(in_bigquery=True, days=45, traffic={"events_per_day": 3_000})
    shop.check()
    (of_parameters,) = [job for job in bigquery.queries if "event_params" in job.sql]
    assert len(set(re.findall(r"\.events_(\w+)`", of_parameters.sql))) == 8
    assert all(job.request["labels"] and job.request["maximumBytesBilled"] for job in bigquery.queries)
    assert len(bigquery.queries) <= 7
    bigquery.queries.clear()
    result = shop.check(NOW + 5 * MINUTE)
    assert [result["bytes_processed"]] == [job.bytes_processed for job in bigquery.queries] != [0]
    assert tables_read(bigquery) == [["intraday_20260915"]]


def test_around_midnight_two_tables_are_read_and_then_one_again(watch, bigquery):
    night = datetime.fromisoformat("2026-09-14T23:50:00-04:00")
    shop = watch(night, in_bigquery=True, days=8)
    read = []
    for minutes in (0, 20, 80, 95):
        shop.check(night + minutes * MINUTE)
        read.append(tables_read(bigquery))
    both = [["intraday_20260914", "intraday_20260915"]]
    assert read[1:] == [both, both, [["intraday_20260915"]]]


def test_a_daily_table_is_read_again_only_when_it_is_rewritten(watch, bigquery, gapwatch):
    hole = Window.of_day(date(2026, 9, 12), watch().traffic.zone).start + 14 * HOUR
    shop = watch(in_bigquery=True, faults=[outage(hole, hole + HOUR)])
    shop.check()

    def in_the_hole():
        ran = gapwatch("diagnose", "--at", (hole + 70 * MINUTE).isoformat(), "--format", "json", at=NOW + 10 * MINUTE)
        return ran.json["properties"][0]["last_hour"][0]["observed"]

    assert in_the_hole() == 0
    tables_read(bigquery)
    shop.faults.clear()
    shop.check(NOW + 5 * MINUTE)
    assert tables_read(bigquery) == [["20260912", "intraday_20260915"]]
    assert (in_the_hole() > 500, tables_read(bigquery)) == (True, [])


def test_old_tables_are_looked_at_once_a_day(watch, bigquery):
    shop = watch(in_bigquery=True)
    described = []
    for later in (0 * DAY, 5 * MINUTE, DAY + HOUR, DAY + 2 * HOUR):
        bigquery.requests.clear()
        shop.check(NOW + later)
        described.append(any(request.path.endswith("events_20260901") for request in bigquery.requests))
    assert described == [True, False, True, False]


def test_a_change_of_watched_events_counts_history_again(watch):
    watch().check()
    result = watch(entry={"events": ["login"]}).check()
    assert (result["verdict"], result["notes"]) == ("healthy", [])


def test_the_byte_cap_is_an_error_that_names_the_setting(watch, bigquery):
    bigquery.count_bytes = True
    result = watch(in_bigquery=True, days=1, traffic={"events_per_day": 600_000}, entry={"max_bytes_billed": "10MiB"})
    assert "max_bytes_billed" in result.check(code=3)["error"]


def test_a_low_byte_cap_loads_history_in_smaller_steps(watch, bigquery):
    bigquery.count_bytes = True
    assert watch(in_bigquery=True, days=8, entry={"max_bytes_billed": "30MiB"}).check()["verdict"] == "healthy"
