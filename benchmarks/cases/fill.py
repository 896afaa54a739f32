"""A shop on the Shopify API that has been filling for two weeks. The times include the fakes' own work."""

import json
import random
from bisect import bisect, bisect_left
from collections import defaultdict
from datetime import UTC, datetime
from decimal import Decimal

import duckdb

from benchmarks.case import Case, write_config
from benchmarks.cases.reconcile import EXPORT
from gapwatch.config.load import load
from gapwatch.core.time import DAY, HOUR, to_micros
from gapwatch.fill.entry import DUE_AFTER, Delivery, EntryKind, EntryStatus, LedgerEntry, OrderKey
from gapwatch.fill.ledger import Ledger
from gapwatch.state.store import open_store
from tests.fakes import shopify
from tests.fakes.measurement import SECRET, FakeMeasurement
from tests.fakes.server import Reply

DAYS = 14
DAYS_IN_SHOPIFY = 8
MISSING_SHARE = 0.08
LINES = json.dumps({"pageInfo": {"hasNextPage": False}, "nodes": [shopify.line()] * 2})


class QuickShopify(shopify.FakeShopify):
    """Serves orders from ready JSON, so that its own time and memory stay small beside those being measured."""

    def __init__(self):
        super().__init__()
        self.times, self.texts = [], []

    def add(self, node):
        del node["updatedAt"], node["refunds"], node["lines"]
        place = bisect(self.times, node["createdAt"])
        self.times.insert(place, node["createdAt"])
        self.texts.insert(place, json.dumps(node))

    def answer(self, request):
        query, variables = request.json["query"], request.json["variables"]
        if "q" not in variables:
            return super().answer(request)
        bounds = {sign: bisect_left(self.times, stamp) for _, sign, stamp in shopify.TERM.findall(variables["q"])}
        start = int(variables["after"] or bounds[">="])
        end = min(start + variables["n"], bounds["<"])
        ending = f', "refunds": [], "lineItems": {LINES}}}' if "lineItems" in query else "}"
        nodes = ",".join(text[:-1] + ending for text in self.texts[start:end])
        page = json.dumps({"hasNextPage": end < bounds["<"], "endCursor": str(end)})
        return Reply(f'{{"data": {{"orders": {{"pageInfo": {page}, "nodes": [{nodes}]}}}}}}')


def write_export(folder, purchases, today):
    folder.mkdir()
    source = folder.with_name("day.csv")
    for day, rows in purchases.items():
        source.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        target = folder / f"events_{'intraday_' * (day == today)}{day}.parquet"
        duckdb.execute(EXPORT, {"source": str(source), "day": day, "target": str(target)})


def record_sends(config_path, missing, now):
    """Those of over three days ago, which each run looks for in the export."""
    config = load(config_path)
    with open_store(config) as store:
        ledger = Ledger.open(store.db, config.properties[0], now - DAYS * DAY)
        for order in missing:
            sent = {"sent_at": order.created_at + DUE_AFTER, "delivery": Delivery.UNCONFIRMED, "aliases": (order.id,)}
            if now - order.created_at > 3 * DAY:
                ledger.save(
                    LedgerEntry(
                        order, EntryKind.PURCHASE, order.created_at, EntryStatus.SENT, Decimal(40), "USD", **sent
                    )
                )


def cases(folder, scale, seed):
    rng, now = random.Random(seed), datetime.now(UTC)
    daily = round(5000 * scale)
    size = f"{daily:,} orders a day"
    purchases, missing = defaultdict(list), []
    with QuickShopify() as shop, FakeMeasurement() as ga4:
        for index in range(daily * DAYS):
            at = (now - DAYS * DAY + DAY * (index + rng.random()) / daily).replace(microsecond=0)
            number, cents, client = 1001 + index, rng.randrange(1000, 30000), f"{rng.randrange(10**9)}.1"
            if now - at < DAYS_IN_SHOPIFY * DAY:
                attributes = {"ga_client_id": client, "analytics_consent": "granted"}
                shop.add(shopify.order(number, at, f"{cents / 100 + 5:.2f}", attributes=attributes))
            if rng.random() < MISSING_SHARE:
                missing.append(OrderKey(str(shopify.FIRST_ID + number), f"#{number}", at))
            else:
                purchases[f"{at:%Y%m%d}"].append((to_micros(at), shopify.FIRST_ID + number, cents / 100, client))
        write_export(folder / "export", purchases, f"{now:%Y%m%d}")
        entry = {"name": "acme", "path": "export", "timezone": "UTC", "measurement_id": "G-ACME"}
        entry |= {"orders": {"shopify": shopify.SETTINGS}, "fill": {"api_secret": SECRET}}
        endpoints = {"shopify": shop.url, "measurement_protocol": ga4.url}
        record_sends(write_config(folder, endpoints, properties=[entry]), missing, now)

        yield Case("fill run", f"{size}, first run", ["fill", "run"], repeatable=False)
        yield Case("fill approve", size, ["fill", "approve", "--first-use"])
        yield Case("fill run", f"{size}, sending two days' missing orders", ["fill", "run"], repeatable=False)
        for index in range(round(daily * MISSING_SHARE / 24)):
            shop.add(shopify.order(10**7 + index, now - 50 * HOUR - HOUR * rng.random()))
        yield Case("fill run", f"{size}, hourly", ["fill", "run"], repeatable=False)
        yield Case("fill history", size, ["fill", "history"])
        yield Case("fill status", size, ["fill", "status"])
        assert len(ga4.ids) == len(set(ga4.ids)) > daily * MISSING_SHARE
