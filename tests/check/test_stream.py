"""Lag, silence, and too little history."""

from datetime import datetime

import duckdb
import pytest

from gapwatch.core.time import DAY, HOUR, MINUTE, to_micros
from tests.fakes.shop import NOW, outage

BEGAN = NOW.replace(second=0)


def test_no_events_at_all_in_the_last_hour_is_an_unconfirmed_collection_failure(watch, slack):
    result = watch(faults=[outage(BEGAN - HOUR)]).check()
    (finding,) = result["findings"]
    assert (result["verdict"], result["confirmed"]) == ("collection", False)
    assert (finding["event"], finding["observed"], finding["severity"]) == (None, 0, "critical")
    assert datetime.fromisoformat(finding["started_at"]) == BEGAN - HOUR
    assert "acme: no events since 10:00 EDT" in slack.posts[0].headline
    assert "unconfirmed" in slack.posts[0].text


def test_an_outage_is_told_within_15_minutes_once_the_lag_is_known(watch, slack):
    shop = watch(faults=[outage(BEGAN + 20 * MINUTE)])
    verdicts = [shop.check(NOW + minutes * MINUTE)["verdict"] for minutes in range(0, 35, 5)]
    assert (verdicts[:5], verdicts[-1], len(slack.posts)) == (["healthy"] * 5, "collection", 1)


def test_one_earlier_run_that_saw_a_fresh_stream_is_enough_for_that(watch):
    shop = watch(faults=[outage(BEGAN + 10 * MINUTE)])
    assert [shop.check(NOW + minutes * MINUTE)["verdict"] for minutes in (0, 25)] == ["healthy", "collection"]


@pytest.mark.parametrize("lags", [(1, 8, 3, 7, 2, 8, 1, 6, 8, 4), (20,) * 10])
def test_rows_that_land_late_are_healthy(watch, slack, lags):
    shop = watch()
    for number, lag in enumerate(lags):
        shop.lag = lag * MINUTE
        # The last run is by hand, between two of cron's.
        verdict = shop.check(NOW + number * 5 * MINUTE - (number == 9) * 1.5 * MINUTE)["verdict"]
        # One look cannot tell 20 minutes of lag from an outage.
        assert verdict == ("unknown" if (number, lag) == (0, 20) else "healthy")
    assert slack.posts == []


def test_a_property_that_always_lags_is_still_watched(watch):
    shop = watch(lag=20 * MINUTE, faults=[outage(BEGAN)])
    verdicts = [shop.check(NOW + minutes * MINUTE)["verdict"] for minutes in range(0, 40, 5)]
    assert (verdicts[:5], verdicts[-1]) == (["unknown"] + ["healthy"] * 4, "collection")


@pytest.mark.parametrize("ahead", [7 * DAY, 2 * HOUR])
def test_a_row_from_the_future_does_not_hide_a_stale_stream(watch, ahead):
    shop = watch(faults=[outage(BEGAN - HOUR)])
    shop.publish(NOW)
    (shop.folder / "events_intraday_20260915.parquet").rename(
        shop.folder / "events_intraday_20260915-000000000000.parquet"
    )
    stray = f"SELECT '20260915' event_date, {to_micros(NOW + ahead)} event_timestamp, 'page_view' event_name"
    duckdb.sql(stray).write_parquet(str(shop.folder / "events_intraday_20260915-000000000001.parquet"))
    result = shop.check(publish=False)
    assert (result["verdict"], result["findings"][0]["kind"]) == ("collection", "stale")
    assert datetime.fromisoformat(result["newest_event"]) < BEGAN - HOUR


def test_three_days_of_history_is_unknown_and_says_what_is_needed(watch, gapwatch, slack):
    result = watch(days=3).check()
    assert (result["verdict"], result["error"], slack.posts) == ("unknown", None, [])
    assert "needs 7 days of history" in result["notes"][0]
    gapwatch("check", "--fail-on-incident", at=NOW, code=3)
    assert "UNKNOWN" in gapwatch("diagnose", at=NOW, code=3).out


def test_three_days_of_history_still_alerts_on_silence(watch):
    assert watch(days=3, faults=[outage(BEGAN - HOUR)]).check()["verdict"] == "collection"


def test_an_export_that_died_months_ago_is_not_healthy(watch):
    shop = watch(daily_after=None)
    shop.publish(NOW)
    assert shop.check(NOW + 200 * DAY, publish=False)["verdict"] == "collection"


def test_an_event_that_has_never_been_seen_is_mentioned_once_and_is_no_incident(watch, slack):
    shop = watch(entry={"events": ["page_view", "purchse"]})
    assert {shop.check(NOW + minutes * MINUTE)["verdict"] for minutes in (0, 5, 10)} == {"healthy"}
    assert ["purchse has never been seen" in post.text for post in slack.posts] == [True]


def test_an_event_name_is_text_in_the_query(watch):
    name = "x') OR 1=1 --\\"
    result = watch(entry={"events": [name]}).check()
    assert (result["verdict"], name in result["notes"][0]) == ("healthy", True)


def test_exit_codes_and_dry_run(watch, gapwatch, slack, tmp_path):
    shop = watch(faults=[outage(BEGAN - HOUR)])
    shop.publish(NOW)
    before = set(tmp_path.iterdir())
    assert "no events since 10:00 EDT" in gapwatch("check", "--dry-run", at=NOW, code=0).out
    assert (set(tmp_path.iterdir()), slack.posts) == (before, [])
    gapwatch("check", "--fail-on-incident", at=NOW, code=1)
    assert "Did you mean 'acme'?" in gapwatch("check", "acne", code=2).err
