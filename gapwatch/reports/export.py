"""Incidents as rows: one each for a spreadsheet, and one for each day that they touched for dashboards."""

from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.text import revenue_text
from gapwatch.core.time import MINUTE, Window, parse_zone
from gapwatch.findings import kinds
from gapwatch.findings.case import Telling
from gapwatch.ga4.connect import open_export
from gapwatch.ga4.output_dataset import reporting_dataset
from gapwatch.incidents.evidence import Evidence
from gapwatch.incidents.incident import Incident
from gapwatch.incidents.records import Record, attachments_of
from gapwatch.reports.run import report_data
from gapwatch.warehouse.protocol import Row
from gapwatch.warehouse.table import Column

# Figures for the whole incident are left out of the table, where a dashboard would sum them over its days.
DAY_COLUMNS = (
    Column("date", "DATE"),
    Column("minutes_affected", "INT64"),
    *(Column(name, "STRING") for name in ("id", "name", "status", "verdict", "severity", "settlement", "summary")),
    *(Column(name, "TIMESTAMP") for name in ("started_at", "ended_at")),
)
INCIDENT_FIELDS = (
    *("id", "name", "status", "verdict", "severity", "confirmed", "started_at", "opened_at", "ended_at"),
    *("minutes", "events_lost", "ending", "settlement", "summary"),
)
# For the team, so never in the table, which a client's dashboard reads.
HEADER = (
    *INCIDENT_FIELDS,
    *("owner", "cause", "figures", "missing_orders", "missing_revenue"),
    *("recovered_purchases", "recovered_revenue", "restored_purchases", "restored_revenue"),
)


def team_rows(config: Config, found: Sequence[Incident], now: datetime) -> Iterator[Row]:
    """By the names in HEADER. None stands for what has not been checked, and revenue is by currency."""
    for incident, attachments in zip(found, attachments_of(config, found), strict=True):
        report = report_data(config, Record(incident, [], Evidence(), attachments), now)
        # Orders that GA4 lacks on any day are no damage of a fault in the events that it has.
        missing, rebuilt = None if report.is_broken_data else report.matched, report.recovered
        figures = (kinds.figures(report.telling, finding) for finding in incident.findings)
        yield {
            **_incident_row(incident, now),
            "owner": incident.owner,
            "cause": incident.cause,
            "figures": None if incident.is_dismissed else " ".join(figures),
            "missing_orders": missing and missing.missing_orders,
            "missing_revenue": missing and missing.missing_revenue,
            "recovered_purchases": rebuilt and rebuilt.recovered_purchases,
            "recovered_revenue": rebuilt and rebuilt.recovered_revenue,
            "restored_purchases": rebuilt and rebuilt.restored_purchases,
            "restored_revenue": rebuilt and rebuilt.restored_revenue,
        }


def cells(row: Row) -> list[object]:
    """A row for CSV, with its revenue as text."""
    return [revenue_text(value) if isinstance(value, dict) else value for value in row.values()]


def _incident_row(incident: Incident, now: datetime) -> Row:
    """By the names in INCIDENT_FIELDS, with times in the property's zone."""
    zone = parse_zone(incident.zone)
    worked_out = {
        "status": "closed" if incident.resolved_at else "open",
        "minutes": 0 if incident.is_dismissed else round(((incident.ended_at or now) - incident.started_at) / MINUTE),
        "summary": kinds.words(Telling(incident, now, is_dated=True)).summary,
    }
    values = {name: worked_out[name] if name in worked_out else getattr(incident, name) for name in INCIDENT_FIELDS}
    return {name: _local(value, zone) for name, value in values.items()}


def _local(value: object, zone: tzinfo) -> object:
    return value.astimezone(zone).replace(microsecond=0) if isinstance(value, datetime) else value


def write_incident_days(config: Config, entry: Property, found: Sequence[Incident], now: datetime) -> str:
    """Overwrite the property's table with its own incidents among `found`. Returns where it is."""
    destination = reporting_dataset(entry, open_export(config, entry))
    table = f"incidents_{destination.owner}"
    own = [incident for incident in found if incident.name == entry.name and not incident.is_dismissed]
    rows = [row for incident in own for row in _day_rows(incident, now)]
    destination.replace(table, DAY_COLUMNS, rows)
    return destination.describe(table)


def _day_rows(incident: Incident, now: datetime) -> Iterator[Row]:
    zone, whole = parse_zone(incident.zone), _incident_row(incident, now)
    for span in incident.affected(now):
        for day in span.days(zone):
            bounds = Window.of_day(day, zone)
            minutes = round((min(span.end, bounds.end) - max(span.start, bounds.start)) / MINUTE)
            row = whole | {"date": day, "minutes_affected": minutes}
            yield {column.name: row[column.name] for column in DAY_COLUMNS}
