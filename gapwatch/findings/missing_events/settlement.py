"""A hole in the stream is not yet proof of loss. Late rows, or else the daily table, settle it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import date, datetime

import numpy as np

from gapwatch.core.series import Series
from gapwatch.core.subject import Subject
from gapwatch.core.time import DAY, Window, parse_zone
from gapwatch.core.verdict import Verdict
from gapwatch.detect.stream import Stream
from gapwatch.findings.finding import Finding
from gapwatch.incidents import lifecycle
from gapwatch.incidents.incident import Ending, Incident, Settlement

# Daily tables are rewritten for three days, and may come three days late.
SETTLES_WITHIN = 10 * DAY
# Daily tables always hold a little that the stream lacked.
STILL_LOST_ABOVE = 0.85
# A hole smaller than this share of what was expected may be no more than the baseline's own error.
BASELINE_ERROR = 0.2


def caught_up(before: Incident, after: Incident, stream: Stream, until: datetime) -> Incident:
    """`after` as it is, unless it has ended because the rows that it lacked have landed. Then it lasted until now."""
    has_shrunk = after.ended_at and after.ended_at < before.opened_at
    if not (has_shrunk and after.ending is Ending.RECOVERED and after.events_lost < before.events_lost / 4):
        return after

    def filled(hole: Finding) -> Finding:
        trace = stream.trace(hole.subject, Window(hole.started_at, until))
        return replace(hole, ended_at=until, expected=trace.expected_total, observed=round(trace.observed_total))

    return replace(
        after,
        findings=tuple(
            filled(one) if one.kind.is_about_stream and one.subject in stream.series else one for one in before.findings
        ),
        started_at=before.started_at,
        ended_at=after.resolved_at,
        events_lost=0,
        stream_lacked=before.events_lost,
        settlement=Settlement.ARRIVED_LATE,
    )


def can_change(incident: Incident, now: datetime) -> bool:
    """A change taken as the new normal is no hole, and old tables are no longer rewritten."""
    return incident.ending is Ending.RECOVERED and now - (incident.ended_at or now) < SETTLES_WITHIN


def settle(incident: Incident, series: Mapping[Subject, Series], daily_days: Collection[date]) -> Incident:
    """The closed incident with the daily tables' figures, or as it is if they are not all there."""
    holes = [finding for finding in incident.findings if finding.kind.is_about_stream]
    if not (holes and incident.ended_at and incident.ended_at > incident.started_at):
        return incident
    days = Window(incident.started_at, incident.ended_at).days(parse_zone(incident.zone))
    if any(day not in daily_days for day in days) or any(hole.subject not in series for hole in holes):
        return incident

    def recounted(hole: Finding) -> Finding:
        counts = series[hole.subject]
        span = slice(counts.index_of(hole.started_at), counts.index_of(hole.ended_at or counts.end))
        return replace(hole, observed=int(np.nansum(counts.counts[span])))

    findings = tuple(recounted(finding) if finding in holes else finding for finding in incident.findings)
    lost = lifecycle.events_lost(findings)
    lacked = incident.events_lost if incident.stream_lacked is None else incident.stream_lacked
    expected = max(hole.expected for hole in holes)
    error = min(BASELINE_ERROR * expected + 2 * expected**0.5, max(lacked, expected / 2) / 2)
    incident = replace(incident, findings=findings, stream_lacked=lacked)
    if lost <= error:
        return replace(incident, events_lost=0, settlement=Settlement.ARRIVED_LATE)
    settlement = Settlement.LOST if lost > STILL_LOST_ABOVE * lacked else Settlement.PARTLY_LOST
    return replace(incident, events_lost=lost, settlement=settlement)


def story(incident: Incident) -> Settlement:
    """What people were last given to believe."""
    stalled = incident.verdict is Verdict.PROCESSING or not incident.events_lost
    return incident.settlement or (Settlement.ARRIVED_LATE if stalled else Settlement.LOST)
