"""Whether GA4 has an order, and why, as codes and as words."""

from enum import StrEnum


class OrderStatus(StrEnum):
    """Whether GA4 has an order."""

    TRACKED = "tracked"
    MISSING = "missing"
    PENDING = "pending"
    EXCLUDED = "excluded"


class OrderReason(StrEnum):
    """Why an order has its status, as a code. `REASON_TEXTS` has the words."""

    # Tracked
    FILLED = "filled"
    MATCHED_WITHOUT_ID = "matched_without_id"
    MATCHED_BY_VALUE = "matched_by_value"
    MATCHED_BY_TIME = "matched_by_time"
    # Missing
    CONSENT_DENIED = "declined"
    # Pending
    MAYBE_WITHOUT_ID = "maybe_without_id"
    MAYBE_OTHER_ID = "maybe_other_id"
    SHARED_ID = "shared_id"
    ID_LOST = "id_lost"
    UNKNOWN_KIND = "unknown_kind"
    TOO_RECENT = "too_recent"
    NO_TABLE = "no_table"
    UNMATCHABLE = "unmatchable"
    # Excluded
    TEST = "test_order"
    CANCELLED = "cancelled"
    UNPAID = "unpaid"
    POINT_OF_SALE = "point_of_sale"
    DRAFT = "draft_order"
    MARKETPLACE = "marketplace"
    EXCHANGE = "exchange"
    IMPORTED = "imported"
    RENEWAL = "renewal"
    UNTRACKED_KIND = "untracked_kind"


REASON_TEXTS = {
    OrderReason.FILLED: "sent by gapwatch fill",
    OrderReason.MATCHED_WITHOUT_ID: "matched by client ID, time and value",
    OrderReason.MATCHED_BY_VALUE: "matched by time and value",
    OrderReason.MATCHED_BY_TIME: "matched by its time alone",
    OrderReason.CONSENT_DENIED: "the buyer declined analytics",
    OrderReason.MAYBE_WITHOUT_ID: "may be a purchase that GA4 has with no ID",
    OrderReason.MAYBE_OTHER_ID: "may be a purchase that GA4 has with another ID",
    OrderReason.SHARED_ID: "its ID is on a purchase that may be another order's",
    OrderReason.ID_LOST: "its ID was rounded by a spreadsheet",
    OrderReason.UNKNOWN_KIND: "too few such orders to tell if the tag sees them",
    OrderReason.TOO_RECENT: "too recent to judge",
    OrderReason.NO_TABLE: "the export has no table for its day",
    OrderReason.UNMATCHABLE: "transaction IDs cannot be matched",
    OrderReason.TEST: "test order",
    OrderReason.CANCELLED: "cancelled",
    OrderReason.UNPAID: "not paid",
    OrderReason.POINT_OF_SALE: "point of sale",
    OrderReason.DRAFT: "draft order",
    OrderReason.MARKETPLACE: "marketplace order",
    OrderReason.EXCHANGE: "exchange",
    OrderReason.IMPORTED: "imported order",
    OrderReason.RENEWAL: "subscription renewal",
    OrderReason.UNTRACKED_KIND: "the tag does not see such orders",
}
