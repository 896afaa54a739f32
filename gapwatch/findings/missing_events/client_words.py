"""Missing events in words for the client: no commands, no jargon, and no claim that has not been checked."""

from gapwatch.core.subject import TOTAL
from gapwatch.core.text import counted
from gapwatch.findings.case import Ending, Settlement, Telling
from gapwatch.findings.missing_events.facts import (
    has_all_but_stopped,
    is_evident,
    is_loss,
    is_stalled,
    is_unlikely_late,
    leading_subjects,
)

MOST_NAMES = 3


def headline(telling: Telling) -> str:
    """The first line, without the name."""
    case, start = telling.case, telling.when(telling.case.started_at)
    if case.ending is Ending.NEW_NORMAL:
        return f"the change in data since {start} is the new normal"
    if telling.is_settling:
        return f"an update on the gap in analytics data from {start}"
    if case.resolved_at and not telling.is_first_news:
        return f"data has been back to normal since {telling.when(case.ended_at or case.resolved_at)}"
    has_been, span = "was" if case.resolved_at else "has been", telling.span(case.started_at, case.ended_at)
    if not is_loss(case):
        return f"analytics data {has_been} delayed {span}"
    data = "analytics data" if case.is_ga4 else "data"
    if not is_evident(case):
        return f"{data} {has_been} lower than usual {span}"
    lead = case.current[0]
    return f"{'some ' if lead.observed or lead.subject != TOTAL else ''}{data} {has_been} missing {span}"


def line(telling: Telling) -> str:
    """What to tell the client now, whether the problem is going on or over."""
    case = telling.case
    if case.resolved_at:
        return _afterwards(telling)
    start = telling.when(min(finding.started_at for finding in case.current))
    if not case.is_ga4:
        amount = "less than the usual" if any(finding.observed for finding in case.current) else "no"
        return f"Since {start}, {amount} new data has reached this feed. We are looking into it."
    if is_stalled(case):
        return (
            f"Google is late in delivering your analytics data from {start}, so dashboards may look low. "
            "We expect it within 1 to 3 days, and are keeping watch."
        )
    where = "Google Analytics has received" if case.confirmed else "your analytics data has shown"
    doubt = "" if is_unlikely_late(case) else " They may only be late."
    orders = " Orders are still coming in, so the shop is up." if case.orders else ""
    return f"Since {start}, {where} {_what_is_short(telling)}.{doubt}{orders} We are looking into it."


def cause(telling: Telling) -> str:
    """As far as it is known."""
    case, events = telling.case, f"{telling.unit}s"
    if not case.is_ga4:
        return "Fewer rows than usual reached the table. We have not established why."
    if case.ending is Ending.NEW_NORMAL:
        return "The level fell and stayed there. We have not established why."
    if not is_loss(case):
        return "Google Analytics had collected the data, but its export to BigQuery was held up."
    if not (case.confirmed or case.settlement):
        known = (
            "We have not established why" if is_unlikely_late(case) else "We do not yet know if they are lost or late"
        )
        return f"The {events} are missing from Google Analytics' export. {known}."
    if is_evident(case):
        return f"Google Analytics did not record the {events}. We have not established why."
    return f"Google Analytics recorded fewer {events} than usual. We have not established if there were fewer visitors."


def _afterwards(telling: Telling) -> str:
    case = telling.case
    if case.ending is Ending.NEW_NORMAL:
        start = telling.when(case.started_at)
        return f"The change in your data since {start} has lasted. Allow for it when you compare with earlier dates."
    span = telling.span(case.started_at, case.ended_at or case.started_at)
    amount = f"about {counted(case.events_lost, telling.unit)}"
    if case.settlement is Settlement.ARRIVED_LATE:
        return f"The analytics data that was missing {span} has now arrived. Nothing was lost."
    if not is_loss(case):
        return f"Analytics data is arriving normally again. What was held up {span} should follow within 1 to 3 days."
    if case.is_ga4 and not is_evident(case):
        return (
            f"Your analytics data shows fewer {telling.unit}s than usual {span}, by {amount}, and is back to normal "
            "since. We have found no sign of whether they were missed or there were fewer visitors."
        )
    if case.settlement:
        rest = " The rest has now arrived." if case.settlement is Settlement.PARTLY_LOST else ""
        return f"Google Analytics' final data lacks {amount} {span}, so reports will be low there.{rest}"
    doubt = "" if is_unlikely_late(case) or not case.is_ga4 else " We will know in a day or two if they were only late."
    return f"Data is arriving normally again. By our estimate, {amount} went missing {span}.{doubt}"


def _what_is_short(telling: Telling) -> str:
    subjects = leading_subjects(telling.case.current)[:MOST_NAMES]
    names = [telling.name(subject) for subject in subjects]
    named = [finding for finding in telling.case.current if finding.subject in subjects]
    if not has_all_but_stopped(named):
        return f"fewer {' and '.join(names)} than usual"
    return f"{'almost no' if any(finding.observed for finding in named) else 'no'} {' or '.join(names)}"
