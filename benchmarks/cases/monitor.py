"""check, diagnose, init and doctor on local files, and the commands that take no input."""

from datetime import UTC, datetime

from benchmarks.case import Case, write_config
from tests.fakes.shop import make_shop

DAYS = 30


def cases(folder, scale, seed):
    if scale == 1:
        yield Case("--help", "", ["--help"])
        yield Case("demo", "", ["demo"])
    now, per_day = datetime.now(UTC), round(100_000 * scale)
    shop = make_shop(folder / "export", now, days=DAYS, traffic={"events_per_day": per_day, "seed": seed})
    shop.detailed = True
    shop.publish(now)
    size = f"{DAYS} days of {per_day:,} events"
    yield Case("diagnose --path", f"{size}, cold", ["diagnose", "--path", "export"])
    yield Case("init --path", size, ["init", "--path", "export", "--force"])
    write_config(folder, properties=[{"name": "shop", "path": "export", "timezone": str(shop.traffic.zone)}])
    yield Case("doctor", size, ["doctor"])
    yield Case("check", f"{size}, cold", ["check"], repeatable=False)
    yield Case("check", f"{size}, warm", ["check"])
    (folder / "gapwatch.db").unlink()
    yield Case("check", f"{size}, warm, reading the dimensions", ["check"], repeatable=False)
    yield Case("diagnose", f"{size}, warm", ["diagnose"])
