"""What to do in the first 15 minutes, hour, day and week, ticked where it is known that it was done."""

from dataclasses import dataclass
from pathlib import PurePath

from gapwatch.core.text import length
from gapwatch.core.verdict import Verdict
from gapwatch.reports import story
from gapwatch.reports.report_data import ReportData


@dataclass(frozen=True)
class Task:
    """One line of the checklist."""

    text: str
    is_done: bool = False
    # What was found or, for a task still to do, how. Commands are in backticks.
    note: str = ""


def checklist(report: ReportData) -> dict[str, list[Task]]:
    if tasks := report.words.follow_up:
        hour, day = [Task(tasks.first, note=tasks.how), Task("Send the update")], [Task(tasks.last, tasks.is_done)]
    else:
        hour, day = _for_loss(report)
    if report.incident.is_ga4 and not report.incident.is_dismissed:
        how = "" if report.is_annotated else f"`gapwatch incidents annotate {report.incident.id}`"
        day.append(Task("Annotate the reports", report.is_annotated, how))
    return {
        "Within 15 minutes": _at_once(report),
        "Within 1 hour": hour,
        "Within 24 hours": [*day, Task("Send the final summary")],
        "Within 1 week": _looking_back(report),
    }


def _at_once(report: ReportData) -> list[Task]:
    incident, status = report.incident, report.google_status
    is_sure = not incident.is_ga4 or incident.verdict is not Verdict.COLLECTION or report.words.fate is None
    is_sure = is_sure or incident.confirmed or incident.settlement is not None
    tasks = [
        Task(
            "Confirm the failure mode", is_sure, "" if is_sure else "See if GA4's Realtime report lacks the events too."
        ),
        Task("Keep the evidence", bool(report.deciding.evidence.steps or report.deciding.evidence.tables)),
    ]
    if incident.is_ga4:
        listing = (
            "It listed an Analytics incident." if status and status.summaries else "It listed nothing for Analytics."
        )
        tasks += [
            Task("Check Google's status page", bool(status), listing if status else "ads.google.com/status/publisher"),
            Task("Check the GA4 forum", note="support.google.com/analytics/community"),
        ]
    return [*tasks, Task("Tell the client")]


def _for_loss(report: ReportData) -> tuple[list[Task], list[Task]]:
    option, rebuilt = f"--incident {report.incident.id}", report.recovered
    has_logs = bool(rebuilt and rebuilt.by_source.get("sgtm"))
    is_matched = report.matched is not None
    return [
        Task("Pull the sGTM logs", has_logs, "" if has_logs else "If there is a tagging server. Logs last 30 days."),
        Task("Reconcile the orders", is_matched, "" if is_matched else f"`gapwatch reconcile {option}`"),
        Task("Send the figures"),
    ], [
        Task(
            "Build the shadow table",
            bool(rebuilt),
            PurePath(rebuilt.table).name if rebuilt else f"`gapwatch recover {option}`",
        )
    ]


def _looking_back(report: ReportData) -> list[Task]:
    incident, share = report.incident, report.recovered_share
    figures = [f"Time to alert: {length(report.time_to_alert)}."] * (not incident.days)
    figures += [] if share is None else [f"Share recovered: {story.percent(share)}."]
    return [
        Task("Look back", note=" ".join(figures)),
        Task("Adjust the sensitivity", note="`gapwatch backtest` shows what another setting would have raised."),
    ]
