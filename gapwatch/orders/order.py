"""A shop's orders, and the purchases that GA4 or its tagging server saw. Neither holds a buyer's personal details."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from enum import StrEnum

# GA4's own word for no ID, and what a tag sends when its variable is not set.
NO_ID = frozenset({"", "(not set)", "undefined", "null"})
# What broken tags send as every purchase's transaction ID, in lower case.
NO_TRANSACTION_ID = NO_ID | {"0", "-1", "false", "true", "nan", "none", "n/a", "not set", "[object object]"}
# ISO's code for none.
NO_CURRENCY = "XXX"
CENT = Decimal("0.01")
MILLIONTH = Decimal("0.000001")


class Consent(StrEnum):
    """The buyer's answer on analytics."""

    GRANTED = "granted"
    DENIED = "denied"
    # There is no record.
    UNKNOWN = "unknown"
    # There is a record, in a word that gapwatch does not know. It may well be a refusal.
    UNCLEAR = "unclear"

    @property
    def withholds_ids(self) -> bool:
        return self in (Consent.DENIED, Consent.UNCLEAR)


class Payment(StrEnum):
    """Where an order's payment stands."""

    # Or authorised, or paid or refunded in part.
    PAID = "paid"
    PENDING = "pending"
    # Or voided, or expired.
    FAILED = "failed"
    CANCELLED = "cancelled"
    REFUNDED = "refunded"


@dataclass(frozen=True, slots=True)
class Item:
    """One line of an order or a purchase."""

    id: str | None
    name: str | None
    quantity: int
    # For one unit, after discounts where the source knows them.
    price: Decimal | None
    variant: str | None = None
    brand: str | None = None
    category: str | None = None
    # `price` in the buyer's currency, where the source has it.
    presentment_price: Decimal | None = None


@dataclass(frozen=True, slots=True)
class Campaign:
    """Where a visit came from."""

    source: str | None = None
    medium: str | None = None
    name: str | None = None
    # GA4's default channel group, such as Paid Search. Only the export knows it.
    channel_group: str | None = None


@dataclass(frozen=True, slots=True)
class Refund:
    """Money given back on an order."""

    id: str
    created_at: datetime | None
    # In the shop's currency.
    amount: Decimal


@dataclass(frozen=True, slots=True)
class Amounts:
    """An order's sums in one currency."""

    currency: str
    total: Decimal
    subtotal: Decimal | None = None
    tax: Decimal | None = None
    shipping: Decimal | None = None


@dataclass(frozen=True, slots=True)
class Order:
    """A shop's order, from any source."""

    # None when the source has none. IDs are text: never compare them as numbers.
    id: str | None
    name: str
    created_at: datetime
    # In the shop's currency.
    amounts: Amounts
    # In the buyer's currency, where the source has it.
    presentment: Amounts | None = None
    number: str | None = None
    confirmation_number: str | None = None
    checkout_token: str | None = None
    # Its number or ID inside a text of the tag's own, such as ACME-1001. Matching learns it; no source has it.
    affixed_id: str | None = None
    # The source had an ID, which a spreadsheet has rounded.
    is_id_lost: bool = False
    is_shopify: bool = True
    cancelled_at: datetime | None = None
    # A Payment, or the shop's own word if it is none that gapwatch knows.
    payment: str = Payment.PAID
    payment_method: str | None = None
    # The sum of its refunds, in the shop's currency. None if there were none, or the source does not say.
    refunded: Decimal | None = None
    is_test: bool = False
    # Shopify's `sourceName`, and the name of the app that made the order.
    channel: str | None = None
    app_name: str | None = None
    is_renewal: bool = False
    # Links a renewal to its first order: a hash, never the customer's own ID.
    customer_key: str | None = None
    # The billing country, else the shipping one; `other_country` is the shipping one where they differ.
    country: str | None = None
    other_country: str | None = None
    client_id: str | None = None
    session_id: str | None = None
    consent: Consent = Consent.UNKNOWN
    campaign: Campaign | None = None
    items: tuple[Item, ...] = ()
    refunds: tuple[Refund, ...] = ()

    @property
    def is_cancelled(self) -> bool:
        return self.cancelled_at is not None or self.payment == Payment.CANCELLED

    @property
    def is_fully_refunded(self) -> bool:
        return self.payment == Payment.REFUNDED or bool(self.refunded and self.refunded >= self.amounts.total)


@dataclass(frozen=True, slots=True)
class Purchase:
    """One `purchase` or `refund` event, from the export or from sGTM's logs."""

    at: datetime
    # `ecommerce.transaction_id` first, then the parameter if it differs. Empty for NULL, "(not set)" and the like.
    transaction_ids: tuple[str, ...]
    value: Decimal | None = None
    currency: str | None = None
    tax: Decimal | None = None
    shipping: Decimal | None = None
    client_id: str | None = None
    session_id: str | None = None
    consent: Consent = Consent.UNKNOWN
    campaign: Campaign | None = None
    items: tuple[Item, ...] = ()
    is_refund: bool = False
    # Sent by `gapwatch fill`: it has the parameter `gapfill=1`.
    is_filled: bool = False
    # Read from an intraday table, which the daily one will replace.
    is_provisional: bool = False
    # The local date of the export table that it was read from.
    table_day: date | None = None
    # GA4's own conversion.
    value_in_usd: Decimal | None = None

    @property
    def shows_id_format(self) -> bool:
        """Whether it is a purchase with an ID, from the shop's own tag."""
        return bool(self.transaction_ids) and not (self.is_filled or self.is_refund)


def transaction_ids(*written: str | None) -> tuple[str, ...]:
    """The distinct IDs among those that GA4 holds for one event, in the same order."""
    texts = (text.strip() for text in written if text)
    return tuple(dict.fromkeys(text for text in texts if text.lower() not in NO_TRANSACTION_ID))


def cents_of(amount: Decimal) -> int:
    """An amount as a whole number, by which equal amounts are looked up."""
    return round(100 * amount)


def amount_of(number: object) -> Decimal | None:
    """A number as money: at least two decimals, and none of a float's noise. None if it is not a sum of money."""
    if number is None:
        return None
    try:
        exact = Decimal(str(number)).quantize(MILLIONTH)
    except InvalidOperation:
        return None
    if exact.is_nan():
        return None
    in_cents = exact.quantize(CENT)
    return in_cents if in_cents == exact else exact.normalize()
