"""The table of purchases: the export's columns, then `source`, then `recovery` for the view and for later runs."""

from datetime import date
from decimal import Decimal

from gapwatch.core.time import Window, from_micros, to_micros
from gapwatch.ga4.purchases import CONSENTS, item_of
from gapwatch.orders.matching.identity import bare, spellings
from gapwatch.orders.order import Amounts, Campaign, Consent, Order, amount_of, cents_of, transaction_ids
from gapwatch.recover.shadow.export_columns import common_columns, item_row, number
from gapwatch.recover.transaction import Source, Transaction
from gapwatch.warehouse.ga4_schema import EVENT_COLUMNS
from gapwatch.warehouse.protocol import Query, Row
from gapwatch.warehouse.table import Column
from gapwatch.warehouse.templates import render

ORDER_NAMES = ("id", "name", "number", "confirmation_number", "checkout_token")
# Since format 2.
ORDER_FACTS = ("channel", "country", "other_country", "is_shopify")
ORDER_AMOUNTS = ("total", "subtotal", "tax", "shipping")
_ORDER = (
    *(Column(name, "STRING") for name in (*ORDER_NAMES, "currency")),
    *(Column(name, "FLOAT64") for name in ORDER_AMOUNTS),
    Column("created_timestamp", "INT64"),
    *(Column(name, "STRING") for name in ("channel", "country", "other_country")),
    Column("is_shopify", "BOOL"),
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
    Column("possible_cents", "INT64", repeated=True),
    Column("orders_known_until", "INT64"),
    Column("is_unchecked", "BOOL"),
)
NEW_IN_FORMAT_2 = "recovery.possible_cents"
COLUMNS = (*EVENT_COLUMNS, Column("source", "STRING"), Column("recovery", "STRUCT", fields=_RECOVERY))


def table_query(table_id: str) -> Query:
    return render("recovered_purchases", table=table_id)


def to_row(each: Transaction) -> Row:
    assert each.reach
    params = {
        "transaction_id": each.transaction_id,
        "value": each.value,
        "currency": each.currency,
        "tax": each.tax,
        "shipping": each.shipping,
    }
    in_usd = number(each.value_in_usd)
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
            "manual_campaign": {"source": campaign.source, "medium": campaign.medium, "campaign_name": campaign.name},
            "cross_channel_campaign": {"default_channel_group": campaign.channel_group},
        },
        "source": each.source.value,
        "recovery": {
            "currency": each.currency,
            "session_id": each.session_id,
            "is_provisional": each.is_provisional,
            "is_filled": each.is_filled,
            "is_in_sgtm": each.is_in_sgtm,
            "transaction_ids": each.transaction_ids,
            "aliases": _aliases(each),
            "export_events": [
                {"event_timestamp": to_micros(at), "value": number(value)}
                for at, value in sorted(each.export_events, key=lambda event: (event[0], event[1] or 0))
            ],
            "reach_start": to_micros(each.reach.start),
            "reach_end": to_micros(each.reach.end),
            "shop_order": each.order and _order_record(each.order),
            "possible_cents": sorted(each.possible_cents),
            "orders_known_until": each.orders_known_until and to_micros(each.orders_known_until),
            "is_unchecked": each.is_unchecked,
        },
    }


def _aliases(row: Transaction) -> list[str]:
    """Every ID under which the transaction may turn up. Without its order, only the ID's prefix can be varied."""
    no_amounts = Amounts("", Decimal())
    stand_ins = [Order(text, f"#{text}", row.at, no_amounts) for text in map(bare, row.transaction_ids)]
    spelled = (text for order in ([row.order] if row.order else stand_ins) for text in spellings(order).values())
    return list(dict.fromkeys((*row.transaction_ids, *spelled)))


def _order_record(order: Order) -> Row:
    record = {name: getattr(order, name) for name in (*ORDER_NAMES, *ORDER_FACTS)}
    record |= {name: number(getattr(order.amounts, name)) for name in ORDER_AMOUNTS}
    return record | {"currency": order.amounts.currency, "created_timestamp": to_micros(order.created_at)}


def from_row(row: Row) -> Transaction:
    """Read a row of either format."""
    recovery = row["recovery"] if "possible_cents" in row["recovery"] else _upgraded(row)
    campaign = [
        row[name] for name in ("manual_source", "manual_medium", "manual_campaign_name", "default_channel_group")
    ]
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
        reach=Window(from_micros(recovery["reach_start"]), from_micros(recovery["reach_end"])),
        possible_cents=frozenset(recovery["possible_cents"]),
        orders_known_until=recovery["orders_known_until"] and from_micros(recovery["orders_known_until"]),
        is_unchecked=recovery["is_unchecked"],
    )


def _upgraded(row: Row) -> Row:
    """A row's `recovery`, from format 1. That took all purchases with one ID for one, so the others are let go."""
    recovery, value = row["recovery"], row["purchase_revenue"]
    ids = transaction_ids(*(recovery["transaction_ids"] or ()))
    had_false_id = recovery["transaction_ids"] and not ids

    def is_own(event: Row) -> bool:
        return event["event_timestamp"] == row["event_timestamp"] or (event["value"] == value and not had_false_id)

    return {
        **recovery,
        "transaction_ids": ids,
        "export_events": list(filter(is_own, recovery["export_events"] or ())),
        "possible_cents": [cents_of(amount_of(value) or Decimal())],
        "orders_known_until": None,
        "is_unchecked": True,
    }


def _order(row: Row) -> Order | None:
    record = row["recovery"]["shop_order"]
    if not record or record["name"] is None:
        return None
    total, subtotal, tax, shipping = (amount_of(record[name]) for name in ORDER_AMOUNTS)
    if total is None:
        raise ValueError("an order with no total")
    currency, value = row["recovery"]["currency"], amount_of(row["purchase_revenue"])
    return Order(
        **{name: record[name] for name in (*ORDER_NAMES, *ORDER_FACTS) if name in record},
        created_at=from_micros(record["created_timestamp"]),
        amounts=Amounts(record["currency"], total, subtotal, tax, shipping),
        presentment=Amounts(currency, value) if value and currency and currency != record["currency"] else None,
        client_id=row["user_pseudo_id"],
    )
