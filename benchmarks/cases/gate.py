"""`gate` on a day that had a five-hour hole, on local files."""

from datetime import UTC, datetime

from benchmarks.case import Case, write_config
from gapwatch.core.time import DAY, HOUR, midnight
from tests.fakes.shop import make_shop, outage

DAYS = 30


def cases(folder, scale, seed):
    now, per_day = datetime.now(UTC), round(100_000 * scale)
    shop = make_shop(
        folder / "export", now, days=DAYS, traffic={"events_per_day": per_day, "seed": seed}, detailed=True
    )
    zone = shop.traffic.zone
    day = now.astimezone(zone).date() - 2 * DAY
    shop.faults.append(outage(midnight(day, zone) + 14 * HOUR, midnight(day, zone) + 19 * HOUR))
    shop.publish(now)
    write_config(folder, properties=[{"name": "shop", "path": "export", "timezone": str(zone)}])
    size = f"{DAYS} days of {per_day:,} events"
    yield Case("gate", f"{size}, cold", ["gate", "--date", day], exit_code=1, repeatable=False)
    yield Case("gate", f"{size}, warm", ["gate", "--date", day], exit_code=1)
