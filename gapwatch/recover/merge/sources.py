"""What one run has read."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from gapwatch.core.time import Window
from gapwatch.orders.matching.visibility import NOTHING_KNOWN, KnownKinds
from gapwatch.orders.order import Order, Purchase


@dataclass(frozen=True)
class SourceData:
    """What the sources show, of the window and of the time around it."""

    export: Sequence[Purchase] = ()
    # The days whose daily table was read.
    settled_days: Collection[date] = ()
    # None when the config has no orders.
    orders: Sequence[Order] | None = None
    # The time for which `orders` are all the shop's orders.
    covered: Window | None = None
    # Most of GA4's purchases match no order, so an order that matches none may be in GA4 all the same.
    is_unmatchable: bool = False
    known_kinds: KnownKinds = NOTHING_KNOWN
    # Beside Europe's.
    consent_countries: Collection[str] = ()
    sgtm: Sequence[Purchase] = ()
    # The purchase hits that are no buyer's, each with the code of the reason.
    junk: Sequence[tuple[Purchase, str]] = ()
    # Whether the logs would have shown a purchase hit of that time.
    logs_would_show: Callable[[datetime], bool] = lambda _: False
