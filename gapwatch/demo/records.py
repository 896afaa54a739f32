"""What the made-up shop itself knows of its sales: its orders, and its tagging server's log."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode

from gapwatch.core.time import Window, from_micros
from gapwatch.demo.shop import Shop

MEASUREMENT_ID = "G-DEMO123456"
SHIPPING = 5
COUNTRY_CODES = {
    "United States": "US",
    "Canada": "CA",
    "United Kingdom": "GB",
    "Germany": "DE",
    "Australia": "AU",
    "France": "FR",
    "Japan": "JP",
    "Mexico": "MX",
}
SALES = """event_timestamp, ecommerce.transaction_id, ecommerce.purchase_revenue, user_pseudo_id,
           event_params[1].value.int_value, geo.country"""


@dataclass(frozen=True)
class Sale:
    """One sale of the made-up shop."""

    at: datetime
    number: str
    subtotal: float
    client_id: str
    session_id: int
    country: str

    def is_one_in(self, count: int) -> bool:
        return round(self.subtotal * 100) % count == 0


def sales(shop: Shop, window: Window) -> Iterator[Sale]:
    for day in window.days(shop.traffic.zone):
        purchases = shop.events(day).filter("event_name = 'purchase'").project(SALES).order("event_timestamp")
        yield from (sale for at, *rest in purchases.fetchall() if (sale := Sale(from_micros(at), *rest)).at in window)


def write_orders(path: Path, shop: Shop, window: Window) -> None:
    """Write the shop's orders as Shopify's admin exports them, with the attributes of the theme snippet."""
    rows = [
        {
            "Name": f"#{sale.number}",
            "Id": f"67984{sale.number:0>8}",
            "Created at": f"{sale.at.astimezone(shop.traffic.zone):%Y-%m-%d %H:%M:%S %z}",
            "Financial Status": "paid",
            "Currency": "USD",
            "Subtotal": f"{sale.subtotal:.2f}",
            "Shipping": f"{SHIPPING:.2f}",
            "Taxes": "0.00",
            "Total": f"{sale.subtotal + SHIPPING:.2f}",
            "Lineitem quantity": 1,
            "Lineitem name": "Gift box",
            "Lineitem price": f"{sale.subtotal:.2f}",
            "Billing Country": COUNTRY_CODES[sale.country],
            "Note Attributes": _attributes(sale),
            "Cancelled at": "",
            "Source": "web",
        }
        for sale in sales(shop, window)
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(reversed(rows))


def _attributes(sale: Sale) -> str:
    if sale.is_one_in(7):
        return "analytics_consent: denied"
    return f"analytics_consent: granted\nga_client_id: {sale.client_id}\nga_session_id: {sale.session_id}"


def write_log(path: Path, shop: Shop, window: Window) -> None:
    """Write the purchases' request log. A big basket's hit goes in the request's body, which the log leaves out."""
    with path.open("w", encoding="utf-8") as file:
        for sale in sales(shop, window):
            hit = {"v": 2, "tid": MEASUREMENT_ID, "cid": sale.client_id, "sid": sale.session_id, "cu": "USD"}
            hit |= {"gcs": "G100" if sale.is_one_in(7) else "G111"}
            if not (in_body := sale.is_one_in(5)):
                hit |= {"en": "purchase", "ep.transaction_id": sale.number, "epn.value": sale.subtotal}
            request = {
                "requestMethod": "POST" if in_body else "GET",
                "requestUrl": f"https://tags.shop.example/g/collect?{urlencode(hit)}",
                "status": 200,
            }
            print(json.dumps({"timestamp": sale.at.isoformat(), "httpRequest": request}), file=file)
