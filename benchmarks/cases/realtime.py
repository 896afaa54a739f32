"""`realtime`, on one day in Parquet."""

from datetime import UTC, date

from benchmarks.case import Case, write_config
from benchmarks.real_sized import RealSizedShop
from gapwatch.core.time import Window
from gapwatch.demo.traffic import Traffic

DAY = date(2026, 9, 1)


def cases(folder, scale, seed):
    events = round(1_000_000 * scale)
    shop = RealSizedShop(folder / "export", Traffic(UTC, events_per_day=events, seed=seed), DAY)
    shop.publish(Window.of_day(DAY, UTC).end)
    write_config(folder, properties=[{"name": "shop", "path": "export", "timezone": "UTC"}])
    for options in ([], ["--format", "json"], ["--html", "day.html"], ["--write"]):
        yield Case(
            " ".join(["realtime", *options[:2]]), f"{events:,} events", ["realtime", "--date", str(DAY), *options]
        )
