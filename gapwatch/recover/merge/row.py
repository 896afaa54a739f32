"""One transaction's row: each part of it from the best source that has that part."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import tzinfo
from decimal import Decimal
from operator import attrgetter
from typing import TypeVar

from gapwatch.orders.consent import country_needing_consent
from gapwatch.orders.matching.identity import spellings
from gapwatch.orders.matching.item_ids import ItemIds
from gapwatch.orders.matching.match import Matching
from gapwatch.orders.matching.timing import NEAR, time_of
from gapwatch.orders.matching.value import bases_of, is_comparable
from gapwatch.orders.order import Consent, Order
from gapwatch.recover.merge.group import TransactionGroup
from gapwatch.recover.merge.rates import Rates
from gapwatch.recover.merge.reach import Reaches, cents_of_group
from gapwatch.recover.merge.sources import SourceData
from gapwatch.recover.transaction import Source, Transaction

T = TypeVar("T")
TRUST = {source: rank for rank, source in enumerate(Source)}
# A tag may send profit, or leave out shipping, but a value this many times off its order's is a fault.
FAR_OFF = 20


class RowMaker:
    """Makes the rows of one run's groups."""

    def __init__(
        self, groups: Sequence[TransactionGroup], matching: Matching, sources: SourceData, zone: tzinfo
    ) -> None:
        self._matching, self._sources, self._zone = matching, sources, zone
        self._rates, self._reaches = Rates(groups), Reaches(groups, sources.covered)
        self._item_ids = ItemIds(
            (item for event in sources.export if not event.is_filled for item in event.items),
            (item for order in sources.orders or () for item in order.items),
        )
        self._id_uses = Counter(text for each in groups for text in _ids_of(each))
        # The groups whose purchase had no value, or one far off, so that the row has its order's.
        self.revalued: list[TransactionGroup] = []

    def row(self, each: TransactionGroup) -> Transaction:
        told = self.of_order(each.order) if each.order and each.is_order_fresh else None
        ranked = sorted([*each.sightings, *filter(None, [told])], key=_rank)
        best = ranked[0]
        dated = self._dating(each, best)
        priced = self._pricing(each, ranked)
        currency = priced.currency or _first(sighting.currency for sighting in ranked)
        consent = _consent(ranked)
        # `fill` makes a client ID up for an order that has none.
        known = [] if consent is Consent.DENIED else sorted(ranked, key=attrgetter("is_filled"))
        identified = known if consent is Consent.GRANTED else self._without_consent(each, known)
        return Transaction(
            at=dated.at,
            day=dated.day,
            transaction_ids=self._ids(each, ranked),
            value=priced.value,
            value_in_usd=self._in_usd(each, replace(priced, currency=currency, day=dated.day), ranked),
            currency=currency,
            tax=priced.tax,
            shipping=priced.shipping,
            client_id=_first(sighting.client_id for sighting in identified),
            session_id=_first(sighting.session_id for sighting in identified),
            consent=consent,
            campaign=_first(one.campaign for one in sorted(known, key=lambda sighting: not sighting.is_stored)),
            items=_first(sighting.items for sighting in ranked) or (),
            is_filled=best.is_filled,
            is_provisional=best.is_provisional,
            source=Source.of(each.order) if best.is_superseded and each.order else best.source,
            order=each.order,
            is_in_sgtm=each.is_in_sgtm,
            export_events=frozenset(moment for event in each.events for moment in event.export_events),
            possible_cents=cents_of_group(each),
            reach=self._reaches.of(each),
            orders_known_until=self._reaches.orders_known_until(each),
            is_unchecked=told is None and any(row.is_unchecked for row in each.stored),
        )

    def of_order(self, order: Order) -> Transaction:
        """The order as the purchase that the tag would have sent."""
        basis = self._matching.basis_for(order)
        amounts = basis.amounts(order)
        items = map(self._item_ids.as_sent, order.items)
        return Transaction(
            at=order.created_at,
            transaction_ids=(self._matching.transaction_id(order) or order.id or order.name,),
            value=basis.value(order),
            currency=amounts.currency,
            tax=amounts.tax,
            shipping=amounts.shipping,
            client_id=self._matching.conventions.client_id_in_ga4(order),
            session_id=order.session_id,
            consent=order.consent,
            campaign=order.campaign,
            items=tuple(
                one if amounts is order.amounts else replace(one, price=one.presentment_price) for one in items
            ),
            source=Source.of(order),
            day=order.created_at.astimezone(self._zone).date(),
        )

    def _dating(self, each: TransactionGroup, best: Transaction) -> Transaction:
        """The sighting whose time the row takes. A sale is not moved to the day on which its page was opened again."""
        if best.at - each.at <= NEAR:
            return best
        return self.of_order(each.order) if each.order else min(each.events, key=time_of)

    def _pricing(self, each: TransactionGroup, ranked: Sequence[Transaction]) -> Transaction:
        """The sighting whose value the row takes."""
        sound = (one for one in ranked if one.value and (one.source.is_order or not self._is_far_off(one, each.order)))
        priced = next(sound, None) or next((one for one in ranked if one.value is not None), ranked[0])
        if (
            priced.source.is_order
            and priced.value
            and each.events
            and not any(one.export_events for one in each.events)
        ):
            self.revalued.append(each)
        return priced

    def _is_far_off(self, event: Transaction, order: Order | None) -> bool:
        if not (order and order.amounts.total > 0):
            return False
        value: Decimal | None = event.value
        total: Decimal | None = order.amounts.total
        if order.presentment and event.currency == order.presentment.currency:
            total = order.presentment.total
        elif not is_comparable(event, order):
            value = self._rates.in_usd(event.value or Decimal(), event.currency, event.day)
            total = self._rates.in_usd(order.amounts.total, order.amounts.currency, event.day)
        return bool(value and total and not bases_of(event, order) and not total / FAR_OFF < value < total * FAR_OFF)

    def _in_usd(self, each: TransactionGroup, priced: Transaction, ranked: Sequence[Transaction]) -> Decimal | None:
        if priced.value is None:
            return None
        same = (one for one in ranked if one.value == priced.value and one.currency in (None, priced.currency))
        order = each.order if each.is_order_fresh else None
        return _first(one.value_in_usd for one in same) or self._rates.in_usd(
            priced.value, priced.currency, priced.day, order
        )

    def _without_consent(self, each: TransactionGroup, known: list[Transaction]) -> list[Transaction]:
        """The sightings whose IDs may be kept with no record of consent. In Europe, only what GA4 has already."""
        if each.order and country_needing_consent(each.order, self._sources.consent_countries):
            return [one for one in known if one.source is Source.EXPORT and not one.is_superseded]
        return known

    def _ids(self, each: TransactionGroup, ranked: Sequence[Transaction]) -> tuple[str, ...]:
        """The transaction's IDs. An order's row leaves out one that a broken tag gave to other purchases too."""
        texts = tuple(dict.fromkeys(text for sighting in ranked for text in sighting.transaction_ids))
        if not each.order:
            return texts
        own = spellings(each.order).values()
        return tuple(text for text in texts if text in own or self._id_uses[text] <= 1) or (each.order.name,)


def _ids_of(each: TransactionGroup) -> set[str]:
    texts = {text for sighting in each.sightings for text in sighting.transaction_ids}
    return texts.union(spellings(each.order).values()) if each.order else texts


def _rank(each: Transaction) -> tuple[object, ...]:
    """A sort key that puts first the tag's own first purchase, from the most trusted source, as this run saw it."""
    # An order has one time, however each of its sources rounds it.
    trust, at = (len(TRUST), None) if each.source.is_order else (TRUST[each.source], each.at)
    return each.is_superseded, trust, each.is_provisional, each.is_filled, at, each.is_stored


def _first(values: Iterable[T | None]) -> T | None:
    return next(filter(None, values), None)


def _consent(sightings: Iterable[Transaction]) -> Consent:
    consents = {sighting.consent for sighting in sightings}
    if any(consent.withholds_ids for consent in consents):
        return Consent.DENIED
    return Consent.GRANTED if Consent.GRANTED in consents else Consent.UNKNOWN
