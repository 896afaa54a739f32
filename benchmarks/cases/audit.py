"""`audit`, on a week of rows as wide as a real export's."""

from datetime import UTC, date

from benchmarks.case import Case
from benchmarks.real_sized import RealSizedShop
from gapwatch.core.time import DAY, midnight
from gapwatch.demo.traffic import Traffic

FIRST = date(2026, 9, 1)


def cases(folder, scale, seed):
    events = round(100_000 * scale)
    shop = RealSizedShop(folder / "export", Traffic(UTC, events_per_day=events, seed=seed), FIRST)
    shop.publish(midnight(FIRST, UTC) + 7 * DAY)
    for options in ([], ["--html", "audit.html"]):
        # The made-up shop has no checkout step, which fails the audit.
        name = " ".join(["audit", *options[:1]])
        yield Case(name, f"7 days of {events:,} events", ["audit", "--path", "export", *options], exit_code=1)
