"""Which order a purchase belongs to when its ID is absent or fits none: by its buyer, its time and its value."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from gapwatch.core.time import Window
from gapwatch.orders.matching.identity import bare
from gapwatch.orders.matching.lookalikes import Lookalikes
from gapwatch.orders.matching.pairing import Pairing
from gapwatch.orders.matching.repeats import group_repeats
from gapwatch.orders.matching.timing import AT_ONCE, LATEST, NEAR, RELOAD, SAME_MOMENT, TAG_DELAY, between, time_of
from gapwatch.orders.matching.value import bases_of, cents_around, is_other_value, possible_cents
from gapwatch.orders.order import Payment, Purchase

# Time and value alone count once they tie this many purchases to their orders. Fewer may be chance.
FEWEST_BY_VALUE = 3

# The events of one purchase that belongs to no order yet, oldest first.
Stray = list[Purchase]


class Circumstances:
    """Adds to a pairing the purchases that their circumstances tie to an order, and keeps the rest as `strays`."""

    def __init__(self, pairing: Pairing, lookalikes: Lookalikes, covered: Window | None) -> None:
        """Time and value are trusted only for orders in `covered`: elsewhere, the true order may be unknown."""
        self._orders, self._events = pairing.orders, pairing.events
        self._lookalikes, self._covered = lookalikes, covered
        self._open: dict[int, list[int]] = defaultdict(list)
        unmatched = self._pair_by_client(pairing.unmatched)
        misfits = list(self._misfits())
        if unmatched or misfits:
            self._index_open_orders()
        unmatched += self._release(misfits)
        self.strays = self._join_repeats(unmatched, SAME_MOMENT)
        if self.strays:
            self._pair_by_value()
            self._pair_by_time()
            self.strays = self._join_repeats([event for stray in self.strays for event in stray], RELOAD)
        self._paired_by_value = self._index_paired()
        self.strays = [stray for stray in self.strays if not self._join_cookieless_twin(stray)]

    def possible_late_owner(self, purchase: Purchase) -> int | None:
        """The last order of the purchase's value before it, if GA4 lacks that order: it may have come late."""
        earlier = self._open_orders(purchase, LATEST, timedelta())
        if not (earlier and purchase.value and self._covered and purchase.at in self._covered):
            return None
        paired_since = between(self._paired_by_value.get(purchase.value, ()), self._placed(earlier[-1]), purchase.at)
        return None if paired_since else earlier[-1]

    def _placed(self, index: int) -> datetime:
        return self._orders[index].created_at

    def _within(self, indices: Sequence[int], start: datetime, end: datetime) -> Sequence[int]:
        return indices[bisect_left(indices, start, key=self._placed) : bisect_right(indices, end, key=self._placed)]

    def _is_open(self, index: int) -> bool:
        events = self._events[index]
        return not events or all(event.is_refund for event in events)

    def _pair_by_client(self, purchases: Sequence[Purchase]) -> list[Purchase]:
        """Pair each purchase with no ID that fits just one of its client's orders. Returns the others."""
        clients = {event.client_id for event in purchases if event.client_id and not event.transaction_ids}
        by_client: dict[str | None, list[int]] = defaultdict(list)
        theirs = (index for index, order in enumerate(self._orders) if order.client_id in clients)
        for index in sorted(theirs, key=self._placed):
            by_client[self._orders[index].client_id].append(index)
        others = []
        for purchase in purchases:
            own = [] if purchase.transaction_ids else by_client.get(purchase.client_id, [])
            candidates = self._within(own, purchase.at - NEAR, purchase.at + NEAR)
            if candidates and self._lookalikes.has_telling_value(purchase):
                candidates = [index for index in candidates if bases_of(purchase, self._orders[index])]
            if len(candidates) == 1:
                self._events[candidates[0]] += (purchase,)
            else:
                others.append(purchase)
        return others

    def _index_open_orders(self) -> None:
        indices = (index for index in range(len(self._orders)) if self._is_open(index))
        for index in sorted(indices, key=self._placed):
            if self._covered and self._placed(index) in self._covered:
                for cents in possible_cents(self._orders[index]):
                    self._open[cents].append(index)

    def _open_orders(self, purchase: Purchase, before: timedelta, after: timedelta) -> list[int]:
        """The orders of the purchase's value that have no purchase and could be its own, oldest first."""
        if not purchase.value:
            return []
        near = {
            index
            for cents in cents_around(purchase.value)
            for index in self._within(self._open.get(cents, ()), purchase.at - before, purchase.at + after)
        }
        return [
            index
            for index in sorted(near, key=self._placed)
            if self._is_open(index)
            and bases_of(purchase, self._orders[index])
            and not self._lookalikes.is_anothers(purchase, self._orders[index])
        ]

    def _misfits(self) -> Iterator[tuple[int, Purchase]]:
        """The tag's purchases that have an order's ID, but not its time, its value or its buyer."""
        for index, (order, events) in enumerate(zip(self._orders, self._events, strict=True)):
            for event in events:
                if abs(event.at - order.created_at) > AT_ONCE and event.shows_id_format:
                    is_own_buyer = order.client_id and order.client_id == event.client_id
                    if is_other_value(event, order) and not is_own_buyer:
                        yield index, event

    def _release(self, misfits: Sequence[tuple[int, Purchase]]) -> list[Purchase]:
        """Take from their orders the misfits that have another order's time and value: the ID was the last buyer's."""
        released = [(index, event) for index, event in misfits if self._open_orders(event, AT_ONCE, AT_ONCE)]
        for index, event in released:
            self._events[index] = tuple(other for other in self._events[index] if other is not event)
        return [event for _, event in released]

    def _join_repeats(self, purchases: Sequence[Purchase], reload: timedelta) -> list[Stray]:
        """Give to their orders the repeats of purchases that have one. Returns the others, in groups of repeats."""
        if not purchases:
            return []
        clients = {event.client_id for event in purchases} - {None}
        texts = {spelled for event in purchases for text in event.transaction_ids for spelled in (text, bare(text))}
        related = {
            id(event): (event, index)
            for index, events in enumerate(self._events)
            for event in events
            if (event.client_id in clients or not texts.isdisjoint(event.transaction_ids)) and not event.is_refund
        }
        strays = []
        for group in group_repeats([*purchases, *(event for event, _ in related.values())], reload=reload):
            loose = [event for event in group if id(event) not in related]
            if owners := [related[id(event)] for event in group if id(event) in related]:
                for event in loose:
                    self._events[_nearest(owners, event.at)] += (event,)
            else:
                strays.append(loose)
        return strays

    def _pair_by_value(self) -> None:
        """Pair each stray that has the value of just one order nearby, where nothing else competes for either."""
        self._give(self._claims(self._own_orders))
        claims = self._claims(lambda purchase: self._paid_first(self._open_orders(purchase, AT_ONCE, AT_ONCE)))
        claims = self._claims(lambda each: self._paid_first(self._open_orders(each, TAG_DELAY, AT_ONCE))) | claims

        def has_rival(stray: Stray) -> bool:
            return any(index not in claims for index in self._paid_first(self._open_orders(stray[0], NEAR, NEAR)))

        claims = {index: strays for index, strays in claims.items() if not has_rival(strays[0])}
        if len(claims) >= FEWEST_BY_VALUE:
            self._give(claims)

    def _pair_by_time(self) -> None:
        """Pair the strays that have neither ID nor value, where every open order nearby has just one at its time."""
        if not (self._covered and any(map(_is_blank, (stray[0] for stray in self.strays)))):
            return
        unpaired = filter(self._is_open, range(len(self._orders)))
        unpaired_in_order = sorted(
            (index for index in unpaired if self._placed(index) in self._covered), key=self._placed
        )

        def near(purchase: Purchase, reach: timedelta) -> list[int]:
            indices = self._within(unpaired_in_order, purchase.at - reach, purchase.at + reach)
            return self._paid_first(list(indices)) if _is_blank(purchase) else []

        def is_plain(index: int, stray: Stray) -> bool:
            is_anothers = self._orders[index].client_id and stray[0].client_id
            return not is_anothers and all(rival in claims for rival in near(stray[0], NEAR))

        claims = self._claims(lambda purchase: near(purchase, AT_ONCE))
        plain = {index: strays for index, strays in claims.items() if len(strays) == 1 and is_plain(index, strays[0])}
        if len(plain) >= FEWEST_BY_VALUE:
            self._give(plain)

    def _own_orders(self, purchase: Purchase) -> list[int]:
        near = self._open_orders(purchase, NEAR, NEAR) if purchase.client_id else []
        return [index for index in near if self._orders[index].client_id == purchase.client_id]

    def _paid_first(self, indices: list[int]) -> list[int]:
        """The orders without the failed ones, if any is left: a buyer who tries again leaves both."""
        return [index for index in indices if self._orders[index].payment != Payment.FAILED] or indices

    def _claims(self, candidates_of: Callable[[Purchase], list[int]]) -> dict[int, list[Stray]]:
        """Each order that is the one candidate of some strays, unless those are too far apart to be one purchase."""
        claims: dict[int, list[Stray]] = defaultdict(list)
        for stray in self.strays:
            if len(candidates := candidates_of(stray[0])) == 1:
                claims[candidates[0]].append(stray)
        return {index: strays for index, strays in claims.items() if strays[-1][0].at - strays[0][0].at <= SAME_MOMENT}

    def _give(self, claims: dict[int, list[Stray]]) -> None:
        given: set[int] = set()
        for index, strays in claims.items():
            self._events[index] += tuple(event for stray in strays for event in stray)
            given.update(map(id, strays))
        self.strays = [stray for stray in self.strays if id(stray) not in given]

    def _index_paired(self) -> dict[Decimal, list[Purchase]]:
        """The orders' purchases that have the value of some stray, by that value. It also notes their orders."""
        paired: dict[Decimal, list[Purchase]] = {stray[0].value: [] for stray in self.strays if stray[0].value}
        self._owners: dict[int, int] = {}
        for index, events in enumerate(self._events if paired else ()):
            for event in events:
                if event.value in paired and not event.is_refund:
                    paired[event.value].append(event)
                    self._owners[id(event)] = index
        return {value: sorted(events, key=time_of) for value, events in paired.items()}

    def _join_cookieless_twin(self, stray: Stray) -> bool:
        """Give a stray to the order of a like purchase beside it, if no cookie tells them apart and no order fits."""
        first = stray[0]
        if not first.value or self._open_orders(first, NEAR, NEAR):
            return False
        since = first.at - (SAME_MOMENT if first.transaction_ids else NEAR)
        beside = between(self._paired_by_value[first.value], since, first.at + SAME_MOMENT)
        twins = [(event, self._owners[id(event)]) for event in beside if not (event.client_id and first.client_id)]
        if twins:
            self._events[_nearest(twins, first.at)] += tuple(stray)
        return bool(twins)


def _is_blank(purchase: Purchase) -> bool:
    return not (purchase.transaction_ids or purchase.value)


def _nearest(owners: Sequence[tuple[Purchase, int]], moment: datetime) -> int:
    """The order of the purchase that is nearest in time."""
    return min(owners, key=lambda owner: abs(owner[0].at - moment))[1]
