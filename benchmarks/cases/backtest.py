"""`backtest`, on a CSV of counts and on a local export, each with an outage every ten days."""

from benchmarks.case import Case, write_config
from gapwatch.core.time import DAY, HOUR
from tests.fakes.counts import Counts
from tests.fakes.shop import NOW, make_shop, outage

EXPORT_DAYS = 60


def cases(folder, scale, seed):
    days = round(105 * scale)
    counts = Counts(days, seed=seed)
    for day in range(8, days, 10):
        counts.scale(0, day + 0.5, day + 0.625)
    counts.write_csv(folder / "counts.csv")
    for options in (["--format", "json"], ["--html", "page.html"]):
        yield Case(f"backtest --counts {options[0]}", f"{days} days", ["backtest", "--counts", "counts.csv", *options])

    events = round(1_000_000 * scale)
    faults = [outage(NOW - ago * DAY, NOW - ago * DAY + 3 * HOUR) for ago in range(1, EXPORT_DAYS - 7, 10)]
    traffic = {"events_per_day": events / EXPORT_DAYS, "seed": seed}
    make_shop(folder / "export", days=EXPORT_DAYS, faults=faults, traffic=traffic, detailed=True).publish(NOW)
    write_config(folder, properties=[{"name": "shop", "path": "export", "timezone": "America/New_York"}])
    yield Case("backtest", f"{events:,} events in {EXPORT_DAYS} days", ["backtest"])
