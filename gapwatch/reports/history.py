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
from gapwatch.incidents.incident import COMMENTS, Change, Incident, Transition
from gapwatch.incidents.public_json import incident_json, step_json, transition_json
from gapwatch.incidents.records import Record, remedies_done
from gapwatch.reports import story
from gapwatch.reports.run import report_data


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
            wording.how_it_ended(incident) or "OPEN",
            incident.owner or "",
        )
        for incident in incidents
    )
    print_table(("ID", "Name", "Started (local)", "Length", "Kind", "Status", "Owner"), rows)


def print_done(transitions: Sequence[Transition]) -> None:
    """Confirm what a person has just done."""
    for transition in transitions:
        incident, comment = transition.incident, transition.comment
        if transition.change is Change.ACKNOWLEDGED:
            say(f"Incident {incident.id} is now with {incident.owner}. There will be no reminders of it.")
        elif transition.change is Change.NOTED:
            cause = " The client's report gives it as the cause." if comment and comment.is_cause else ""
            say(f"Added the note to incident {incident.id}.{cause}")
        else:
            if incident.is_dismissed:
                say(f"Dismissed incident {incident.id}: it counts as no loss for {incident.name}.")
            else:
                say(f"Closed incident {incident.id}: the present level is the new normal for {incident.name}.")
            say(f"What to do: {kinds.words(Telling(incident, transition.at)).next_step}")


def record_document(record: Record) -> dict[str, object]:
    return incident_json(record.incident) | {
        "timeline": [transition_json(transition) for transition in record.timeline],
        "steps": [step_json(step) for step in record.steps],
        "attachments": record.attachments,
    }


def print_record(config: Config, record: Record, now: datetime) -> None:
    incident = record.incident
    change = Change.SETTLED if incident.settlement else Change.RESOLVED if incident.resolved_at else Change.OPENED
    standing = replace(record.timeline[-1], change=change, incident=incident, findings=(), comment=None)
    alert = Alert(standing, done=remedies_done(incident, record.attachments))
    message = messages.alerts_message(
        [alert], now, config=config, most_findings=sum(len(one.episodes) for one in incident.findings)
    )
    headline, _, rest = str(message).partition("\n")
    say(headline, "bold")
    say(rest)
    say("\nTimeline", "bold")
    entries = []
    for transition in record.timeline:
        change_told = None if transition.change in COMMENTS else f"{transition.change}: {wording.as_it_was(transition)}"
        entries += [(transition.at, text) for text in (change_told, wording.by_hand(transition)) if text]
    entries += story.work_done(report_data(config, record, now))
    for at, text in sorted(entries, key=lambda entry: entry[0]):
        say(f"{local_time(at, incident.tzinfo)}  {text}")
    if record.steps:
        say("\nEvidence", "bold")
    for step in record.steps:
        say(f"{step.mode.capitalize()} ({step.outcome.replace('_', ' ')}): {' '.join(step.evidence)}")
