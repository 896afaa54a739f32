"""Ways for the made-up shop's data to break, each with the findings that it should give."""

from dataclasses import dataclass

from gapwatch.core.time import Window
from gapwatch.demo.shop import Damage

PURCHASES = "event_name = 'purchase'"
# The shop as a real one is: values in dollars too, items, a third of visits direct, and a few purchases with no ID.
SOUND = f"""
    {{'transaction_id': if(hash(event_timestamp) % 20 = 0, '(not set)', ecommerce.transaction_id),
      'purchase_revenue': ecommerce.purchase_revenue, 'purchase_revenue_in_usd': ecommerce.purchase_revenue,
      'unique_items': if({PURCHASES}, 2, NULL)}} AS ecommerce,
    if(hash(user_pseudo_id) % 3 = 0, NULL, collected_traffic_source) AS collected_traffic_source"""


@dataclass(frozen=True)
class Breakage:
    rows: str
    change: str
    finding: dict
    is_added: bool = False

    def during(self, start, end, where="true"):
        return Damage(Window(start, end), f"{self.rows} AND {where}", self.change, self.is_added)


def _ecommerce(change, **finding):
    return Breakage(PURCHASES, f"struct_update(ecommerce, {change}) AS ecommerce", {"event": "purchase"} | finding)


def _missing(change, field):
    return _ecommerce(change, kind="missing_field", field=field)


def _values(value):
    return _ecommerce(f"purchase_revenue := {value}, purchase_revenue_in_usd := {value}", kind="value_shift")


def twice(event, seconds=0.3):
    later = f"event_timestamp + {round(seconds * 1e6)} AS event_timestamp"
    return Breakage(f"event_name = '{event}'", later, {"kind": "duplicated", "event": event}, is_added=True)


def renamed(event, name):
    finding = {"kind": "renamed", "event": event, "renamed_to": name}
    return Breakage(f"event_name = '{event}'", f"'{name}' AS event_name", finding)


def without(event, key):
    change = f"list_filter(event_params, lambda one: one.key != '{key}') AS event_params"
    return Breakage(f"event_name = '{event}'", change, {"kind": "missing_field", "event": event, "field": key})


def _source(source, rows="true"):
    change = f"{{'manual_source': {source}::VARCHAR, 'manual_medium': 'referral'}} AS collected_traffic_source"
    return Breakage(rows, change, {"kind": "attribution_lost"})


NO_VALUE = _missing("purchase_revenue := 0::DOUBLE, purchase_revenue_in_usd := 0::DOUBLE", "value")
NO_ID = _missing("transaction_id := '(not set)'", "transaction_id")
NO_ITEMS = _missing("unique_items := NULL::INT", "items")
NO_CURRENCY = _missing("purchase_revenue_in_usd := NULL::DOUBLE", "currency")
IN_CENTS = _values("ecommerce.purchase_revenue * 100")
ALL_THE_SAME = _values("49::DOUBLE")
NO_SOURCE = _source("NULL")
FROM_PAYPAL = _source("'www.paypal.com'", "hash(user_pseudo_id) % 10 = 0")
NO_USER = Breakage("true", "NULL::VARCHAR AS user_pseudo_id", {"kind": "consent_shift"})
_LEAK = "'https://shop.example/account/jane.doe%40mail.example/orders?email=jane.doe@mail.example'"
_LEAKING_PAGE = f"{{'key': 'page_location', 'value': {{'string_value': {_LEAK}, 'int_value': NULL}}}}"
EMAILS = Breakage(
    "event_name = 'page_view' AND luck < 0.05",
    f"[event_params[1], {_LEAKING_PAGE}] AS event_params",
    {"kind": "personal_data", "field": "page_location"},
)
BOTS = Breakage(
    "event_name IN ('page_view', 'session_start')",
    "'bot' || event_timestamp AS user_pseudo_id, {'country': 'Singapore', 'continent': 'Asia'} AS geo",
    {"kind": "flood", "where": [{"country": "Singapore"}]},
    is_added=True,
)
