"""Where each fact about an order is, in a table that Fivetran, Airbyte or the user's own pipeline wrote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gapwatch.warehouse.table import Column

Candidates = Mapping[str, Sequence[str]]


def _money(name: str, shopify_name: str) -> Candidates:
    return {
        name: (shopify_name, f"{shopify_name}_set_shop_amount", f"{shopify_name}_set.shop_money.amount", name),
        f"presentment_{name}": (f"{shopify_name}_set_pres_amount", f"{shopify_name}_set.presentment_money.amount"),
    }


# The first that the table has is taken. REST's `number` is 1,000 less than the order's, so it is not among them.
ORDER: Candidates = {
    **{name: (name,) for name in ("id", "name", "confirmation_number", "checkout_token", "created_at", "cancelled_at")},
    **{name: (name,) for name in ("test", "tags", "line_items", "updated_at")},
    **_money("total", "total_price"),
    **_money("subtotal", "subtotal_price"),
    **_money("tax", "total_tax"),
    **_money("shipping", "total_shipping_price"),
    "refunded": ("total_refunded_set_shop_amount", "total_refunded_set.shop_money.amount"),
    "status": ("financial_status", "display_financial_status", "status"),
    "payment_method": ("payment_gateway_names", "payment_method", "gateway"),
    "landing_site": ("landing_site", "landing_site_base_url"),
    "number": ("order_number",),
    "channel": ("source_name",),
    "currency": ("total_price_set_shop_currency_code", "currency", "currency_code"),
    "presentment_currency": ("total_price_set_pres_currency_code", "presentment_currency"),
    "country": ("billing_address_country_code", "billing_address_country_code_v_2", "billing_address.country_code"),
    "other_country": (
        "shipping_address_country_code",
        "shipping_address_country_code_v_2",
        "shipping_address.country_code",
    ),
    "client_id": ("ga_client_id",),
    "session_id": ("ga_session_id",),
    "consent": ("analytics_consent",),
    "attributes": ("note_attributes",),
    "deleted": ("_fivetran_deleted",),
}
# A table whose total is in one of these came from Shopify.
SHOPIFY_TOTAL = "total_price"
# Fivetran's tables beside `order`.
ATTRIBUTE_TABLES = ("order_custom_attribute", "order_note_attribute")
ATTRIBUTE: Candidates = {
    "order_id": ("order_id",),
    "name": ("key", "name"),
    "value": ("value",),
    "deleted": ("_fivetran_deleted",),
}
# The landing page's parameters, as names and values.
URL_TAG_TABLES = ("order_url_tag",)
TAG_TABLES = ("order_tag",)
LINE_TABLES = ("order_line",)
LINE: Candidates = {
    **{name: (name,) for name in ("order_id", "sku", "variant_title", "vendor", "quantity")},
    "total_discount": ("total_discount", "total_discount_set_shop_amount"),
    "line_total": ("original_total_set_shop_amount",),
    "title": ("title", "name"),
    "price": ("price", "original_unit_price_set_shop_amount"),
    "deleted": ("_fivetran_deleted",),
}


@dataclass(frozen=True)
class ColumnLocation:
    """Where a value is in a table's row, and its type."""

    steps: tuple[str, ...]
    # The rest of the way, where the last step is JSON.
    json_path: str | None
    type: str


def locate(path: str, columns: Sequence[Column]) -> ColumnLocation | None:
    """Find a dotted path among the columns, through records and into JSON, in any letter case."""
    first, _, rest = path.partition(".")
    column = next((column for column in columns if column.name.lower() == first.lower()), None)
    if column is None or (rest and column.repeated):
        return None
    if not rest:
        return ColumnLocation((column.name,), None, column.type)
    if column.type in ("JSON", "STRING"):
        return ColumnLocation((column.name,), f"$.{rest}", "STRING")
    inner = locate(rest, column.fields)
    return inner and ColumnLocation((column.name, *inner.steps), inner.json_path, inner.type)


def locate_all(candidates: Candidates, columns: Sequence[Column]) -> dict[str, ColumnLocation]:
    found = {
        name: next(filter(None, (locate(path, columns) for path in paths)), None) for name, paths in candidates.items()
    }
    return {name: located for name, located in found.items() if located}
