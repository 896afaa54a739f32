"""The shadow table's rows, from what the sources show now and what the table holds already."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date, datetime, tzinfo
from operator import attrgetter
from typing import TypeVar

from gapwatch.core.time import Window
from gapwatch.orders.matching.match import FEWEST_STRAYS, IdFit, Matching, OrderReason, exclusion
from gapwatch.orders.matching.pairing import NEAR
from gapwatch.orders.order import Consent, Item, Order, Purchase
from gapwatch.recover.merge.group import TransactionGroup
from gapwatch.recover.merge.grouping import group
from gapwatch.recover.transaction import Source, Transaction

T = TypeVar("T")
TRUST = {source: rank for rank, source in enumerate(Source)}
_purchase_fields = attrgetter(*(field.name for field in fields(Purchase)))


@dataclass(frozen=True)
class SourceData:
    """What the sources show, of the window and of the time around it."""

    orders: Sequence[Order] = ()
    export: Sequence[Purchase] = ()
    sgtm: Sequence[Purchase] = ()
    # The days whose daily table was read.
    settled_days: Collection[date] = ()
    # The time for which `orders` are all the shop's orders.
    covered: Window | None = None
    # Most of GA4's purchases match no order, so an order that matches none may be in GA4 all the same.
    is_unmatchable: bool = False


@dataclass(frozen=True)
class MergeResult:
    """The table's new rows, and what was left out of it."""

    # The whole table, oldest first.
    rows: list[Transaction]
    # The window's orders and sGTM purchases that have no row, by the reason.
    left_out: Counter[OrderReason]
    # False when rows came from orders with no purchase to show the shop's ID format or value basis.
    is_learned: bool


def merge(stored: Sequence[Transaction], sources: SourceData, window: Window, zone: tzinfo) -> MergeResult:
    """Merge the sources into one row for each transaction that is in the window or in the table already."""
    fresh = [_sighted(each, Source.EXPORT, zone) for each in sources.export if not each.is_refund]
    fresh += [_sighted(each, Source.SGTM, zone) for each in sources.sgtm]
    stored = [_superseded(row) if row.is_provisional and row.day in sources.settled_days else row for row in stored]
    groups, matching = group(sources.orders, stored, fresh)
    fit = matching.fit(sources.covered) if sources.covered else IdFit(0, 0)
    is_unmatchable = sources.is_unmatchable or (not fit.matched and fit.unmatched >= FEWEST_STRAYS)
    kept: list[TransactionGroup] = []
    elsewhere: list[datetime] = []
    left_out: Counter[OrderReason] = Counter()
    for each in groups:
        is_stored = any(sighting.is_stored for sighting in each.sightings)
        is_inside = (each.order and each.order.created_at in window) or any(s.at in window for s in each.sightings)
        if not (is_stored or is_inside):
            elsewhere += [sighting.at for sighting in each.sightings if sighting.source is Source.EXPORT]
        elif reason := _objection(each, is_unmatchable and not is_stored):
            left_out.update([reason] if is_inside else [])
        elif each.order or each.events:
            kept.append(each)
    elsewhere.sort()
    rows = sorted((_row(each, matching, elsewhere, zone) for each in kept), key=lambda row: row.at)
    is_learned = bool(matching.id_format.usual and matching.value_basis.usual)
    return MergeResult(rows, left_out, is_learned or all(each.events or not each.is_order_fresh for each in kept))


def _sighted(purchase: Purchase, source: Source, zone: tzinfo) -> Transaction:
    return Transaction(
        *_purchase_fields(purchase),
        source=source,
        day=purchase.table_day or purchase.at.astimezone(zone).date(),
        is_in_sgtm=source is Source.SGTM,
        export_events=frozenset([(purchase.at, purchase.value)] if source is Source.EXPORT else []),
    )


def _superseded(row: Transaction) -> Transaction:
    """A provisional row, once its day's daily table has been read.

    If the daily table lacks the purchase, the row rests on whichever other source had it.
    """
    if row.is_in_sgtm:
        return replace(row, source=Source.SGTM, is_provisional=False)
    return replace(row, is_superseded=True, is_provisional=False)


def _objection(each: TransactionGroup, is_unmatchable: bool) -> OrderReason | None:
    if each.is_in_export:
        return None
    if each.order and (excluded := exclusion(each.order)):
        return excluded
    return OrderReason.UNMATCHABLE if is_unmatchable and not each.events else each.may_be_duplicate


def _of_order(order: Order, matching: Matching, zone: tzinfo) -> Transaction:
    basis = matching.basis_for(order)
    amounts = basis.amounts(order)
    return Transaction(
        at=order.created_at,
        transaction_ids=(matching.transaction_id(order) or order.id or order.name,),
        value=basis.value(order),
        currency=amounts.currency,
        tax=amounts.tax,
        shipping=amounts.shipping,
        client_id=order.client_id,
        session_id=order.session_id,
        consent=order.consent,
        campaign=order.campaign,
        items=order.items if amounts is order.amounts else tuple(map(_in_buyers_currency, order.items)),
        source=Source.SHOPIFY,
        day=order.created_at.astimezone(zone).date(),
    )


def _in_buyers_currency(item: Item) -> Item:
    return replace(item, price=item.presentment_price)


def _rank(each: Transaction) -> tuple[object, ...]:
    """A sort key that puts first the tag's own first purchase, from the most trusted source, as this run saw it."""
    # An order has one time, however each of its sources rounds it.
    at = None if each.source is Source.SHOPIFY else each.at
    return each.is_superseded, TRUST[each.source], each.is_provisional, each.is_filled, at, each.is_stored


def _first(values: Iterable[T | None]) -> T | None:
    return next(filter(None, values), None)


def _row(each: TransactionGroup, matching: Matching, elsewhere: Sequence[datetime], zone: tzinfo) -> Transaction:
    told = [_of_order(each.order, matching, zone)] if each.order and each.is_order_fresh else []
    ranked = sorted(each.sightings + told, key=_rank)
    best = ranked[0]
    priced = next((sighting for sighting in ranked if sighting.value is not None), best)
    consents = {sighting.consent for sighting in ranked}
    is_denied = Consent.DENIED in consents
    # `fill` makes a client ID up for an order that has none.
    known = [] if is_denied else sorted(ranked, key=attrgetter("is_filled"))
    return Transaction(
        at=best.at,
        transaction_ids=tuple(dict.fromkeys(text for sighting in ranked for text in sighting.transaction_ids)),
        value=priced.value,
        value_in_usd=priced.value_in_usd,
        currency=priced.currency or _first(sighting.currency for sighting in ranked),
        tax=priced.tax,
        shipping=priced.shipping,
        client_id=_first(sighting.client_id for sighting in known),
        session_id=_first(sighting.session_id for sighting in known),
        consent=next((kind for kind in (Consent.DENIED, Consent.GRANTED) if kind in consents), Consent.UNKNOWN),
        campaign=_first(sighting.campaign for sighting in sorted(known, key=lambda sighting: not sighting.is_stored)),
        items=_first(sighting.items for sighting in ranked) or (),
        is_filled=best.is_filled,
        is_provisional=best.is_provisional,
        source=Source.SHOPIFY if best.is_superseded else best.source,
        day=best.day,
        order=each.order,
        is_in_sgtm=any(sighting.is_in_sgtm for sighting in ranked),
        export_events=frozenset(event for sighting in ranked for event in sighting.export_events),
        match_window=_match_window(each.order.created_at if each.order else best.at, ranked, elsewhere),
    )


def _match_window(moment: datetime, sightings: Iterable[Transaction], elsewhere: Sequence[datetime]) -> Window:
    """The span in which a purchase with no ID may be this transaction.

    It is half an hour either way, but never as far as a purchase that is known to be another transaction.
    """
    place = bisect_left(elsewhere, moment)
    earlier = [sighting.match_window for sighting in sightings if sighting.match_window]
    starts = [moment - NEAR, *(at + at.resolution for at in elsewhere[max(place - 1, 0) : place])]
    ends = [moment + NEAR, *elsewhere[place : place + 1]]
    return Window(max(starts + [span.start for span in earlier]), min(ends + [span.end for span in earlier]))
