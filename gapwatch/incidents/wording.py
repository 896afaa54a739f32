"""What is wrong and what it means: the same words in Slack, the terminal and reports."""

from collections.abc import Sequence
from datetime import date, datetime

from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.text import counted, joined, length, local_time
from gapwatch.core.time import parse_zone
from gapwatch.core.verdict import Verdict
from gapwatch.findings.daily_tables import WAITED_FOR
from gapwatch.findings.finding import Finding, FindingKind
from gapwatch.incidents.assessment import Assessment
from gapwatch.incidents.incident import Ending, Incident, Settlement
from gapwatch.reports.report_data import affected_days

Case = Assessment | Incident

PLATFORMS = {"WEB": "web", "IOS": "iOS", "ANDROID": "Android"}
# A stopped stream with no more than this of what was expected has had only stragglers.
STRAY_SHARE = 0.05
KINDS = {
    Verdict.COLLECTION: "collection failure",
    Verdict.PROCESSING: "processing delay",
    Verdict.REPORTING: "reporting lag",
}


def when(moment: datetime, case: Case, now: datetime | None) -> str:
    """In the property's zone, with the date unless it is `now`'s."""
    return local_time(moment, parse_zone(case.zone), now)


def period(start: datetime, end: datetime, case: Case, now: datetime | None) -> str:
    """Such as "from Tue 1 Sep 14:00 to 17:30 EDT"."""
    first, last = when(start, case, now), when(end, case, start)
    return f"from {first.removesuffix(last[last.rindex(' ') :])} to {last}"


def day_name(day: date) -> str:
    return f"{day:%a} {day.day} {day:%b}"


def unit(case: Case) -> str:
    return "event" if case.is_ga4 else "row"


def subject_name(subject: Subject, case: Case) -> str:
    """Such as "purchase events", "iOS events", or for everything "events" or "rows"."""
    platform = PLATFORMS.get(subject.platform or "", subject.platform)
    return " ".join(filter(None, (platform, subject.event, f"{unit(case)}s")))


def kind_name(case: Case) -> str:
    return KINDS.get(case.verdict, case.verdict) if case.is_ga4 else "missing rows"


def current_findings(case: Case) -> tuple[Finding, ...]:
    """Those still going on or, when all have ended, all of them."""
    return tuple(finding for finding in case.findings if not finding.ended_at) or case.findings


def in_stream(case: Case) -> bool:
    return any(finding.kind.is_about_stream for finding in case.findings)


def is_stalled(case: Case) -> bool:
    """GA4 has the events, and the export does not."""
    return case.verdict is Verdict.PROCESSING and in_stream(case)


def trouble(case: Case, now: datetime | None = None, about: Sequence[Finding] = ()) -> str:
    """What broke, and since when. `about` picks the findings to lead with."""
    findings = about or current_findings(case)
    if not findings:
        return {Verdict.HEALTHY: "healthy", Verdict.UNKNOWN: "could not tell"}.get(case.verdict) or kind_name(case)
    first = next((finding for finding in findings if finding.kind.is_about_stream), findings[0])
    if first.day and not first.kind.is_about_stream:
        return {
            FindingKind.DAILY_OVERDUE: f"GA4's daily table for {day_name(first.day)} is overdue",
            FindingKind.DAILY_SHORT: f"GA4's daily table for {day_name(first.day)} is far too small",
        }.get(first.kind, f"GA4's reports are nearly empty for {day_name(first.day)}")
    since = f"since {when(first.started_at, case, now)}"
    if first.kind is FindingKind.REPORTS_EMPTY:
        return "GA4's reports are empty, though the export has the data"
    if is_stalled(case):
        return f"GA4's export to BigQuery has stalled {since}"
    name = subject_name(first.subject, case)
    if not first.observed or (first.kind is FindingKind.STALE and first.observed < STRAY_SHARE * first.expected):
        return f"no {name} {since}"
    if first.kind is FindingKind.STALE:
        return f"{name} low {since}, and now stopped"
    if first.kind is FindingKind.FIXED_RULE:
        return f"{name} under your fixed rule {since}"
    return f"{name} down {_shortfall(first)} {since}"


def _shortfall(finding: Finding) -> str:
    # A drop that has deepened is as bad as it is now, not as its average.
    overall = finding.observed / max(finding.expected, finding.observed)
    return f"{min(1 - min(overall, finding.share or overall), 0.99):.0%}"


def finding_sentence(finding: Finding, case: Case, now: datetime | None = None) -> str:
    """Observed against expected."""
    expected = f"{finding.expected:,.0f}"
    day = day_name(finding.day) if finding.day else "the day"
    if finding.kind is FindingKind.DAILY_OVERDUE:
        return f"No daily table for {day}, which should hold about {counted(finding.expected, 'event')}."
    if finding.kind is FindingKind.DAILY_SHORT:
        return f"The daily table for {day} has {counted(finding.observed, 'event')}; about {expected} expected."
    if finding.kind is FindingKind.REPORTS_EMPTY:
        return f"GA4's reports show {counted(finding.observed, 'event')} for {day}; the export holds {expected}."
    name = subject_name(finding.subject, case)
    if finding.observed == 1:
        name = name.removesuffix("s")
    if finding.subject == TOTAL and len(current_findings(case)) > 1:
        name += " in all"
    start, end = finding.started_at, finding.ended_at
    span = period(start, end, case, now) if end else f"since {when(start, case, now)}"
    measure = (
        f"your rule expects {expected}" if finding.kind is FindingKind.FIXED_RULE else f"about {expected} expected"
    )
    return f"{finding.observed:,} {name} {span}; {measure}."


def data_status(case: Case) -> str:
    """Whether data is being lost."""
    if not case.is_ga4:
        return "The rows are missing from the table. Its source may still have them."
    if case.verdict is Verdict.REPORTING:
        return "Nothing is lost: the export holds the data. Reports usually catch up within hours."
    if is_stalled(case):
        return "Not being lost: GA4 Realtime shows these events. They should reach the export in 24 to 72 hours."
    if case.verdict is Verdict.PROCESSING:
        return "Probably not lost: the daily table should come whole in 24 to 72 hours."
    if case.confirmed:
        return "Being lost: GA4 Realtime lacks these events too."
    return "Missing from the export and possibly lost: unconfirmed until the daily table settles it."


def began(incident: Incident) -> datetime:
    """A late table or an empty report is about a whole day, but has been a problem only since it was noticed."""
    return incident.started_at if in_stream(incident) else incident.opened_at


def duration(incident: Incident, now: datetime) -> str:
    return length((incident.ended_at or now) - began(incident))


def is_given_up(incident: Incident) -> bool:
    """It was about a daily table, and ended too late to say that the table came."""
    is_daily = incident.verdict is Verdict.PROCESSING and not in_stream(incident)
    return is_daily and incident.ended_at is not None and incident.ended_at - incident.started_at >= WAITED_FOR


def ending(incident: Incident, now: datetime) -> str:
    """How a closed incident ended, for the first line."""
    if incident.ending is Ending.NEW_NORMAL:
        return f"the change since {when(incident.started_at, incident, now)} is now the new normal"
    if is_given_up(incident):
        return f"closed after {duration(incident, now)}, as later daily tables are arriving"
    if in_stream(incident):
        return f"recovered at {when(incident.ended_at or now, incident, now)}, after {duration(incident, now)}"
    days = joined([day_name(day) for day in affected_days(incident, now)])
    back = (
        f"reports for {days} have caught up"
        if incident.verdict is Verdict.REPORTING
        else f"daily export for {days} is in"
    )
    return f"recovered, GA4's {back} ({duration(incident, now)} after the alert)"


def settlement(incident: Incident, now: datetime) -> str:
    """What the daily table showed, for the first line."""
    gap = f"the gap from {when(incident.started_at, incident, now)}"
    if incident.settlement is Settlement.ARRIVED_LATE:
        return f"nothing was lost in {gap}: the {unit(incident)}s arrived late"
    return f"{gap} was {'partly ' if incident.settlement is Settlement.PARTLY_LOST else ''}lost"


def loss(incident: Incident) -> str:
    """What an incident that is over has cost, claiming no more than is known."""
    about = f"About {counted(incident.events_lost, unit(incident))}"
    if incident.settlement:
        return {
            Settlement.LOST: f"{about} lost (an estimate): the daily table lacks them too.",
            Settlement.PARTLY_LOST: f"{about} lost (an estimate). The rest came with the daily table.",
            Settlement.ARRIVED_LATE: f"None lost: the missing {unit(incident)}s arrived late.",
        }[incident.settlement]
    if is_given_up(incident):
        return "That day's daily table may never come whole. If it has an intraday table, keep it."
    if not in_stream(incident):
        return "None known to be lost." if incident.ending is Ending.NEW_NORMAL else "None lost: it was only late."
    if incident.ending is Ending.NEW_NORMAL:
        return f"{about} fewer than the old level would have brought (an estimate)."
    if not incident.is_ga4:
        return f"{about} missing (an estimate)."
    if is_stalled(incident):
        return f"{about} delayed, not lost (an estimate). They should come with the daily table."
    if incident.confirmed:
        return f"{about} lost (an estimate)."
    return f"{about} possibly lost (an estimate, until the daily table settles it)."


def was_lost(incident: Incident) -> bool:
    if incident.settlement:
        return incident.settlement is not Settlement.ARRIVED_LATE
    return incident.verdict is Verdict.COLLECTION
