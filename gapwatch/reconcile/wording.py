"""The sentences for `reconcile`'s result, which the terminal, the page and JSON share."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, tzinfo
from typing import NamedTuple

from gapwatch.core.text import Caveat, counted, day_name, joined, local_time, revenue_text
from gapwatch.detect.order_causes import Cause, phrase
from gapwatch.orders.matching.status import OrderReason, OrderStatus
from gapwatch.orders.matching.totals import judged
from gapwatch.reconcile.bridge import BridgeLine
from gapwatch.reconcile.losses import Losses
from gapwatch.reconcile.run import Reconciliation
from gapwatch.reconcile.tag_faults import PurchaseFault, TagFault

NOT_FINAL = "Not final: a daily table has yet to arrive, and may hold more purchases."
KINDS_NAMED = 3


class LineWords(NamedTuple):
    """A line of the bridge: its name, and what it means to a client."""

    label: str
    meaning: str


LINES = {
    BridgeLine.UNSEEN: LineWords(
        "Orders that no tag could see", "Placed away from the site: marketplaces, tills, renewals."
    ),
    BridgeLine.UNPAID: LineWords(
        "Unpaid orders", "The payment is pending or failed, and GA4 does not get such orders."
    ),
    BridgeLine.CANCELLED: LineWords("Cancelled and test orders", "They are among the shop's orders, but are no sales."),
    BridgeLine.DECLINED: LineWords("Declined consent", "The buyer said no to analytics."),
    BridgeLine.BLOCKING: LineWords("Everyday blocking", "Ad blockers, and buyers who left before the thank-you page."),
    BridgeLine.OUTAGES: LineWords("Outages", "Missed while tracking was down."),
    BridgeLine.CAUSE: LineWords(
        "Lost to a named cause", "Missed, and in a group that goes missing more than the rest."
    ),
    BridgeLine.UNDECIDED: LineWords("Not yet decided", "Too recent to judge, or perhaps in GA4 under another ID."),
    BridgeLine.TAX_AND_SHIPPING: LineWords(
        "Tax and shipping", "The shop's totals include them, and GA4's values do not."
    ),
    BridgeLine.DIFFERENT_VALUES: LineWords("Different values", "GA4 has the order, with another value or none."),
    BridgeLine.OTHER_CURRENCY: LineWords(
        "In another currency", "GA4 has the order in the currency that the buyer paid in."
    ),
    BridgeLine.OTHER_PERIOD: LineWords(
        "In another period", "The order and its purchase fall on either side of a date."
    ),
    BridgeLine.DUPLICATES: LineWords("Duplicates", "Sent more than once, as when a thank-you page is opened again."),
    BridgeLine.CANCELLED_IN_GA4: LineWords(
        "Cancelled orders still in GA4", "Tracked, and then cancelled or marked as tests."
    ),
    BridgeLine.NO_ORDER: LineWords("Purchases with no order", "Tests, another shop's sales, or orders since deleted."),
    BridgeLine.ROUNDING: LineWords("Rounding", "GA4's values have more decimals than the shop's."),
}
FAULTS = {
    PurchaseFault.IDS_MISSING: "no transaction IDs",
    PurchaseFault.IDS_UNKNOWN: "transaction IDs that are not their orders'",
    PurchaseFault.VALUES_MISSING: "no values",
    PurchaseFault.VALUES_TOO_HIGH: "values that are 100 times too high, as if in cents",
    PurchaseFault.VALUES_TOO_LOW: "values that are 100 times too low",
    PurchaseFault.VALUES_DIFFER: "values that are not their orders' amounts",
}


def headline(result: Reconciliation) -> str:
    total = len(judged(result.matches))
    if result.error:
        return "the transaction IDs cannot be matched, so it is not known what GA4 lacks."
    if not result.is_covered:
        return "the orders do not cover this window."
    if not total:
        return "no order in this window can be judged." if result.matches else "no orders in this window."
    pending = sum(each.status is OrderStatus.PENDING for each in result.matches)
    undecided = f" {pending:,} more cannot be judged." if pending else ""
    if not result.missing:
        return f"none of {counted(total, 'order')} is missing from GA4.{undecided}"
    worth = revenue_text(result.missing_revenue)
    return f"GA4 lacks {len(result.missing):,} of {counted(total, 'order')}, worth {worth}.{undecided}"


def fault_warning(found: TagFault, zone: tzinfo) -> Caveat:
    since, until = (moment and local_time(moment, zone) for moment in (found.since, found.until))
    if until:
        opening = f"From {since} to {until}, the tag sent" if since else f"Until {until}, the tag sent"
    else:
        opening = f"Since {since}, the tag sends" if since else "The tag sends"
    text = f"{opening} {FAULTS[found.fault]}: {found.purchases:,} of this window's {counted(found.of, 'purchase')}."
    if found.fault in (PurchaseFault.IDS_MISSING, PurchaseFault.IDS_UNKNOWN):
        text += " Those are matched by time and value, where that is plain."
    return Caveat(found.fault, text)


def cause_text(cause: Cause) -> str:
    value = day_name(date.fromisoformat(cause.value)) if cause.dimension == "day" else cause.value
    return f"The tag missed {cause.missing:,} of the {counted(cause.orders, 'order')} {phrase(cause.dimension, value)}."


def outage_texts(losses: Losses) -> Iterator[str]:
    for span in losses.spans:
        during = f"from {local_time(span.start, losses.zone)} to {local_time(span.end, losses.zone, span.start)}"
        if count := losses.partial_outages.get(span):
            orders = counted(count.orders, "order")
            yield f"A partial outage: the tag missed {count.missing:,} of the {orders} {during}."
        else:
            yield f"An outage: the tag missed nearly every order {during}."


def kind_notes(result: Reconciliation) -> Iterator[str]:
    """What was only learned of a kind of order, or could not be, since the config can put that right."""
    for reason, sentence in (
        (OrderReason.UNTRACKED_KIND, "Taken as orders that the tag does not see: {}. orders.tracked overrules that."),
        (OrderReason.UNKNOWN_KIND, "It is not clear if the tag sees {}. Set orders.tracked or orders.untracked."),
    ):
        orders = (each.order for each in result.matches if each.reason is reason)
        kinds = Counter(map(result.matching.visibility.name_of_kind, orders))
        named = [f"{name[:40]} ({counted(count, 'order')})" for name, count in kinds.most_common(KINDS_NAMED)]
        if named:
            yield sentence.format(joined(named + ["others"] * (len(kinds) > KINDS_NAMED)))
