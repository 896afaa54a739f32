"""Sending: validate, record, and only then send. The state is never locked while GA4 is being called."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.core.progress import Progress
from gapwatch.fill.controls import settings_of
from gapwatch.fill.entry import OLDEST, Delivery, EntryStatus, LedgerEntry, Mode
from gapwatch.fill.ledger import Ledger
from gapwatch.fill.measurement_protocol import MeasurementProtocol
from gapwatch.fill.reasons import FillReason, Why
from gapwatch.fill.rules.event import Body
from gapwatch.fill.wording import reason_text
from gapwatch.state.store import is_remote, open_store

# Sends are recorded one by one, or in this many groups if there are more. A killed run loses the rest of its group.
MOST_GROUPS = 50
# Cloud Storage takes one write a second to an object.
MOST_GROUPS_REMOTE = 10

Sendable = tuple[LedgerEntry, Body]


def connect(config: Config, entry: Property) -> MeasurementProtocol:
    api_secret = settings_of(entry).api_secret
    return MeasurementProtocol(config.endpoints.measurement_protocol, str(entry.measurement_id), api_secret)


@dataclass
class EventSender:
    """Sends one property's planned events, and records each in the ledger first."""

    config: Config
    entry: Property
    client: MeasurementProtocol
    # When the run began, by the caller's clock and by the monotonic one.
    began_at: datetime
    began: float
    # What has happened since the ledger was last written.
    _results: list[LedgerEntry] = field(default_factory=list)

    def send(self, events: Sequence[Sendable], progress: Progress) -> None:
        """Send the events. It stops at the first request that fails, and leaves the rest for the next run."""
        size = math.ceil(len(events) / (MOST_GROUPS_REMOTE if is_remote(self.config) else MOST_GROUPS)) or 1
        try:
            for done in range(0, len(events), size):
                progress("Sending to GA4", done, len(events))
                claimed = self._record([(event, self.client.objection(event[1])) for event in events[done:][:size]])
                if claimed is None:
                    return
                self._post(claimed)
        finally:
            if self._results:
                self._record([])

    @property
    def _now(self) -> datetime:
        return self.began_at + timedelta(seconds=time.monotonic() - self.began)

    def _record(self, validated: Sequence[tuple[Sendable, str | None]]) -> list[Sendable] | None:
        """Write the last group's results, and claim this group. None if someone has paused meanwhile."""
        with open_store(self.config) as store:
            ledger = Ledger.find(store.db, self.entry)
            if ledger is None:
                raise GapwatchError("The fill ledger was removed during the run.", "Restore the state from a backup.")
            for result in self._results:
                if _stored(ledger, result):
                    ledger.save(result)
            self._results = []
            if ledger.state.mode is not Mode.SENDING:
                return None
            claims = [(self._claim(ledger, entry, objection), body) for (entry, body), objection in validated]
        return [(entry, body) for entry, body in claims if entry and entry.delivery]

    def _claim(self, ledger: Ledger, entry: LedgerEntry, objection: str | None) -> LedgerEntry | None:
        """Record the event as sent, or as failed if GA4 objects to it.

        None if the event is not this run's to send: an overlapping run may have sent it, or seen it tracked.
        """
        stored = _stored(ledger, entry)
        if stored is None or stored.sent_at or stored.status is EntryStatus.SKIPPED or ledger.state.may_predate(entry):
            return None
        if sent := next((other for other in ledger.entries_of(entry.order) if _was_sent_as(entry, other)), None):
            ledger.save(replace(sent, id=entry.id))
            return None
        if objection:
            return ledger.save(replace(entry, status=EntryStatus.FAILED, message=objection))
        delivery = None if entry.reason is FillReason.VALIDATION_ONLY else Delivery.UNCONFIRMED
        return ledger.save(replace(entry, status=EntryStatus.SENT, sent_at=self._now, delivery=delivery))

    def _post(self, claimed: list[Sendable]) -> None:
        waiting = list(reversed(claimed))
        try:
            while waiting:
                entry, body = waiting.pop()
                self._post_one(entry, body)
        finally:
            self._results += [_released(entry) for entry, _ in waiting]

    def _post_one(self, entry: LedgerEntry, body: Body) -> None:
        if self._now - entry.at > OLDEST:
            self._results.append(_released(entry).skipped(Why(FillReason.TOO_OLD)))
            return
        try:
            self.client.send(body)
        except GapwatchError as error:
            failed = replace(entry, status=EntryStatus.FAILED, message=error.cause)
            self._results.append(failed)
            raise GapwatchError(f"{entry.label}: {reason_text(failed.why)}", "The next run sends the others.") from None
        self._results.append(replace(entry, delivery=Delivery.ACCEPTED))


def _stored(ledger: Ledger, entry: LedgerEntry) -> LedgerEntry | None:
    return next((other for other in ledger.entries_of(entry.order) if other.id == entry.id), None)


def _was_sent_as(entry: LedgerEntry, other: LedgerEntry) -> bool:
    return other.sent_at is not None and other.is_same_event(entry)


def _released(entry: LedgerEntry) -> LedgerEntry:
    """The entry as planned again, for a claim whose request is known never to have been made."""
    return replace(entry, status=EntryStatus.PLANNED, sent_at=None, delivery=None)
