"""The demo's folder, its config, and the calendar of its failures."""

import shutil
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

from gapwatch.config.load import load
from gapwatch.config.root import Config
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.time import DAY, HOUR, Window
from gapwatch.demo import records
from gapwatch.demo.shop import Damage, Fault, Shop
from gapwatch.demo.traffic import Traffic

ZONE = ZoneInfo("America/New_York")
# Ad blockers hide some purchases on the best of days.
TRACKED_SHARE = 0.96
NO_VALUE = "struct_update(ecommerce, purchase_revenue := NULL::DOUBLE) AS ecommerce"
FIRST_LINE = "# The demo's made-up shop. Running `gapwatch demo` again resets it."
CONFIG = f"""{FIRST_LINE}
properties:
  - name: acme
    path: export
    timezone: {ZONE}
    property_id: "123456789"
    measurement_id: {records.MEASUREMENT_ID}
    orders:
      csv: orders_export.csv
    sgtm:
      file: sgtm_log.json
    fill:
      api_secret: not-a-real-secret
  # These two exports have only the columns that counting needs.
  - name: bakery
    path: other-exports/bakery
    timezone: Europe/Paris
    read_dimensions: false
    read_parameters: false
  - name: outdoors
    path: other-exports/outdoors
    timezone: America/Denver
    read_dimensions: false
    read_parameters: false
endpoints:
  # Nothing listens here, so nothing can reach Google.
  measurement_protocol: http://127.0.0.1:9
"""
LEFT_BY_LAST_RUN = ("export", "other-exports", "analytics_recovered_123456789", "gapwatch.db*")


@dataclass(frozen=True)
class Scenario:
    """The demo as set up: its folder, config and shop, and when the outage is."""

    folder: Path
    config: Config
    shop: Shop
    today: date
    outage: Window
    # The agency's other clients, for the last scene.
    others: tuple[Shop, ...]

    def at(self, days_ago: int, clock: str) -> datetime:
        return _moment(self.today, days_ago, clock)


def _moment(today: date, days_ago: int, clock: str) -> datetime:
    return datetime.combine(today - days_ago * DAY, time.fromisoformat(clock), ZONE).astimezone(ZoneInfo("UTC"))


def set_up_scenario(folder: Path, now: datetime) -> Scenario:
    today = now.astimezone(ZONE).date()
    outage = Window(_moment(today, 6, "14:00"), _moment(today, 6, "17:30"))
    blocked = Fault(Window(now - 99 * DAY, now), event="purchase", kept=TRACKED_SHARE)
    safari = Fault(Window(_moment(today, 3, "13:00"), _moment(today, 3, "15:30")), where={"browser": "Safari"})
    shop = Shop(folder / "export", Traffic(ZONE, 30_000), today - 34 * DAY, [blocked, Fault(outage), safari])
    no_values = Window(_moment(today, 2, "10:00"), _moment(today, 2, "10:55"))
    shop.damage.append(Damage(no_values, "event_name = 'purchase'", NO_VALUE))
    try:
        _clear(folder)
        (folder / "gapwatch.yaml").write_text(CONFIG)
        records.write_orders(folder / "orders_export.csv", shop, Window(outage.start - 4 * DAY, now))
        records.write_log(folder / "sgtm_log.json", shop, outage.widened(2 * HOUR))
    except OSError as error:
        raise GapwatchError(f"Cannot write in {folder}: {error.strerror}.", "Give another folder.") from None
    return Scenario(folder, load(folder / "gapwatch.yaml"), shop, today, outage, _other_clients(folder, now))


def _other_clients(folder: Path, now: datetime) -> tuple[Shop, ...]:
    """One that is healthy, and one whose baskets have gone unrecorded since yesterday."""
    exports, first_day = folder / "other-exports", now.date() - 10 * DAY
    no_baskets = Fault(Window(now - 20 * HOUR, now + 99 * DAY), event="add_to_cart")
    paris, denver = Traffic(ZoneInfo("Europe/Paris"), 4_000, seed=1), Traffic(ZoneInfo("America/Denver"), 8_000, seed=2)
    return (
        Shop(exports / "bakery", paris, first_day, detailed=False),
        Shop(exports / "outdoors", denver, first_day, [no_baskets], detailed=False),
    )


def _clear(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    config = folder / "gapwatch.yaml"
    if any(folder.iterdir()) and not (config.is_file() and config.read_bytes().startswith(FIRST_LINE.encode())):
        raise UsageError(f"{folder} holds files that are not the demo's.", "Give a new or an empty folder.")
    for path in [path for pattern in LEFT_BY_LAST_RUN for path in folder.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
