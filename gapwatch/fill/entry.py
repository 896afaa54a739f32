"""The entries of the fill ledger. The values of these enums are stored, so they never change."""

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.fill.reasons import Answer, AnswerStatus, FillReason, Why
from gapwatch.orders.order import Order

# The tag and the export get this long before an order counts as missing.
DUE_AFTER = 26 * HOUR
# From this age on, an order no longer waits for complete data.
PATIENCE = 50 * HOUR
# Google may still fill in an outage, so its orders wait until only a few hourly runs are left.
OUTAGE_PATIENCE = 66 * HOUR
# GA4 would move an event older than 72 hours to another time.
OLDEST = 70 * HOUR


class Mode(StrEnum):
    """Whether `fill` sends anything for a property."""

    DRY_RUN = "dry_run"
    SENDING = "sending"
    PAUSED = "paused"


class EntryKind(StrEnum):
    """What happened to the order."""

    PURCHASE = "purchase"
    REFUND = "refund"
    CANCELLATION = "cancellation"

    @property
    def event_name(self) -> str:
        return "purchase" if self is EntryKind.PURCHASE else "refund"


class EntryStatus(StrEnum):
    """What was done about an entry."""

    PLANNED = "planned"
    SENT = "sent"
    SKIPPED = "skipped"
    FAILED = "failed"


class Delivery(StrEnum):
    """What is known of an event that went, or may have gone, to the real endpoint."""

    # Recorded, and no 2xx came back: the run may have died before or after the request.
    UNCONFIRMED = "unconfirmed"
    ACCEPTED = "accepted"
    IN_EXPORT = "in_export"
    NOT_IN_EXPORT = "not_in_export"


@dataclass(frozen=True, slots=True)
class OrderKey:
    """What the ledger knows an order by."""

    id: str | None
    name: str
    created_at: datetime

    @classmethod
    def of(cls, order: Order) -> "OrderKey":
        return cls(order.id, order.name, order.created_at)

    def may_be(self, other: "OrderKey") -> bool:
        """Whether both could be one order, seen through another source or a spreadsheet.

        A spreadsheet loses the ID, the seconds and the offset. Two shops can each have a #1001.
        """
        if self.id and self.id == other.id:
            return True
        leeway = MINUTE if self.id and other.id else 2 * DAY
        return self.name == other.name and abs(self.created_at - other.created_at) < leeway


@dataclass(frozen=True, slots=True)
class LedgerEntry:
    """One event that GA4 lacked, and what was done about it."""

    order: OrderKey
    kind: EntryKind
    # The event's own time.
    at: datetime
    status: EntryStatus
    value: Decimal
    currency: str
    reason: FillReason | None = None
    # The country or app that the reason names.
    detail: str | None = None
    # What GA4, or the failed request, said. It is only ever quoted.
    message: str | None = None
    has_consent: bool = False
    refund_id: str | None = None
    transaction_id: str | None = None
    # Every ID under which the tag might yet report the order.
    aliases: tuple[str, ...] = ()
    # Once set, the event is never sent again, whatever its status becomes.
    sent_at: datetime | None = None
    # None for an event that only went to the validation endpoint.
    delivery: Delivery | None = None
    # When the tag's own purchase was found beside it.
    doubled_at: datetime | None = None
    # None until it is stored.
    id: int | None = None

    @property
    def label(self) -> str:
        return self.order.name if self.kind is EntryKind.PURCHASE else f"{self.order.name} ({self.kind})"

    @property
    def why(self) -> Why:
        """The reason for its status. A failure hides the reason that it was planned with, until it is mended."""
        if self.message:
            return Why(FillReason.REQUEST_FAILED if self.sent_at else FillReason.INVALID, (self.message,))
        if self.status is EntryStatus.SENT and self.delivery is Delivery.UNCONFIRMED:
            return Why(FillReason.UNCONFIRMED)
        return Why(self.reason, (self.detail,) if self.detail else ())

    @property
    def answer(self) -> Answer:
        return Answer(AnswerStatus(self.status), self.why)

    def because(self, why: Why) -> "LedgerEntry":
        """The entry with this reason in place of its own."""
        return replace(self, reason=why.reason, detail=str(why.details[0]) if why.details else None)

    def skipped(self, why: Why) -> "LedgerEntry":
        return replace(self.because(why), status=EntryStatus.SKIPPED, aliases=())

    def aged(self, now: datetime) -> "LedgerEntry":
        """The entry as of `now`: a planned one is skipped once it is too old to send."""
        return (
            self.skipped(Why(FillReason.TOO_OLD))
            if self.status is EntryStatus.PLANNED and now - self.at > OLDEST
            else self
        )

    def is_same_event(self, other: "LedgerEntry") -> bool:
        if self.kind is not other.kind or not self.order.may_be(other.order):
            return False
        return self.kind is not EntryKind.REFUND or self.refund_id == other.refund_id or self.at == other.at
