"""`recover` as people ask for it: for a window, or for an incident."""

from dataclasses import replace
from datetime import UTC, datetime

from gapwatch.config.root import Config, select_one
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.time import Window, parse_time, parse_zone
from gapwatch.ga4.connect import open_export, zone_of
from gapwatch.recover.result import Recovery, revenue_of
from gapwatch.recover.run import RecoverOptions, check_sources, recover


def of_window(
    config: Config, name: str | None, start: str, end: str, now: datetime, options: RecoverOptions
) -> Recovery:
    """Times without an offset are in the property's zone."""
    entry = select_one(config.properties, name)
    check_sources(entry, options)
    near = parse_time(start, UTC).date()
    export = open_export(config, entry)
    zone = zone_of(config, entry, export, near)
    return recover(config, entry, export, zone, Window.parse(start, end, zone), now, options)


def of_incident(config: Config, incident_id: str, name: str | None, now: datetime, options: RecoverOptions) -> Recovery:
    """What was written is kept with the incident, for its report."""
    from gapwatch.incidents import records

    incident, entry, window = records.incident_window(config, incident_id, now)
    if name not in (None, entry.name):
        raise UsageError(f"Incident {incident.id} is about {entry.name}, not {name}.", "Leave the name out.")
    check_sources(entry, options)
    result = recover(config, entry, open_export(config, entry), parse_zone(incident.zone), window, now, options)
    if options.is_dry_run:
        return result
    figures = {
        "at": now.isoformat(),
        "table": result.table,
        "recovered_purchases": len(result.recovered),
        "recovered_revenue": {currency: f"{total:f}" for currency, total in revenue_of(result.recovered).items()},
        "by_source": result.by_source,
    }
    try:
        records.attach(config, incident.id, "recover", figures)
    except GapwatchError as error:
        return replace(result, errors=[*result.errors, error])
    return result
