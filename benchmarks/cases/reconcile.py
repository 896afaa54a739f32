"""A month of a shop's orders, in the admin's CSV, against an export that lacks some of them."""

import csv
import random
from datetime import UTC, datetime, timedelta

import duckdb

from benchmarks.case import Case, write_config
from gapwatch.core.time import to_micros
from tests.fakes.events import event, purchase, write_days
from tests.fakes.orders_csv import HEADER, rows_of, write_orders

START = datetime(2026, 9, 1, tzinfo=UTC)
MONTH = timedelta(days=30)
OUTAGE = (START + timedelta(days=11, hours=14), START + timedelta(days=11, hours=20))
WINDOW = ["--from", "2026-09-01", "--to", "2026-10-01"]
EXPORT = """
COPY (
  SELECT strftime(make_timestamp(micros), '%Y%m%d') AS event_date, micros AS event_timestamp,
    IF(step = 0, 'purchase', 'page_view') AS event_name, client AS user_pseudo_id,
    {'transaction_id': IF(step = 0, id, NULL), 'purchase_revenue': IF(step = 0, value, NULL)} AS ecommerce,
    [{'key': 'currency', 'value': {'string_value': 'USD', 'int_value': NULL::BIGINT}},
     {'key': 'ga_session_id', 'value': {'string_value': NULL, 'int_value': micros // 1000000}}]
    || list_transform(range(8), lambda n: {'key': 'parameter_' || n, 'value': {
      'string_value': IF(n < 3, 'https://shop.example/products/item-' || (micros % 5000), NULL),
      'int_value': IF(n < 3, NULL, micros % 1000)}}) AS event_params
  FROM read_csv($source, columns = {micros: 'BIGINT', id: 'VARCHAR', value: 'DOUBLE', client: 'VARCHAR'}),
    range(5) AS steps(step)
  WHERE event_date = $day
) TO $target
"""


def write_shop(folder, orders, seed):
    """8% of orders are blocked, 3% of purchases lack their ID and 2% come twice; one afternoon is lost whole."""
    rng = random.Random(seed)
    (folder / "export").mkdir(parents=True)
    purchases = {}
    with (folder / "orders.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER)
        for number in reversed(range(orders)):
            at = (START + MONTH * (number + rng.random()) / orders).replace(microsecond=0)
            cents, client = rng.randrange(1000, 30000), f"{rng.randrange(10**9)}.{rng.randrange(10**9)}"
            attributes = {"ga_client_id": client, "ga_session_id": int(at.timestamp()), "analytics_consent": "granted"}
            cells = {"Source": "pos" if rng.random() < 0.03 else "web", "Email": f"buyer{number}@example.com"}
            total = f"{cents / 100 + 5:.2f}"
            writer.writerows(rows_of(1001 + number, at, total, attributes, rng.choice((1, 1, 2, 3)), **cells))
            if cells["Source"] == "web" and rng.random() > 0.08 and not OUTAGE[0] <= at < OUTAGE[1]:
                sent = at + timedelta(seconds=rng.randrange(2, 40))
                row = (to_micros(sent), "(not set)" if rng.random() < 0.03 else 1001 + number, cents / 100, client)
                purchases.setdefault(f"{sent:%Y%m%d}", []).extend([row] * (1 + (rng.random() < 0.02)))
    source = folder / "day.csv"
    for day, rows in purchases.items():
        source.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        target = folder / "export" / f"events_{day}.parquet"
        duckdb.execute(EXPORT, {"source": str(source), "day": day, "target": str(target)})
    return {"path": folder / "export", "timezone": "UTC", "orders": {"csv": folder / "orders.csv"}}


def write_quiet_shop(folder, orders=80, days=730):
    """Two years of daily tables, few of which have a purchase."""
    times = [START - timedelta(days=days * (1 - number / orders), hours=-12) for number in range(orders)]
    traffic = [event(START - timedelta(days=day, hours=-10)) for day in range(days + 1)]
    write_days(folder / "export", traffic + [purchase(at, 1001 + n, 40.0) for n, at in enumerate(times) if n % 10])
    source = write_orders(folder / "orders.csv", [rows_of(1001 + number, at) for number, at in enumerate(times)])
    return {"name": "quiet", "path": folder / "export", "timezone": "UTC", "orders": {"csv": source}}


def cases(folder, scale, seed):
    orders = round(100_000 * scale)
    shop = write_shop(folder / "large", orders, seed)
    small = write_shop(folder / "small", orders // 10, seed + 1)
    names = [f"shop-{number}" for number in range(5)]
    quiet = write_quiet_shop(folder / "quiet")
    write_config(folder, properties=[shop | {"name": "acme"}, quiet, *(small | {"name": name} for name in names)])
    yield Case("reconcile --format json", f"{orders:,} orders", ["reconcile", "acme", *WINDOW, "--format", "json"])
    yield Case("reconcile", f"{len(names)} shops of {orders // 10:,} orders", ["reconcile", *names, *WINDOW])
    yield Case(
        "reconcile", "80 orders over two years", ["reconcile", "quiet", "--from", "2024-09-01", "--to", "2026-09-01"]
    )
