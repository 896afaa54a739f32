"""Why the missing orders are missing: an outage, something that they have in common, or everyday blocking."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import lru_cache

from gapwatch.core.time import Window
from gapwatch.detect.order_causes import Cause, Group, OrderCount, cells_of, find_causes
from gapwatch.orders.matching.match import Match
from gapwatch.orders.matching.stretches import find_stretches
from gapwatch.orders.matching.totals import judged, usual_tracking_rate
from gapwatch.orders.order import Consent, Order

# Of two groups with the same orders, the one of the earlier dimension is named.
DIMENSIONS = ("payment_method", "channel", "country", "currency", "day")
IN_AN_OUTAGE = ("outage", "")
# The share of orders that an outage loses, and the least that a tag is taken to lose on any day.
OUTAGE_LOSS, LEAST_EVERYDAY_LOSS = 0.9, 0.02
FEWEST_MISSING = 3


@dataclass(frozen=True)
class Losses:
    """The outages and the causes that a window's missing orders show."""

    # Each from its first missing order to just after its last.
    outages: list[Window]
    causes: list[Cause]
    zone: tzinfo
    # The times of `check`'s incidents that lost only a part of the orders, with those of them that are in the window.
    partial_outages: Mapping[Window, OrderCount] = field(default_factory=dict)

    @property
    def spans(self) -> list[Window]:
        """Each once: a run of missing orders during a partial outage is a part of it."""
        apart = (one for one in self.outages if not _is_within(one.start, tuple(self.partial_outages)))
        return sorted((*apart, *self.partial_outages), key=lambda span: span.start)

    def is_in_outage(self, order: Order) -> bool:
        return _is_within(order.created_at, (*self.outages, *self.partial_outages))

    def cause_of(self, order: Order) -> Cause | None:
        groups = groups_of(order, self.zone) if self.causes else ()
        return next((cause for cause in self.causes if (cause.dimension, cause.value) in groups), None)


def groups_of(order: Order, zone: tzinfo) -> tuple[Group, ...]:
    currency = (order.presentment or order.amounts).currency
    day = order.created_at.astimezone(zone).date()
    return _groups(order.payment_method, order.channel, order.country, currency, day)


@lru_cache(maxsize=2**16)
def _groups(*values: object) -> tuple[Group, ...]:
    return tuple((dimension, str(value)) for dimension, value in zip(DIMENSIONS, values, strict=True) if value)


def telling(matches: Sequence[Match]) -> list[Match]:
    """The judged orders, less those whose buyer declined analytics: why they are missing is known."""
    return [each for each in judged(matches) if each.order.consent is not Consent.DENIED]


def find_losses(around: Sequence[Match], window: Window, zone: tzinfo, incidents: Sequence[Window]) -> Losses:
    """The window's losses. `around` has its orders and those of the days around, oldest first."""
    matches = telling(around)
    outages = _outages(matches, zone)
    inside = [each for each in matches if each.order.created_at in window]
    partial = _partial_outages(matches, inside, [span for span in incidents if span.overlaps(window)], outages)
    causes = _beside_outages(inside, (*outages, *partial), zone)
    if lasting := [cause for cause in causes if cause.dimension != "day"]:
        # A payment method that most buyers use, and that is always lost, looks like one outage after another.
        is_explained = Losses([], lasting, zone).cause_of
        outages = _outages([each for each in matches if not is_explained(each.order)], zone)
    outages = [span for span in outages if span.start < window.end and window.start < span.end]
    return Losses(outages, causes, zone, partial)


def _partial_outages(
    around: Sequence[Match], inside: Sequence[Match], incidents: Sequence[Window], outages: Sequence[Window]
) -> dict[Window, OrderCount]:
    """The incidents, apart from plain outages, that account for most of the orders that went missing during them."""

    def count(matches: Iterable[Match]) -> OrderCount:
        missing = [not each.is_tagged for each in matches]
        return OrderCount(len(missing), sum(missing))

    if not incidents:
        return {}
    usual = count(each for each in around if not _is_within(each.order.created_at, (*incidents, *outages)))
    loss = max(usual.missing / max(usual.orders, 1), LEAST_EVERYDAY_LOSS)
    partial = {}
    for span in incidents:
        during = [each for each in inside if each.order.created_at in span]
        rest = count(each for each in during if not _is_within(each.order.created_at, outages))
        if rest.missing >= FEWEST_MISSING and rest.missing > 2 * loss * rest.orders:
            partial[span] = count(during)
    return partial


def _beside_outages(matches: Sequence[Match], outages: Sequence[Window], zone: tzinfo) -> list[Cause]:
    """The causes that the outages do not explain better. One at night hits mostly the buyers from abroad."""

    def groups(order: Order) -> tuple[Group, ...]:
        return groups_of(order, zone) + (IN_AN_OUTAGE,) * _is_within(order.created_at, outages)

    causes = find_causes(cells_of((groups(each.order), not each.is_tagged) for each in matches))
    return [cause for cause in causes if (cause.dimension, cause.value) != IN_AN_OUTAGE]


def _outages(matches: Sequence[Match], zone: tzinfo) -> list[Window]:
    """The stretches in which so many orders in a row are missing that everyday blocking does not explain it."""
    usual = usual_tracking_rate(matches, zone)
    loss = min(max(1 - (usual or 1), LEAST_EVERYDAY_LOSS), OUTAGE_LOSS)
    if_missing, if_tagged = math.log(OUTAGE_LOSS / loss), math.log((1 - OUTAGE_LOSS) / (1 - loss))
    stretches = find_stretches([if_tagged if each.is_tagged else if_missing for each in matches])
    times = ((matches[stretch[0]].order.created_at, matches[stretch[-1]].order.created_at) for stretch in stretches)
    return [Window(first, last + last.resolution) for first, last in times]


def _is_within(moment: datetime, spans: Sequence[Window]) -> bool:
    return any(moment in span for span in spans)
