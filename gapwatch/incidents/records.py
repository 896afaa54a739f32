"""Looking incidents up, and closing one on the user's word."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from gapwatch.config.root import Config, select
from gapwatch.config.watched import Property
from gapwatch.model.alert import ENDINGS
from gapwatch.model.assessment import Evidence, Step
from gapwatch.model.errors import UsageError
from gapwatch.model.incident import Incident, Transition
from gapwatch.model.time import MINUTE, Window
from gapwatch.notify.console import Printer
from gapwatch.state import incidents
from gapwatch.state.store import open_store, read_store
from gapwatch.workflows.alerts import alerting

# An outage begins and ends inside a bucket, and the orders of those minutes are lost too.
TIMES_KNOWN_TO = 5 * MINUTE


@dataclass(frozen=True)
class Record:
    """All that is kept of one incident."""

    incident: Incident
    timeline: list[Transition]
    evidence: Evidence
    attachments: dict[str, dict[str, Any]]

    @property
    def steps(self) -> tuple[Step, ...]:
        """The latest reasons for the verdict. The check that closed an incident found nothing wrong."""
        seen = [transition.evidence for transition in self.timeline if transition.change not in ENDINGS]
        seen += [] if self.incident.resolved_at else [self.evidence]
        return next((evidence.steps for evidence in reversed(seen) if evidence.steps), ())


def history(config: Config, names: list[str] | None = None) -> list[Incident]:
    """Newest first. A property that has left the config keeps its history."""
    with read_store(config) as store:
        found = incidents.history(store, names or None)
    select(config.watched, sorted(set(names or ()) - {incident.name for incident in found}))
    return found


def record(config: Config, incident_id: str) -> Record:
    with read_store(config) as store:
        incident = incidents.get(store, incident_id)
        return Record(
            incident,
            incidents.timeline(store, incident.id),
            incidents.latest_evidence(store, incident.id),
            incidents.attachments(store, incident.id),
        )


def incident_window(config: Config, incident_id: str, now: datetime) -> tuple[Incident, Property, Window]:
    """For `--incident`: the incident, its property, and the time that it covers, which for an open one ends now."""
    with read_store(config) as store:
        incident = incidents.get(store, incident_id)
    entry = next((entry for entry in config.properties if entry.name == incident.name), None)
    if entry is None:
        raise UsageError(
            f"Incident {incident.id} is about {incident.name}, which is not a GA4 property in this config.",
            "Give a property's name, with --from and --to.",
        )
    covered = Window(incident.started_at, incident.ended_at or now).widened(TIMES_KNOWN_TO)
    return incident, entry, Window(covered.start, min(covered.end, now))


def attach(config: Config, incident_id: str, kind: str, document: dict[str, Any]) -> None:
    """Keep a command's figures with the incident, for its report."""
    with open_store(config) as store:
        incidents.attach(store, incidents.get(store, incident_id).id, kind, document)


def accept(config: Config, which: str, now: datetime, show: Printer) -> tuple[Incident, list[str]]:
    """Close an incident, given by its ID or its property's name, as the new normal. Also returns what was not sent."""
    from gapwatch.monitor import lifecycle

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
