"""One transaction's sightings: the records that the export, the logs and earlier runs have of it."""

from dataclasses import dataclass, field
from datetime import datetime

from gapwatch.core.time import Window
from gapwatch.orders.matching.timing import time_of
from gapwatch.orders.order import Order
from gapwatch.recover.transaction import Source, Transaction


@dataclass(slots=True, eq=False)
class TransactionGroup:
    """All the records of one transaction, with its order if that is known."""

    order: Order | None = None
    # False when only an earlier run saw the order.
    is_order_fresh: bool = False
    sightings: list[Transaction] = field(default_factory=list)

    @property
    def events(self) -> list[Transaction]:
        """The sightings that are of a purchase event, not of the order, oldest first."""
        events = (each for each in self.sightings if not (each.source.is_order or each.is_superseded))
        return sorted(events, key=time_of)

    @property
    def stored(self) -> list[Transaction]:
        """Its rows in the table. There are several when earlier runs took it for several transactions."""
        return [each for each in self.sightings if each.is_stored]

    @property
    def is_in_export(self) -> bool:
        return any(each.source is Source.EXPORT and not each.is_superseded for each in self.sightings)

    @property
    def is_in_sgtm(self) -> bool:
        return any(each.is_in_sgtm for each in self.sightings)

    @property
    def at(self) -> datetime:
        """When it was ordered, or else first seen."""
        return self.order.created_at if self.order else min(map(time_of, self.events or self.sightings))

    def is_within(self, window: Window) -> bool:
        """Whether a run for the window is about it: it happened then, or the export or the table has it then."""
        placed = (each for each in self.sightings if each.source is Source.EXPORT or each.is_stored)
        return self.at in window or any(each.at in window for each in placed)
