"""What gapwatch saw, laid out for a reader who wants to check."""

from dataclasses import dataclass
from datetime import datetime

from gapwatch.core.text import local_time
from gapwatch.findings import kinds
from gapwatch.findings.case import Telling
from gapwatch.incidents.evidence import Evidence, Outcome, Step
from gapwatch.incidents.incident import Change
from gapwatch.reports.report_data import ReportData
from gapwatch.warehouse.table import Table

MOST_ANSWERS = 12
UNREAD = "not read"
TABLE_HEADER = ("Table", "Rows", "Written")
# The codes of a check's sentences that are about the data. The others are about gapwatch and its set-up.
FIT_FOR_CLIENT = frozenset({"last_period", "newest", "stalled", "newest_daily_table", "usual_arrival", "reported"})


@dataclass(frozen=True)
class Snapshot:
    title: str
    facts: list[tuple[str, str]]
    tables: list[tuple[str, str, str]]


def steps(report: ReportData) -> list[Step]:
    """The questions behind the verdict. The client gets those that were asked, with what they showed of the data."""
    deciding = report.deciding
    if not report.for_client:
        return list(deciding.evidence.steps)
    telling, shown = Telling(deciding.incident, deciding.at, for_client=True), []
    for step in deciding.evidence.steps:
        own = [one for one in deciding.incident.current if kinds.kind_of(one).verdict is step.mode]
        facts = [text for text, code in zip(step.evidence, step.codes, strict=False) if code in FIT_FOR_CLIENT]
        if step.outcome is not Outcome.NOT_CHECKED:
            shown.append(Step(step.mode, step.outcome, (*(kinds.figures(telling, one) for one in own), *facts)))
    return shown


def snapshots(report: ReportData) -> list[Snapshot]:
    """When the alert was raised, at the last check that was part of the incident, and when it was settled."""

    def at(moment: datetime) -> str:
        return local_time(moment, report.zone)

    first, closed = report.timeline[:1], report.incident.resolved_at
    settled = [one for one in report.timeline if one.change is Change.SETTLED][-1:]
    moments = [(f"When the alert was raised, {at(one.at)}", one.evidence) for one in first]
    if all(report.latest != one.evidence for one in first):
        moments.append((f"When it was closed, {at(closed)}" if closed else "At the latest check", report.latest))
    moments += [(f"When it was settled, {at(one.at)}", one.evidence) for one in settled]
    shots, shown = [], set[tuple[str, str, str]]()
    for title, evidence in moments:
        # A table is listed again only if it has changed.
        read = [table for table in evidence.tables if table.rows is not None or not report.for_client]
        tables = [row for table in read if (row := _table(table, report)) not in shown]
        shown.update(tables, ((name, UNREAD, written) for name, _, written in tables))
        shots.append(Snapshot(title, _facts(evidence, report), tables))
    return [shot for shot in shots if shot.facts or shot.tables]


def google_status(report: ReportData) -> str | None:
    status = report.google_status
    if status is None:
        return None if report.for_client else "Google's status feed was not read."
    listed = f"listed: “{' '.join(status.summaries)}”" if status.summaries else "listed no open incident for Analytics."
    return f"At {local_time(status.read_at, report.zone)}, Google's status feed {listed}"


def _facts(evidence: Evidence, report: ReportData) -> list[tuple[str, str]]:
    newest = evidence.newest_event
    facts = (
        [(f"Newest {'event' if report.incident.is_ga4 else 'row'}", local_time(newest, report.zone))] if newest else []
    )
    for api, counts in evidence.api_answers.items():
        shown = [f"{name}: {count:,}" for name, count in list(counts.items())[:MOST_ANSWERS]]
        shown += [f"and {len(counts) - MOST_ANSWERS} more"] * (len(counts) > MOST_ANSWERS)
        facts.append((api, "; ".join(shown) or "no rows"))
    return facts


def _table(table: Table, report: ReportData) -> tuple[str, str, str]:
    rows = UNREAD if table.rows is None else f"{table.rows:,}" + " + buffer" * table.is_streaming
    return table.name, rows, local_time(table.modified_at or table.created_at, report.zone)
