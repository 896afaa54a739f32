"""What every source of orders is asked, what it answers, and the Shopify conventions that they share."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import Window
from gapwatch.orders.attributes import AttributeReader
from gapwatch.orders.order import Order

DIGITS = re.compile(r"\d+")
UNKNOWN_COUNTRY = "ZZ"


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
    return (channel or "").startswith("subscription_contract") or "subscription recurring order" in tags.lower()


def countries(codes: Iterable[str | None]) -> tuple[str | None, str | None]:
    """The first known country, and a second if there is one."""
    known = list(dict.fromkeys(code.upper() for code in codes if code and len(code) == 2 and code.isalpha()))
    first, second, *_ = [code for code in known if code != UNKNOWN_COUNTRY] + [None, None]
    return first, second
