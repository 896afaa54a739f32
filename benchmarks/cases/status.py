"""`status` of a fleet. A few shops are really checked, and the others get copies of what those checks stored."""

from dataclasses import replace
from datetime import UTC, datetime

from benchmarks.case import Case, write_config
from gapwatch.check import hourly_totals
from gapwatch.check.run import check
from gapwatch.config.load import load
from gapwatch.core.time import DAY, HOUR, Window
from gapwatch.demo import records
from gapwatch.incidents import storage
from gapwatch.state import entries
from gapwatch.state.cache import open_cache
from gapwatch.state.store import open_store
from tests.fakes.shop import make_shop, outage

# Of every ten properties, one has an open incident, two have had one, and seven are healthy.
MIX = (0, 1, 1, 2, 2, 2, 2, 2, 2, 2)


def cases(folder, scale, seed):
    now = datetime.now(UTC)
    faults = ([outage(now - 9 * HOUR)], [outage(now - 3 * DAY, now - 3 * DAY + 5 * HOUR)], [])
    shops, checked = [], []
    for number, own in enumerate(faults):
        traffic = {"events_per_day": 10_000, "seed": seed + number}
        shops.append(make_shop(folder / f"export-{number}", now, days=21, traffic=traffic, faults=own, detailed=True))
        orders = folder / f"orders-{number}.csv"
        records.write_orders(orders, shops[-1], Window(now - 14 * DAY, now))
        checked.append({"name": f"shop-{number}", "path": shops[-1].folder, "orders": {"csv": orders}})
    count = round(40 * scale)
    copies = [{"name": f"client-{n}", "dataset": f"agency.analytics_{n}"} for n in range(len(checked), count)]
    config = load(write_config(folder, defaults={"timezone": "America/New_York"}, properties=checked + copies))
    originals = config.properties[: len(checked)]
    for at in (now - 6 * DAY, now - 6 * DAY + HOUR, now - HOUR, now):
        for shop in shops:
            shop.publish(at)
        check(config, originals, at, lambda _: None)

    with open_store(config) as store, open_cache(config) as cache:
        for number, entry in enumerate(config.properties[len(checked) :]):
            original = originals[MIX[number % len(MIX)]]
            entries.save_record(store.db, entry, entries.load_record(store.db, original.name))
            hourly_totals.save(cache, entry, hourly_totals.load(cache, original))
            for incident in storage.history(store, [original.name]):
                copy = replace(incident, id=f"{incident.id[:3]}{number:03}", name=entry.name)
                storage.save(store, copy, storage.latest_evidence(store, incident.id))
        store.persist()
    yield Case("status", f"{count} properties", ["status"])
    yield Case("status --html", f"{count} properties", ["status", "--html", "status.html"])
