"""Which sightings, from any source and any earlier run, are of one and the same transaction."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import cast

from gapwatch.orders.matching.identity import spellings
from gapwatch.orders.matching.match import Matching, match
from gapwatch.orders.matching.pairing import NEAR
from gapwatch.orders.order import Order, Purchase
from gapwatch.recover.merge.group import TransactionGroup, orders_of, stand_in, stand_ins
from gapwatch.recover.merge.possible_duplicates import flag_lookalikes, flag_orders
from gapwatch.recover.transaction import Source, Transaction

# With no ID, and no client or no value, only this closeness makes two purchases one.
SAME_MOMENT = timedelta(seconds=30)
DRESSING = re.compile(r"^(#|gid://shopify/\w+/)(?=.)")


def group(
    orders: Sequence[Order], stored: Sequence[Transaction], fresh: Sequence[Transaction]
) -> tuple[list[TransactionGroup], Matching]:
    groups = _by_order(orders, stored)
    offered = [row for row in stored if _takes_part(row)] + list(fresh)
    matching = match(orders_of(groups), offered)
    placed: set[int] = set()
    for each, found in zip(groups, matching.matches, strict=True):
        each.order = found.order
        each.sightings += [sighting for sighting in _sightings(found.purchases) if not sighting.order]
        placed.update(map(id, found.purchases))
    loose = [sighting for sighting in (*stored, *fresh) if not sighting.order and id(sighting) not in placed]
    flag_orders(groups, matching, stored, loose)
    groups += _by_id(groups, [sighting for sighting in loose if sighting.transaction_ids])
    nameless = _without_id(groups, [sighting for sighting in loose if not sighting.transaction_ids])
    flag_lookalikes(groups, nameless)
    flag_lookalikes(nameless, groups)
    return groups + nameless, matching


def _takes_part(row: Transaction) -> bool:
    """Whether the matcher sees a stored row: to find its order or, if it has one, to learn what the tag sends."""
    if row.order:
        return bool(row.transaction_ids) and row.source is not Source.SHOPIFY and not row.is_superseded
    return bool(row.transaction_ids) or not row.is_superseded


def _sightings(purchases: Iterable[Purchase]) -> Iterable[Transaction]:
    """The purchases as the transactions that they are: the matcher hands back what it was given."""
    return cast(Iterable[Transaction], purchases)


def _by_order(orders: Sequence[Order], stored: Sequence[Transaction]) -> list[TransactionGroup]:
    groups = [TransactionGroup(order, is_order_fresh=True) for order in orders]
    by_id = {order.id: each for order, each in zip(orders, groups, strict=True) if order.id}
    by_name = {order.name: each for order, each in zip(orders, groups, strict=True)}
    for row in stored:
        if not (old := row.order):
            continue
        home = by_id.get(old.id or "") or by_name.get(old.name)
        if home and home.order and (not old.id or home.order.id in (None, old.id)):
            # One source has spellings that another lacks, and a spreadsheet may have lost the ID.
            fields = ("id", "number", "confirmation_number", "checkout_token")
            if lost := {name: getattr(old, name) for name in fields if not getattr(home.order, name)}:
                home.order = replace(home.order, **lost)
        else:
            groups.append(home := TransactionGroup(old))
        home.sightings.append(row)
    return groups


def _bare(transaction_id: str) -> str:
    return DRESSING.sub("", transaction_id)


def aliases(row: Transaction) -> list[str]:
    """Every ID under which the transaction may turn up. Without its order, only the ID's prefix can be varied."""
    orders = [row.order] if row.order else [stand_in(row, _bare(text)) for text in row.transaction_ids]
    return list(dict.fromkeys((*row.transaction_ids, *(text for each in orders for text in spellings(each).values()))))


def _by_id(groups: Sequence[TransactionGroup], sightings: Sequence[Transaction]) -> list[TransactionGroup]:
    """Add each to the group that has one of its IDs already. Returns the groups that this took to make."""
    homes: dict[str, TransactionGroup] = {}
    lookalikes: dict[Hashable, tuple[datetime, TransactionGroup]] = {}

    def note(sighting: Transaction, home: TransactionGroup) -> None:
        for text in sighting.transaction_ids:
            homes.setdefault(_bare(text), home)
        if sighting.client_id and sighting.value:
            lookalikes[sighting.source, sighting.client_id, sighting.value] = sighting.at, home

    def forwarded(sighting: Transaction) -> TransactionGroup | None:
        """The group of the same purchase in the other source: a tagging server may change the ID on its way."""
        other = Source.SGTM if sighting.source is Source.EXPORT else Source.EXPORT
        twin = lookalikes.get((other, sighting.client_id, sighting.value))
        return twin[1] if twin and abs(twin[0] - sighting.at) <= SAME_MOMENT else None

    for each in groups if sightings else ():
        for sighting in each.sightings:
            note(sighting, each)
    made = []
    # One with two IDs goes first, since it ties the others together.
    for sighting in sorted(sightings, key=lambda sighting: (-len(sighting.transaction_ids), sighting.at)):
        known = (homes[text] for text in map(_bare, sighting.transaction_ids) if text in homes)
        if (home := next(known, None) or forwarded(sighting)) is None:
            made.append(home := TransactionGroup())
        home.sightings.append(sighting)
        note(sighting, home)
    return made


def _without_id(groups: Sequence[TransactionGroup], sightings: Sequence[Transaction]) -> list[TransactionGroup]:
    """Add each to the group that it plainly belongs to. Returns groups made of the others and their repeats."""
    if not sightings:
        return []
    seen_before = {
        event: each
        for each in groups
        for row in each.sightings
        if row.is_stored and row.source is not Source.SHOPIFY
        for event in row.moments
    }
    unseen: list[Transaction] = []
    for sighting in sightings:
        home = seen_before.get((sighting.at, sighting.value))
        (home.sightings if home else unseen).append(sighting)
    orderless = [each for each in groups if not each.order]
    matching = match(stand_ins(orderless), unseen)
    for each, found in zip(orderless, matching.matches, strict=True):
        each.sightings += _sightings(found.purchases)

    made = []
    latest: dict[Hashable, TransactionGroup] = {}
    for sighting in sorted(_sightings(matching.unmatched), key=lambda sighting: sighting.at):
        key = (sighting.client_id, sighting.value)
        if key not in latest or sighting.at - latest[key].sightings[0].at > (NEAR if all(key) else SAME_MOMENT):
            latest[key] = TransactionGroup()
            made.append(latest[key])
        latest[key].sightings.append(sighting)
    return made
