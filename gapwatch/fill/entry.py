"""The entries of the fill ledger. The values of these enums are stored, so they never change."""

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.orders.order import Order

# The tag and the export get this long before an order counts as missing.
DUE_AFTER = 26 * HOUR
# From this age on, an order no longer waits for complete data.
PATIENCE = 50 * HOUR
# GA4 would move an event older than 72 hours to another time.
OLDEST = 70 * HOUR
# The answer for an order that GA4 has from the shop's own tag.
TRACKED = "tracked"


class Mode(StrEnum):
    DRY_RUN = "dry_run"
    SENDING = "sending"
    PAUSED = "paused"


class EntryKind(StrEnum):
    PURCHASE = "purchase"
    REFUND = "refund"
    CANCELLATION = "cancellation"

    @property
    def event_name(self) -> str:
        return "purchase" if self is EntryKind.PURCHASE else "refund"


class EntryStatus(StrEnum):
    PLANNED = "planned"
    SENT = "sent"
    SKIPPED = "skipped"
    FAILED = "failed"


class FillReason(StrEnum):
    DECLINED = "declined"
    NO_CONSENT = "no_consent"
    TOO_OLD = "too_old"
    MAYBE_TRACKED = "maybe_tracked"
    REFUND_IN_GA4 = "refund_in_ga4"
    NO_PURCHASE = "no_purchase"
    COUNTED_TWICE = "counted_twice"
    IN_APP = "in_app"
    CHANNEL = "channel"
    RENEWAL_SAME_USER = "renewal_same_user"
    RENEWAL_SEPARATE_USER = "renewal_separate_user"
    VALIDATION_ONLY = "validation_only"


REASON_TEXTS = {
    FillReason.DECLINED: "the buyer declined analytics",
    FillReason.NO_CONSENT: "no confirmed consent ({})",
    FillReason.TOO_OLD: "older than 70 hours",
    FillReason.MAYBE_TRACKED: "may be a purchase that GA4 has with no ID",
    FillReason.REFUND_IN_GA4: "refund already in GA4",
    FillReason.NO_PURCHASE: "no purchase in GA4, so no refund needed",
    FillReason.COUNTED_TWICE: "counted twice: the shop's tag tracked it later",
    FillReason.IN_APP: "in-app checkout ({})",
    FillReason.CHANNEL: "other channel ({})",
    FillReason.RENEWAL_SAME_USER: "subscription renewal, as the first order's customer",
    FillReason.RENEWAL_SEPARATE_USER: "subscription renewal, as a separate user",
    FillReason.VALIDATION_ONLY: "validation only (development store)",
}


class Delivery(StrEnum):
    """What is known of an event that went, or may have gone, to the real endpoint."""

    # Recorded, and no 2xx came back: the run may have died before or after the request.
    UNCONFIRMED = "unconfirmed"
    ACCEPTED = "accepted"
    IN_EXPORT = "in_export"
    NOT_IN_EXPORT = "not_in_export"


@dataclass(frozen=True, slots=True)
class OrderKey:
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
    # Why it failed.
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
    def why(self) -> str | None:
        return self.message or (REASON_TEXTS[self.reason].format(self.detail) if self.reason else None)

    @property
    def answer(self) -> str:
        return f"{self.status}: {self.why}" if self.why else self.status

    def skipped(self, reason: FillReason | None, detail: str | None = None) -> "LedgerEntry":
        return replace(self, status=EntryStatus.SKIPPED, reason=reason, detail=detail, aliases=())

    def aged(self, now: datetime) -> "LedgerEntry":
        """A planned entry is skipped once it is too old to send."""
        return (
            self.skipped(FillReason.TOO_OLD) if self.status is EntryStatus.PLANNED and now - self.at > OLDEST else self
        )

    def is_same_event(self, other: "LedgerEntry") -> bool:
        if self.kind is not other.kind or not self.order.may_be(other.order):
            return False
        return self.kind is not EntryKind.REFUND or self.refund_id == other.refund_id or self.at == other.at
