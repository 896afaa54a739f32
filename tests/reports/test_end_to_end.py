from datetime import datetime, timedelta
from decimal import Decimal

from gapwatch.core.time import DAY, HOUR, Window
from gapwatch.demo import records
from gapwatch.demo.shop import Damage
from tests.fakes.shop import NOW, make_shop, outage

START = NOW.replace(second=0)
SAFARI = {"browser": "Safari"}
GAP = Window(START, START + timedelta(hours=2))


def test_the_texts_hold_what_reconcile_and_recover_found(gapwatch, configure, tmp_path):
    shop = make_shop(tmp_path / "export", days=8, detailed=True, faults=[outage(GAP.start, GAP.end)])
    records.write_orders(tmp_path / "orders.csv", shop, GAP.widened(timedelta(hours=6)))
    orders = {"csv": "orders.csv"}
    configure(properties=[{"name": "acme", "path": "export", "timezone": "America/New_York", "orders": orders}])
    for hours in (1, 3, 30):
        shop.publish(now := NOW + timedelta(hours=hours))
        gapwatch("check", at=now, code=0)
    (found,) = gapwatch("incidents", "export", "--format", "json").json["incidents"]
    for command in ("reconcile", "recover"):
        gapwatch(command, "--incident", found["id"], at=now, code=0)

    update = gapwatch("incidents", "report", found["id"], "--format", "json", at=now).json["texts"]["update"]

    sales = list(records.sales(shop, GAP))
    subtotal = sum(sale.subtotal for sale in sales)
    missing = f"{len(sales)} purchases worth {subtotal + records.SHIPPING * len(sales):,.2f} USD"
    assert f"Between Tue 15 Sep 11:00 and 13:00 EDT, GA4 did not receive {missing}." in update
    assert f"rebuilt {len(sales)} purchases worth {subtotal:,.2f} USD (100% of those missing)" in update


def test_each_report_has_its_own_money_and_a_known_outage_is_not_put_down_to_blockers(gapwatch, configure, tmp_path):
    """Safari dies for a day, and then purchases lose their values. Ad blockers hide one in twenty throughout."""
    dead, empty = Window(START - 2 * DAY, START - DAY), Window(START - 12 * HOUR, START - 2 * HOUR)
    faults = [outage(START - 99 * DAY, event="purchase", kept=0.95), outage(dead.start, dead.end, where=SAFARI)]
    damage = [
        Damage(empty, "event_name = 'purchase'", "struct_update(ecommerce, purchase_revenue := 0::DOUBLE) AS ecommerce")
    ]
    shop = make_shop(tmp_path / "export", days=8, detailed=True, faults=faults, damage=damage)
    records.write_orders(tmp_path / "orders.csv", shop, Window(START - 5 * DAY, START))
    acme = {"name": "acme", "path": "export", "timezone": "America/New_York", "orders": {"csv": "orders.csv"}}
    configure(properties=[acme])
    for now in (NOW - 3 * DAY, NOW):
        shop.publish(now)
        assert gapwatch("check", "--quiet", at=now, code=0).err == ""
    broken, safari = gapwatch("incidents", "list", "--format", "json", at=NOW).json["incidents"]

    found = gapwatch("reconcile", "--incident", safari["id"], "--format", "json", at=NOW, code=0).json
    assert "everyday_blocking" not in found["bridge"]["USD"]["lines"] and len(found["outages"]) == 1

    gapwatch("reconcile", "--incident", broken["id"], at=NOW, code=0)
    runs = [gapwatch("recover", "--incident", broken["id"], "--format", "json", at=NOW, code=0).json for _ in range(2)]
    sent = [one for one in runs[0]["purchases"] if one["source"] == "ga4_export"]
    values = [Decimal(one["value"]) for one in sent if datetime.fromisoformat(one["at"]) in empty]
    assert [run["restored"] for run in runs] == [{"purchases": len(values), "revenue": {"USD": f"{sum(values)}"}}] * 2
    report = gapwatch("incidents", "report", broken["id"], "--for-client", "--format", "markdown", at=NOW).out
    assert f"restored the values of {len(values)} purchases, {sum(values):,} USD" in " ".join(report.split())
    assert "Orders missing" not in report and "We have rebuilt" not in report
