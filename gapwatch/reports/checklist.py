"""What to do in the first 15 minutes, hour, day and week, ticked where it is known that it was done."""

from dataclasses import dataclass
from pathlib import PurePath

from gapwatch.core.text import length
from gapwatch.core.verdict import Verdict
from gapwatch.incidents import wording
from gapwatch.incidents.incident import Ending
from gapwatch.reports import story
from gapwatch.reports.report_data import Dossier


@dataclass(frozen=True)
class Task:
    text: str
    is_done: bool = False
    # What was found or, for a task still to do, how. Commands are in backticks.
    note: str = ""


def checklist(dossier: Dossier) -> dict[str, list[Task]]:
    hour, day = (
        _for_loss(dossier) if dossier.incident.is_ga4 and wording.was_lost(dossier.incident) else _otherwise(dossier)
    )
    if dossier.incident.is_ga4:
        how = "" if dossier.is_annotated else f"`gapwatch incidents annotate {dossier.incident.id}`"
        day.append(Task("Annotate the reports", dossier.is_annotated, how))
    return {
        "Within 15 minutes": _at_once(dossier),
        "Within 1 hour": hour,
        "Within 24 hours": [*day, Task("Send the final summary")],
        "Within 1 week": _looking_back(dossier),
    }


def _at_once(dossier: Dossier) -> list[Task]:
    incident, status = dossier.incident, dossier.google_status
    is_sure = not incident.is_ga4 or incident.verdict is not Verdict.COLLECTION
    is_sure = is_sure or incident.confirmed or incident.settlement is not None
    tasks = [
        Task(
            "Confirm the failure mode", is_sure, "" if is_sure else "See if GA4's Realtime report lacks the events too."
        ),
        Task("Keep the evidence", bool(dossier.deciding.evidence.steps or dossier.deciding.evidence.tables)),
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


def _for_loss(dossier: Dossier) -> tuple[list[Task], list[Task]]:
    option, rebuilt = f"--incident {dossier.incident.id}", dossier.recovered
    has_logs = bool(rebuilt and rebuilt.by_source.get("sgtm"))
    is_matched = dossier.matched is not None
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


def _otherwise(dossier: Dossier) -> tuple[list[Task], list[Task]]:
    incident = dossier.incident
    if not incident.is_ga4:
        return [Task("Check the job that loads the table"), Task("Send the update")], [Task("Load the missing period")]
    # The stream's return does not show that what it skipped has come.
    has_come = incident.settlement is not None if wording.in_stream(incident) else incident.ending is Ending.RECOVERED
    if incident.verdict is Verdict.REPORTING:
        first, later = Task("Use the export for anything urgent", note="Do not backfill."), "the reports have caught up"
    else:
        first, later = Task("Check the BigQuery link and billing", note="Do not backfill."), "the data has arrived"
    return [first, Task("Send the update")], [Task(f"Confirm that {later}", has_come)]


def _looking_back(dossier: Dossier) -> list[Task]:
    incident, share = dossier.incident, dossier.recovered_share
    figures = [f"Time to alert: {length(dossier.time_to_alert)}."] * wording.in_stream(incident)
    figures += [] if share is None else [f"Share recovered: {story.percent(share)}."]
    return [
        Task("Look back", note=" ".join(figures)),
        Task("Adjust the sensitivity", note="`gapwatch backtest` shows what another setting would have raised."),
    ]
