"""Running `reconcile` for some properties, or for an incident."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING

from gapwatch.config.root import Config, select
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.fleet import all_of
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.time import DAY, Window, parse_time, parse_zone
from gapwatch.ga4.connect import open_export, zone_of
from gapwatch.ga4.export import Export
from gapwatch.incidents import records
from gapwatch.orders.read import ADD_ORDERS, orders_of
from gapwatch.reconcile.explanation import Explanation, explain
from gapwatch.reconcile.run import Reconciliation, reconcile

if TYPE_CHECKING:
    from gapwatch.sgtm.hit_reader import LoggedTraffic

Scope = Callable[[Export], tuple[tzinfo, Window]]
MONTH_END_DEADLINE = DAY


@dataclass(frozen=True)
class PropertyOutcome:
    """One property's reconciliation, and whatever went wrong on the way."""

    name: str
    # Both are None when the property could not be read.
    result: Reconciliation | None = None
    explanation: Explanation | None = None
    traffic: "LoggedTraffic | None" = None
    errors: tuple[GapwatchError, ...] = ()


def properties_with_orders(config: Config, names: Sequence[str] | None) -> list[Property]:
    """The named properties or, with no names, all that have orders."""
    return [entry for entry in select(config.properties, names) if names or entry.has("orders")]


def reconcile_properties(
    config: Config, names: Sequence[str] | None, start: str, end: str, now: datetime, progress: Progress = unreported
) -> list[PropertyOutcome]:
    """Reconcile a window for the named properties.

    Times without an offset are in each property's own zone.
    """
    entries = properties_with_orders(config, names)
    if not entries:
        raise UsageError("No property in the config has orders.", ADD_ORDERS)
    near = parse_time(start, UTC).date()
    if len(entries) > 1:
        # A mistyped window is bad usage, not a fault of each property.
        Window.parse(start, end, UTC)

    def outcome(entry: Property) -> PropertyOutcome:
        def scope(export: Export) -> tuple[tzinfo, Window]:
            zone = zone_of(config, entry, export, now, near)
            return zone, Window.parse(start, end, zone)

        is_alone = len(entries) == 1
        return _outcome(config, entry, scope, now, progress if is_alone else unreported, is_alone=is_alone)

    if len(entries) == 1:
        return [outcome(entries[0])]
    # Each shop has a rate limit of its own, so most of their waiting overlaps.
    results = zip(entries, all_of(entries, outcome, MONTH_END_DEADLINE, progress), strict=True)
    return [
        each if isinstance(each, PropertyOutcome) else PropertyOutcome(entry.name, errors=(each,))
        for entry, each in results
    ]


def reconcile_incident(
    config: Config, incident_id: str, names: Sequence[str] | None, now: datetime, progress: Progress = unreported
) -> PropertyOutcome:
    """Reconcile an incident's window.

    The figures are kept with the incident for its report, unless they are in doubt.
    """
    incident, entry, window = records.incident_window(config, incident_id, now)
    if set(names or ()) - {entry.name}:
        raise UsageError(f"Incident {incident.id} is about {entry.name} alone.", "Leave the names out.")
    outcome = _outcome(config, entry, lambda _: (parse_zone(incident.zone), window), now, progress, is_alone=True)
    if (result := outcome.result) and not result.error and result.is_covered:
        # The window's margins would make a shop that was down look open.
        during = Window(incident.started_at, incident.ended_at or now)
        figures = {
            "at": now.isoformat(),
            "final": result.is_final,
            "orders": sum(each.is_expected and each.order.created_at in during for each in result.matches),
            "missing_orders": len(result.missing),
            "missing_revenue": {currency: f"{total:f}" for currency, total in result.missing_revenue.items()},
            "missing_with_client_id": result.missing_with_client_id,
            "usual_tracking_rate": result.usual_tracking_rate,
        }
        try:
            records.attach(config, incident.id, "reconcile", figures)
        except GapwatchError as error:
            return replace(outcome, errors=(*outcome.errors, error))
    return outcome


def _outcome(
    config: Config, entry: Property, scope: Scope, now: datetime, progress: Progress, *, is_alone: bool
) -> PropertyOutcome:
    """Reconcile one property, and count its sGTM hits if it is the only one.

    A bad input file is a usage error for one property, but must not stop the others when there are several.
    """
    try:
        orders_of(entry)
        export = open_export(config, entry)
        result = reconcile(config, entry, export, *scope(export), now, progress=progress)
        explanation = explain(result, export, _incident_times(config, entry, now))
    except GapwatchError as error:
        if is_alone and isinstance(error, UsageError):
            raise
        return PropertyOutcome(entry.name, errors=(error,))
    if result.covered is None and result.purchases:
        cause = "GA4 has purchases around this window, but the orders do not cover it, or any day near it."
        return PropertyOutcome(
            entry.name, errors=(GapwatchError(cause, "Export that period, or check that the sync runs."),)
        )
    outcome = PropertyOutcome(entry.name, result, explanation, errors=(result.error,) if result.error else ())
    if not (is_alone and entry.has("sgtm")):
        return outcome
    from gapwatch.sgtm.read import hit_volume

    try:
        traffic = hit_volume(config, entry, result.window, now, progress)
    except GapwatchError as error:
        return replace(outcome, errors=(*outcome.errors, error))
    for warning in traffic.warnings:
        logging.getLogger("gapwatch").warning("%s: %s", entry.name, warning.text)
    return replace(outcome, traffic=traffic)


def _incident_times(config: Config, entry: Property, now: datetime) -> list[Window]:
    """They only tell an outage from everyday blocking, so the totals stand even if the state cannot be read."""
    try:
        return [span for incident in records.history(config, [entry.name]) for span in incident.purchase_losses(now)]
    except GapwatchError as error:
        logging.getLogger("gapwatch").warning("%s: its incidents are not allowed for. %s", entry.name, error)
        return []
