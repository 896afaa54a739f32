import csv
import io
import random
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine

from tests.fakes.bigquery import error
from tests.fakes.events import event, purchase, write_table

NOW = datetime.fromisoformat("2026-09-01T15:00Z")
TODAY = "events_intraday_20260901"
DATASET = "shop.analytics_1"
EVENTS = {"page_views": "page_view", "logins": "login", "add_to_carts": "add_to_cart", "purchases": "purchase"}


def visit(at, name="page_view", device="mobile", country="Canada", **fields):
    return event(at, name, device={"category": device}, geo={"country": country}, **fields)


def count(rows):
    sessions = {(row["user_pseudo_id"], str(*param["value"].values())) for row in rows for param in row["event_params"]}
    return {
        "users": len({row["user_pseudo_id"] for row in rows} - {None}),
        "sessions": sum(user is not None for user, _ in sessions),
        "logged_in_users": len({row["user_id"] for row in rows} - {None}),
    } | {column: sum(row["event_name"] == name for row in rows) for column, name in EVENTS.items()}


@pytest.fixture
def realtime(gapwatch, configure, tmp_path):
    def run(rows, *args, table=TODAY, at=NOW, code=0, **settings):
        write_table(tmp_path / "export", table, rows)
        configure(properties=[{"name": "acme", "path": "export", "timezone": "UTC"} | settings])
        return gapwatch("realtime", "acme", *args, at=at, code=code)

    return run


@pytest.fixture
def hosted(bigquery, configure):
    write_table(bigquery.dataset(DATASET), TODAY, [visit("2026-09-01T09:00", session=1)])
    configure(
        endpoints={"bigquery": bigquery.url}, properties=[{"name": "acme", "dataset": DATASET, "timezone": "UTC"}]
    )
    return bigquery


@pytest.mark.parametrize(
    ("zone", "day", "minutes"),
    [
        ("UTC", "2026-08-01", 5),
        ("Asia/Kathmandu", "2026-08-01", 60),
        ("Pacific/Auckland", "2026-08-01", 7),
        ("America/New_York", "2026-03-08", 30),
        ("America/New_York", "2025-11-02", 15),
        ("America/Santiago", "2025-09-07", 60),
        ("UTC-03:30", "2026-08-01", 1440),
    ],
)
def test_agrees_with_a_count_made_in_python(realtime, zone, day, minutes):
    info = ZoneInfo(zone) if zone != "UTC-03:30" else datetime.strptime("-03:30", "%z").tzinfo
    midnight = datetime.fromisoformat(day).replace(tzinfo=info)
    start, end = midnight.astimezone(UTC), (midnight + timedelta(days=1)).astimezone(UTC)
    dice, width, groups = random.Random(minutes), timedelta(minutes=minutes), defaultdict(list)
    for at in [start, end - timedelta.resolution, *(start + (end - start) * dice.random() for _ in range(600))]:
        device, country = dice.choice(["mobile", "desktop", None]), dice.choice(["Canada", "Nepal", ""])
        interval = (start + (at - start) // width * width).astimezone(info)
        groups[interval.isoformat(), f"{interval:%H:%M}", device or "(not set)", country or "(not set)"].append(
            visit(
                at,
                dice.choice([*EVENTS.values(), "scroll"]),
                device,
                country,
                zone=info,
                user=dice.choice([None, "1", "11", *map(str, range(20, 40))]),
                session=dice.choice([None, 1, 11, "11"]),
                user_id=dice.choice([None, None, "a", "b"]),
            )
        )
    rows = [row for group in groups.values() for row in group]

    args = ("--date", day, "--interval", minutes, "--format", "json")
    report = realtime(rows, *args, table=f"events_{day.replace('-', '')}", timezone=zone).json

    assert (report["date"], report["totals"]) == (day, count(rows))
    keys = ("interval_start", "time_interval", "device_category", "country")
    no_revenue = {"purchase_revenue": "0.00", "revenue_currency": None}
    assert {tuple(map(row.pop, keys)): row for row in report["rows"]} == {
        key: count(of) | no_revenue for key, of in groups.items()
    }


def sale(at, value, currency, in_usd=None):
    return purchase(at, 1, value, currency, ecommerce={"purchase_revenue": value, "purchase_revenue_in_usd": in_usd})


def test_revenue_is_in_the_days_own_currency_and_currencies_are_never_added(realtime):
    euros = [sale("2026-09-01T09:00", 10.1, "EUR", 11.0), sale("2026-09-01T10:00", 20.2, "eur", 22.0)]
    report = realtime(euros, "--format", "json").json
    assert (report["purchase_revenue"], report["revenue_currency"]) == ("30.30", "EUR")
    assert [row["purchase_revenue"] for row in report["rows"]] == ["10.10", "20.20"]

    kronor = [sale("2026-09-01T11:00", 1000.0, "SEK", 95.0), sale("2026-09-01T12:00", 500.0, "SEK")]
    report = realtime(euros + kronor, "--format", "json").json
    assert (report["purchase_revenue"], report["revenue_currency"]) == ("128.00", "USD")
    assert "leaves out 1 purchase that GA4 did not convert" in report["notes"][-1]


def test_last_week_stands_beside_today_up_to_the_same_time_on_the_clock(realtime, tmp_path):
    """The clocks went back in between, so 10:00 last week is 169 hours ago."""
    zone, today = "America/New_York", "events_intraday_20261103"
    earlier = [sale("2026-10-27T09:30-04:00", 40.0, "USD"), sale("2026-10-27T10:30-04:00", 999.0, "USD")]
    rows = [sale("2026-11-03T09:00-05:00", 20.0, "USD"), sale("2026-11-03T09:10-05:00", 30.0, "USD")]

    def run(*args, at="2026-11-03T15:00Z"):
        return realtime(rows, *args, table=today, at=at, timezone=zone)

    assert "no table for Tue 27 Oct" in run().out
    write_table(tmp_path / "export", "events_20261027", earlier)
    shown = run("--html", "today.html").out
    assert "Revenue 50.00 USD 40.00 USD +25%" in " ".join(shown.split())
    assert "40.00 USD last week (+25%)" in (tmp_path / "today.html").read_text()
    assert run("--no-last-week", "--format", "json").json["last_week"] is None
    whole = run("--date", "2026-11-03", "--format", "json", at="2026-11-05T15:00Z").json["last_week"]
    assert (whole["date"], whole["totals"]["purchases"], whole["purchase_revenue"]) == ("2026-10-27", 2, "1039.00")


def test_the_repeated_hour_stays_two_hours(realtime):
    rows = [visit(f"2025-11-02T01:30{offset}", zone="America/New_York") for offset in ("-04:00", "-05:00")]
    ran = realtime(
        rows, "--date", "2025-11-02", "--format", "json", table="events_20251102", timezone="America/New_York"
    )
    assert [(row["interval_start"], row["time_interval"], row["users"]) for row in ran.json["rows"]] == [
        ("2025-11-02T01:30:00-04:00", "01:30", 1),
        ("2025-11-02T01:30:00-05:00", "01:30", 1),
    ]
    assert ran.json["totals"]["users"] == 1


def test_today_is_the_propertys_own_date(realtime):
    rows = [visit("2026-09-02T02:00", zone="Pacific/Auckland")]
    ran = realtime(rows, "--format", "json", table="events_intraday_20260902", timezone="Pacific/Auckland")
    assert (ran.json["date"], ran.json["totals"]["page_views"]) == ("2026-09-02", 1)


def test_a_day_with_twin_tables_is_counted_once_from_the_daily_one(realtime, tmp_path):
    write_table(tmp_path / "export", "events_intraday_20260831", [visit("2026-08-31T09:00")])
    ran = realtime([visit("2026-08-31T09:00")] * 2, "--date", "2026-08-31", "--format", "json", table="events_20260831")
    assert (ran.json["totals"]["page_views"], ran.json["notes"]) == (2, [])


def test_a_row_stamped_on_another_day_is_left_out_and_mentioned(realtime):
    ran = realtime([visit("2026-09-01T09:00"), visit("2026-09-08T09:00", user="2")], "--format", "json")
    assert ran.json["totals"]["users"] == len(ran.json["rows"]) == 1
    assert "Left out: 1 event" in ran.json["notes"][-1]
    assert ran.json["note_codes"][-1] == "events_outside_day"


@pytest.mark.parametrize(
    ("events", "column"),
    [
        ("sign_up", "sign_up"),
        (["sign_up"], "sign_up"),
        ({"slot": "sign_up"}, "slot"),
        ([{"order": "sign_up"}], "order"),
    ],
)
def test_the_config_adds_event_counts(realtime, events, column):
    ran = realtime([visit("2026-09-01T09:00", "sign_up")] * 3, "--format", "json", realtime={"events": events})
    assert ran.json["totals"][column] == ran.json["rows"][0][column] == 3


def test_an_events_name_stays_text_in_the_query(realtime):
    name = "x') OR TRUE --\\"
    rows = [visit("2026-09-01T09:00", name), visit("2026-09-01T09:00")]
    assert realtime(rows, "--format", "json", realtime={"events": {"odd": name}}).json["totals"]["odd"] == 1


@pytest.mark.parametrize(("events", "says"), [(["Users"], "already has a column"), (["a b"], "cannot name a column")])
def test_a_column_that_cannot_be_used_is_refused(realtime, events, says):
    assert says in realtime([visit("2026-09-01T09:00")], code=2, realtime={"events": events}).err


def test_csv_has_the_json_columns_and_no_formulas(realtime):
    ran = realtime([visit("2026-09-01T09:07", country="=cmd()", session=1)], "--format", "csv")
    header, row = csv.reader(io.StringIO(ran.out))
    assert header[:7] == [
        "interval_start",
        "time_interval",
        "device_category",
        "country",
        "users",
        "sessions",
        "logged_in_users",
    ]
    assert row == [
        "2026-09-01T09:05:00+00:00",
        "09:05",
        "mobile",
        "'=cmd()",
        "1",
        "1",
        "0",
        "1",
        "0",
        "0",
        "0",
        "0.00",
        "",
    ]


def test_the_terminal_view_fits_and_never_sums_users(realtime):
    rows = [visit(f"2026-09-01T09:{minute:02}", country="\x1b[2J[red]") for minute in range(0, 60, 5)]
    out = realtime(rows).out
    assert "acme: Tuesday 1 September 2026, up to 15:00 UTC" in out
    assert "Users per 5 min (the busiest in each 15 min)\n1 ┤" in out
    assert "[2J[red]" in out
    assert "\x1b" not in out
    assert max(len(line) for line in out.splitlines() if "provisional" not in line) <= 80


def test_runs_with_no_config_and_leaves_nothing_behind(gapwatch, tmp_path):
    write_table(tmp_path / "export", TODAY, [event("2026-09-01T09:00")])
    ran = gapwatch("realtime", "--path", "export", "--timezone", "Europe/Paris", "--format", "json", at=NOW, code=0)
    assert [ran.json["rows"][0][key] for key in ("time_interval", "country")] == ["11:00", "(not set)"]
    assert [path.name for path in tmp_path.iterdir()] == ["export"]


def test_just_after_midnight_there_is_no_table_and_no_error(realtime):
    out = realtime([visit("2026-09-01T09:00")], "--html", "page.html", at=NOW + timedelta(hours=9, minutes=3)).out
    assert "no table yet" in out
    assert "Users" not in out


@pytest.mark.parametrize(
    ("args", "code", "says"),
    [
        ((), 3, "no table for 2026-09-01"),
        (("--date", "2026-08-01"), 3, "from 2026-08-31 to 2026-08-31"),
        (("--date", "2026-09-02"), 2, "has not begun"),
        (("--date", "01/09/2026"), 2, "is not a date"),
        (("--date", "0001-01-01"), 2, "is not a date"),
        (("--interval", "0"), 2, "--interval"),
        (("--watch", "--format", "json"), 2, "--watch shows today"),
        (("--date", "2026-08-31", "--html", "absent/page.html"), 3, "Cannot write"),
    ],
)
def test_says_why_it_cannot(realtime, args, code, says):
    assert says in realtime([visit("2026-08-31T09:00")], *args, table="events_20260831", code=code).err


def test_prints_the_cost_of_a_run_and_of_a_month(gapwatch, hosted):
    out = gapwatch("realtime", at=NOW, code=0).out
    assert "one run: 10.0 MiB ($0.0001)" in out
    assert "84.4 GiB ($0.51) every 5 min" in out
    assert "28.1 GiB ($0.17) every 15 min" in out
    assert len(hosted.queries) == 1
    cost = gapwatch("realtime", "--format", "json", at=NOW).json["cost"]
    assert cost["month_every_15_minutes"] == {"bytes_billed": 2880 * 10 * 2**20, "usd": "0.1717"}


@pytest.mark.parametrize("priced_on", ["yesterday", "the morning"])
def test_the_months_cost_allows_for_the_tables_growth(gapwatch, hosted, monkeypatch, priced_on):
    """A whole day is 2,400 MiB, so an average run reads half of that, whenever the estimate is made."""
    if priced_on == "yesterday":
        write_table(hosted.dataset(DATASET), "events_20260831", [visit("2026-08-31T09:00")])
    today = 300 if priced_on == "the morning" else 40
    monkeypatch.setattr(
        "tests.fakes.bigquery.bytes_by_table",
        lambda *call: {"table": (today if TODAY in str(call) else 2400) * 2**20},
    )
    cost = gapwatch("realtime", "--format", "json", at=NOW.replace(hour=3), code=0).json["cost"]
    assert cost["run"]["bytes_billed"] == today * 2**20
    assert cost["month_every_5_minutes"]["bytes_billed"] == pytest.approx(8640 * 1200 * 2**20, rel=0.01)


def watch(gapwatch, monkeypatch, between_refreshes):
    sleep = time.sleep
    with time_machine.travel(NOW, tick=False) as clock:

        def skip(seconds):
            if seconds != 300:
                return sleep(seconds)
            clock.shift(seconds)
            return between_refreshes(clock)

        monkeypatch.setattr(time, "sleep", skip)
        return gapwatch("realtime", "--watch")


def test_watch_refreshes_for_an_hour_and_adds_up_the_cost(gapwatch, hosted, monkeypatch):
    rows = [visit("2026-09-01T09:00", country="Peru")]
    ran = watch(gapwatch, monkeypatch, lambda _: write_table(hosted.dataset(DATASET), TODAY, rows))
    assert (ran.code, len(hosted.queries), ran.out.count("Peru")) == (0, 12, 11)
    assert ran.out.endswith("Cost so far: 120.0 MiB ($0.0007).\nStopped: --watch runs for an hour.\n")


def test_watch_outlives_a_failed_refresh_but_not_a_laptops_sleep(gapwatch, hosted, monkeypatch):
    steps = [lambda _: hosted.faults.append(error(403, "accessDenied")), lambda _: None, lambda now: now.shift(7200)]
    ran = watch(gapwatch, monkeypatch, lambda clock: steps.pop(0)(clock))
    assert (ran.code, len(hosted.queries)) == (3, 2)
    assert "the figures above are old" in ran.err
