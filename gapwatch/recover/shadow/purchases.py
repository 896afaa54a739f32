"""The table of purchases: the export's columns, then `source`, then `recovery` for the view and for later runs."""

from datetime import date

from gapwatch.core.time import Window, from_micros, to_micros
from gapwatch.ga4.purchases import CONSENTS, item_of
from gapwatch.orders.order import Amounts, Campaign, Consent, Order, amount_of
from gapwatch.recover.merge.grouping import aliases
from gapwatch.recover.shadow.export_columns import common_columns, item_row, number
from gapwatch.recover.transaction import Source, Transaction
from gapwatch.warehouse.ga4_schema import EVENT_COLUMNS
from gapwatch.warehouse.protocol import Query, Row
from gapwatch.warehouse.table import Column
from gapwatch.warehouse.templates import render

ORDER_NAMES = ("id", "name", "number", "confirmation_number", "checkout_token")
ORDER_AMOUNTS = ("total", "subtotal", "tax", "shipping")
_ORDER = (
    *(Column(name, "STRING") for name in (*ORDER_NAMES, "currency")),
    *(Column(name, "FLOAT64") for name in ORDER_AMOUNTS),
    Column("created_timestamp", "INT64"),
)
_RECOVERY = (
    Column("currency", "STRING"),
    Column("session_id", "STRING"),
    Column("is_provisional", "BOOL"),
    Column("is_filled", "BOOL"),
    Column("is_in_sgtm", "BOOL"),
    # The IDs that the sources gave; and, for the view, those with every other way to spell them.
    Column("transaction_ids", "STRING", repeated=True),
    Column("aliases", "STRING", repeated=True),
    Column("export_events", "STRUCT", True, (Column("event_timestamp", "INT64"), Column("value", "FLOAT64"))),
    Column("reach_start", "INT64"),
    Column("reach_end", "INT64"),
    Column("shop_order", "STRUCT", fields=_ORDER),
)
COLUMNS = (*EVENT_COLUMNS, Column("source", "STRING"), Column("recovery", "STRUCT", fields=_RECOVERY))


def table_query(table_id: str) -> Query:
    return render("recovered_purchases", table=table_id)


def to_row(each: Transaction) -> Row:
    assert each.match_window
    params = {
        "transaction_id": each.transaction_id,
        "value": each.value,
        "currency": each.currency,
        "tax": each.tax,
        "shipping": each.shipping,
    }
    in_usd = number(each.value if each.currency == "USD" else each.value_in_usd)
    campaign = each.campaign or Campaign()
    return common_columns(params, each.client_id, each.session_id, each.consent, each.campaign) | {
        "event_date": f"{each.day:%Y%m%d}",
        "event_timestamp": to_micros(each.at),
        "event_name": "purchase",
        "event_value_in_usd": in_usd,
        "ecommerce": {
            "transaction_id": each.transaction_id,
            "purchase_revenue": number(each.value),
            "purchase_revenue_in_usd": in_usd,
            "tax_value": number(each.tax),
            "shipping_value": number(each.shipping),
            "total_item_quantity": sum(item.quantity for item in each.items) or None,
            "unique_items": len(each.items) or None,
        },
        "items": [item_row(item, True) for item in each.items],
        "session_traffic_source_last_click": {
            "manual_campaign": {"source": campaign.source, "medium": campaign.medium, "campaign_name": campaign.name}
        },
        "source": each.source.value,
        "recovery": {
            "currency": each.currency,
            "session_id": each.session_id,
            "is_provisional": each.is_provisional,
            "is_filled": each.is_filled,
            "is_in_sgtm": each.is_in_sgtm,
            "transaction_ids": each.transaction_ids,
            "aliases": aliases(each),
            "export_events": [
                {"event_timestamp": to_micros(at), "value": number(value)}
                for at, value in sorted(each.export_events, key=lambda event: (event[0], event[1] or 0))
            ],
            "reach_start": to_micros(each.match_window.start),
            "reach_end": to_micros(each.match_window.end),
            "shop_order": each.order and _order_record(each.order),
        },
    }


def _order_record(order: Order) -> Row:
    record = {name: getattr(order, name) for name in ORDER_NAMES}
    record |= {name: number(getattr(order.amounts, name)) for name in ORDER_AMOUNTS}
    return record | {"currency": order.amounts.currency, "created_timestamp": to_micros(order.created_at)}


def from_row(row: Row) -> Transaction:
    recovery = row["recovery"]
    campaign = [row[f"manual_{name}"] for name in ("source", "medium", "campaign_name")]
    return Transaction(
        at=from_micros(row["event_timestamp"]),
        transaction_ids=tuple(recovery["transaction_ids"] or ()),
        value=amount_of(row["purchase_revenue"]),
        value_in_usd=amount_of(row["purchase_revenue_in_usd"]),
        currency=recovery["currency"],
        tax=amount_of(row["tax_value"]),
        shipping=amount_of(row["shipping_value"]),
        client_id=row["user_pseudo_id"],
        session_id=recovery["session_id"],
        consent=CONSENTS.get(row["analytics_storage"], Consent.UNKNOWN),
        campaign=Campaign(*campaign) if any(campaign) else None,
        items=tuple(map(item_of, row["items"] or ())),
        is_filled=recovery["is_filled"],
        is_provisional=recovery["is_provisional"],
        source=Source(row["source"]),
        day=date.fromisoformat(row["event_date"]),
        order=_order(row),
        is_in_sgtm=recovery["is_in_sgtm"],
        export_events=frozenset(
            (from_micros(event["event_timestamp"]), amount_of(event["value"]))
            for event in recovery["export_events"] or ()
        ),
        match_window=Window(from_micros(recovery["reach_start"]), from_micros(recovery["reach_end"])),
    )


def _order(row: Row) -> Order | None:
    record = row["recovery"]["shop_order"]
    if not record or record["name"] is None:
        return None
    total, subtotal, tax, shipping = (amount_of(record[name]) for name in ORDER_AMOUNTS)
    if total is None:
        raise ValueError("an order with no total")
    currency, value = row["recovery"]["currency"], amount_of(row["purchase_revenue"])
    return Order(
        **{name: record[name] for name in ORDER_NAMES},
        created_at=from_micros(record["created_timestamp"]),
        amounts=Amounts(record["currency"], total, subtotal, tax, shipping),
        presentment=Amounts(currency, value) if value and currency and currency != record["currency"] else None,
        client_id=row["user_pseudo_id"],
    )
