"""Whether an order might be a purchase that is not known to be any order's."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from gapwatch.orders.matching.tag_conventions import TagConventions
from gapwatch.orders.matching.timing import AT_ONCE, NEAR, TAG_DELAY, between, time_of
from gapwatch.orders.matching.value import cents_around, possible_cents
from gapwatch.orders.order import Order, Purchase

ANY_ORDER = "any order"
ORDER_WITHOUT_CLIENT = "order without a client ID"
ANY_ORDER_AT_ONCE = "any order at that very time"


class Lookalikes:
    """Compares orders with purchases by all but their IDs, as far as the tag's conventions let those tell."""

    def __init__(self, orders: Sequence[Order], conventions: TagConventions) -> None:
        self._conventions = conventions
        self._currencies = {None, *(order.amounts.currency for order in orders)}
        self._currencies |= {order.presentment.currency for order in orders if order.presentment}

    def has_telling_value(self, purchase: Purchase) -> bool:
        """Whether an order of another value cannot be this purchase."""
        is_comparable = bool(purchase.value) and purchase.currency in self._currencies
        return is_comparable and not self._conventions.has_odd_values(purchase.at)

    def is_anothers(self, purchase: Purchase, order: Order) -> bool:
        """Whether the purchase is plainly another buyer's.

        A new tag may bring new client IDs along with its new format, so the time must differ too.
        """
        clients = {purchase.client_id, order.client_id} - {None}
        is_other_client = self._conventions.client_ids_agree and len(clients) == 2
        return bool(purchase.transaction_ids) and is_other_client and abs(purchase.at - order.created_at) > TAG_DELAY

    def finder(self, purchases: Iterable[Purchase], *, is_wary: bool = False) -> Callable[[Order], Purchase | None]:
        """A function that gives one of these purchases that an order might be, if there is one.

        A purchase with an ID of its own, and no value to go by, counts only at the order's very time, unless `is_wary`.
        """
        by_key: dict[Hashable, list[Purchase]] = defaultdict(list)
        for purchase in sorted(purchases, key=time_of):
            for key in self._keys(purchase, is_wary):
                by_key[key].append(purchase)

        def find(order: Order) -> Purchase | None:
            client = ("client", order.client_id) if order.client_id else ORDER_WITHOUT_CLIENT
            for key in (client, *sorted(possible_cents(order)), ANY_ORDER, ANY_ORDER_AT_ONCE):
                reach = AT_ONCE if key == ANY_ORDER_AT_ONCE else NEAR
                for purchase in between(by_key.get(key, ()), order.created_at - reach, order.created_at + reach):
                    if not self.is_anothers(purchase, order):
                        return purchase
            return None

        return find if by_key else lambda _: None

    def _keys(self, purchase: Purchase, is_wary: bool) -> list[Hashable]:
        keys: list[Hashable] = [("client", purchase.client_id)] if purchase.client_id else []
        if purchase.value and self.has_telling_value(purchase):
            return [*keys, *cents_around(purchase.value)]
        if purchase.transaction_ids and not is_wary:
            return [*keys, ANY_ORDER_AT_ONCE]
        is_client_telling = purchase.client_id and self._conventions.client_ids_agree
        return [*keys, ORDER_WITHOUT_CLIENT if is_client_telling else ANY_ORDER]
