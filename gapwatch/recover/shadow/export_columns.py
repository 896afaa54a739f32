"""What both shadow tables share with the GA4 export. A key that a row leaves out is NULL."""

from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache

from gapwatch.orders.order import Campaign, Consent, Item
from gapwatch.warehouse.protocol import Row

# Raise the version only for a change that an older release would misread, or would lose by rewriting the table.
FORMAT_LABEL = "gapwatch_format"
FORMAT_VERSION = "2"
KNOWN_FORMATS = ("1", FORMAT_VERSION)
ANALYTICS_STORAGE = {Consent.GRANTED: "Yes", Consent.DENIED: "No", Consent.UNKNOWN: None}
LONGEST_INT64 = 18


def number(amount: Decimal | None) -> float | None:
    return None if amount is None else float(amount)


def common_columns(
    params: Mapping[str, str | Decimal | int | None],
    client_id: str | None,
    session_id: str | None,
    consent: Consent,
    campaign: Campaign | None,
) -> Row:
    event_params = [_param(key, value) for key, value in params.items() if value is not None]
    if session_id:
        is_number = session_id.isascii() and session_id.isdecimal() and len(session_id) <= LONGEST_INT64
        event_params.append(_param("ga_session_id", int(session_id) if is_number else session_id))
    row: Row = {
        "event_params": event_params,
        "user_pseudo_id": client_id,
        "privacy_info": {"analytics_storage": ANALYTICS_STORAGE[consent]},
        "platform": "WEB",
    }
    if campaign:
        named = {"source": campaign.source, "medium": campaign.medium, "campaign": campaign.name}
        event_params += [_param(key, value) for key, value in named.items() if value]
        row["collected_traffic_source"] = {
            "manual_source": campaign.source,
            "manual_medium": campaign.medium,
            "manual_campaign_name": campaign.name,
        }
    return row


def _param(key: str, value: str | Decimal | int) -> Row:
    if isinstance(value, str):
        return {"key": key, "value": {"string_value": value}}
    return {"key": key, "value": {"int_value": value} if isinstance(value, int) else {"double_value": float(value)}}


@lru_cache(maxsize=1024)
def item_row(item: Item, is_bought: bool = False) -> Row:
    return {
        "item_id": item.id,
        "item_name": item.name,
        "item_brand": item.brand,
        "item_variant": item.variant,
        "item_category": item.category,
        "price": number(item.price),
        "quantity": item.quantity,
        "item_revenue": number(item.price * item.quantity) if is_bought and item.price is not None else None,
    }
