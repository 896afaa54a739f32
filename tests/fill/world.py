"""A shop, its export and its clock. The tag tracks an order every four hours, by ID and subtotal."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from operator import attrgetter
from pathlib import Path
from zoneinfo import ZoneInfo

from gapwatch.core.time import DAY, HOUR, MINUTE, from_micros, to_micros
from tests.fakes import events, shopify
from tests.fakes.measurement import SECRET

START = datetime(2026, 9, 15, 15, tzinfo=UTC)
DOCS = Path(__file__).parents[2] / "docs" / "fill.md"


@dataclass
class Sale:
    number: int
    name: str
    at: datetime
    subtotal: int = 40
    consent: str | None = None
    country: str | None = "US"
    ships_to: str | None = None
    client_id: str | None = None
    session_id: str | None = None
    source: str = "web"
    app: str = "Online Store"
    test: bool = False
    status: str = "PAID"
    subscriber: str | None = None
    attributes: dict = field(default_factory=dict)
    presentment: tuple | None = None
    lines: list | None = None
    cancelled_at: datetime | None = None
    refunds: list = field(default_factory=list)

    @property
    def id(self):
        return str(shopify.FIRST_ID + self.number)

    def node(self):
        known = {"analytics_consent": self.consent, "ga_client_id": self.client_id, "ga_session_id": self.session_id}
        plan = {"name": "Monthly"} if self.subscriber else None
        money = partial(shopify.money, presentment=self.presentment)
        tee = shopify.line(
            self.subtotal / 2, 2, "TEE", "USD", self.presentment, title="Tee", vendor=None, sellingPlan=plan
        )
        node = shopify.order(
            self.number,
            self.at,
            f"{self.subtotal + 5}.00",
            presentment=self.presentment,
            country=self.country,
            attributes={key: value for key, value in known.items() if value} | self.attributes,
            name=self.name,
            subtotalPriceSet=money(f"{self.subtotal}.00"),
            totalTaxSet=money("2.00"),
            totalShippingPriceSet=money("3.00"),
            shippingAddress=self.ships_to and {"countryCodeV2": self.ships_to},
            sourceName=self.source,
            app={"name": self.app},
            test=self.test,
            displayFinancialStatus=self.status,
            customer={"id": f"gid://shopify/Customer/{self.subscriber}"},
            lines=self.lines or [tee],
        )
        for at, amount in self.refunds:
            shopify.refund(node, amount, at)
        if self.cancelled_at:
            shopify.cancel(node, self.cancelled_at)
        return node


class World:
    """`last_daily` is the last day with a daily table, by default yesterday. The export lacks all in `silence`."""

    def __init__(self, folder, gapwatch, configure, shopify, ga4, slack):
        self.gapwatch, self._configure = gapwatch, configure
        self.shopify, self.ga4, self.slack = shopify, ga4, slack
        self.shopify.scopes.add("read_customers")
        self.export, self.state = folder / "export", folder / "gapwatch.db"
        self.zone = ZoneInfo("UTC")
        self.last_daily = self.silence = None
        self.views_an_hour = 1
        self.id_of, self.extra_value = attrgetter("id"), 0
        self._written, self._delivered = {}, 0
        self.set_up()
        self.restart(START)

    def set_up(self, *, others=(), endpoints=None, state="gapwatch.db", **keys):
        """A key that is None is left out. `others` are more properties, each with the first one's keys."""
        fill = keys.pop("fill", {})
        entry = {
            "name": "acme",
            "path": "export",
            "property_id": "1",
            "timezone": str(self.zone),
            "measurement_id": "G-ACME",
            "orders": {"shopify": shopify.SETTINGS},
            "fill": None if fill is None else {"api_secret": SECRET} | fill,
        } | keys
        self.name = entry["name"]
        self.config = self._configure(
            {"shopify": self.shopify.url, "measurement_protocol": self.ga4.url} | (endpoints or {}),
            state=state,
            slack={"webhook_url": self.slack.hook()},
            properties=[entry, *(entry | other for other in others)],
        )

    def set_zone(self, name):
        self.zone = ZoneInfo(name)
        self.set_up()

    def restart(self, now):
        self.began = self.now = self._last_regular = now.replace(microsecond=0) - 96 * HOUR
        self.orders, self.events = [], []
        self.wait(96)

    def wait(self, hours):
        self.now += hours * HOUR
        while (at := self._last_regular + 4 * HOUR) <= self.now:
            self._last_regular = at
            self.order(at=at - 10 * MINUTE, tracked=True, subtotal=60, client_id=f"{len(self.orders)}.1")

    def order(self, hours_ago=0, *, at=None, tracked=False, cancelled=None, refunds=(), **facts):
        """`cancelled` is in hours ago too, and `refunds` are pairs of hours ago and an amount."""
        number = 1001 + len(self.orders)
        sale = Sale(number, facts.pop("name", f"#{number}"), at or self._ago(hours_ago), **facts)
        sale.cancelled_at = cancelled and self._ago(cancelled)
        sale.refunds = [(self._ago(hours), amount) for hours, amount in refunds]
        self.orders.append(sale)
        if tracked:
            self.track(sale)
        return sale

    def _ago(self, hours):
        return self.now - timedelta(seconds=round(hours * 3600))

    def track(self, order, *, transaction_id=None, at=None, **columns):
        columns = {"value": float(order.subtotal + self.extra_value), "user": order.client_id or "1.1"} | columns
        self.purchase(at or order.at + MINUTE / 12, transaction_id or self.id_of(order), **columns)

    def retag(self, id_of, extra_value=0):
        """Makes it so that the tag has always sent this ID, and this much over the subtotal."""
        self.id_of, self.extra_value, self.events = id_of, extra_value, []
        for order in self.orders:
            self.track(order)

    def purchase(self, at, transaction_id, value=40.0, **columns):
        self.events.append(events.purchase(at, transaction_id, value, **columns))

    def refund_event(self, at, transaction_id, value, **columns):
        ecommerce = {"transaction_id": transaction_id, "refund_value": value}
        row = events.purchase(at, transaction_id, value, ecommerce=ecommerce, **columns)
        self.events.append(row | {"event_name": "refund"})

    def deliver(self):
        """What was sent to GA4 reaches the export."""
        for body in self.ga4.sent[self._delivered :]:
            (event,) = body["events"]
            add = self.purchase if event["name"] == "purchase" else self.refund_event
            at, params = from_micros(body["timestamp_micros"]), event["params"]
            add(at, params["transaction_id"], params["value"], user=body["client_id"], params={"gapfill": 1})
        self._delivered = len(self.ga4.sent)

    def publish(self):
        """Brings Shopify and the export's files up to date, and returns the time."""
        self.shopify.orders = [order.node() for order in self.orders]
        step = HOUR / self.views_an_hour
        views = [events.event(self.began + step * index) for index in range((self.now - self.began) // step + 1)]
        last_daily = self.last_daily or self.now.astimezone(self.zone).date() - DAY
        tables = defaultdict(list)
        for row in views + self.events:
            at = from_micros(row["event_timestamp"])
            if row["event_timestamp"] <= to_micros(self.now) and not (self.silence and at in self.silence):
                day = at.astimezone(self.zone).date()
                name = f"events_{'' if day <= last_daily else 'intraday_'}{day:%Y%m%d}"
                tables[name].append(row | {"event_date": name[-8:]})
        for name in self._written.keys() - tables.keys():
            (self.export / f"{name}.parquet").unlink()
        for name, rows in tables.items():
            if self._written.get(name) != rows:
                events.write_table(self.export, name, rows)
        self._written = tables
        return self.now

    def lose_state(self):
        self.state.unlink()

    def fill(self, command, *args, code=0):
        if command == "run":
            self.publish()
        return self.gapwatch("fill", command, self.name, *args, at=self.now, code=code)

    def json(self, command, *args, code=0):
        return self.fill(command, *args, "--format", "json", code=code).json

    def run(self, code=0):
        return self.json("run", code=code)

    def history(self, *filters):
        """Each entry's status and reason, by its name."""
        entries = self.json("history", *filters)["entries"]
        return {entry["name"]: ": ".join(filter(None, (entry["status"], entry["reason"]))) for entry in entries}

    def metafield(self, order):
        return self.shopify.metafields.get((f"gid://shopify/Order/{order.id}", "gapwatch", "ga4_status"))
