"""What every source of orders is asked, what it answers, and the conventions that they share."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import Window
from gapwatch.orders.attributes import AttributeReader
from gapwatch.orders.matching.visibility import words_of
from gapwatch.orders.order import Order, Payment, Purchase

DIGITS = re.compile(r"\d+")
UNKNOWN_COUNTRY = "ZZ"
RENEWAL_TAG = "subscription recurring order"
# The statuses of Shopify, WooCommerce, Magento and Stripe, as `words_of` spells them.
STATUS_WORDS = {
    Payment.PAID: "paid, authorized, authorised, partially paid, partially refunded, partial refund, processing, "
    "complete, completed, shipped, delivered, fulfilled, succeeded, captured, uncaptured, requires capture, disputed",
    Payment.PENDING: "pending, unpaid, due, overdue, on hold, holded, pending payment, payment pending, "
    "payment review, pending paypal",
    Payment.FAILED: "failed, voided, expired, declined, blocked, incomplete, fraud, suspected fraud, draft, "
    "checkout draft, requires payment method, requires action, requires confirmation",
    Payment.CANCELLED: "cancelled, canceled, trash",
    Payment.REFUNDED: "refunded, closed",
}
PAYMENTS = {word: payment for payment, words in STATUS_WORDS.items() for word in words.split(", ")}


@dataclass(frozen=True)
class OrdersRequest:
    """Which orders to read, and in how much detail."""

    window: Window
    zone: tzinfo
    now: datetime
    attributes: AttributeReader
    # How much more the caller would like on either side of the window, but can do without.
    margin: timedelta = timedelta()
    progress: Progress = unreported
    # Items, refunds and campaigns, which cost more to read.
    with_details: bool = True
    with_customers: bool = False
    # A source that can may leave out the orders that have not changed since.
    changed_since: datetime | None = None
    # GA4's purchases of those days, which can show a file's currency and time zone.
    purchases: Sequence[Purchase] = ()
    # For a file that names no currency, if nothing else shows it.
    currency: str | None = None
    # For a scheduled run, whose every line of output is an email.
    is_quiet: bool = False

    def warn(self, text: str, *values: object) -> None:
        if not self.is_quiet:
            logging.getLogger("gapwatch").warning(text, *values)

    @property
    def span(self) -> Window:
        return self.window.widened(self.margin)


@dataclass(frozen=True)
class FetchedOrders:
    """The orders that a source gave, and the time for which they are complete."""

    # Oldest first.
    orders: list[Order]
    # The part of the span in which the source knows of every order; None if there is none.
    covered: Window | None


def overlap(one: Window, other: Window) -> Window | None:
    start, end = max(one.start, other.start), min(one.end, other.end)
    return Window(start, end) if start < end else None


def from_first_to_last(times: Sequence[datetime], span: Window) -> Window | None:
    """The part of the span between the first order and the last.

    That is all that a copy of the orders can vouch for: it may have been filtered, or have stopped syncing.
    """
    if not times:
        return None
    return overlap(span, Window(min(times), max(times) + timedelta.resolution))


def number_in(name: str) -> str | None:
    """The number in an order's name: 1001, from #1001, EN1001 or 1001-A."""
    return max(reversed(DIGITS.findall(name)), key=len, default=None)


def is_renewal(channel: str | None, tags: str) -> bool:
    """Whether an order renews a subscription. Shopify's own show in the channel, and Recharge's in a tag."""
    return (channel or "").startswith("subscription_contract") or RENEWAL_TAG in tags.lower()


@lru_cache(maxsize=256)
def payment_of(status: str | None) -> str:
    """The Payment that a shop's status means, or the status in lower case if it is none that gapwatch knows."""
    # WooCommerce's database puts "wc-" before each.
    words = words_of(status or "").removeprefix("wc ")
    return PAYMENTS.get(words, words) if words else Payment.PAID


def gateways_of(names: Iterable[str]) -> str | None:
    """An order's payment gateways as one method, the way the admin's CSV writes it."""
    return " + ".join(dict.fromkeys(filter(None, names))) or None


def is_test(flag: object) -> bool:
    """Whether a cell marks a test order."""
    return str(flag).lower() in ("true", "1", "yes", "test")


def countries(codes: Iterable[str | None]) -> tuple[str | None, str | None]:
    """The first known country, and a second if there is one."""
    known = list(dict.fromkeys(code.upper() for code in codes if code and len(code) == 2 and code.isalpha()))
    first, second, *_ = [code for code in known if code != UNKNOWN_COUNTRY] + [None, None]
    return first, second
