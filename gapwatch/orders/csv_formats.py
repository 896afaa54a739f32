"""The order exports that gapwatch knows, and which column of each holds which fact."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from decimal import Decimal

from gapwatch.core.files.spreadsheet import Layout, Sheet
from gapwatch.orders.matching.visibility import UNSEEN_CHANNELS, words_of
from gapwatch.orders.source import RENEWAL_TAG

# Each fact's possible headings. The first that the file has is taken.
Headings = Mapping[str, tuple[str, ...]]

MAX_MEGABYTES, MAX_LINES = 500, 4_000_000
ITEM_FACTS = ("item_sku", "item_name", "item_brand", "item_quantity", "item_price")
# One amount in a text such as "1 234,50 € 1 200,00 €".
AMOUNT_IN_TEXT = re.compile(r"\d(?:[.,'’]?\d|\s(?=\d{3}\b)\d)*")


@dataclass(frozen=True)
class CsvFormat:
    """One kind of orders file. Its facts are named as under `orders.columns`."""

    what: str
    # The headings that it is known by. The first is the order's time.
    required: tuple[str, ...]
    headings: Headings
    # The zone of its times, if that is fixed. Otherwise a time with no offset is the shop's local time.
    zone: tzinfo | None = None
    is_shopify: bool = False
    # Whether its names are order numbers.
    has_numbers: bool = True
    # Turns its rows and cells into those of a plain table of orders.
    tidy: Callable[[Sheet], Sheet] = lambda sheet: sheet

    def layout(self, *, with_items: bool) -> Layout:
        wanted = (names for fact, names in self.headings.items() if with_items or fact not in ITEM_FACTS)
        optional = dict.fromkeys(name for names in wanted for name in names if name not in self.required)
        # Shopify gives each further line item a row, which is of no use without its item.
        continued_by = ("Name", "Total") if self.is_shopify and not with_items else None
        return Layout(self.what, self.required, tuple(optional), MAX_MEGABYTES, MAX_LINES, continued_by)

    def with_mapping(self, mapping: Mapping[str, str]) -> "CsvFormat":
        """The format with the user's own headings, which the file must then have, in place of some of its own."""
        replaced = {name for fact in mapping for name in self.headings.get(fact, ())}
        time = mapping.get("created_at") or self.required[0]
        required = dict.fromkeys([time, *(name for name in self.required if name not in replaced), *mapping.values()])
        mapped = {fact: (name,) for fact, name in mapping.items()}
        return replace(self, required=tuple(required), headings={**self.headings, **mapped})


def _headings(**facts: str) -> Headings:
    return {fact: tuple(names.split("|")) for fact, names in facts.items()}


def _amounts_in(text: str, near: Decimal) -> list[Decimal]:
    """The amounts in a text that is formatted as the shop shows prices. `near` tells 1.250 from 1,250."""
    amounts = []
    for written in AMOUNT_IN_TEXT.findall(text):
        digits, *groups = re.split(r"\D", written)
        whole = Decimal(digits + "".join(groups))
        readings = [whole.scaleb(-len(groups[-1]))] if groups else [whole]
        if groups and len(groups[-1]) == 3:
            readings.append(whole)
        amounts.append(min(readings, key=lambda reading: abs(reading - near)))
    return amounts


def _tidy_woocommerce(sheet: Sheet) -> Sheet:
    """Fold each refund, which has a row of its own under its order's number, into its order."""
    names, formatted = sheet.texts("Order #"), sheet.texts("N. Revenue (formatted)")
    nets = [net or Decimal() for net in sheet.numbers("Net Sales")]
    refunds: dict[str, Decimal] = defaultdict(Decimal)
    for name, net in zip(names, nets, strict=True):
        refunds[name] -= min(net, Decimal())
    # A refund of shipping alone is worth nothing net, and comes after its order.
    placed: dict[str, int] = {}
    times = sheet.times("Date")[0]
    for row in (row for row, net in enumerate(nets) if net >= 0):
        earlier = times[placed.setdefault(names[row], row)]
        if (time := times[row]) and earlier and time < earlier:
            placed[names[row]] = row
    totals, refunded = [""] * len(names), [""] * len(names)
    for name, row in placed.items():
        # After a refund, the text has the total and then what is left of it.
        total, *left = _amounts_in(formatted[row], nets[row]) or [nets[row]]
        totals[row], refunded[row] = f"{total:.4f}", f"{total - left[-1] if left else refunds[name]:.4f}"
    # Any other origin is where a visit to the shop came from.
    offline = re.compile(rf"mobile app|(web )?({'|'.join(UNSEEN_CHANNELS.values())})")
    channels = [origin if offline.fullmatch(words_of(origin)) else "" for origin in sheet.texts("Attribution")]
    return sheet.having({"Total": totals, "Refunded": refunded, "Attribution": channels}).keep(sorted(placed.values()))


def _tidy_magento(sheet: Sheet) -> Sheet:
    """Keep to the base currency: the file names no other, so an amount that may be in the buyer's is left out."""
    totals = zip(*map(sheet.numbers, ("Grand Total (Base)", "Grand Total (Purchased)")), strict=True)
    rates = [base / purchased if base and purchased else Decimal(1) for base, purchased in totals]
    refunds = zip(sheet.numbers("Total Refunded"), rates, strict=True)
    columns = {"Total Refunded": [f"{refund * rate:.2f}" if refund else "" for refund, rate in refunds]}
    for name in ("Subtotal", "Shipping and Handling"):
        columns[name] = [cell if rate == 1 else "" for cell, rate in zip(sheet.texts(name), rates, strict=True)]
    return sheet.having(columns)


def _tidy_stripe(sheet: Sheet) -> Sheet:
    """Mark renewals, and leave out the payments that were begun and never tried, which have no ID."""
    tags = [RENEWAL_TAG if text == "Subscription update" else "" for text in sheet.texts("Description")]
    return sheet.having({"Description": tags}).keep([row for row, cell in enumerate(sheet.texts("id")) if cell])


SHOPIFY = CsvFormat(
    "the Shopify admin's orders export",
    ("Created at", "Name", "Currency", "Total"),
    _headings(
        id="Id",
        name="Name",
        created_at="Created at",
        cancelled_at="Cancelled at",
        status="Financial Status",
        payment_method="Payment Method",
        channel="Source",
        tags="Tags",
        currency="Currency",
        total="Total",
        subtotal="Subtotal",
        tax="Taxes",
        shipping="Shipping",
        refunded="Refunded Amount",
        country="Billing Country",
        other_country="Shipping Country",
        attributes="Note Attributes",
        item_sku="Lineitem sku",
        item_name="Lineitem name",
        item_brand="Vendor",
        item_quantity="Lineitem quantity",
        item_price="Lineitem price",
    ),
    is_shopify=True,
)
WOOCOMMERCE = CsvFormat(
    "WooCommerce's orders report",
    ("Date", "Order #", "Net Sales"),
    _headings(
        name="Order #",
        created_at="Date",
        status="Status",
        payment_method="Payment method",
        channel="Attribution",
        total="Total",
        priced="N. Revenue (formatted)",
        subtotal="Net Sales",
        refunded="Refunded",
    ),
    tidy=_tidy_woocommerce,
)
WOOCOMMERCE_EXTENSION = CsvFormat(
    "a WooCommerce extension's order export",
    ("order_date", "order_number", "order_total"),
    _headings(
        id="order_id",
        name="order_number",
        created_at="order_date",
        status="status|order_status",
        payment_method="payment_method_title|payment_method",
        currency="order_currency",
        total="order_total",
        tax="tax_total",
        shipping="shipping_total",
        refunded="refunded_total",
        country="billing_country",
        other_country="shipping_country",
    ),
)
MAGENTO = CsvFormat(
    "Magento's order grid",
    ("Purchase Date", "ID", "Grand Total (Base)"),
    _headings(
        name="ID",
        created_at="Purchase Date",
        status="Status",
        payment_method="Payment Method",
        total="Grand Total (Base)",
        buyers_total="Grand Total (Purchased)",
        subtotal="Subtotal",
        shipping="Shipping and Handling",
        refunded="Total Refunded",
    ),
    tidy=_tidy_magento,
)
STRIPE = CsvFormat(
    "Stripe's payments export",
    ("Created date (UTC)", "id", "Amount", "Currency"),
    _headings(
        id="id",
        name="order_id (metadata)|order_number (metadata)",
        confirmation_number="PaymentIntent ID",
        checkout_token="Checkout Session ID",
        created_at="Created date (UTC)",
        status="Status",
        payment_method="Payment Source Type",
        test="Mode",
        tags="Description",
        currency="Currency",
        total="Amount",
        refunded="Amount Refunded",
        country="Card Address Country",
        other_country="Shipping Address Country",
    ),
    zone=UTC,
    has_numbers=False,
    tidy=_tidy_stripe,
)
OLDER_STRIPE = STRIPE.with_mapping({"created_at": "Created (UTC)"})
KNOWN = (SHOPIFY, WOOCOMMERCE, WOOCOMMERCE_EXTENSION, MAGENTO, STRIPE, OLDER_STRIPE)


def formats_for(mapping: Mapping[str, str]) -> list[CsvFormat]:
    """The formats that a file may have, given the user's `orders.columns`. The first that fits it is taken."""
    if not mapping:
        return list(KNOWN)
    own = CsvFormat(
        "a file with the headings that orders.columns names", ("created_at",), _headings(created_at="created_at")
    ).with_mapping(mapping)
    is_whole = {"created_at", "total"} <= mapping.keys() and not mapping.keys().isdisjoint({"name", "id"})
    # With every required fact mapped, any file would pass for a known one, unless it has that one's headings too.
    known = [each.with_mapping(mapping) for each in KNOWN]
    if is_whole:
        pairs = zip(known, KNOWN, strict=True)
        return [*(replace(new, required=tuple(dict.fromkeys(new.required + old.required))) for new, old in pairs), own]
    return known
