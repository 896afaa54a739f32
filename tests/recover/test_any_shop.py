"""In any shop, the view has the true revenue to the cent, or the run says what it could not decide.

For a longer run: SHOPS=1000-1300 pytest tests/recover/test_any_shop.py
"""

import os
from collections import Counter
from datetime import datetime
from decimal import Decimal

import pytest

from gapwatch.core.time import from_micros
from gapwatch.orders.order import CENT
from tests.fakes import events, sgtm
from tests.fakes.messy_shop import IN_USD, MessyShop
from tests.fakes.shopify import FakeShopify

SEEDS = range(*map(int, os.environ.get("SHOPS", "0-4").split("-")))


@pytest.mark.parametrize("seed", SEEDS)
def test_any_shop(seed, tmp_path, gapwatch, configure, record_property):
    shop = MessyShop(seed)
    with FakeShopify() as admin:
        sources = {
            "orders": shop.orders_source(tmp_path, admin),
            "sgtm": {"file": sgtm.write_log(tmp_path / "log.json", shop.hits)},
        }

        def run(command, names, window):
            entry = {"name": "acme", "path": "export.parquet", "timezone": str(shop.zone)}
            configure({"shopify": admin.url}, properties=[entry | {name: sources[name] for name in names}])
            span = ("--from", window.start.isoformat(), "--to", window.end.isoformat())
            return gapwatch(command, "acme", *span, "--format", "json", at=shop.now)

        for done, (names, window) in enumerate(shop.runs):
            events.write_table(tmp_path, "export", shop.export_after(done))
            last = run("recover", names, window)
        events.write_table(tmp_path, "export", export := shop.export_after(len(shop.runs)))
        check_bridge(shop, export, run("reconcile", ["orders"], shop.window).json["bridge"])

    rows = gapwatch("sql", "run", "united_purchases", "--format", "json", at=shop.now, code=0).json["rows"]
    in_view, truth = Counter(), Counter()
    for row in rows:
        in_view[row["purchase_date"]] += Decimal(str(row["value_in_usd"] or 0))
    for sale, value in shop.true_sales():
        truth[str(sale.at.astimezone(shop.zone).date())] += value
    for row in shop.earlier_shop:
        day = datetime.fromisoformat(row["event_date"]).date()
        truth[str(day)] += Decimal(str(row["ecommerce"]["purchase_revenue_in_usd"]))

    # A day may fall short by no more than the sales that the run named as undecided. It may never be over.
    undecided = Counter()
    for each in last.json["not_booked"]:
        if each["reason_code"] not in ("no_order", "debug_hit", "internal_hit", "refused_hit"):
            day = datetime.fromisoformat(each["at"]).astimezone(shop.zone).date()
            undecided[str(day)] += Decimal(each["value"]) * IN_USD[each["currency"]]
    assert ("undecided" in last.json["warning_codes"]) == bool(undecided)
    assert last.code == 0 or "cannot be matched" in last.err
    shortfalls = {day: (truth[day] - in_view[day]).quantize(CENT) for day in truth.keys() | in_view.keys()}
    most = {day: truth[day] if last.code else undecided[day] + CENT / 2 for day in shortfalls}
    assert {day: short for day, short in shortfalls.items() if not 0 <= short <= most[day]} == {}
    record_property("outcome", "refused" if last.code else "short" if any(shortfalls.values()) else "exact")


def check_bridge(shop, export, bridge):
    in_ga4 = Counter()
    for row in export:
        if row["event_name"] == "purchase" and from_micros(row["event_timestamp"]) in shop.window:
            currency = next(each["value"]["string_value"] for each in row["event_params"] if each["key"] == "currency")
            in_ga4[currency] += Decimal(str(row["ecommerce"]["purchase_revenue"] or 0))
    assert Decimal(bridge[shop.currency]["shop"]) == sum(s.subtotal + 5 for s in shop.sales if s.at in shop.window)
    assert +Counter({currency: Decimal(figures["ga4"]) for currency, figures in bridge.items()}) == +in_ga4
    for figures in bridge.values():
        assert "rounding" not in figures["lines"]
        assert Decimal(figures["shop"]) + sum(map(Decimal, figures["lines"].values())) == Decimal(figures["ga4"])
