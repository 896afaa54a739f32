"""Looking for sent events in the export, where a wrong secret or a late tag shows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime, tzinfo

from gapwatch.config.fill import Fill
from gapwatch.core.time import DAY
from gapwatch.fill.entry import OUTAGE_PATIENCE, Delivery, EntryKind, EntryStatus, LedgerEntry
from gapwatch.fill.reasons import FillReason, Why
from gapwatch.orders.order import Purchase

CHECKED_FROM, CHECKED_UNTIL = 3 * DAY, 10 * DAY
# A secret that is revoked today must not hide behind last week's arrivals.
LATEST_SENDS = 10
# One failure may be a blip.
FAILURES_TO_PAUSE = 2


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


def never_arrive(checked: Iterable[LedgerEntry], resumed_at: datetime | None = None) -> bool | None:
    """Whether most of the latest sends since then are absent from the export. None when there is nothing to go by."""
    latest = _latest((entry for entry in checked if _tells_of_arrival(entry)), resumed_at, LATEST_SENDS)
    absent = sum(entry.delivery is Delivery.NOT_IN_EXPORT for entry in latest)
    return 2 * absent > len(latest) if latest else None


def _tells_of_arrival(entry: LedgerEntry) -> bool:
    """Whether a send shows if sends arrive. One near the deadline may come after its day's table was last written."""
    is_in_time = entry.sent_at is not None and entry.sent_at - entry.at < OUTAGE_PATIENCE
    return entry.delivery is Delivery.IN_EXPORT or (entry.delivery is Delivery.NOT_IN_EXPORT and is_in_time)


def keep_failing(sends: Iterable[LedgerEntry], resumed_at: datetime | None) -> bool:
    """Whether the requests of the latest sends since then have all failed."""
    latest = _latest(sends, resumed_at, FAILURES_TO_PAUSE)
    return sum(entry.status is EntryStatus.FAILED for entry in latest) == FAILURES_TO_PAUSE


def _latest(entries: Iterable[LedgerEntry], since: datetime | None, count: int) -> list[LedgerEntry]:
    sends = (entry for entry in entries if entry.sent_at and (since is None or entry.sent_at > since))
    return sorted(sends, key=lambda entry: entry.sent_at or entry.at)[-count:]
