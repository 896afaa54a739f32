"""`gapwatch incidents accept`: closing an incident on the user's word, and telling those who heard of it."""

from datetime import datetime

from gapwatch.alerts import alerting
from gapwatch.alerts.destinations.console import Printer
from gapwatch.config.root import Config
from gapwatch.core.errors import UsageError
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.incident import Incident
from gapwatch.state.store import open_store


def accept_incident(config: Config, which: str, now: datetime, show: Printer) -> tuple[Incident, list[str]]:
    """Close an incident, given by its ID or its property's name, as the new normal. Also returns what was not sent."""
    from gapwatch.incidents import lifecycle

    with open_store(config) as store:
        incident = incidents.open_incidents(store).get(which)
        if incident is None and any(entry.name == which for entry in config.watched):
            raise UsageError(f"{which} has no open incident.", "`gapwatch incidents list` shows the history.")
        incident = incident or incidents.get(store, which)
        if incident.resolved_at:
            raise UsageError(f"Incident {incident.id} is already closed.", "Only an open one can be accepted.")
        transition = lifecycle.accept(incident, now)
        alerting.announce(store, transition)
        return transition.incident, alerting.flush(config, store, now, show)
