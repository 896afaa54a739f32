"""What may be claimed of a case of missing events."""

from collections.abc import Sequence

from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.verdict import Verdict
from gapwatch.detect.baseline import CRITICAL_BELOW
from gapwatch.detect.deviation import STRAY_SHARE
from gapwatch.findings.case import Case, Settlement
from gapwatch.findings.finding import Finding

PURCHASES = Subject("purchase")
# Orders show that purchases were missed if there are this many for each that was recorded.
ORDERS_PER_PURCHASE = 1.5


def is_stalled(case: Case) -> bool:
    """GA4 has the events, and the export does not."""
    return case.verdict is Verdict.PROCESSING


def is_loss(case: Case) -> bool:
    """The events are gone, or may be."""
    return case.settlement is not Settlement.ARRIVED_LATE if case.settlement else not is_stalled(case)


def is_of_one_segment(case: Case) -> bool:
    """The export falls behind for all segments at once, so such events are not merely late. An app's may be."""
    lead = case.current[0].subject
    return lead.is_in_segment and "app_version" not in dict(lead.where[0])


def is_unlikely_late(case: Case) -> bool:
    """Whether something already speaks against the events being merely late, before any settlement."""
    return bool(case.confirmed or case.current[0].details.get("is_in_daily_table") or is_of_one_segment(case))


def has_all_but_stopped(findings: Sequence[Finding]) -> bool:
    """Whether only stragglers came, so that "fewer than usual" would understate it."""
    return all(one.observed <= STRAY_SHARE * one.expected for one in findings)


def is_evident(case: Case) -> bool:
    """Whether more than a low count says that it is a fault, and not fewer visitors.

    That is a stop or a collapse of anything, orders that outran the purchases, or events that turned out to be late.
    """
    episodes = [episode for finding in case.own for episode in finding.episodes]
    if any(one.observed < CRITICAL_BELOW * one.expected or one.empty_since for one in episodes):
        return True
    purchases = [one.observed for one in case.own if one.subject == PURCHASES]
    has_more_orders = bool(case.orders and purchases and case.orders > ORDERS_PER_PURCHASE * max(purchases))
    return has_more_orders or is_stalled(case) or case.settlement is Settlement.PARTLY_LOST


def leading_subjects(findings: Sequence[Finding]) -> list[Subject]:
    """What was short. The total dips whenever a part of it stops, so it is named only when it leads."""
    subjects = list(dict.fromkeys(finding.subject for finding in findings))
    return subjects[:1] if TOTAL in subjects[:1] else [subject for subject in subjects if subject != TOTAL]
