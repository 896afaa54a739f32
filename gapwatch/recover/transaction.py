"""A row of the shadow table."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum

from gapwatch.core.time import Window
from gapwatch.orders.order import Order, Purchase


class Source(StrEnum):
    """Where a recovered purchase came from, the most trusted first."""

    EXPORT = "ga4_export"
    SGTM = "sgtm"
    SHOPIFY = "shopify"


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
    # The time and value of each of the export's rows for it, by which the view knows those that have no ID.
    export_events: frozenset[tuple[datetime, Decimal | None]] = frozenset()
    # When a purchase that GA4 delivers later, with no ID to go by, may be this one. None until it is merged.
    match_window: Window | None = None
    # From an intraday table, whose daily one has now been read. It links what was known, but proves no purchase.
    is_superseded: bool = False

    @property
    def transaction_id(self) -> str | None:
        return self.transaction_ids[0] if self.transaction_ids else None

    @property
    def is_stored(self) -> bool:
        return self.match_window is not None

    @property
    def moments(self) -> frozenset[tuple[datetime, Decimal | None]]:
        """The times and values by which it is known again without an ID."""
        return self.export_events | {(self.at, self.value)}

    def is_within(self, window: Window) -> bool:
        return self.at in window or (self.order is not None and self.order.created_at in window)
