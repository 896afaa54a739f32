"""Gather from each source, merge with what the table holds, and write. If a source fails, nothing is written."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

from gapwatch.config.root import Config, select_one
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.text import Caveat, counted
from gapwatch.core.time import DAY, Window, parse_time, parse_zone
from gapwatch.ga4.connect import open_export, zone_of
from gapwatch.ga4.export import Export
from gapwatch.ga4.purchases import read_purchases
from gapwatch.orders.matching.match import OrderReason
from gapwatch.orders.matching.pairing import NEAR
from gapwatch.reconcile.run import Reconciliation, reconcile
from gapwatch.recover.attribution import attributed
from gapwatch.recover.logged_purchases import PURCHASE, LoggedPurchases
from gapwatch.recover.merge.rows import MergeResult, SourceData, merge
from gapwatch.recover.result import Recovery, revenue_of
from gapwatch.recover.shadow.tables import ShadowTables, one_at_a_time
from gapwatch.recover.transaction import Source, Transaction
from gapwatch.sgtm.read import SgtmLogs

NO_ORDERS = "With no orders in the config, a purchase that sGTM's logs do not show cannot be recovered."
NO_LOGS = "With no sgtm in the config, client and session IDs come only from the export and the orders' attributes."
UNLEARNED = (
    "No purchase near this window shows how the tag spells an order's ID, or which value it sends. "
    "Where that is not known, rows from orders have the order's ID and its total. "
    "Orders from the three days before the window would show both."
)


@dataclass(frozen=True)
class RecoverOptions:
    """How to run `recover`."""

    is_dry_run: bool = False
    all_events: bool = False
    progress: Progress = unreported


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
        "recovered_revenue": {currency: f"{total:f}" for currency, total in revenue_of(result.recovered).items()},
        "by_source": result.by_source,
    }
    try:
        records.attach(config, incident.id, "recover", figures)
    except GapwatchError as error:
        return replace(result, errors=[*result.errors, error])
    return result


def _check_sources(entry: Property, options: RecoverOptions) -> None:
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
    with nullcontext() if options.is_dry_run else one_at_a_time(entry, options.progress):
        return _merge_and_write(config, entry, export, zone, window, now, options)


def _merge_and_write(
    config: Config,
    entry: Property,
    export: Export,
    zone: tzinfo,
    window: Window,
    now: datetime,
    options: RecoverOptions,
) -> Recovery:
    progress = options.progress
    shadow = ShadowTables(entry, export)
    stored = shadow.read()
    found = None
    if entry.orders:
        found = reconcile(config, entry, export, zone, window, now, with_details=True, progress=progress)
    sources = _source_data(found, export, zone, window, progress)
    logs = SgtmLogs(config, entry, window, now, progress, margin=NEAR) if entry.sgtm else None
    hits = _read_logs(logs, shadow, window, zone, options) if logs else LoggedPurchases()
    progress("Merging", 0, None)
    merged = merge(stored, replace(sources, sgtm=hits.purchases), window, zone)
    rows = attributed(merged.rows, export, hits, window, zone, progress)
    if not options.is_dry_run:
        progress("Writing the table", 0, None)
        shadow.write(rows)
    purchases = [row for row in rows if row.is_within(window)]
    return Recovery(
        entry.name,
        window,
        zone,
        options.is_dry_run,
        table=shadow.output_dataset.describe(entry.recover.table),
        view=shadow.view_id,
        events_table=shadow.output_dataset.describe(entry.recover.events_table) if options.all_events else None,
        new_events=hits.new_events,
        purchases=purchases,
        left_out=merged.left_out,
        traffic=logs.traffic if logs else None,
        warnings=list(_warnings(found, logs, merged, purchases)),
        errors=_errors(merged, found.error if found else None),
    )


def _source_data(
    found: Reconciliation | None, export: Export, zone: tzinfo, window: Window, progress: Progress
) -> SourceData:
    days = window.widened(DAY).days(zone)
    settled = export.listing.daily.keys() & days
    if found:
        orders, is_unmatchable = [each.order for each in found.matching.matches], bool(found.error)
        return SourceData(orders, found.purchases, (), settled, found.covered, is_unmatchable)
    purchases = export.read(
        days, lambda shards: read_purchases(export.warehouse, shards, with_items=True, progress=progress)
    )
    return SourceData(export=purchases, settled_days=settled)


def _read_logs(
    logs: SgtmLogs, shadow: ShadowTables, window: Window, zone: tzinfo, options: RecoverOptions
) -> LoggedPurchases:
    """Read the logs' purchases. The other events go straight to their table: there may be millions."""
    hits = LoggedPurchases()
    if options.all_events:
        others = hits.sift(logs.events(), window, shadow.loaded_keys(window))
    else:
        others = hits.sift(logs.events(only=PURCHASE), window)
    if options.all_events and not options.is_dry_run:
        shadow.add_events(others, zone)
    else:
        deque(others, maxlen=0)
    return hits


def _warnings(
    found: Reconciliation | None, logs: SgtmLogs | None, merged: MergeResult, rows: Sequence[Transaction]
) -> Iterator[Caveat]:
    if logs:
        yield from logs.traffic.warnings
    elif any(not row.client_id for row in rows):
        yield Caveat("no_logs", NO_LOGS)
    if not merged.is_learned:
        yield Caveat("tag_unknown", UNLEARNED)
    if not found:
        yield Caveat("no_orders", NO_ORDERS)
        return
    unjudged = {
        each.order.name for each in found.matches if each.reason in (OrderReason.TOO_RECENT, OrderReason.NO_TABLE)
    }
    if count := sum(row.source is not Source.EXPORT and row.order.name in unjudged for row in rows if row.order):
        yield Caveat(
            "export_incomplete",
            f"GA4 may not have lost {counted(count, 'order')} of those recovered: the export does not cover their "
            "time, or not yet. Each counts once either way, and a later run corrects its source.",
        )


def _errors(merged: MergeResult, unmatchable: GapwatchError | None) -> list[GapwatchError]:
    if merged.left_out[OrderReason.UNMATCHABLE] and not unmatchable:
        unmatchable = GapwatchError(
            "Some transaction IDs cannot be matched, so the orders that may be those purchases were left out.",
            "Check that these are this property's orders, and what the tag sends as transaction_id.",
        )
    return [unmatchable] if unmatchable else []
