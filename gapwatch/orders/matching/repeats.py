"""Which purchase events are repeats of one purchase, going by the events alone.

An ID is not an identity for ever: with another buyer and another value it is another purchase. And another ID with the
same buyer, value and moment is the same one. `sql/united_purchases.sql` applies these rules to the rest of the export.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import TypeVar

from gapwatch.orders.matching.identity import bare
from gapwatch.orders.matching.timing import ID_LIFETIME, NEAR, RELOAD, SAME_MOMENT, time_of
from gapwatch.orders.order import Purchase, cents_of

P = TypeVar("P", bound=Purchase)

# One order can show two values, as its total and its subtotal. An ID with this many in one day is stuck in the tag.
VALUES_OF_A_STUCK_ID = 3
FOR_EVER = timedelta.max


def stuck_ids(purchases: Iterable[Purchase]) -> set[str]:
    """The IDs, bare, that a broken tag gives to one buyer after another."""
    values: dict[tuple[str, object], set[int]] = defaultdict(set)
    for purchase in purchases:
        if purchase.value:
            for text in purchase.transaction_ids:
                values[bare(text), purchase.table_day or purchase.at.date()].add(cents_of(purchase.value))
    return {text for (text, _), distinct in values.items() if len(distinct) >= VALUES_OF_A_STUCK_ID}


def group_repeats(purchases: Iterable[P], *, reload: timedelta = RELOAD) -> list[list[P]]:
    """The events of each distinct purchase, oldest first.

    `reload` is how long a buyer's events of one value are the same purchase when one of them has no ID.
    """
    events = sorted(purchases, key=time_of)
    stuck = stuck_ids(events)
    firsts = list(range(len(events)))

    def first_of(index: int) -> int:
        while firsts[index] != index:
            firsts[index] = firsts[firsts[index]]
            index = firsts[index]
        return index

    latest: dict[Hashable, int] = {}
    for index, event in enumerate(events):
        for mark, patience in _marks_sought(event, stuck, reload):
            if mark in latest and event.at - events[latest[mark]].at <= patience:
                earlier, later = sorted((first_of(latest[mark]), first_of(index)))
                firsts[later] = earlier
        latest |= dict.fromkeys(_marks_left(event), index)
    groups: dict[int, list[P]] = defaultdict(list)
    for index, event in enumerate(events):
        groups[first_of(index)].append(event)
    return list(groups.values())


def _facts(event: Purchase) -> tuple[Sequence[str], str | None, int | None]:
    return list(map(bare, event.transaction_ids)), event.client_id, cents_of(event.value) if event.value else None


def _marks_left(event: Purchase) -> Iterator[Hashable]:
    """The keys under which a later repeat can find the event."""
    ids, buyer, cents = _facts(event)
    for text in ids:
        yield from (("id", text), ("id and buyer", text, buyer), ("id and value", text, cents))
    yield "buyer and value", buyer, cents
    if not ids:
        yield "buyer and value, with no id", buyer, cents


def _marks_sought(event: Purchase, stuck: set[str], reload: timedelta) -> Iterator[tuple[Hashable, timedelta]]:
    """The keys of the earlier events that this one would repeat, each with how long ago that may have been."""
    ids, buyer, cents = _facts(event)
    for text in ids:
        if buyer:
            yield ("id and buyer", text, buyer), FOR_EVER
        if text in stuck:
            continue
        yield ("id and value", text, cents), ID_LIFETIME
        # What is not known does not differ.
        yield (("id and value", text, None) if cents else ("id", text)), ID_LIFETIME
        yield (("id and buyer", text, None) if buyer else ("id", text)), SAME_MOMENT
    if buyer and cents:
        yield ("buyer and value", buyer, cents), SAME_MOMENT if ids else reload
        yield ("buyer and value, with no id", buyer, cents), min(reload, NEAR) if ids else reload
    elif buyer:
        yield ("buyer and value", buyer, cents), SAME_MOMENT
    elif not ids:
        yield ("buyer and value, with no id", buyer, cents), SAME_MOMENT
    elif cents and stuck.issuperset(ids):
        yield from ((("id and value", text, cents), SAME_MOMENT) for text in ids)
