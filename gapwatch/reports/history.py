"""What `incidents list` and `incidents show` print."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from gapwatch.alerts import messages
from gapwatch.alerts.alert import Alert
from gapwatch.config.root import Config
from gapwatch.core.output import print_table, say
from gapwatch.core.time import parse_zone
from gapwatch.incidents import wording
from gapwatch.incidents.incident import Change, Incident
from gapwatch.incidents.public_json import incident_json, transition_json
from gapwatch.incidents.records import Record


def print_incidents(incidents: Sequence[Incident], now: datetime) -> None:
    if not incidents:
        say("No incidents.")
        return
    rows = (
        (
            incident.id,
            incident.name,
            f"{wording.began(incident).astimezone(parse_zone(incident.zone)):%Y-%m-%d %H:%M}",
            wording.duration(incident, now),
            incident.verdict if incident.is_ga4 else "rows",
            (incident.settlement or incident.ending or "OPEN").replace("_", " "),
        )
        for incident in incidents
    )
    print_table(("ID", "Name", "Started (local)", "Length", "Kind", "Status"), rows)


def record_document(record: Record) -> dict[str, object]:
    return incident_json(record.incident) | {
        "timeline": [transition_json(transition) for transition in record.timeline],
        "steps": [vars(step) for step in record.steps],
        "attachments": record.attachments,
    }


def print_record(config: Config, record: Record, now: datetime) -> None:
    incident = record.incident
    change = Change.SETTLED if incident.settlement else Change.RESOLVED if incident.resolved_at else Change.OPENED
    standing = replace(record.timeline[-1], change=change, incident=incident, findings=())
    message = messages.alerts_message([Alert(standing)], now, config=config, most_findings=len(incident.findings))
    headline, _, rest = str(message).partition("\n")
    say(headline, "bold")
    say(rest)
    say("\nTimeline", "bold")
    for transition in record.timeline:
        story = messages.story(Alert(transition), transition.at)
        say(f"{wording.when(transition.at, incident, None)}  {transition.change}: {story}")
    if record.steps:
        say("\nEvidence", "bold")
    for step in record.steps:
        say(f"{step.mode.capitalize()} ({step.outcome.replace('_', ' ')}): {' '.join(step.evidence)}")
