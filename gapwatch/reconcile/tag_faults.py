"""Faults in what the tag sends, which change how all of a reconciliation should be read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from gapwatch.core.time import Window
from gapwatch.orders.matching.match import Match, Matching
from gapwatch.orders.matching.stretches import find_stretches
from gapwatch.orders.matching.tag_conventions import IN_CENTS
from gapwatch.orders.matching.value import bases_if_rescaled, is_other_value
from gapwatch.orders.order import Purchase

FEWEST_PURCHASES = 3


class PurchaseFault(StrEnum):
    """What can be wrong with a purchase."""

    IDS_MISSING = "ids_missing"
    IDS_UNKNOWN = "ids_unknown"
    VALUES_MISSING = "values_missing"
    VALUES_TOO_HIGH = "values_100_times_too_high"
    VALUES_TOO_LOW = "values_100_times_too_low"
    VALUES_DIFFER = "values_differ"


class TagFault(NamedTuple):
    """A fault that most purchases have, in the window or in a stretch that reaches into it."""

    fault: PurchaseFault
    # How many of the window's purchases have it, and how many there are.
    purchases: int
    of: int
    # None if it was there already when the days that were read began.
    since: datetime | None
    # The last purchase that has it. None if they still do when the days that were read end.
    until: datetime | None


def find_tag_faults(matching: Matching, window: Window) -> list[TagFault]:
    seen = sorted(_purchases(matching), key=lambda pair: pair[0])
    inside = [faults for at, faults in seen if at in window]
    found = []
    for fault, count in Counter(fault for faults in inside for fault in faults).items():
        if count < FEWEST_PURCHASES:
            continue
        stretches = find_stretches([1 if fault in faults else -1 for _, faults in seen])
        near = [each for each in stretches if seen[each[0]][0] < window.end and window.start <= seen[each[-1]][0]]
        if near or 2 * count > len(inside):
            faulty = [index for index, (_, faults) in enumerate(seen) if fault in faults]
            first, last = (near[0][0], near[-1][-1]) if near else (faulty[0], faulty[-1])
            until = seen[last][0] if len(seen) - last > FEWEST_PURCHASES else None
            found.append(TagFault(fault, count, len(inside), seen[first][0] if first else None, until))
    return sorted(found, key=lambda each: list(PurchaseFault).index(each.fault))


def _purchases(matching: Matching) -> Iterator[tuple[datetime, Sequence[PurchaseFault]]]:
    """The time and the faults of each distinct purchase from the tag."""
    for each in matching.matches:
        if first := next((event for event in each.purchases if not event.is_filled), None):
            yield first.at, tuple(_faults(first, each))
    for first, *_ in matching.strays:
        if not first.is_filled:
            yield first.at, tuple(_faults(first, None))


def _faults(purchase: Purchase, match: Match | None) -> Iterator[PurchaseFault]:
    if not purchase.transaction_ids:
        yield PurchaseFault.IDS_MISSING
    elif match and not match.is_matched_by_id:
        yield PurchaseFault.IDS_UNKNOWN
    if not purchase.value:
        if match is None or match.order.amounts.total:
            yield PurchaseFault.VALUES_MISSING
    elif match and is_other_value(purchase, match.order):
        scales = {PurchaseFault.VALUES_TOO_HIGH: IN_CENTS, PurchaseFault.VALUES_TOO_LOW: 1 / IN_CENTS}
        scaled = (fault for fault, factor in scales.items() if bases_if_rescaled(purchase, match.order, factor))
        yield next(scaled, PurchaseFault.VALUES_DIFFER)
