"""What a run of `recover` did, and what it could not."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import tzinfo
from decimal import Decimal

from gapwatch.core.errors import GapwatchError
from gapwatch.core.text import Caveat
from gapwatch.core.time import Window
from gapwatch.orders.matching.totals import by_currency
from gapwatch.orders.order import Purchase
from gapwatch.recover.transaction import Source, Transaction
from gapwatch.sgtm.hit_reader import LoggedTraffic


@dataclass(frozen=True)
class Recovery:
    """The result of `recover` for one window."""

    name: str
    window: Window
    zone: tzinfo
    is_dry_run: bool
    is_undo: bool
    # What the user calls them. Local files have no view, and the other events are loaded only on request.
    table: str
    view: str | None
    events_table: str | None = None
    # How many were added or, by an undo, taken out.
    other_events: int = 0
    # The table's rows for the window, oldest first.
    purchases: list[Transaction] = field(default_factory=list)
    # The window's orders and sGTM purchases that have no row, by the reason's code; and those worth a look.
    left_out: Counter[str] = field(default_factory=Counter)
    not_booked: list[tuple[Purchase, str]] = field(default_factory=list)
    # The rows that were taken out of the table, each with the reason's code.
    removed: list[tuple[Transaction, str]] = field(default_factory=list)
    traffic: LoggedTraffic | None = None
    # What the sources could not cover.
    warnings: list[Caveat] = field(default_factory=list)
    # What could not be done, though all the rest was.
    errors: list[GapwatchError] = field(default_factory=list)

    @property
    def recovered(self) -> list[Transaction]:
        return [each for each in self.purchases if each.source is not Source.EXPORT]

    @property
    def restored(self) -> list[Transaction]:
        """The purchases that GA4 has, but with no value or a wrong one."""
        return [each for each in self.purchases if each.source is Source.EXPORT and each.is_revalued]

    @property
    def by_source(self) -> dict[str, int]:
        counts = Counter(each.source for each in self.purchases)
        return {source.value: counts[source] for source in Source if counts[source] or source is not Source.ORDERS}


def revenue_of(purchases: Iterable[Purchase]) -> dict[str, Decimal]:
    """The purchases' value by currency, which is "" where no source gave one."""
    return by_currency((each.currency or "", each.value) for each in purchases if each.value is not None)
