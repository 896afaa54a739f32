"""`gapwatch incidents accept`: closing an incident on the user's word, and telling those who heard of it."""

from datetime import datetime

from gapwatch.alerts import alerting
from gapwatch.alerts.destinations.console import Printer
from gapwatch.config.root import Config
from gapwatch.core.errors import UsageError
from gapwatch.incidents import lifecycle
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.incident import Incident
from gapwatch.state.store import open_store


def accept_incidents(config: Config, which: str, now: datetime, show: Printer) -> tuple[list[Incident], list[str]]:
    """Close an incident, or all of a property's, as the new normal. Also returns what could not be sent."""
    with open_store(config) as store:
        chosen = lifecycle.worst_first([one for one in incidents.open_incidents(store) if one.name == which])
        if not chosen and any(entry.name == which for entry in config.watched):
            raise UsageError(f"{which} has no open incident.", "`gapwatch incidents list` shows the history.")
        chosen = chosen or [incidents.get(store, which)]
        if chosen[0].resolved_at:
            raise UsageError(f"Incident {chosen[0].id} is already closed.", "Only an open one can be accepted.")
        endings = [lifecycle.accept(incident, now) for incident in chosen]
        for ending in endings:
            alerting.announce(store, ending)
        return [ending.incident for ending in endings], alerting.flush(config, store, now, show)
