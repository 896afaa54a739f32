"""An incident in words for the client: no commands, no jargon, and no claim that has not been checked."""

from datetime import datetime

from gapwatch.core.subject import TOTAL
from gapwatch.core.text import counted
from gapwatch.core.verdict import Verdict
from gapwatch.incidents.incident import Ending, Incident, Settlement
from gapwatch.incidents.wording import (
    Case,
    current_findings,
    day_name,
    in_stream,
    is_given_up,
    period,
    subject_name,
    unit,
    was_lost,
    when,
)


def client_trouble(case: Case, now: datetime | None = None) -> str:
    """The first line, without the name."""
    if isinstance(case, Incident) and case.resolved_at:
        if case.settlement:
            return f"an update on the gap in analytics data from {_start(case, now)}"
        if case.ending is Ending.NEW_NORMAL:
            return f"the change in data since {_start(case, now)} is the new normal"
        return f"data has been back to normal since {when(case.ended_at or case.resolved_at, case, now)}"
    if case.verdict is not Verdict.COLLECTION:
        return f"analytics data has been delayed since {_start(case, now)}"
    is_partial = any(finding.observed or finding.subject != TOTAL for finding in current_findings(case)[:1])
    some = "some " if is_partial else ""
    return f"{some}{'analytics ' if case.is_ga4 else ''}data has been missing since {_start(case, now)}"


def client_line(case: Case, now: datetime | None = None, orders_since_start: int | None = None) -> str:
    """What to tell the client now, whether the problem is going on or over."""
    if isinstance(case, Incident) and case.resolved_at:
        return _afterwards(case, now)
    start = _start(case, now)
    if not case.is_ga4:
        return f"Since {start}, {_amount(case)} new data has reached this feed. We are looking into it."
    if case.verdict is Verdict.REPORTING:
        return (
            f"Google Analytics reports are running behind, from {start}. The data itself is safe, and reports "
            "usually catch up within hours."
        )
    if case.verdict is Verdict.PROCESSING:
        return (
            f"Google is late in delivering your analytics data from {start}, so dashboards may look low. "
            "We expect it within 1 to 3 days, and are keeping watch."
        )
    where = "Google Analytics has received" if case.confirmed else "your analytics data has shown"
    doubt = "" if case.confirmed else " They may only be late."
    orders = " Orders are still coming in, so the shop is up." if orders_since_start else ""
    return f"Since {start}, {where} {_what_is_short(case)}.{doubt}{orders} We are looking into it."


def _afterwards(incident: Incident, now: datetime | None) -> str:
    start = _start(incident, now)
    if incident.ending is Ending.NEW_NORMAL:
        return f"The change in your data since {start} has lasted. Allow for it when you compare with earlier dates."
    if is_given_up(incident):
        return f"Google is delivering your analytics data on time again, but that of {start} may stay incomplete."
    if not in_stream(incident):
        return f"The analytics data from {start} that was delayed is now in. Nothing was lost."
    span = period(incident.started_at, incident.ended_at or incident.started_at, incident, now)
    amount = f"about {counted(incident.events_lost, unit(incident))}"
    if incident.settlement is Settlement.ARRIVED_LATE:
        return f"The analytics data that was missing {span} has now arrived. Nothing was lost."
    if incident.settlement:
        rest = " The rest has now arrived." if incident.settlement is Settlement.PARTLY_LOST else ""
        return f"We have confirmed that Google Analytics missed {amount} {span}, so reports will be low there.{rest}"
    if not was_lost(incident):
        return f"Analytics data is arriving normally again. What was held up {span} should follow within 1 to 3 days."
    doubt = "" if incident.confirmed or not incident.is_ga4 else " We will know in a day or two if they were only late."
    return f"Data is arriving normally again. By our estimate, {amount} went missing {span}.{doubt}"


def _start(case: Case, now: datetime | None) -> str:
    findings = [finding for finding in case.findings if finding.kind.is_about_stream] or case.findings
    if not findings:
        return "today"
    first = min(findings, key=lambda finding: finding.started_at)
    return when(first.started_at, case, now) if in_stream(case) or not first.day else day_name(first.day)


def _amount(case: Case) -> str:
    return "less than the usual" if any(finding.observed for finding in current_findings(case)) else "no"


def _what_is_short(case: Case) -> str:
    findings = [finding for finding in current_findings(case) if finding.kind.is_about_stream]
    parts = [finding for finding in findings if finding.subject != TOTAL]
    # The total dips whenever a part of it stops, so it is named only when it leads.
    shown = parts if findings and findings[0].subject != TOTAL else findings[:1]
    names = " or ".join(dict.fromkeys(subject_name(finding.subject, case) for finding in shown[:3])) or "events"
    if any(finding.observed for finding in shown):
        return f"fewer {names.replace(' or ', ' and ')} than usual"
    return f"no {names}"
