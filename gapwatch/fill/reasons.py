"""The codes for what `fill` decided, and why. They are stored, so their values never change.

`wording` turns them into sentences.
"""

from enum import StrEnum
from typing import NamedTuple


class FillReason(StrEnum):
    """Every reason that `fill` gives. A comment names the details that go with it."""

    # Skipped
    DECLINED = "declined"
    NO_CONSENT = "no_consent"  # the country, if it is known
    UNCLEAR_CONSENT = "unclear_consent"
    TOO_OLD = "too_old"
    MAYBE_TRACKED = "maybe_tracked"
    REFUND_IN_GA4 = "refund_in_ga4"
    NO_PURCHASE = "no_purchase"
    COUNTED_TWICE = "counted_twice"
    # Planned or sent
    IN_APP = "in_app"  # the app's name
    CHANNEL = "channel"  # the channel's name
    RENEWAL_SAME_USER = "renewal_same_user"
    RENEWAL_SEPARATE_USER = "renewal_separate_user"
    VALIDATION_ONLY = "validation_only"
    UNCONFIRMED = "unconfirmed"
    # Failed
    INVALID = "invalid"  # GA4's message
    REQUEST_FAILED = "request_failed"  # the request's error
    # Not listed
    TEST_ORDER = "test_order"
    CANCELLED = "cancelled"
    UNPAID = "unpaid"
    REFUNDED = "refunded"
    KIND_OFF = "kind_off"
    # Waiting, or not judged
    TOO_RECENT = "too_recent"
    NO_ID_FIELD = "no_id_field"
    PROCESSING_INCIDENT = "processing_incident"
    AWAITING_DAILY_TABLE = "awaiting_daily_table"
    IN_OUTAGE = "in_outage"
    NO_WHOLE_TABLE = "no_whole_table"
    NO_LATER_DATA = "no_later_data"
    LATER_IDS_UNMATCHED = "later_ids_unmatched"
    # These two hold back every order.
    IDS_UNMATCHED = "ids_unmatched"  # the purchases that match no order, and all of them
    ID_FORMAT_UNKNOWN = "id_format_unknown"
    # An order that `fill` does not know
    NO_RECORD = "no_record"
    # The mode
    NOT_APPROVED = "not_approved"
    APPROVED = "approved"
    PAUSED_BY_USER = "paused_by_user"
    TOO_MANY_DOUBLES = "too_many_doubles"  # the sends that were counted twice, and all that were checked
    SENDS_UNSEEN = "sends_unseen"
    SENDS_FAILING = "sends_failing"


class Why(NamedTuple):
    """A reason, with the names or numbers that its sentence needs. An ordinary checkout has no reason."""

    reason: FillReason | None = None
    details: tuple[str | int, ...] = ()


class AnswerStatus(StrEnum):
    """Where an order stands. The last four values are those of an entry in the history."""

    TRACKED = "tracked"
    WAITING = "waiting"
    NOT_JUDGED = "not_judged"
    NOT_LISTED = "not_listed"
    UNKNOWN = "unknown"
    PLANNED = "planned"
    SENT = "sent"
    SKIPPED = "skipped"
    FAILED = "failed"


class Answer(NamedTuple):
    """What `fill` says of one order, in `fill status --order` and in the order's metafield."""

    status: AnswerStatus
    why: Why = Why()
