"""Groups that may be the same transaction as another. They are left out, as that is better than counting twice."""

from bisect import bisect_left
from collections.abc import Sequence

from gapwatch.core.time import Window
from gapwatch.orders.matching.match import Matching, Reason, Status, match
from gapwatch.orders.matching.pairing import NEAR
from gapwatch.orders.order import Purchase
from gapwatch.recover.merge.group import Group, orders_of, stand_ins
from gapwatch.recover.transaction import Source, Transaction


def doubt_orders(
    groups: Sequence[Group], matching: Matching, stored: Sequence[Transaction], loose: Sequence[Transaction]
) -> None:
    """An order that no purchase matches may still be one of the `loose` ones, which match no order."""
    weighed = {event for row in stored for event in row.moments}
    news = sorted(each.at for each in loose if (each.at, each.value) not in weighed)
    suspects = []
    for each, found in zip(groups, matching.matches, strict=True):
        if each.events:
            continue
        # The run that stored an order knew the shop's others too. Only news within the row's reach overrules it.
        reach = None if each.is_order_fresh else each.sightings[0].reach
        if reach and bisect_left(news, reach.start) >= bisect_left(news, reach.end):
            continue
        if found.status is Status.PENDING:
            each.doubt = found.reason
        elif matching.fit(reach or Window(found.order.created_at - NEAR, found.order.created_at + NEAR)).is_poor:
            suspects.append(each)
    # Around these, the tag's IDs fit no order. A purchase of the same value may well be the order.
    strays = [Purchase(each.at, (), each.value) for each in loose if each.transaction_ids and each.value]
    for each, found in zip(suspects, match(orders_of(suspects), strays).matches, strict=True):
        if found.status is not Status.MISSING or matching.value_basis.is_erratic:
            each.doubt = Reason.UNMATCHABLE


def doubt_lookalikes(groups: Sequence[Group], others: Sequence[Group]) -> None:
    """With no ID on one side, an sGTM purchase may be one that the export has among `others`."""
    suspects = [each for each in groups if each.events and not each.is_in_export]
    exported = [
        Purchase(event.at, (), event.value, event.currency, client_id=event.client_id)
        for each in (others if suspects else ())
        for event in each.events
        if event.source is Source.EXPORT
    ]
    if exported:
        for each, found in zip(suspects, match(stand_ins(suspects), exported).matches, strict=True):
            if found.status is not Status.MISSING:
                each.doubt = Reason.MAYBE_WITHOUT_ID
