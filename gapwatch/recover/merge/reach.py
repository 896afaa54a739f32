"""How far from a row a purchase that GA4 delivers later, with no ID to go by, may still be that row's."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal

from gapwatch.core.time import MINUTE, Window, floor
from gapwatch.orders.matching.identity import bare, spellings
from gapwatch.orders.matching.timing import AT_ONCE, LATEST, NEAR
from gapwatch.orders.matching.value import possible_cents
from gapwatch.orders.order import cents_of
from gapwatch.recover.merge.group import TransactionGroup

# A row's value is stored as a whole number of this size at the most.
MOST_CENTS = 2**62


def cents_of_group(each: TransactionGroup) -> frozenset[int]:
    """Every value that the transaction's purchase has had, or might have."""
    cents = possible_cents(each.order) if each.order else set()
    for sighting in each.sightings:
        cents |= sighting.possible_cents | {cents_of(sighting.value or Decimal())}
    return frozenset(one for one in cents if 0 < abs(one) < MOST_CENTS) or frozenset([0])


class Reaches:
    """Gives each transaction its reach, which stops short of any other that has its value, its buyer or its ID."""

    def __init__(self, groups: Sequence[TransactionGroup], covered: Window | None) -> None:
        self._covered = covered
        self._times: dict[Hashable, list[tuple[datetime, int]]] = defaultdict(list)
        # Where the orders are known, a hit that has none is not booked, and may well be its neighbour's own.
        for each in (one for one in groups if not covered or one.order or one.stored or one.is_in_export):
            times = [(at, id(each)) for at in {each.at, *(event.at for event in each.events)}]
            for key in {*cents_of_group(each), *_names(each)}:
                self._times[key] += times
        for times in self._times.values():
            times.sort()

    def orders_known_until(self, each: TransactionGroup) -> datetime | None:
        stored = [row.orders_known_until for row in each.stored if row.orders_known_until]
        if each.is_order_fresh and self._covered:
            # The next order's purchase may come just before that order does.
            return min(floor(self._covered.end, MINUTE) - AT_ONCE, each.at + LATEST)
        return min(stored, default=None)

    def of(self, each: TransactionGroup) -> Window:
        at = each.at
        if any(event.export_events and not event.is_provisional for event in each.events):
            start, end = at - AT_ONCE, at + AT_ONCE
        elif each.order:
            start, end = at - AT_ONCE, max(at + NEAR, self.orders_known_until(each) or at)
        else:
            start, end = at - NEAR, at + NEAR
        cents = {one + step for one in cents_of_group(each) for step in range(-2, 3)}
        for key in (cents | set(_names(each))) & self._times.keys():
            before, after = self._others_around(key, each)
            start = max(start, before + (at - before) / 2) if before else start
            end = min(end, max(after - AT_ONCE, at + (after - at) / 2)) if after else end
        # An earlier run may have known of orders that this one does not.
        for stored in () if each.is_order_fresh else filter(None, (row.reach for row in each.stored)):
            start, end = max(start, stored.start), min(end, stored.end)
        return Window(start, end)

    def _others_around(self, key: Hashable, each: TransactionGroup) -> Iterator[datetime | None]:
        """The times of the last other transaction with this key up to the group's own, and of the first after."""
        times = self._times[key]
        place = bisect_right(times, each.at, key=lambda pair: pair[0])
        for places in (range(place - 1, -1, -1), range(place, len(times))):
            yield next((times[index][0] for index in places if times[index][1] != id(each)), None)


def _names(each: TransactionGroup) -> Iterator[Hashable]:
    """The transaction's buyers and IDs."""
    buyers = (each.order and each.order.client_id, *(sighting.client_id for sighting in each.sightings))
    yield from (("buyer", buyer) for buyer in buyers if buyer)
    texts = [text for sighting in each.sightings for text in sighting.transaction_ids]
    yield from map(bare, (*texts, *(spellings(each.order).values() if each.order else ())))
