"""The sentences for `fill`'s codes. None is stored or compared, so rewording one writes no metafield again."""

from gapwatch.fill.reasons import Answer, FillReason, Why

NEVER_ARRIVE = (
    "GA4 gives no error for a wrong api_secret or measurement_id. Check both: orders sent meanwhile are not sent again."
)
SENTENCES = {
    FillReason.DECLINED: "the buyer declined analytics",
    FillReason.NO_CONSENT: "no confirmed consent ({})",
    FillReason.UNCLEAR_CONSENT: "its consent attribute is a word that may be a refusal",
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
    FillReason.UNCONFIRMED: "unconfirmed: its run was stopped, and it may not have arrived",
    FillReason.INVALID: "{}",
    FillReason.REQUEST_FAILED: "{} The event may have arrived, so it is not sent again.",
    FillReason.TEST_ORDER: "test order",
    FillReason.CANCELLED: "cancelled",
    FillReason.UNPAID: "not paid",
    FillReason.REFUNDED: "fully refunded",
    FillReason.KIND_OFF: "its kind of order is turned off",
    FillReason.TOO_RECENT: "not yet 26 hours old",
    FillReason.NO_ID_FIELD: "the orders source lacks the field that the tag uses as the transaction ID",
    FillReason.PROCESSING_INCIDENT: "its hour is under a processing incident",
    FillReason.AWAITING_DAILY_TABLE: "its hour had a processing incident, and no daily table covers it yet",
    FillReason.IN_OUTAGE: "its hour was an outage, which Google may yet fill in, so it is held until 66 hours old",
    FillReason.NO_WHOLE_TABLE: "the export has no whole table for its day",
    FillReason.NO_LATER_DATA: "GA4 has no complete data from after its hour yet",
    FillReason.LATER_IDS_UNMATCHED: "most of GA4's purchases since then match no order",
    FillReason.IDS_UNMATCHED: (
        "{:,} of GA4's {:,} recent purchases match no order, "
        "so the transaction ID format has changed or the orders are out of date"
    ),
    FillReason.ID_FORMAT_UNKNOWN: (
        "no purchase from the shop's tag in 30 days matches an order, so its transaction ID format is not known"
    ),
    FillReason.NO_RECORD: "fill has no record of it. It keeps listed orders for good, and other orders for 14 days",
    FillReason.NOT_APPROVED: "nothing is sent until `gapwatch fill approve`",
    FillReason.APPROVED: "approved with `gapwatch fill approve`",
    FillReason.PAUSED_BY_USER: "someone ran `gapwatch fill pause`",
    FillReason.SENDS_UNSEEN: "most of the latest sends never showed up in the export",
    FillReason.SENDS_FAILING: "GA4's endpoint failed for two sends in a row, and each failure uses up an order",
    FillReason.TOO_MANY_DOUBLES: (
        "{:,} of the {:,} sends checked were counted twice: the shop's tag tracked them later"
    ),
}


def reason_text(why: Why) -> str:
    """The reason as a sentence, or "" if there is none."""
    if why == Why(FillReason.NO_CONSENT):
        return SENTENCES[FillReason.NO_CONSENT].format("unknown country")
    return SENTENCES[why.reason].format(*why.details) if why.reason else ""


def answer_text(answer: Answer) -> str:
    """An order's answer in words, such as "skipped: older than 70 hours"."""
    status, reason = answer.status.replace("_", " "), reason_text(answer.why)
    return f"{status}: {reason}" if reason else status
