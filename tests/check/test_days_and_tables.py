"""Which table holds which day, in every zone and with every kind of export."""

import shutil
from datetime import datetime, timedelta

import pytest

from gapwatch.core.time import DAY, HOUR, MINUTE
from tests.check.conftest import DATASET
from tests.fakes.events import event, write_table
from tests.fakes.shop import NOW, outage

at = datetime.fromisoformat
JUST_AFTER_MIDNIGHT = at("2026-09-15T00:03:00-04:00")


@pytest.mark.parametrize(
    ("zone", "now", "offset"),
    [
        ("Pacific/Auckland", "2026-09-15T21:00Z", "UTC+12:00"),
        ("America/Los_Angeles", "2026-09-15T03:00Z", "UTC-07:00"),
        ("Asia/Kathmandu", "2026-09-15T19:00Z", "UTC+05:45"),
    ],
)
def test_a_local_date_that_is_not_the_utc_date_is_healthy_and_its_offset_is_found(watch, zone, now, offset):
    result = watch(at(now), zone=zone, entry={"timezone": None}).check()
    assert (result["verdict"], result["timezone"]) == ("healthy", offset)
    assert result["timezone_source"] == "worked out from the export"


def test_a_few_rows_that_fit_most_offsets_are_taken_as_utc(gapwatch, tmp_path):
    write_table(tmp_path / "export", "events_20260914", [event("2026-09-14T15:00Z"), event("2026-09-14T19:00Z")])
    assert (
        gapwatch("diagnose", "--path", "export", "--format", "json", at=NOW).json["properties"][0]["timezone"] == "UTC"
    )


def test_no_table_yet_at_three_minutes_past_midnight_is_healthy(watch):
    shop = watch(JUST_AFTER_MIDNIGHT, lag=4 * MINUTE)
    assert shop.check()["verdict"] == "healthy"
    assert not list(shop.folder.glob("*20260915*"))


def test_an_outage_that_kept_todays_table_from_being_created(watch, slack):
    began = at("2026-09-14T23:50:00-04:00")
    shop = watch(began + HOUR, faults=[outage(began)])
    result = shop.check()
    assert (result["verdict"], at(result["findings"][0]["started_at"])) == ("collection", began)
    # The last intraday table then gives way to a daily one, and the export looks like a daily-only one.
    later = shop.check(began + 16 * HOUR)
    assert not list(shop.folder.glob("*intraday*"))
    assert (later["verdict"], later["incident"], len(slack.posts)) == ("collection", result["incident"], 1)
    assert later["findings"][0]["expected"] > 5_000


@pytest.mark.parametrize("change", ["2026-03-08", "2026-11-01"])
@pytest.mark.parametrize("timezone", ["America/New_York", None])
def test_a_clock_change_and_the_days_after_it_are_healthy(watch, slack, change, timezone):
    morning = at(f"{change}T12:30Z")
    shop = watch(morning, entry={"timezone": timezone})
    results = [shop.check(morning + later) for later in (timedelta(), 17 * HOUR, DAY, 3 * DAY)]
    assert ({result["verdict"] for result in results}, slack.posts) == ({"healthy"}, [])
    assert results[-1]["timezone"] == "America/New_York"


def test_yesterday_with_only_its_intraday_table_at_eleven_is_healthy(watch):
    shop = watch()
    assert shop.check()["verdict"] == "healthy"
    assert [path.name for path in shop.folder.glob("*20260914*")] == ["events_intraday_20260914.parquet"]


def test_a_day_with_a_daily_an_intraday_and_a_fresh_table_is_counted_once(watch, gapwatch):
    shop = watch()
    shop.publish(NOW)

    def counted():
        return gapwatch("diagnose", "--at", "2026-09-13T15:30", "--format", "json", at=NOW).json["properties"][0]

    alone = counted()["last_hour"]
    for twin in ("intraday_", "fresh_"):
        shutil.copy(shop.folder / "events_20260913.parquet", shop.folder / f"events_{twin}20260913.parquet")
    assert counted()["last_hour"] == alone
    assert alone[0]["observed"] == shop.traffic.counts(at("2026-09-13").date())[:, :, 14 * 12 : 15 * 12].sum()


def test_a_table_deleted_between_the_listing_and_the_query(watch, bigquery):
    shop = watch(in_bigquery=True)
    intraday = shop.folder / "events_intraday_20260914.parquet"

    def daily_table_arrives(sql):
        if intraday.stem in sql and intraday.exists():
            intraday.rename(shop.folder / "events_20260914.parquet")

    bigquery.before_query = daily_table_arrives
    assert shop.check()["verdict"] == "healthy"
    assert any("events_20260914" in job.sql for job in bigquery.queries)


def test_user_tables_and_views_are_ignored(watch, bigquery):
    shop = watch(in_bigquery=True)
    for name in ("users_20260914", "pseudonymous_users_20260914", "events_20261399"):
        write_table(shop.folder, name, [event(NOW)])
    bigquery.add_view(f"{DATASET}.events_flat")
    assert shop.check()["verdict"] == "healthy"
    assert not any(word in job.sql for job in bigquery.queries for word in ("users_", "events_flat", "20261399"))


def test_a_file_named_for_another_day_is_an_error_and_no_outage(watch):
    shop = watch(days=8)
    shop.publish(NOW)
    shutil.copy(shop.folder / "events_20260910.parquet", shop.folder / "events_intraday_20260915.parquet")
    assert "Almost no event in events_intraday_20260915" in shop.check(publish=False, code=3)["error"]


def test_files_named_for_a_day_that_no_zone_explains_still_show_an_outage(watch):
    now = at("2026-09-15T04:30-04:00")
    shop = watch(now, days=9, faults=[outage(now - 3 * HOUR)], entry={"timezone": None})
    shop.publish(now)
    for path in sorted(shop.folder.iterdir(), reverse=True):
        kind, _, day = path.stem.rpartition("_")
        path.rename(path.with_stem(f"{kind}_{at(day) + DAY:%Y%m%d}"))
    assert shop.check(publish=False)["verdict"] == "collection"


def test_streaming_only_is_never_processing(watch):
    assert watch(daily_after=None).check()["verdict"] == "healthy"


def test_daily_only_is_never_stale_and_says_that_detection_takes_a_day(watch, slack):
    result = watch(streaming=False).check()
    assert (result["verdict"], slack.posts) == ("healthy", [])
    assert "detection takes a day" in result["notes"][0]


def test_daily_only_reports_a_hole_in_the_middle_of_its_newest_table_once(watch, slack):
    began = at("2026-09-13T13:00:00-04:00")
    shop = watch(streaming=False, faults=[outage(began, began + 4 * HOUR)])
    result = shop.check()
    assert (result["verdict"], at(result["findings"][0]["started_at"])) == ("collection", began)
    for later in (5 * MINUTE, 10 * MINUTE, HOUR, DAY, DAY + 5 * MINUTE):
        last = shop.check(NOW + later)
    assert (last["verdict"], len(slack.posts)) == ("healthy", 1)


def test_a_configured_zone_that_the_data_contradicts_is_reported_once(watch, slack):
    shop = watch(entry={"timezone": "Europe/Berlin"})
    assert "UTC-04:00" in shop.check()["notes"][0]
    shop.check(NOW + 5 * MINUTE)
    assert ["Europe/Berlin" in post.text for post in slack.posts] == [True]


def test_the_admin_api_names_the_zone_and_is_asked_once_a_day(watch, analytics):
    shop = watch(with_api=True, entry={"timezone": None})
    results = [shop.check(), shop.check(NOW + 5 * MINUTE)]
    assert {(one["timezone"], one["timezone_source"]) for one in results} == {
        ("America/New_York", "from GA4's Admin API")
    }
    assert [request.path.split("/")[1] for request in analytics.requests if request.method == "GET"] == [
        "v1beta",
        "v1alpha",
    ]


@pytest.mark.parametrize("location", ["EU", "asia-northeast1"])
@pytest.mark.parametrize("is_configured", [True, False])
def test_another_location_and_billing_project(watch, bigquery, location, is_configured):
    entry = {"billing_project": "agency-pays", "location": location if is_configured else None}
    shop = watch(in_bigquery=True, days=8, entry=entry)
    bigquery.locations[DATASET] = location
    bigquery.no_jobs.add("acme-data")
    assert shop.check()["verdict"] == "healthy"
    assert {job.project for job in bigquery.queries} == {"agency-pays"}


def test_the_days_of_a_long_outage_are_not_overdue_tables_though_only_one_was_seen_empty(watch, slack):
    shop = watch(days=9, traffic={"events_per_day": 8000})
    start = NOW.replace(second=0) + 16 * HOUR
    shop.faults.append(outage(start, start + 4 * DAY - 3 * HOUR))
    for at in (NOW, start + DAY, start + 6 * DAY):
        result = shop.check(at)
    assert (result["verdict"], [post.headline for post in slack.posts if "daily" in post.headline]) == ("healthy", [])
