from datetime import timedelta

from gapwatch.core.time import Window
from gapwatch.demo import records
from tests.fakes.shop import NOW, make_shop, outage

START = NOW.replace(second=0)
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
