"""The shadow table's rows, from what the sources show now and what the table holds already."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import tzinfo
from operator import attrgetter

from gapwatch.core.time import Window
from gapwatch.orders.matching.repeats import group_repeats
from gapwatch.orders.matching.timing import time_of
from gapwatch.orders.order import Purchase
from gapwatch.recover.merge.grouping import group
from gapwatch.recover.merge.objections import UNDECIDED, Objections
from gapwatch.recover.merge.row import RowMaker
from gapwatch.recover.merge.sources import SourceData
from gapwatch.recover.transaction import Source, Transaction

_purchase_fields = attrgetter(*(each.name for each in fields(Purchase)))


@dataclass
class MergeResult:
    """The table's new rows, and what was left out of it. Each reason is a code."""

    # The whole table, oldest first.
    rows: list[Transaction] = field(default_factory=list)
    # The window's orders and sGTM purchases that have no row, by the reason.
    left_out: Counter[str] = field(default_factory=Counter)
    # Those of them that are hits with no order, or could not be decided.
    not_booked: list[tuple[Purchase, str]] = field(default_factory=list)
    # The rows that a source has contradicted.
    removed: list[tuple[Transaction, str]] = field(default_factory=list)
    # How many of the window's sGTM hits have their order's value in place of the tag's.
    revalued: int = 0
    # False when rows came from orders with no purchase to show the shop's ID format or value basis.
    is_learned: bool = True


def merge(
    stored: Sequence[Transaction], sources: SourceData, window: Window, zone: tzinfo, *, adds: bool = True
) -> MergeResult:
    """Merge the sources into one row for each transaction that is in the table already or, if it `adds`, the window."""
    fresh = [_sighted(each, Source.EXPORT, zone) for each in sources.export if not each.is_refund]
    fresh += [_sighted(each, Source.SGTM, zone) for each in sources.sgtm]
    groups, matching = group(sources, [one for row in stored for one in _as_sightings(row, sources, zone)], fresh)
    objections, maker = Objections(groups, matching, sources, window), RowMaker(groups, matching, sources, zone)
    is_taught = bool(matching.conventions.id_format.usual and matching.conventions.value_basis.usual)
    result = MergeResult(not_booked=_junk(sources, window))
    result.left_out.update(reason for _, reason in result.not_booked)
    for each in groups:
        is_inside = each.is_within(window)
        if not (each.stored or (adds and is_inside)):
            continue
        if reason := objections.of(each):
            result.left_out.update([reason] * is_inside)
            result.removed += [(row, reason) for row in each.stored[-1:]]
            if each.order and reason in UNDECIDED:
                result.not_booked.append((maker.of_order(each.order), reason))
            elif not (each.order or each.stored):
                result.not_booked.append((each.events[0], reason))
        else:
            result.rows.append(maker.row(each))
            result.is_learned &= is_taught or bool(each.events) or not each.is_order_fresh
    result.rows.sort(key=time_of)
    result.not_booked.sort(key=lambda pair: pair[0].at)
    result.revalued = sum(each.at in window for each in maker.revalued)
    return result


def _sighted(purchase: Purchase, source: Source, zone: tzinfo) -> Transaction:
    return Transaction(
        *_purchase_fields(purchase),
        source=source,
        day=purchase.table_day or purchase.at.astimezone(zone).date(),
        is_in_sgtm=source is Source.SGTM,
        export_events=frozenset([(purchase.at, purchase.value)] if source is Source.EXPORT else []),
    )


def _as_sightings(row: Transaction, sources: SourceData, zone: tzinfo) -> Iterator[Transaction]:
    """A stored row, less its word for the export if the daily tables have been read again.

    If they lack the purchase, the row rests on whichever other source had it.
    """
    days = {at.astimezone(zone).date() for at, _ in row.export_events}
    # A row that a daily table and an order both vouched for stays as it is.
    is_open = row.source is Source.EXPORT and (row.is_provisional or not row.order)
    if not (is_open and all(day in sources.settled_days for day in days or [row.day])):
        yield row
        return
    yield replace(row, is_superseded=True, is_provisional=False, is_in_sgtm=False)
    if row.is_in_sgtm:
        yield replace(row, source=Source.SGTM, is_provisional=False, export_events=frozenset())


def _junk(sources: SourceData, window: Window) -> list[tuple[Purchase, str]]:
    reasons = {id(hit): reason for hit, reason in sources.junk}
    firsts = (hits[0] for hits in group_repeats(hit for hit, _ in sources.junk))
    return [(hit, reasons[id(hit)]) for hit in firsts if hit.at in window]
