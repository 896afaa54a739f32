"""Which sightings, from any source and any earlier run, are of one and the same transaction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace
from typing import cast

from gapwatch.core.time import DAY
from gapwatch.orders.matching.identity import bare, formats_of
from gapwatch.orders.matching.match import Matching, match
from gapwatch.orders.matching.repeats import group_repeats
from gapwatch.orders.matching.timing import NEAR, SAME_MOMENT, between, time_of
from gapwatch.orders.matching.value import cents_around
from gapwatch.orders.order import Order
from gapwatch.recover.merge.group import TransactionGroup
from gapwatch.recover.merge.sources import SourceData
from gapwatch.recover.transaction import Moment, Source, Transaction

# A spreadsheet can lose an order's zone. Another shop reaches the same number months later.
SAME_ORDER_WITHIN = 2 * DAY

Link = tuple[Transaction, Transaction]


def group(
    sources: SourceData, stored: Sequence[Transaction], fresh: Sequence[Transaction]
) -> tuple[list[TransactionGroup], Matching]:
    groups = _by_order(sources.orders or (), stored)
    orders = [each.order for each in groups if each.order]
    seen_before = list(_seen_before(stored, fresh))
    # An order's row is no second witness to the event that it was made of.
    read_again = {id(row) for row, _ in seen_before if row.order}
    witnesses = [row for row in stored if _takes_part(row) and id(row) not in read_again]
    matching = match(orders, [*witnesses, *fresh], sources.known_kinds, sources.covered)
    placed: set[int] = set()
    for each, found in zip(groups, matching.matches, strict=True):
        each.order = found.order
        # The matcher hands back what it was given.
        each.sightings += [one for one in cast(Iterable[Transaction], found.purchases) if not one.order]
        placed.update(map(id, found.purchases))
    loose = [sighting for sighting in (*stored, *fresh) if not sighting.order and id(sighting) not in placed]
    groups += [TransactionGroup(sightings=sightings) for sightings in group_repeats(loose)]
    forwarded = _forwarded([sighting for sighting in (*stored, *fresh) if not sighting.order], placed)
    groups = _joined(groups, [*_still_own(groups, seen_before), *forwarded])
    return _joined(groups, list(_awaited(groups))), matching


def _takes_part(row: Transaction) -> bool:
    """Whether the matcher sees a stored row: to find its order or, if it has one, to learn what the tag sends."""
    if row.order:
        return not (row.source.is_order or row.is_superseded)
    return bool(row.transaction_ids) or not row.is_superseded


def _by_order(orders: Sequence[Order], stored: Sequence[Transaction]) -> list[TransactionGroup]:
    groups = [TransactionGroup(order, is_order_fresh=True) for order in orders]
    by_id = {order.id: each for order, each in zip(orders, groups, strict=True) if order.id}
    by_name = {order.name: each for order, each in zip(orders, groups, strict=True)}
    stale: dict[Order, TransactionGroup] = {}
    for row in stored:
        if not (old := row.order):
            continue
        home = by_id.get(old.id or "") or by_name.get(old.name)
        if home and home.order and _is_same_order(old, home.order):
            # One source has spellings that another lacks, and a spreadsheet may have lost the ID.
            fields = ("id", "number", "confirmation_number", "checkout_token")
            if lost := {name: getattr(old, name) for name in fields if not getattr(home.order, name)}:
                home.order = replace(home.order, **lost)
        else:
            home = stale.setdefault(old, TransactionGroup(old))
        home.sightings.append(row)
    return [*groups, *stale.values()]


def _is_same_order(old: Order, new: Order) -> bool:
    return len({old.id, new.id} - {None}) < 2 and abs(old.created_at - new.created_at) < SAME_ORDER_WITHIN


def _joined(groups: Sequence[TransactionGroup], links: Sequence[Link]) -> list[TransactionGroup]:
    """The groups, with those of each two linked sightings made one. Two orders are never one transaction."""
    homes = {id(sighting): each for each in groups for sighting in each.sightings} if links else {}
    for link in links:
        kept, joining = sorted((homes[id(sighting)] for sighting in link), key=lambda each: each.order is None)
        if joining is not kept and joining.order is None:
            homes |= dict.fromkeys(map(id, joining.sightings), kept)
            kept.sightings += joining.sightings
            joining.sightings = []
    return [each for each in groups if each.order or each.sightings]


def _seen_before(stored: Sequence[Transaction], fresh: Sequence[Transaction]) -> Iterator[Link]:
    """Each fresh sighting with the row that an earlier run made of that very event."""
    rows: dict[Moment, list[Transaction]] = defaultdict(list)
    for row in stored:
        for moment in () if row.source.is_order else row.moments:
            rows[moment].append(row)
    for sighting in fresh:
        for row in rows.get((sighting.at, sighting.value), ()):
            if not _are_told_apart(row, sighting):
                yield row, sighting
                break


def _still_own(groups: Sequence[TransactionGroup], links: Sequence[Link]) -> list[Link]:
    """The links, less those of a row whose purchase has its order's ID but has now proved to be another buyer's.

    Such a row is made to rest on its order alone.
    """
    homes = {id(sighting): each for each in groups for sighting in each.sightings} if links else {}
    disowned = {
        id(row): row
        for row, sighting in links
        if (home := homes[id(row)]).is_order_fresh and homes[id(sighting)] is not home
        if home.order and formats_of(sighting.transaction_ids, home.order)
        if homes[id(sighting)].order or sighting.at - row.at > NEAR
    }
    for row in disowned.values():
        emptied = replace(row, is_superseded=True, is_in_sgtm=False, client_id=None, session_id=None, campaign=None)
        home = homes[id(row)]
        home.sightings = [emptied if sighting is row else sighting for sighting in home.sightings]
    return [link for link in links if id(link[0]) not in disowned]


def _are_told_apart(row: Transaction, sighting: Transaction) -> bool:
    """Whether two purchases of the same time and value are different ones even so."""
    if row.transaction_ids and sighting.transaction_ids and set(row.transaction_ids) & set(sighting.transaction_ids):
        return False
    buyers = {row.client_id, sighting.client_id} - {None}
    return len(buyers) == 2 or bool(row.transaction_ids and sighting.transaction_ids and not row.order)


def _forwarded(sightings: Sequence[Transaction], placed: Set[int]) -> Iterator[Link]:
    """Each hit with the export's purchase of the same ID and moment. A server may change its client and its value.

    Where one of the two has an order already, the values must agree: a stuck ID is on other buyers' purchases too.
    """
    hits = [sighting for sighting in sightings if sighting.source is Source.SGTM]
    exported: dict[str, list[Transaction]] = defaultdict(list)
    for sighting in sorted(sightings, key=time_of) if hits else ():
        for text in sighting.transaction_ids if sighting.source is Source.EXPORT else ():
            exported[bare(text)].append(sighting)
    for hit in hits:
        twins = [
            cast(Transaction, one)
            for text in hit.transaction_ids
            for one in between(exported.get(bare(text), ()), hit.at - SAME_MOMENT, hit.at + SAME_MOMENT)
            if one.value == hit.value or placed.isdisjoint((id(hit), id(one)))
        ]
        if twins:
            yield hit, min(twins, key=lambda one: abs(one.at - hit.at))


def _awaited(groups: Sequence[TransactionGroup]) -> Iterator[Link]:
    """Each new purchase with the row that was waiting for it, where this run has not read that row's order.

    The run that stored the row knew the shop's other orders too, and left its reach to go by.
    """
    rows: dict[object, list[Transaction]] = defaultdict(list)
    for each in groups:
        for row in each.stored if each.order and not each.is_order_fresh else ():
            for key in (*row.possible_cents, *filter(None, [row.client_id])):
                rows[key].append(row)
    for each in groups if rows else ():
        if not (each.order or each.stored):
            first = each.events[0]
            keys = (*(cents_around(first.value) if first.value else ()), first.client_id)
            if owner := next((row for key in keys for row in rows.get(key, ()) if row.awaits(first)), None):
                yield owner, first
