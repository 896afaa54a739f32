"""A shop whose tracking failed for the hour from START, with all three of `recover`'s sources."""

from datetime import timedelta

from tests.fakes import events, sgtm, shopify
from tests.fakes.sgtm import MEASUREMENT_ID, START, minute

EXPORT = "acme.analytics_123"
TABLE = "acme.analytics_recovered_123.purchase_events_recovered"
VIEW = "acme.analytics_recovered_123.purchases_united"
NOW = START + timedelta(days=3)
# Tracked orders of the day before, which teach that the tag sends the order's number and subtotal.
HISTORY = range(901, 906)


class Outage:
    def __init__(self, folder, bigquery, admin, configure, gapwatch):
        self.folder, self.bigquery, self.admin = folder, bigquery, admin
        self.configure, self.gapwatch = configure, gapwatch
        self.export = bigquery.dataset(EXPORT, location="EU")
        self.events = [events.event(minute(-300))]
        self.intraday = set()
        self.entries = []
        self.settings = {"name": "acme", "dataset": EXPORT, "timezone": "UTC", "measurement_id": MEASUREMENT_ID}
        for number in HISTORY:
            self.order(number, number - 2400, number)
            self.tracked(number, number - 2400, number)

    def order(self, number, at, value, client=None, **fields):
        """`at` is in minutes from START, and `value` is the subtotal."""
        attributes = {"ga_client_id": client, "ga_session_id": "1788270000"} if client else {}
        attributes |= fields.pop("attributes", {})
        self.admin.orders.append(shopify.order(number, minute(at), f"{value + 5}.00", attributes=attributes, **fields))
        return self.admin.orders[-1]

    def tracked(self, transaction_id, at, value, client="1.1", **columns):
        self.events.append(
            events.purchase(minute(at, 5), transaction_id, value and float(value), user=client, **columns)
        )

    def logged(self, transaction_id, at, value, client=sgtm.CLIENT_ID, **fields):
        url = sgtm.purchase_hit(transaction_id, value, cid=client, **fields)
        self.entries.append(sgtm.request_entry(minute(at, 4), url))

    def publish(self):
        for file in self.export.glob("events_*.parquet") if self.export.exists() else ():
            file.unlink()
        events.write_days(self.export, self.events, self.intraday)

    def set_up(self, sources=("orders", "sgtm"), **settings):
        self.publish()
        known = {
            "orders": {"shopify": shopify.SETTINGS},
            "sgtm": {"file": sgtm.write_log(self.folder / "log.json", self.entries)},
        }
        entry = self.settings | {source: known[source] for source in sources} | settings
        self.configure(endpoints={"bigquery": self.bigquery.url, "shopify": self.admin.url}, properties=[entry])

    def run(self, *args, span=(0, 60), code=0, **settings):
        self.set_up(**settings)
        window = ("--from", minute(span[0]).isoformat(), "--to", minute(span[1]).isoformat())
        return self.gapwatch("recover", "acme", *window, *args, at=NOW, code=code)

    def recover(self, *args, **settings):
        """The window's rows, as (transaction ID, source, value)."""
        self.ran = self.run("--format", "json", *args, **settings)
        return [(row["transaction_id"], row["source"], row["value"]) for row in self.ran.json["purchases"]]

    def table(self):
        return self.bigquery.select(f"SELECT * FROM `{TABLE}` ORDER BY event_timestamp")

    def in_view(self, columns, where):
        rows = self.bigquery.select(f"SELECT {columns} FROM `{VIEW}` WHERE {where} ORDER BY 1")
        return [tuple(row.values()) for row in rows]

    def united(self):
        """The view's values, from the day of the outage on, as the export stands now."""
        self.publish()
        return [value for (value,) in self.in_view("value", "purchase_date >= '2026-09-01'")]
