"""What `check` would have told, had it run after every bucket of a history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gapwatch.core.progress import Progress, unreported
from gapwatch.core.series import BUCKET
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import Window
from gapwatch.detect.stream import Stream
from gapwatch.findings.finding import Finding
from gapwatch.findings.sightings import classify
from gapwatch.incidents import lifecycle
from gapwatch.incidents.assessment import Assessment
from gapwatch.incidents.incident import Ending, Incident, Transition


@dataclass(frozen=True)
class Alert:
    """An incident as it ended or stands at last, and each message about it."""

    incident: Incident
    transitions: tuple[Transition, ...]


@dataclass(frozen=True)
class Backtest:
    name: str
    stream: Stream
    # The alerts are those that opened in it.
    window: Window
    alerts: tuple[Alert, ...]
    notes: tuple[str, ...]


def replay(
    name: str, stream: Stream, end: datetime, lag: timedelta, *, is_ga4: bool, progress: Progress = unreported
) -> list[Alert]:
    """Judge the counts up to `end`. Each bucket is seen by the first 5-minute check that is `lag` after it."""
    total, wait = stream.series[TOTAL], -(-lag // BUCKET) * BUCKET
    until, end = total.start, total.time_of(total.index_of(end))
    alerts: dict[str, Alert] = {}
    incident = None
    findings: tuple[Finding, ...] = ()
    while until < end:
        progress("Replaying", total.index_of(until), total.index_of(end))
        # The checks that are skipped are those that could find nothing new.
        turn = until + total.width if _needs_every_check(incident, findings) else stream.next_change(until)
        until = min(total.time_of(-((total.start - turn) // total.width)), end)
        findings = stream.findings(until, until + wait)
        verdict = classify(findings, (), could_tell=True)
        seen = Assessment(name, until + wait, verdict, str(stream.zone), findings, is_ga4=is_ga4)
        stepped = lifecycle.step(incident, seen, stream, until)
        for transition in stepped.transitions:
            changed = transition.incident
            told = alerts[changed.id].transitions if changed.id in alerts else ()
            alerts[changed.id] = Alert(changed, (*told, transition))
            if changed.ending is Ending.NEW_NORMAL:
                tuning = replace(stream.tuning, accepted=(*stream.tuning.accepted, changed))
                stream = Stream(list(stream.series.values()), stream.zone, tuning)
        if incident := stepped.incident:
            alerts[incident.id] = replace(alerts[incident.id], incident=incident)
    return list(alerts.values())


def _needs_every_check(incident: Incident | None, findings: Sequence[Finding]) -> bool:
    """An incident that is just one current finding changes only when that does."""
    return incident is not None and not (len(findings) == 1 and incident.findings == tuple(findings))
