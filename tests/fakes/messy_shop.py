"""A shop, made from a seed, in which all that can go wrong with revenue does, and whose true revenue is known.

It trades for nine days. `window` is the fifth, or the fifth and sixth, and holds an outage.
"""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from gapwatch.core.time import DAY, HOUR, MINUTE, Window
from tests.fakes import events, sgtm, shopify
from tests.fakes.orders_csv import rows_of, write_orders

DAYS = 9
IN_USD = {"USD": Decimal(1), "EUR": Decimal("1.1"), "SEK": Decimal("0.11")}
SPELLINGS = ("{number}", "#{number}", "{id}", "gid://shopify/Order/{id}")
UNSEEN_CHANNELS = ("amazon", "faire", "iphone", "pos", "subscription_contract", "1662707")
FAULTS = ("checkout_id", "no_id", "zero_id", "stuck_id", "parameter_only", "cents", "no_value")
SECOND = timedelta(seconds=1)


@dataclass
class Sale:
    number: int
    at: datetime
    subtotal: Decimal
    currency: str
    client: str
    channel: str
    status: str = "paid"
    method: str = "Shopify Payments"
    is_cancelled: bool = False
    has_declined: bool = False
    # Whether a tag that was working would have seen it.
    is_visible: bool = True
    # Rows of the export, each with the number of runs after which it arrives.
    exported: list = field(default_factory=list)


class MessyShop:
    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.zone = ZoneInfo(rng.choice(["UTC", "America/Chicago", "Pacific/Auckland"]))
        self.first_day = datetime(2026, 9, 1, tzinfo=self.zone).astimezone(UTC)
        self.now = self.first_day + (DAYS + 8) * DAY
        self.window = Window(self.first_day + 4 * DAY, self.first_day + rng.choice([5, 6]) * DAY)
        self.outage = self._span(3, 10)
        self.currency = rng.choice(["USD", "EUR"])
        self.source = rng.choice(["csv", "csv", "shopify"])
        self.storefront = rng.choice(["web", "web", "3890849"])
        self.spelling = rng.choice(SPELLINGS)
        self.sends_total = rng.random() < 0.5
        self.prices = rng.choice([None, None, [Decimal(price) for price in (19, 29, 49, 89)], [Decimal(49)]])
        self.has_snippet, self.has_server_cookies = rng.random() < 0.6, rng.random() < 0.15
        self.blocked = rng.choice([0, 0.05, 0.15])
        self.faults = {fault: self._span(2, 12) for fault in rng.sample(FAULTS, rng.randrange(3))}
        self.checkout_ids = rng.choice([0, 0, 0.15])
        self.runs = [*(self._early_run() for _ in range(rng.randrange(3))), (("orders", "sgtm"), self.window)]
        self.hits, self._stuck_id = [], None
        per_day = rng.choice([10, 20, 40])
        times = sorted(self._time(day) for day in range(DAYS) for _ in range(per_day))
        self.sales = [self._sale(1001 + index, at) for index, at in enumerate(times)]
        for sale in self.sales:
            self._tag(sale)
        self.earlier_shop = self._earlier_shop() if rng.random() < 0.3 else []
        self._add_junk()

    def _span(self, shortest, longest):
        start = self.window.start + self.random.uniform(0, 12) * HOUR
        return Window(start, start + self.random.uniform(shortest, longest) * HOUR)

    def _early_run(self):
        span = self._span(1, 12)
        whole_minutes = (moment.replace(second=0, microsecond=0) for moment in (span.start, span.end))
        return self.random.choice([("orders",), ("sgtm",), ("orders", "sgtm")]), Window(*whole_minutes)

    def _time(self, day):
        """Never near midnight, so that a sale's day is plain."""
        return self.first_day + day * DAY + self.random.randrange(15 * 60, 23 * 3600) * SECOND

    def _sale(self, number, at):
        rng = self.random
        price = rng.choice(self.prices) if self.prices else Decimal(rng.randrange(1000, 30000)) / 100
        currency = "SEK" if self.currency == "EUR" and rng.random() < 0.2 else self.currency
        client = f"{rng.randrange(10**9)}.{number}"
        sale = Sale(number, at, price, currency, client, self.storefront, has_declined=rng.random() < 0.1)
        kind = rng.random()
        if kind < 0.15:
            sale.channel, sale.is_visible, sale.has_declined = rng.choice(UNSEEN_CHANNELS), False, False
        elif kind < 0.2:
            sale.status, sale.is_visible = rng.choice(["pending", "voided", "expired"]), False
        elif kind < 0.32:
            sale.status, sale.method = "pending", "Cash on Delivery"
        elif kind < 0.35:
            sale.is_cancelled = True
        return sale

    def value_of(self, sale):
        """What a sound tag sends for the sale, in the buyer's currency."""
        return (sale.subtotal + 5 * self.sends_total) * (10 if sale.currency == "SEK" else 1)

    def _id_of(self, sale):
        return self.spelling.format(number=sale.number, id=shopify.FIRST_ID + sale.number)

    def _token(self):
        return f"c{self.random.getrandbits(64):x}z"

    def _sent(self, sale):
        """The ID, the value and the fault with which the tag sends the sale."""
        fault = next((fault for fault, span in self.faults.items() if sale.at in span), None)
        fault = fault or ("checkout_id" if self.random.random() < self.checkout_ids else None)
        if fault == "stuck_id" and self.prices and sale.is_cancelled:
            # With an earlier sale's ID and price it would be a repeat, and a cancelled order is never recovered.
            fault = None
        if fault == "stuck_id":
            self._stuck_id = self._stuck_id or self._id_of(sale)
        ids = {"checkout_id": self._token(), "no_id": None, "zero_id": "0", "stuck_id": self._stuck_id}
        values = {"cents": 100 * self.value_of(sale), "no_value": None}
        return ids.get(fault, self._id_of(sale)), values.get(fault, self.value_of(sale)), fault

    def _tag(self, sale):
        rng = self.random
        if not sale.is_visible or rng.random() < self.blocked:
            return
        transaction_id, value, fault = self._sent(sale)
        at = sale.at + rng.uniform(2, 40) * SECOND
        client = None if sale.has_declined else f"server.{sale.number}" if self.has_server_cookies else sale.client

        def export(at, transaction_id=transaction_id, client=client, after_runs=0):
            sale.exported.append((after_runs, self._row(at, transaction_id, value, sale.currency, client, fault)))

        def log(at):
            consent = "G100" if sale.has_declined else "G111"
            url = sgtm.purchase_hit(transaction_id, value, cid=sale.client, cu=sale.currency, gcs=consent)
            self.hits.append(sgtm.request_entry(at - SECOND / 10, url, status=rng.choice([200, 200, 503])))

        if rng.random() < 0.8:
            log(at)
        if sale.at in self.outage:
            if rng.random() < 0.3:
                # After the last run only the view can know it, and that needs its ID or its value.
                is_knowable = not fault or (fault != "no_value" and sale.currency != "SEK")
                is_knowable = not sale.is_cancelled if fault == "cents" else is_knowable
                export(at, after_runs=rng.randrange(len(self.runs) + is_knowable))
            return
        export(at)
        mishap = rng.random()
        if mishap < 0.08:
            export(at + rng.choice([0, 10, 25 if fault else 600]) * SECOND)
        elif mishap < 0.12 and client:
            export(at + SECOND, self._token())
        elif mishap < 0.2 and not fault:
            again = at + rng.choice([1 * HOUR, 2 * DAY, 5 * DAY, 6 * DAY + 12 * HOUR])
            export(again, client=rng.choice([client, f"{sale.number}.2"]))
        elif mishap < 0.3 and not fault and sale.at < self.outage.start - HOUR:
            log(self.outage.start + rng.random() * HOUR)

    def _row(self, at, transaction_id, value, currency, client, fault=None):
        ecommerce = {
            "transaction_id": None if fault == "parameter_only" else transaction_id,
            "purchase_revenue": value and float(value),
            "purchase_revenue_in_usd": value and float(value * IN_USD[currency]),
        }
        amount = value and float(value)
        return events.purchase(at, transaction_id, amount, currency, zone=self.zone, user=client, ecommerce=ecommerce)

    def _earlier_shop(self):
        """Months ago, another shop's tag sent the same order numbers."""
        rows = []
        for sale in self.sales:
            value = self.random.choice(self.prices or [sale.subtotal + 1]) + 5 * self.sends_total
            rows.append(self._row(sale.at - 120 * DAY, self._id_of(sale), value, self.currency, f"old.{sale.number}"))
        return rows

    def _add_junk(self):
        marks = [{"ep_debug_mode": "true"}, {"_dbg": 1}, {"tt": "internal"}, {}, {}]
        for index, mark in enumerate(self.random.sample(marks, self.random.randrange(5))):
            url = sgtm.purchase_hit(f"test{index}", 25_000 + index, cid=f"9.{index}", **mark)
            at = self.outage.start + self.random.random() * 2 * HOUR
            self.hits.append(sgtm.request_entry(at, url, status=200 if mark else self.random.choice([200, 403])))

    def export_after(self, runs):
        traffic = [events.event(self.first_day + day * DAY + 12 * HOUR, zone=self.zone) for day in range(DAYS + 7)]
        arrived = [row for sale in self.sales for after_runs, row in sale.exported if after_runs <= runs]
        return [*traffic, *self.earlier_shop, *arrived]

    def _attributes(self, sale):
        if sale.channel in UNSEEN_CHANNELS or not self.has_snippet:
            return {}
        return {"analytics_consent": "denied"} if sale.has_declined else {"ga_client_id": sale.client}

    def orders_source(self, folder, admin):
        """Puts the orders in a file or in the fake Admin API, and returns the config's `orders`."""
        rows = []
        for sale in self.sales:
            total, attributes = f"{sale.subtotal + 5:.2f}", self._attributes(sale)
            cells = {"Source": sale.channel, "Financial_Status": sale.status, "Payment_Method": sale.method}
            cancelled = f"{sale.at + 30 * MINUTE:%Y-%m-%d %H:%M:%S %z}" if sale.is_cancelled else ""
            cells |= {"Currency": self.currency, "Cancelled_at": cancelled}
            rows.append(rows_of(sale.number, sale.at, total, attributes, **cells))
            node = shopify.order(
                sale.number,
                sale.at,
                total,
                currency=self.currency,
                presentment=("SEK", "10") if sale.currency == "SEK" else None,
                attributes=attributes,
                sourceName=sale.channel,
                displayFinancialStatus=sale.status.upper(),
                paymentGatewayNames=[sale.method],
            )
            if sale.is_cancelled:
                shopify.cancel(node, sale.at + 30 * MINUTE)
            admin.orders.append(node)
        return (
            {"csv": write_orders(folder / "orders.csv", rows)}
            if self.source == "csv"
            else {"shopify": shopify.SETTINGS}
        )

    def true_sales(self):
        """The sales that the view should have once all is done, each with its value in USD."""
        for sale in self.sales:
            if sale.exported or (sale.at in self.window and sale.is_visible and not sale.is_cancelled):
                yield sale, self.value_of(sale) * IN_USD[sale.currency]
