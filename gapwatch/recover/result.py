"""What a run of `recover` did, and what it could not."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo
from decimal import Decimal

from gapwatch.core.errors import GapwatchError
from gapwatch.core.text import Caveat
from gapwatch.core.time import Window
from gapwatch.orders.matching.match import OrderReason
from gapwatch.orders.matching.totals import by_currency
from gapwatch.recover.transaction import Source, Transaction
from gapwatch.sgtm.hit_reader import LoggedTraffic


@dataclass(frozen=True)
class Recovery:
    """The result of `recover` for one window."""

    name: str
    window: Window
    zone: tzinfo
    is_dry_run: bool
    # What the user calls them. Local files have no view, and the other events are loaded only on request.
    table: str
    view: str | None
    events_table: str | None
    new_events: int
    # The table's rows for the window, oldest first.
    purchases: list[Transaction]
    # The window's orders and sGTM purchases that have no row, by the reason.
    left_out: Counter[OrderReason]
    traffic: LoggedTraffic | None
    # What the sources could not cover.
    warnings: list[Caveat]
    # What could not be done, though all the rest was.
    errors: list[GapwatchError]

    @property
    def recovered(self) -> list[Transaction]:
        return [each for each in self.purchases if each.source is not Source.EXPORT]

    @property
    def by_source(self) -> dict[str, int]:
        counts = Counter(each.source for each in self.purchases)
        return {source.value: counts[source] for source in Source}


def revenue_of(purchases: Iterable[Transaction]) -> dict[str, Decimal]:
    """The purchases' value by currency, which is "" where no source gave one."""
    return by_currency((each.currency or "", each.value) for each in purchases if each.value is not None)
