"""Gather from each source, merge with what the table holds, and write. If a source fails, nothing is written."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

from gapwatch.config.root import Config, select_one
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import Window, parse_time, parse_zone
from gapwatch.ga4.connect import open_export, zone_of
from gapwatch.ga4.export import Export
from gapwatch.recover.attribution import attributed
from gapwatch.recover.gather import Gatherer
from gapwatch.recover.merge.objections import RowReason
from gapwatch.recover.merge.rows import merge
from gapwatch.recover.recheck import recheck
from gapwatch.recover.result import Recovery, revenue_of
from gapwatch.recover.shadow.lock import one_at_a_time
from gapwatch.recover.shadow.tables import ShadowTables
from gapwatch.recover.warnings import old_rows_warning, warnings_of
from gapwatch.sgtm.event import LoggedEvent


@dataclass(frozen=True)
class RecoverOptions:
    """How to run `recover`."""

    is_dry_run: bool = False
    all_events: bool = False
    progress: Progress = unreported
    # Take the window out, and read no source.
    is_undo: bool = False


def recover_window(
    config: Config, name: str | None, start: str, end: str, now: datetime, options: RecoverOptions
) -> Recovery:
    """Recover a property's window. Times without an offset are in its zone."""
    entry = select_one(config.properties, name)
    _check_sources(entry, options)
    near = parse_time(start, UTC).date()
    export = open_export(config, entry)
    zone = zone_of(config, entry, export, now, near)
    return recover(config, entry, export, zone, Window.parse(start, end, zone), now, options)


def recover_incident(
    config: Config, incident_id: str, name: str | None, now: datetime, options: RecoverOptions
) -> Recovery:
    """Recover an incident's window, and keep the figures with the incident for its report."""
    from gapwatch.incidents import records

    incident, entry, window = records.incident_window(config, incident_id, now)
    if name not in (None, entry.name):
        raise UsageError(f"Incident {incident.id} is about {entry.name}, not {name}.", "Leave the name out.")
    _check_sources(entry, options)
    result = recover(config, entry, open_export(config, entry), parse_zone(incident.zone), window, now, options)
    if options.is_dry_run:
        return result
    figures = {
        "at": now.isoformat(),
        "table": result.table,
        "recovered_purchases": len(result.recovered),
        "recovered_revenue": revenue_of(result.recovered),
        "restored_purchases": len(result.restored),
        "restored_revenue": revenue_of(result.restored),
        "by_source": result.by_source,
    }
    try:
        records.attach(config, incident.id, "recover", figures)
    except GapwatchError as error:
        return replace(result, errors=[*result.errors, error])
    return result


def _check_sources(entry: Property, options: RecoverOptions) -> None:
    if options.is_undo:
        return
    if not (entry.orders or entry.sgtm):
        raise UsageError(f"{entry.name} has nothing to recover from.", "Add orders, sgtm or both to its config.")
    if options.all_events and not entry.sgtm:
        raise UsageError(f"--all-events needs sGTM's logs, and {entry.name} has none.", "Add sgtm to its config.")


def recover(
    config: Config,
    entry: Property,
    export: Export,
    zone: tzinfo,
    window: Window,
    now: datetime,
    options: RecoverOptions,
) -> Recovery:
    with nullcontext("") if options.is_dry_run else one_at_a_time(entry, options.progress) as writer:
        shadow = ShadowTables(entry, export, writer)
        result = Recovery(
            entry.name,
            window,
            zone,
            options.is_dry_run,
            options.is_undo,
            table=shadow.output_dataset.describe(entry.recover.table),
            view=shadow.view_id,
        )
        if options.is_undo:
            return _undo(result, shadow)
        return _merge_and_write(result, Gatherer(config, entry, export, zone, now, options.progress), shadow, options)


def _merge_and_write(result: Recovery, gatherer: Gatherer, shadow: ShadowTables, options: RecoverOptions) -> Recovery:
    window, zone, progress = result.window, result.zone, options.progress
    stored = shadow.read()

    def add_events(others: Iterator[LoggedEvent]) -> None:
        nonlocal result
        count = shadow.add_events(others, window, zone, is_dry_run=options.is_dry_run)
        result = replace(result, events_table=shadow.events_table, other_events=count)

    gathered = gatherer.gather(window, add_events if options.all_events else None)
    old = recheck(stored, gatherer, window)
    progress("Merging", 0, None)
    merged = merge(old.rows, gathered.sources, window, zone)
    rows = attributed(merged.rows, gatherer.export, gathered.hits, window, zone, progress)
    if not options.is_dry_run:
        progress("Writing the table", 0, None)
        shadow.write(replace(row, is_unchecked=False) if row.is_unchecked else row for row in rows)
    purchases = [row for row in rows if row.is_within(window)]
    error = gathered.reconciliation and gathered.reconciliation.error
    return replace(
        result,
        purchases=purchases,
        left_out=merged.left_out,
        not_booked=merged.not_booked,
        removed=old.removed + merged.removed,
        traffic=gathered.traffic,
        warnings=[*warnings_of(gathered, merged, purchases), *old_rows_warning(old.unchecked, zone)],
        errors=[error] if error else [],
    )


def _undo(result: Recovery, shadow: ShadowTables) -> Recovery:
    stored = shadow.read()
    removed = [(row, str(RowReason.UNDONE)) for row in stored if row.is_within(result.window)]
    if removed and not result.is_dry_run:
        shadow.write(row for row in stored if not row.is_within(result.window))
    count = shadow.remove_events(result.window, is_dry_run=result.is_dry_run)
    return replace(result, removed=removed, events_table=shadow.events_table if count else None, other_events=count)
