"""Looking incidents up."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any

from gapwatch.config.root import Config, select
from gapwatch.config.watched import Property
from gapwatch.core.errors import UsageError
from gapwatch.core.time import MINUTE, YEARS, Window
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.evidence import Evidence, Step
from gapwatch.incidents.incident import ENDINGS, Incident, Transition
from gapwatch.incidents.wording import REMEDIES
from gapwatch.state.store import open_store, read_store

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


def remedies_done(incident: Incident, attachments: dict[str, dict[str, Any]]) -> frozenset[str]:
    """Those of `reconcile` and `recover` that have been run since the incident ended, and whose work still stands."""
    if not incident.ended_at:
        return frozenset()
    runs = {name: attachments[name] for name in REMEDIES if name in attachments}
    runs = {name: run for name, run in runs.items() if datetime.fromisoformat(run["at"]) >= incident.ended_at}
    if "reconcile" in runs and incident.settlement and not runs["reconcile"]["final"]:
        # The daily table has come since.
        del runs["reconcile"]
    if "recover" in runs and not any(runs["recover"]["by_source"].values()):
        # It was undone, or had nothing to write.
        del runs["recover"]
    return frozenset(runs)


def history(config: Config, names: list[str] | None = None) -> list[Incident]:
    """Newest first. A property that has left the config keeps its history."""
    with read_store(config) as store:
        found = incidents.history(store, names or None)
    select(config.watched, sorted(set(names or ()) - {incident.name for incident in found}))
    return found


def within(found: list[Incident], start: str | None, end: str | None, now: datetime) -> list[Incident]:
    """Those that touch a period as the user typed it. A time with no offset is in each incident's own zone."""

    def period(zone: tzinfo) -> Window:
        return Window.parse(start or f"{YEARS[0]}-01-01", end or f"{YEARS[-1]}-01-01", zone)

    # A mistake is refused even where there is no incident.
    period(found[0].tzinfo if found else UTC)
    return [one for one in found if any(span.overlaps(period(one.tzinfo)) for span in one.affected(now))]


def attachments_of(config: Config, found: Sequence[Incident]) -> list[dict[str, dict[str, Any]]]:
    """For each incident, what other commands found out about it."""
    with read_store(config) as store:
        return [incidents.attachments(store, incident.id) for incident in found]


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
