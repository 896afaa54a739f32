"""What `incidents list` and `incidents show` print."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from gapwatch.alerts import messages
from gapwatch.alerts.alert import Alert
from gapwatch.config.root import Config
from gapwatch.core.output import print_table, say
from gapwatch.core.text import local_time
from gapwatch.findings import kinds
from gapwatch.findings.case import Telling
from gapwatch.incidents import wording
from gapwatch.incidents.incident import Change, Incident
from gapwatch.incidents.public_json import incident_json, step_json, transition_json
from gapwatch.incidents.records import Record


def print_incidents(incidents: Sequence[Incident], now: datetime) -> None:
    if not incidents:
        say("No incidents.")
        return
    rows = (
        (
            incident.id,
            incident.name,
            f"{incident.began.astimezone(incident.tzinfo):%Y-%m-%d %H:%M}",
            incident.duration(now),
            incident.verdict if incident.is_ga4 else "rows",
            (incident.settlement or incident.ending or "OPEN").replace("_", " "),
        )
        for incident in incidents
    )
    print_table(("ID", "Name", "Started (local)", "Length", "Kind", "Status"), rows)


def print_accepted(incidents: Sequence[Incident]) -> None:
    for incident in incidents:
        say(f"Closed incident {incident.id}: the present level is the new normal for {incident.name}.")
        say(f"What to do: {kinds.words(Telling(incident, incident.resolved_at or incident.opened_at)).next_step}")


def record_document(record: Record) -> dict[str, object]:
    return incident_json(record.incident) | {
        "timeline": [transition_json(transition) for transition in record.timeline],
        "steps": [step_json(step) for step in record.steps],
        "attachments": record.attachments,
    }


def print_record(config: Config, record: Record, now: datetime) -> None:
    incident = record.incident
    change = Change.SETTLED if incident.settlement else Change.RESOLVED if incident.resolved_at else Change.OPENED
    standing = replace(record.timeline[-1], change=change, incident=incident, findings=())
    message = messages.alerts_message(
        [Alert(standing)], now, config=config, most_findings=sum(len(one.episodes) for one in incident.findings)
    )
    headline, _, rest = str(message).partition("\n")
    say(headline, "bold")
    say(rest)
    say("\nTimeline", "bold")
    for transition in record.timeline:
        say(f"{local_time(transition.at, incident.tzinfo)}  {transition.change}: {wording.as_it_was(transition)}")
    if record.steps:
        say("\nEvidence", "bold")
    for step in record.steps:
        say(f"{step.mode.capitalize()} ({step.outcome.replace('_', ' ')}): {' '.join(step.evidence)}")
