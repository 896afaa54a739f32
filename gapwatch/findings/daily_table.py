"""The base of the kinds that are about GA4's daily tables, and their words."""

from collections.abc import Sequence
from dataclasses import replace

from gapwatch.core.text import counted
from gapwatch.core.time import Window
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.detect.daily_tables import DAILY_EXPORT_LIMIT, LATE_AT_MOST, DailyTables
from gapwatch.findings.case import Case, Ending, Telling, days_in_words
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import FollowUp, Words
from gapwatch.findings.observation import Observation
from gapwatch.findings.whole_day import WholeDay, is_given_up


class DailyTable(WholeDay):
    """A daily table that has not come, or not whole."""

    group = "daily_tables"
    verdict = Verdict.PROCESSING

    def events_lost(self, findings: Sequence[Finding]) -> int:
        return round(sum(finding.expected for finding in findings if is_lost_to_the_limit(finding)))

    def words(self, telling: Telling) -> Words:
        case, days = telling.case, days_in_words(telling.case.days)
        is_loss = any(is_lost_to_the_limit(one) or is_given_up(one) for one in case.own)
        is_missing = not all(finding.observed for finding in case.own)
        state = "missing" if is_loss and is_missing else "late" if is_missing else "incomplete"
        has_come = case.ending is Ending.RECOVERED and not is_loss
        return Words(
            kind_name="processing delay",
            title=f"{'Data gap' if is_loss else 'Data delay'}: events",
            outcome=_outcome(telling, days),
            data=_data(telling),
            next_step=_next_step(case),
            client_headline=_client_headline(telling, days),
            client_line=_client_line(telling, days),
            summary=f"GA4's daily export for {days} {'was' if has_come else 'is'} {state}.",
            beginning=None,
            cause=_cause(case),
            fate="lost" if _lost_days(case) else None,
            is_loss=is_loss,
            is_mended=has_come,
            follow_up=FollowUp(
                "Check the BigQuery link and billing", "Do not backfill.", "Confirm that the data has arrived", has_come
            ),
        )


def arrived(finding: Finding, daily: DailyTables, seen: Observation) -> Finding:
    """Ended by a table that has come. It is known to be whole only if the detector finds no hole in that day."""
    assert finding.day
    day = Window.of_day(finding.day, daily.zone)
    holes = (drop for drop in seen.stream.drops(seen.until, day.start) if drop.started_at < day.end)
    is_whole = seen.stream.has_history(seen.until) and not any((one.ended_at or day.end) > day.start for one in holes)
    return replace(finding, ended_at=seen.at, details={"is_whole": is_whole})


def is_lost_to_the_limit(finding: Finding) -> bool:
    return bool(finding.details.get("is_paused")) and finding.severity is Severity.CRITICAL


def _lost_days(case: Case) -> str:
    return days_in_words(sorted(one.day for one in case.own if one.day and is_lost_to_the_limit(one)))


def _is_whole(case: Case) -> bool:
    return all(finding.details.get("is_whole") for finding in case.own)


def _is_long_overdue(telling: Telling) -> bool:
    first = min(finding.day for finding in telling.case.current if finding.day)
    return telling.now - Window.of_day(first, telling.case.tzinfo).end > LATE_AT_MOST


def _outcome(telling: Telling, days: str) -> str:
    case, duration = telling.case, telling.case.duration(telling.now)
    if case.ending is Ending.NEW_NORMAL:
        return f"the change since {telling.when(case.started_at)} is now the new normal"
    if any(map(is_given_up, case.own)):
        return f"closed after {duration}, as later daily tables are arriving"
    return f"recovered, GA4's daily export for {days} is in ({duration} after the alert)"


def _data(telling: Telling) -> str:
    case = telling.case
    if lost := _lost_days(case):
        return (
            f"Lost from BigQuery: {lost}, about {counted(case.events_lost, 'event')}. "
            "Google does not export the days of a pause afterwards. GA4's own reports still have them."
        )
    if any(map(is_given_up, case.own)):
        return "That day's daily table may never come whole. If it has an intraday table, keep it."
    if case.ending is Ending.NEW_NORMAL:
        return "None known to be lost."
    if case.resolved_at:
        return (
            "None lost: it was only late." if _is_whole(case) else "The table is in, but that day's counts may be low."
        )
    if _is_long_overdue(telling):
        return "Possibly lost from BigQuery: it is later than the 72 hours that Google usually takes."
    return "Probably not lost: the daily table should come whole in 24 to 72 hours."


def _next_step(case: Case) -> str:
    if case.ending is Ending.NEW_NORMAL:
        return "Nothing, if the change was meant."
    if case.resolved_at:
        return (
            "Mark the missing days in your dashboards." if any(map(is_given_up, case.own)) else "No backfill is needed."
        )
    if any(finding.expected > DAILY_EXPORT_LIMIT or finding.details.get("is_paused") for finding in case.own):
        return (
            "Look for Google's warning in GA4's admin: above 1M events a day, the export limit may have paused the "
            "daily export. Exclude events from the link, or turn on streaming. Do not backfill."
        )
    return "Check GA4's BigQuery link and the project's billing, then wait. Do not backfill."


def _client_headline(telling: Telling, days: str) -> str:
    case = telling.case
    if case.ending is Ending.NEW_NORMAL:
        return f"the change in data since {days} is the new normal"
    if _lost_days(case) or any(map(is_given_up, case.own)):
        return f"analytics data for {days} is missing from your dashboards"
    if case.resolved_at:
        return f"the delayed analytics data for {days} is in"
    return f"analytics data has been delayed since {days_in_words(case.days[:1])}"


def _client_line(telling: Telling, days: str) -> str:
    case = telling.case
    if lost := _lost_days(case):
        return (
            f"Google stopped exporting your analytics data for {lost}, so dashboards will lack those days. "
            "Google Analytics' own reports still have them."
        )
    if case.ending is Ending.NEW_NORMAL:
        return f"The change in your data since {days} has lasted. Allow for it when you compare with earlier dates."
    if any(map(is_given_up, case.own)):
        return f"Google is delivering your analytics data on time again, but that of {days} may stay incomplete."
    if case.resolved_at:
        return f"The analytics data from {days} that was delayed is now in.{' Nothing was lost.' * _is_whole(case)}"
    hope = "We are" if _is_long_overdue(telling) else "We expect it within 1 to 3 days, and are"
    late = f"Google is late in delivering your analytics data from {days}, so dashboards may look low."
    return f"{late} {hope} keeping watch."


def _cause(case: Case) -> str:
    if _lost_days(case):
        return "The property was over Google's limit of 1M events a day, above which it pauses the daily export."
    return "Google Analytics' daily export to BigQuery was held up. We have not established why."
