"""A row of the shadow table."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum

from gapwatch.core.time import Window
from gapwatch.orders.matching.timing import AT_ONCE, NEAR, SAME_MOMENT
from gapwatch.orders.matching.value import TOLERANCE, cents_around
from gapwatch.orders.order import Order, Purchase

# An event's time and value, by which it is known again without an ID.
Moment = tuple[datetime, Decimal | None]


class Source(StrEnum):
    """Where a recovered purchase came from, the most trusted first."""

    EXPORT = "ga4_export"
    SGTM = "sgtm"
    SHOPIFY = "shopify"
    # Another platform's order.
    ORDERS = "orders"

    @classmethod
    def of(cls, order: Order) -> "Source":
        return cls.SHOPIFY if order.is_shopify else cls.ORDERS

    @property
    def is_order(self) -> bool:
        return self in (Source.SHOPIFY, Source.ORDERS)


@dataclass(frozen=True, slots=True, kw_only=True)
class Transaction(Purchase):
    """A purchase as one source tells it, or as all do together.

    It keeps what a later run needs to know it again, even if that run has none of today's sources.
    """

    source: Source
    # The property's local date.
    day: date
    order: Order | None = None
    is_in_sgtm: bool = False
    # Each of the export's rows for it, which the view leaves out.
    export_events: frozenset[Moment] = frozenset()
    # Every value that its purchase might have.
    possible_cents: frozenset[int] = frozenset()
    # When a purchase that GA4 delivers later, with no ID to go by, may be this one. None until it is merged.
    reach: Window | None = None
    # Until then, no other order of the shop's within its reach has its value. None for a row with no order.
    orders_known_until: datetime | None = None
    # The daily table of its export rows has been read again. It links what was known, but proves no purchase.
    is_superseded: bool = False
    # It was written in format 1, whose rules let in too much, and has not been held against the sources since.
    is_unchecked: bool = False

    @property
    def transaction_id(self) -> str | None:
        return self.transaction_ids[0] if self.transaction_ids else None

    @property
    def is_stored(self) -> bool:
        return self.reach is not None

    @property
    def is_revalued(self) -> bool:
        """Whether GA4 has the purchase, but this row's value had to come from another source."""
        if not (self.export_events and self.value):
            return False
        return all(not sent or abs(sent - self.value) > TOLERANCE for _, sent in self.export_events)

    @property
    def moments(self) -> frozenset[Moment]:
        return self.export_events | {(self.at, self.value)}

    def is_within(self, window: Window) -> bool:
        return self.at in window or (self.order is not None and self.order.created_at in window)

    def awaits(self, purchase: Purchase) -> bool:
        """Whether a purchase without this row's ID is the row's all the same. The view applies the same test."""
        if not (self.reach and purchase.at in self.reach):
            return False
        buyers = {self.client_id, purchase.client_id}
        if self.client_id and len(buyers) == 1 and not purchase.transaction_ids and purchase.at <= self.at + NEAR:
            return True
        if not purchase.value or self.possible_cents.isdisjoint(cents_around(purchase.value)):
            return False
        if abs(purchase.at - self.at) <= (AT_ONCE if self.orders_known_until else SAME_MOMENT):
            return True
        is_only_order = self.orders_known_until is not None and purchase.at < self.orders_known_until
        return len(buyers - {None}) < 2 and (is_only_order or not purchase.transaction_ids)
