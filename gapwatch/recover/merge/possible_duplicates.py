"""Groups that may be the same transaction as another. They are left out, as that is better than counting twice."""

from bisect import bisect_left
from collections.abc import Sequence

from gapwatch.core.time import Window
from gapwatch.orders.matching.match import Matching, OrderReason, OrderStatus, match
from gapwatch.orders.matching.pairing import NEAR
from gapwatch.orders.order import Purchase
from gapwatch.recover.merge.group import TransactionGroup, orders_of, stand_ins
from gapwatch.recover.transaction import Source, Transaction


def flag_orders(
    groups: Sequence[TransactionGroup], matching: Matching, stored: Sequence[Transaction], loose: Sequence[Transaction]
) -> None:
    """Mark each order that no purchase matches, but that may be one of the `loose` ones, which match no order."""
    weighed = {event for row in stored for event in row.moments}
    news = sorted(each.at for each in loose if (each.at, each.value) not in weighed)
    suspects = []
    for each, found in zip(groups, matching.matches, strict=True):
        if each.events:
            continue
        # The run that stored an order knew the shop's others too. Only news within the row's reach overrules it.
        match_window = None if each.is_order_fresh else each.sightings[0].match_window
        if match_window and bisect_left(news, match_window.start) >= bisect_left(news, match_window.end):
            continue
        if found.status is OrderStatus.PENDING:
            each.may_be_duplicate = found.reason
        elif matching.fit(match_window or Window(found.order.created_at - NEAR, found.order.created_at + NEAR)).is_poor:
            suspects.append(each)
    # Around these, the tag's IDs fit no order. A purchase of the same value may well be the order.
    strays = [Purchase(each.at, (), each.value) for each in loose if each.transaction_ids and each.value]
    for each, found in zip(suspects, match(orders_of(suspects), strays).matches, strict=True):
        if found.status is not OrderStatus.MISSING or matching.value_basis.is_erratic:
            each.may_be_duplicate = OrderReason.UNMATCHABLE


def flag_lookalikes(groups: Sequence[TransactionGroup], others: Sequence[TransactionGroup]) -> None:
    """Mark each sGTM purchase that may be one in the export among `others`, where one side has no ID."""
    suspects = [each for each in groups if each.events and not each.is_in_export]
    exported = [
        Purchase(event.at, (), event.value, event.currency, client_id=event.client_id)
        for each in (others if suspects else ())
        for event in each.events
        if event.source is Source.EXPORT
    ]
    if exported:
        for each, found in zip(suspects, match(stand_ins(suspects), exported).matches, strict=True):
            if found.status is not OrderStatus.MISSING:
                each.may_be_duplicate = OrderReason.MAYBE_WITHOUT_ID
