"""check, diagnose, init and doctor on local files, and the commands that take no input."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from benchmarks.case import Case, write_config
from benchmarks.real_sized import RealSizedShop
from gapwatch.core.time import DAY, Window
from gapwatch.demo.records import write_orders
from gapwatch.demo.traffic import Traffic
from tests.fakes.analytics import FakeAnalytics

DAYS = 30


def cases(folder, scale, seed):
    if scale == 1:
        yield Case("--help", "", ["--help"])
        yield Case("demo", "", ["demo"])
    now, per_day = datetime.now(UTC), round(100_000 * scale)
    zone = ZoneInfo("America/New_York")
    first_day = now.astimezone(zone).date() - DAYS * DAY
    shop = RealSizedShop(folder / "export", Traffic(zone, events_per_day=per_day, seed=seed), first_day)
    shop.publish(now)
    size = f"{DAYS} days of {per_day:,} events"
    yield Case("diagnose --path", f"{size}, cold", ["diagnose", "--path", "export"])
    yield Case("init --path", size, ["init", "--path", "export", "--force"])
    # The export stands still while the commands run, so allow for that.
    entry = {"name": "shop", "path": "export", "timezone": str(zone), "export_lag": "1h", "stale_after": "2h"}
    write_config(folder, properties=[entry])
    yield Case("doctor", size, ["doctor"])
    yield Case("check", f"{size}, cold", ["check"], repeatable=False)
    yield Case("check", f"{size}, warm", ["check"])
    (folder / "gapwatch.db").unlink()
    yield Case("check", f"{size}, warm, reading the dimensions", ["check"], repeatable=False)
    yield Case("diagnose", f"{size}, warm", ["diagnose"])

    with FakeAnalytics(str(zone)) as analytics:
        for day in Window(now - 9 * DAY, now).days(zone):
            noon = Window.of_day(day, zone).start + DAY / 2
            analytics.reported.append(
                {"at": noon, "eventName": "page_view", "count": int(shop.traffic.counts(day).sum())}
            )
        write_config(folder, analytics.endpoints, properties=[entry | {"ga4_api": True, "property_id": "1"}])
        yield Case("check", f"{size}, warm, `ga4_api` on, asking all", ["check"], repeatable=False)
        yield Case("check", f"{size}, warm, `ga4_api` on", ["check"])
    write_orders(folder / "orders.csv", shop, Window(now - 3 * DAY, now))
    write_config(folder, properties=[entry | {"orders": {"csv": "orders.csv"}}])
    yield Case("check", f"{size}, warm, matching three days' orders", ["check"], repeatable=False)
