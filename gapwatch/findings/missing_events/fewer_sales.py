"""A drop in purchases that the shop's orders share: fewer sales, and no lost data."""

from dataclasses import replace

from gapwatch.findings.case import Case, Ending, Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import C, FollowUp, Words
from gapwatch.findings.missing_events.facts import ORDERS_PER_PURCHASE, PURCHASES

# The key in a finding's details.
ORDERS_FELL_TOO = "orders_fell_too"
# Orders have fallen if they are under this share of the purchases that were expected.
FALLEN_BELOW = 0.65


def with_orders(case: C, orders: int | None) -> C:
    """A case with the orders since its start, or None if they could not be counted.

    They are compared with the purchases now, since the purchases go on being counted and the orders do not.
    """

    def compared(finding: Finding) -> Finding:
        if finding.subject != PURCHASES:
            return finding
        most = min(ORDERS_PER_PURCHASE * finding.observed, FALLEN_BELOW * finding.expected)
        return replace(finding, details=finding.details | {ORDERS_FELL_TOO: orders is not None and orders <= most})

    return replace(case, orders=case.orders if orders is None else orders, findings=tuple(map(compared, case.findings)))


def is_fewer_sales(case: Case) -> bool:
    """Whether purchases are all that is short, and orders have fallen as far."""
    return all(one.details.get(ORDERS_FELL_TOO) for one in case.own)


def reworded(words: Words, telling: Telling) -> Words:
    """The words for missing events, with every claim of a loss taken out."""
    case = telling.case
    span = telling.span(case.started_at, case.ended_at)
    were = "were" if case.resolved_at else "have been"
    if not case.resolved_at:
        next_step = "Place a test order. If it goes through, look at traffic, stock and prices, not at the tags."
    else:
        next_step = words.next_step if case.ending is Ending.NEW_NORMAL else "Nothing needs recovering."
    return replace(
        words,
        kind_name="fewer sales",
        title="Fewer sales",
        outcome=f"the daily table agrees that there were fewer sales {span}" if telling.is_settling else words.outcome,
        data="Fewer sales, not lost data: orders have fallen as far as purchases have.",
        next_step=next_step,
        client_headline=f"there {were} fewer sales than usual {span}",
        client_line=f"There {were} fewer sales than usual {span}. The shop's own orders agree, so no data is missing.",
        summary=f"There {were} fewer sales than usual {span}.",
        cause="The shop took fewer orders. We have not established why.",
        fate=None,
        is_loss=False,
        follow_up=FollowUp("Place a test order", "", "Find out why sales fell", is_done=False),
    )
