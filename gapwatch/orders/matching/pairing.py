"""Which order each purchase belongs to, by its transaction ID or, without one, by its client, time and value."""

from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import datetime

from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.orders.matching.identity import SEQUENTIAL_FORMATS, formats_of, spellings
from gapwatch.orders.matching.tag_conventions import TagConventions
from gapwatch.orders.matching.value import BASES, bases_of
from gapwatch.orders.order import Order, Purchase

# How far from its order a purchase may be when no ID ties the two.
NEAR = 30 * MINUTE
# How long after its order the tag's purchase usually comes, at the most.
TAG_DELAY = 10 * MINUTE
ANY_ORDER = "any order"
ORDER_WITHOUT_CLIENT = "order without a client ID"


class Pairing:
    """Assigns each purchase to its order. Orders are known by their place in `orders`."""

    def __init__(self, orders: Sequence[Order], purchases: Sequence[Purchase]) -> None:
        self.orders = orders
        self.events: dict[int, list[Purchase]] = defaultdict(list)
        # Orders whose ID is on a purchase that may as well be another's.
        self.contested: set[int] = set()
        self.unmatched: list[Purchase] = []
        self._currencies = {order.amounts.currency for order in orders}
        self._currencies |= {order.presentment.currency for order in orders if order.presentment}

        ambiguous = self._pair_by_id([purchase for purchase in purchases if purchase.transaction_ids])
        self.conventions = TagConventions(
            (event, orders[index]) for index, events in self.events.items() for event in events
        )
        for purchase, candidates in ambiguous:
            self._settle(purchase, candidates)
        self._pair_by_client([event for event in purchases if not (event.transaction_ids or event.is_refund)])

    def _pair_by_id(self, purchases: Sequence[Purchase]) -> list[tuple[Purchase, list[int]]]:
        """Pair the purchases that have an ID, and return the ambiguous ones.

        Their IDs spell several orders, or all else about them differs, so they need the tag's conventions.
        """
        owners: dict[str, list[int]] = {text: [] for purchase in purchases for text in purchase.transaction_ids}
        for index, order in enumerate(self.orders):
            for text in owners.keys() & spellings(order).values():
                owners[text].append(index)
        ambiguous = []
        for purchase in purchases:
            spelled = {index for text in purchase.transaction_ids for index in owners[text]}
            candidates = [index for index in spelled if not _is_too_early(purchase, self.orders[index])]
            if not candidates:
                self.unmatched.append(purchase)
            elif len(candidates) > 1 or _shares_only_the_number(purchase, self.orders[candidates[0]]):
                ambiguous.append((purchase, candidates))
            else:
                self.events[candidates[0]].append(purchase)
        return ambiguous

    def _settle(self, purchase: Purchase, candidates: list[int]) -> None:
        in_use = self.conventions.id_format.at(purchase.at)
        tests: tuple[Callable[[Order], object], ...] = (
            lambda order: in_use in formats_of(purchase.transaction_ids, order),
            lambda order: abs(order.created_at - purchase.at) <= NEAR,
            lambda order: order.client_id and order.client_id == purchase.client_id,
            lambda order: bases_of(purchase, order),
        )
        for passes in tests:
            candidates = [index for index in candidates if passes(self.orders[index])] or candidates
        values = self.conventions.value_basis
        values_tell = values.usual is not None and not values.is_erratic
        if len(candidates) == 1 and not (values_tell and _shares_only_the_number(purchase, self.orders[candidates[0]])):
            self.events[candidates[0]].append(purchase)
        elif not purchase.is_refund:
            self.contested.update(candidates)
            self.unmatched.append(purchase)

    def _pair_by_client(self, purchases: Sequence[Purchase]) -> None:
        by_client: dict[str | None, list[int]] = {event.client_id: [] for event in purchases if event.client_id}

        def placed(index: int) -> datetime:
            return self.orders[index].created_at

        for index in sorted((at for at, order in enumerate(self.orders) if order.client_id in by_client), key=placed):
            by_client[self.orders[index].client_id].append(index)
        for purchase in purchases:
            own = by_client.get(purchase.client_id, [])
            first, last = bisect_left(own, purchase.at - NEAR, key=placed), bisect(own, purchase.at + NEAR, key=placed)
            candidates = own[first:last]
            if self._has_telling_value(purchase):
                candidates = [index for index in candidates if bases_of(purchase, self.orders[index])]
            if len(candidates) == 1:
                self.events[candidates[0]].append(purchase)
            else:
                self.unmatched.append(purchase)

    def _has_telling_value(self, purchase: Purchase) -> bool:
        """Whether an order of another value cannot be this purchase."""
        is_comparable = purchase.currency is None or purchase.currency in self._currencies
        return bool(purchase.value) and is_comparable and not self.conventions.value_basis.is_erratic

    def might_be(self, purchases: Iterable[Purchase]) -> Callable[[Order], bool]:
        """A test of whether an order might be one of these purchases, going by all but their IDs."""
        times: dict[Hashable, list[datetime]] = defaultdict(list)
        for purchase in sorted(purchases, key=lambda purchase: purchase.at):
            if purchase.client_id:
                times["client", purchase.client_id].append(purchase.at)
            if purchase.value and self._has_telling_value(purchase):
                for cents in (-1, 0, 1):
                    times[round(100 * purchase.value) + cents].append(purchase.at)
            elif purchase.client_id and self.conventions.client_ids_agree:
                times[ORDER_WITHOUT_CLIENT].append(purchase.at)
            else:
                times[ANY_ORDER].append(purchase.at)

        def test(order: Order) -> bool:
            keys: set[Hashable] = {round(100 * basis.value(order)) for basis in BASES}
            keys |= {ANY_ORDER, ("client", order.client_id) if order.client_id else ORDER_WITHOUT_CLIENT}
            return any(_any_near(times[key], order.created_at) for key in keys if key in times)

        return test if times else lambda _: False


def _any_near(times: Sequence[datetime], moment: datetime) -> bool:
    first = bisect_left(times, moment - NEAR)
    return first < len(times) and times[first] <= moment + NEAR


def _is_sequential(purchase: Purchase, order: Order) -> bool:
    return formats_of(purchase.transaction_ids, order) <= SEQUENTIAL_FORMATS


def _is_too_early(purchase: Purchase, order: Order) -> bool:
    """Whether the purchase came so long before the order that another shop reached this number first.

    The day's grace is for files whose times have lost their zone.
    """
    return order.created_at - purchase.at > DAY and _is_sequential(purchase, order)


def _shares_only_the_number(purchase: Purchase, order: Order) -> bool:
    """Whether the time, the client and the value all say that this is another shop's purchase."""
    return (
        abs(purchase.at - order.created_at) > HOUR
        and not (purchase.is_refund or purchase.is_filled)
        and bool(purchase.value)
        and purchase.currency in (None, *(basis.amounts(order).currency for basis in BASES))
        and not bases_of(purchase, order)
        and not (order.client_id and order.client_id == purchase.client_id)
        and _is_sequential(purchase, order)
    )
