"""The three evidence queries, against counts made by hand and against ZetaSQL."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from gapwatch.config.root import Config
from gapwatch.setup.sql.queries import PROPERTY_QUERIES
from gapwatch.setup.sql.target import Target
from tests.fakes.events import event, write_days
from tests.fakes.googlesql import assert_same_rows

HOUR = timedelta(hours=1)
NOW = datetime(2026, 9, 10, 14, 20, tzinfo=UTC)


def rows_of(name, folder, rows, now=NOW, zone="UTC", intraday=("20260910",)):
    write_days(folder, rows, intraday)
    entry = {"name": "acme", "path": folder, "timezone": zone, "events": ["page_view", "it's"]}
    config = Config.model_validate({"properties": [entry]})
    target = Target(config, config.properties[0], now)
    routed = target.route(PROPERTY_QUERIES[name])
    return assert_same_rows(routed.query, routed.warehouse)


def at_hour(hour, counts, name="page_view"):
    """`counts` ends with 10 September's."""
    days = range(11 - len(counts), 11)
    return [event(f"2026-09-{day:02}T{hour}:30Z", name) for day, n in zip(days, counts, strict=True) for _ in range(n)]


def test_statuses_and_their_edges(tmp_path):
    steady, uneven = [10] * 7, [1, 2, 10, 10, 10, 10, 10]
    cases = {"08": [*steady, 0], "09": [*steady, 2], "10": [*steady, 3], "11": [*steady, 5], "12": [*uneven, 4]}
    events = [row for hour, counts in cases.items() for row in at_hour(hour, counts)]
    # Neither the eighth day back nor the hour in progress counts.
    events += [*at_hour("08", [50, *[0] * 8]), event("2026-09-10T14:05Z")]
    rows = rows_of("hourly_volume", tmp_path, events)
    assert [row["hour_start"] for row in rows] == [NOW.replace(minute=0) - HOUR * back for back in range(24, 0, -1)]
    assert [tuple(row.values())[1:] for row in rows[-6:]] == [
        (0, 10, 10, 0, 7, "CRITICAL"),
        (2, 10, 10, 20, 7, "CRITICAL"),
        (3, 10, 10, 30, 7, "WARNING"),
        (5, 10, 10, 50, 7, "OK"),
        (4, 10, 3.6, 40, 7, "OK"),
        (0, 0, 0, None, 7, "OK"),
    ]


def test_each_watched_event_has_every_hour(tmp_path):
    events = at_hour("13", [4, 4, 4]) + at_hour("13", [2, 4, 0], "it's") + at_hour("13", [9, 9, 9], "scroll")
    rows = rows_of("event_volume", tmp_path, events)
    assert len(rows) == 48
    assert [tuple(row.values())[1:] for row in rows[23::24]] == [
        ("it's", 0, 3, 2.4, 0, 2, "CRITICAL"),
        ("page_view", 4, 4, 4, 100, 2, "OK"),
    ]


def test_with_no_history_nothing_is_called_ok(tmp_path):
    assert {row["status"] for row in rows_of("hourly_volume", tmp_path, at_hour("13", [5]))} == {"UNKNOWN"}


def test_a_day_whose_table_never_came_is_critical(tmp_path):
    rows = rows_of("hourly_volume", tmp_path, at_hour("13", [5, 5, 0]), intraday=["20260909"])
    assert (rows[-1]["hour_start"].day, rows[-1]["status"]) == (10, "CRITICAL")


def test_a_daily_only_export_is_judged_to_the_end_of_its_newest_day(tmp_path):
    rows = rows_of("hourly_volume", tmp_path, at_hour("23", [5, 5, 0]), intraday=[])
    assert (rows[-1]["hour_start"], rows[-1]["status"]) == (datetime(2026, 9, 9, 23, tzinfo=UTC), "OK")


@pytest.mark.parametrize(
    ("zone", "now"),
    [
        ("Asia/Kathmandu", "2026-09-10T18:20Z"),
        ("America/New_York", "2026-11-01T12:00Z"),
        ("America/New_York", "2026-11-03T12:00Z"),
        ("America/New_York", "2026-03-09T04:30Z"),
        ("Pacific/Auckland", "2026-09-29T12:59Z"),
    ],
)
def test_hours_follow_the_local_clock(tmp_path, zone, now):
    now, local = datetime.fromisoformat(now), ZoneInfo(zone)
    current = now - timedelta(minutes=now.astimezone(local).minute)
    hours = [(current - HOUR * back).astimezone(local) for back in range(210, 0, -1)]
    counts = np.random.default_rng(1).integers(1, 4, len(hours)).tolist()
    events = [
        event(hour.astimezone(UTC) + timedelta(minutes=(0, 59, 30)[index]), zone=local)
        for hour, count in zip(hours, counts, strict=True)
        for index in range(count)
    ]
    rows = rows_of("hourly_volume", tmp_path, events, now, zone, [events[-1]["event_date"]])
    for row, hour, count in zip(rows, hours[-24:], counts[-24:], strict=True):
        past = [
            n
            for other, n in zip(hours, counts, strict=True)
            if other.hour == hour.hour and not other.fold and 1 <= (hour.date() - other.date()).days <= 7
        ]
        assert (row["hour_start"].timestamp(), row["events"], row["days"]) == (hour.timestamp(), count, len(past))
        assert [row["median"], row["p20"]] == pytest.approx(np.percentile(past, [50, 20]))


@pytest.mark.parametrize(
    ("newest", "intraday", "minutes", "status"),
    [
        ("2026-09-10T13:50:01Z", ["20260910"], 29, "OK"),
        ("2026-09-10T13:50Z", ["20260910"], 30, "STALE"),
        ("2026-09-09T23:50Z", ["20260909"], 870, "STALE"),
        ("2026-09-09T23:50Z", [], 870, "NO_INTRADAY_TABLE"),
    ],
)
def test_staleness(tmp_path, newest, intraday, minutes, status):
    next_week = event(newest) | {"event_timestamp": event("2026-09-17T00:00Z")["event_timestamp"]}
    [row] = rows_of("intraday_staleness", tmp_path, [event(newest), next_week], intraday=intraday)
    assert (row["minutes_since"], row["status"]) == (minutes, status)
