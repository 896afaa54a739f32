"""Incidents as rows: one each for a spreadsheet, and one for each day that they touched for dashboards."""

from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.time import MINUTE, Window, parse_zone
from gapwatch.findings import kinds
from gapwatch.findings.case import Telling
from gapwatch.ga4.connect import open_export
from gapwatch.ga4.output_dataset import reporting_dataset
from gapwatch.incidents.incident import Incident
from gapwatch.warehouse.protocol import Row
from gapwatch.warehouse.table import Column

# Figures for the whole incident are left out of the table, where a dashboard would sum them over its days.
DAY_COLUMNS = (
    Column("date", "DATE"),
    Column("minutes_affected", "INT64"),
    *(Column(name, "STRING") for name in ("id", "name", "status", "verdict", "severity", "settlement", "summary")),
    *(Column(name, "TIMESTAMP") for name in ("started_at", "ended_at")),
)
HEADER = (
    *("id", "name", "status", "verdict", "severity", "confirmed", "started_at", "opened_at", "ended_at"),
    *("minutes", "events_lost", "ending", "settlement", "summary"),
)


def incident_row(incident: Incident, now: datetime) -> Row:
    """By the names in HEADER, with times in the property's zone."""
    zone = parse_zone(incident.zone)
    worked_out = {
        "status": "closed" if incident.resolved_at else "open",
        "minutes": 0 if incident.is_dismissed else round(((incident.ended_at or now) - incident.started_at) / MINUTE),
        "summary": kinds.words(Telling(incident, now, is_dated=True)).summary,
    }
    values = {name: worked_out[name] if name in worked_out else getattr(incident, name) for name in HEADER}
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
    zone, whole = parse_zone(incident.zone), incident_row(incident, now)
    for span in incident.affected(now):
        for day in span.days(zone):
            bounds = Window.of_day(day, zone)
            minutes = round((min(span.end, bounds.end) - max(span.start, bounds.start)) / MINUTE)
            row = whole | {"date": day, "minutes_affected": minutes}
            yield {column.name: row[column.name] for column in DAY_COLUMNS}
