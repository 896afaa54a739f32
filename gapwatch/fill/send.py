"""Sending: validate, record, and only then send. The state is never locked while GA4 is being called."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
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
from gapwatch.state.store import open_store

Sendable = tuple[LedgerEntry, Body]


class SendFailedError(GapwatchError):
    """A request to the real endpoint failed."""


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
    # What became of the last send, until the ledger has it.
    _result: LedgerEntry | None = None

    def send(self, events: Sequence[Sendable], progress: Progress) -> None:
        """Send the events one by one, so that a killed run loses one at the most.

        It stops at the first request that fails, and leaves the rest for the next run.
        """
        try:
            for done, (entry, body) in enumerate(events):
                progress("Sending to GA4", done, len(events))
                objection = self.client.objection(body)
                with self._ledger() as ledger:
                    if ledger.state.mode is not Mode.SENDING:
                        return
                    claimed = self._claim(ledger, entry, objection)
                if claimed and claimed.delivery:
                    self._post(claimed, body)
        finally:
            if self._result:
                with self._ledger():
                    pass

    @property
    def _now(self) -> datetime:
        return self.began_at + timedelta(seconds=time.monotonic() - self.began)

    @contextmanager
    def _ledger(self) -> Iterator[Ledger]:
        """Open the ledger for a moment, and enter the last send's result. The run has verified the state already."""
        with open_store(self.config, is_verified=True) as store:
            ledger = Ledger.find(store.db, self.entry)
            if ledger is None:
                raise GapwatchError("The fill ledger was removed during the run.", "Restore the state from a backup.")
            if self._result and _stored(ledger, self._result):
                ledger.save(self._result)
            self._result = None
            yield ledger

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
        if self._now - entry.at > OLDEST:
            return ledger.save(entry.skipped(Why(FillReason.TOO_OLD)))
        if objection:
            return ledger.save(replace(entry, status=EntryStatus.FAILED, message=objection))
        delivery = None if entry.reason is FillReason.VALIDATION_ONLY else Delivery.UNCONFIRMED
        return ledger.save(replace(entry, status=EntryStatus.SENT, sent_at=self._now, delivery=delivery))

    def _post(self, entry: LedgerEntry, body: Body) -> None:
        try:
            self.client.send(body)
        except GapwatchError as error:
            self._result = replace(entry, status=EntryStatus.FAILED, message=error.cause)
            cause = f"{entry.label}: {reason_text(self._result.why)}"
            raise SendFailedError(cause, "The next run sends the others, unless fill has paused.") from None
        self._result = replace(entry, delivery=Delivery.ACCEPTED)


def _stored(ledger: Ledger, entry: LedgerEntry) -> LedgerEntry | None:
    return next((other for other in ledger.entries_of(entry.order) if other.id == entry.id), None)


def _was_sent_as(entry: LedgerEntry, other: LedgerEntry) -> bool:
    return other.sent_at is not None and other.is_same_event(entry)
