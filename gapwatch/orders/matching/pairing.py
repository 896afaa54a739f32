"""Which order each purchase belongs to, by its transaction ID."""

from collections.abc import Callable, Iterator, Sequence

from gapwatch.core.time import DAY, HOUR
from gapwatch.orders.matching.identity import SEQUENTIAL_FORMATS, formats_of, spellings
from gapwatch.orders.matching.repeats import group_repeats, stuck_ids
from gapwatch.orders.matching.tag_conventions import Example, TagConventions
from gapwatch.orders.matching.timing import ID_LIFETIME, NEAR, SAME_MOMENT
from gapwatch.orders.matching.value import bases_of, is_other_value
from gapwatch.orders.order import Order, Payment, Purchase


class Pairing:
    """Assigns each purchase to the order that its ID spells. Orders are known by their place in `orders`."""

    def __init__(self, orders: Sequence[Order], purchases: Sequence[Purchase]) -> None:
        self.orders = orders
        # Each order's purchases and refunds.
        self.events: list[tuple[Purchase, ...]] = [()] * len(orders)
        # Purchases, with the orders that their ID spells but that they may not belong to.
        self.contested: list[tuple[Purchase, list[int]]] = []
        self.unmatched = [each for each in purchases if not (each.transaction_ids or each.is_refund)]
        ambiguous = self._pair_by_id([purchase for purchase in purchases if purchase.transaction_ids])
        for index, events in enumerate(self.events):
            if len(events) > 1:
                self._release_other_buyers(index)
        self.conventions = TagConventions(self.examples())
        for purchase, candidates in ambiguous:
            self._settle(purchase, candidates)

    def examples(self) -> Iterator[Example]:
        return ((event, order) for order, events in zip(self.orders, self.events, strict=True) for event in events)

    def _pair_by_id(self, purchases: Sequence[Purchase]) -> list[tuple[Purchase, list[int]]]:
        """Pair the purchases that have an ID, and return the ambiguous ones.

        Their IDs spell several orders, or all else about them differs, so they need the tag's conventions.
        """
        owners: dict[str, tuple[int, ...]] = {text: () for each in purchases for text in each.transaction_ids}
        for index, order in enumerate(self.orders):
            for text in owners.keys() & spellings(order).values():
                owners[text] += (index,)
        ambiguous = []
        for purchase in purchases:
            spelled = {index for text in purchase.transaction_ids for index in owners[text]}
            candidates = [index for index in spelled if not _is_another_shops(purchase, self.orders[index])]
            if not candidates:
                self._leave(purchase)
            elif len(candidates) > 1 or _shares_only_the_number(purchase, self.orders[candidates[0]]):
                ambiguous.append((purchase, candidates))
            else:
                self.events[candidates[0]] += (purchase,)
        return ambiguous

    def _leave(self, purchase: Purchase) -> None:
        if not purchase.is_refund:
            self.unmatched.append(purchase)

    def _release_other_buyers(self, index: int) -> None:
        """Take from an order the purchases that carry its ID, but are another buyer's and of another value."""
        order, events = self.orders[index], self.events[index]
        tagged = [event for event in events if not (event.is_refund or event.is_filled)]
        if len({event.value for event in tagged}) < 2:
            return
        groups, is_stuck = group_repeats(tagged), bool(stuck_ids(tagged))

        def fits(event: Purchase) -> bool:
            is_own_value = bool(bases_of(event, order)) and not (is_stuck and abs(event.at - order.created_at) > NEAR)
            return is_own_value or _is_same_buyer(event, order)

        own = [group for group in groups if any(map(fits, group))]
        nearest = min(own or groups, key=lambda group: abs(group[0].at - order.created_at))
        if is_stuck:
            # Of the many buyers under a stuck ID, some have the order's value by chance.
            own = [nearest] if own else []
        else:
            # A tagging server may change both the client ID and the value, but not the time.
            own += [group for group in groups if abs(group[0].at - nearest[0].at) <= SAME_MOMENT]
        kept = {id(event) for group in own for event in group}
        released = {id(event): event for event in tagged if id(event) not in kept}
        self.events[index] = tuple(event for event in events if id(event) not in released)
        self.unmatched += released.values()

    def _settle(self, purchase: Purchase, candidates: list[int]) -> None:
        in_use = self.conventions.id_format.at(purchase.at)
        tests: tuple[Callable[[Order], object], ...] = (
            lambda order: in_use in formats_of(purchase.transaction_ids, order),
            lambda order: abs(order.created_at - purchase.at) <= NEAR,
            lambda order: _is_same_buyer(purchase, order),
            lambda order: bases_of(purchase, order),
            # A payment processor lists each attempt to pay for an order.
            lambda order: order.payment != Payment.FAILED,
        )
        for passes in tests:
            candidates = [index for index in candidates if passes(self.orders[index])] or candidates
        if len(candidates) == 1 and not self._is_plainly_another(purchase, candidates[0]):
            self.events[candidates[0]] += (purchase,)
        else:
            self.contested.append((purchase, candidates))
            self._leave(purchase)

    def _is_plainly_another(self, purchase: Purchase, index: int) -> bool:
        """Whether a purchase has nothing but its number in common with an order, or with the order's purchases."""
        if not _shares_only_the_number(purchase, self.orders[index]):
            return False
        if own := [event for event in self.events[index] if not event.is_refund]:
            return not any(_is_same_buyer(purchase, event) or purchase.value == event.value for event in own)
        return self.conventions.value_basis.usual is not None and not self.conventions.has_odd_values(purchase.at)


def _is_same_buyer(purchase: Purchase, other: Order | Purchase) -> bool:
    return purchase.client_id is not None and purchase.client_id == other.client_id


def _is_sequential(purchase: Purchase, order: Order) -> bool:
    return formats_of(purchase.transaction_ids, order) <= SEQUENTIAL_FORMATS


def _is_another_shops(purchase: Purchase, order: Order) -> bool:
    """Whether the purchase came so long before or after the order that another shop had reached this number.

    The day's grace is for files whose times have lost their zone.
    """
    delay = purchase.at - order.created_at
    is_long_after = delay > ID_LIFETIME and not (purchase.is_refund or _is_same_buyer(purchase, order))
    return (delay < -DAY or is_long_after) and _is_sequential(purchase, order)


def _shares_only_the_number(purchase: Purchase, order: Order) -> bool:
    """Whether the time, the client and the value all say that this is another shop's purchase."""
    return (
        abs(purchase.at - order.created_at) > HOUR
        and not (purchase.is_refund or purchase.is_filled)
        and is_other_value(purchase, order)
        and not _is_same_buyer(purchase, order)
        and _is_sequential(purchase, order)
    )
