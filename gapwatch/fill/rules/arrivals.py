"""Looking for sent events in the export, where a wrong secret or a late tag shows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime, tzinfo

from gapwatch.config.fill import Fill
from gapwatch.core.time import DAY
from gapwatch.fill.entry import Delivery, EntryKind, EntryStatus, LedgerEntry
from gapwatch.fill.reasons import FillReason, Why
from gapwatch.orders.order import Purchase

CHECKED_FROM, CHECKED_UNTIL = 3 * DAY, 10 * DAY
# A secret that is revoked today must not hide behind last week's arrivals.
LATEST_SENDS = 10


def is_due(entry: LedgerEntry, now: datetime) -> bool:
    return bool(entry.delivery and entry.sent_at and CHECKED_FROM <= now - entry.sent_at <= CHECKED_UNTIL)


def with_arrivals(
    entries: Iterable[LedgerEntry], events: Iterable[Purchase], days: Collection[date], zone: tzinfo, now: datetime
) -> list[LedgerEntry]:
    """The entries as the export shows them. One whose day is not among the export's `days` is left out."""
    by_id = defaultdict(list)
    for event in events:
        for text in event.transaction_ids:
            by_id[text].append(event)
    return [
        _with_arrival(entry, [event for text in entry.aliases for event in by_id.get(text, ())], now)
        for entry in entries
        if entry.at.astimezone(zone).date() in days
    ]


def _with_arrival(entry: LedgerEntry, events: Sequence[Purchase], now: datetime) -> LedgerEntry:
    is_refund = entry.kind is not EntryKind.PURCHASE
    own = [event for event in events if event.is_refund == is_refund and event.at > entry.at - DAY]
    if any(event.is_filled for event in own):
        status = EntryStatus.SENT if entry.status is EntryStatus.FAILED else entry.status
        entry = replace(entry, delivery=Delivery.IN_EXPORT, status=status, message=None)
    elif entry.delivery is Delivery.ACCEPTED:
        entry = replace(entry, delivery=Delivery.NOT_IN_EXPORT)
    if entry.status is EntryStatus.SENT and not is_refund and any(not event.is_filled for event in own):
        return replace(entry, status=EntryStatus.SKIPPED, reason=FillReason.COUNTED_TWICE, detail=None, doubled_at=now)
    return entry


def too_many_doubles(checked: Sequence[LedgerEntry], settings: Fill, resumed_at: datetime | None) -> Why | None:
    """The reason to pause, if too many sends were counted twice. Those found before a resume are left out."""
    purchases = [entry for entry in checked if entry.kind is EntryKind.PURCHASE]
    found = [entry.doubled_at for entry in purchases if entry.doubled_at]
    doubles = sum(resumed_at is None or moment > resumed_at for moment in found)
    if doubles < settings.pause_after_doubles or 100 * doubles <= settings.pause_above_percent * len(purchases):
        return None
    return Why(FillReason.TOO_MANY_DOUBLES, (doubles, len(purchases)))


def never_arrive(checked: Iterable[LedgerEntry]) -> bool | None:
    """Whether most of the latest sends are absent from the export. None when there is nothing to go by."""
    settled = [entry for entry in checked if entry.delivery in (Delivery.IN_EXPORT, Delivery.NOT_IN_EXPORT)]
    latest = sorted(settled, key=lambda entry: entry.sent_at or entry.at)[-LATEST_SENDS:]
    absent = sum(entry.delivery is Delivery.NOT_IN_EXPORT for entry in latest)
    return 2 * absent > len(latest) if latest else None
