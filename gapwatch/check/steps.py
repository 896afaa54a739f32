"""The three questions behind a verdict, each answered in sentences that show the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.text import counted, length, local_time
from gapwatch.core.time import Window
from gapwatch.core.verdict import Verdict
from gapwatch.detect.stream import ENOUGH_HISTORY
from gapwatch.findings.daily_tables import DAILY_EXPORT_LIMIT, DailyTables
from gapwatch.findings.finding import Finding, FindingKind
from gapwatch.findings.reports_empty import ReportedDay
from gapwatch.findings.sightings import Sighting, is_export_stalled
from gapwatch.incidents.assessment import Outcome, Step
from gapwatch.incidents.incident import Incident
from gapwatch.incidents.wording import day_name

DAILY_ONLY = "The export is daily only, so detection takes a day. Turn on streaming in GA4's BigQuery link."


@dataclass(frozen=True)
class StreamSeen:
    last_judged: Trace
    newest: datetime | None
    is_live: bool
    has_history: bool
    history: timedelta


def collection(
    seen: StreamSeen,
    drops: Sequence[Finding],
    sightings: Sequence[Sighting],
    realtime_error: str | None,
    zone: tzinfo,
    at: datetime,
    is_ga4: bool,
) -> Step:
    noun, trace = "event" if is_ga4 else "row", seen.last_judged
    usually = f", against about {trace.expected_total:,.0f} expected" if seen.has_history else ""
    span = "hour" if trace.end - trace.start <= timedelta(hours=1) else "day"
    lines = [
        f"From {local_time(drop.started_at, zone, at)} there {'is' if drop.observed == 1 else 'are'} "
        f"{_some(drop.observed, drop.subject, noun)}, against about {drop.expected:,.0f} expected."
        for drop in drops
    ]
    if all(drop.subject != TOTAL for drop in drops):
        in_all = counted(trace.observed_total, noun) + " in all" * bool(drops)
        lines.append(f"The {span} to {local_time(trace.end, zone, at)} has {in_all}{usually}.")
    if seen.newest and seen.is_live and span == "hour":
        lines.append(f"The newest is from {local_time(seen.newest, zone, at)}, {length(at - seen.newest)} earlier.")
    lines += [_sighting(sighting) for sighting in sightings]
    if drops and is_ga4 and not sightings:
        reason = realtime_error or "GA4 Realtime was not asked."
        lines.append(f"{reason} So the loss is unconfirmed, until the daily table settles it.")
    if drops:
        return Step(Verdict.COLLECTION, Outcome.OK if is_export_stalled(sightings) else Outcome.FAILED, tuple(lines))
    if not seen.has_history:
        lines.append("There is too little history to say whether that is normal.")
    return Step(Verdict.COLLECTION, Outcome.OK if seen.has_history else Outcome.NOT_CHECKED, tuple(lines))


def _some(count: int, subject: Subject, noun: str) -> str:
    return counted(count, f"{subject.event or subject.platform or ''} {noun}".lstrip())


def _sighting(sighting: Sighting) -> str:
    return (
        f"GA4 Realtime shows {_some(sighting.realtime, sighting.subject, 'event')} in minutes for which "
        f"the export has {sighting.exported:,.0f} of about {sighting.expected:,.0f} expected."
    )


def processing(daily: DailyTables, late: Sequence[Finding], is_stalled: bool, at: datetime) -> Step:
    lines = ["GA4 has the events, so it is the streaming export that has stalled."] if is_stalled else []
    lines += [_late_table(finding, daily, at) for finding in late if finding.day]
    if late and max(daily.events.values(), default=0) > DAILY_EXPORT_LIMIT:
        lines.append(
            "The property is over the export limit of 1M events a day, which may have paused the daily export."
        )
    if not daily.arrivals:
        lines.append("The export is streaming only, so no daily table is due.")
    else:
        lines.append(f"The newest daily table is for {day_name(daily.newest_by(at))}.")
        if daily.usual_arrival:
            lines.append(f"They usually come within {length(daily.usual_arrival)} of the day's end.")
    if late or is_stalled:
        return Step(Verdict.PROCESSING, Outcome.FAILED, tuple(lines))
    if daily.has_stopped(at):
        return Step(Verdict.PROCESSING, Outcome.NOT_CHECKED, (*lines, "The daily export seems to be turned off."))
    return Step(Verdict.PROCESSING, Outcome.OK, tuple(lines))


def _late_table(finding: Finding, daily: DailyTables, at: datetime) -> str:
    assert finding.day
    table = f"The daily table for {day_name(finding.day)}"
    if finding.kind is FindingKind.DAILY_SHORT:
        return f"{table} has {counted(finding.observed, 'event')}, against about {finding.expected:,.0f} expected."
    return f"{table} has not come, {length(at - Window.of_day(finding.day, daily.zone).end)} after the day ended."


def reporting(days: Sequence[ReportedDay] | None, empty: Sequence[Finding], error: str | None) -> Step:
    if days is None:
        return Step(Verdict.REPORTING, Outcome.NOT_CHECKED, (error or "GA4's reports were not asked: ga4_api is off.",))
    if not days:
        return Step(Verdict.REPORTING, Outcome.NOT_CHECKED, ("No recent day has enough events to compare.",))
    empty_days = {finding.day for finding in empty}
    lines = tuple(
        f"For {day_name(day.day)}, reports show {day.reported:,} of the export's {counted(day.exported, 'event')}."
        for day in [day for day in days if day.day in empty_days] or days[-1:]
    )
    return Step(Verdict.REPORTING, Outcome.FAILED if empty else Outcome.OK, lines)


def still_open(answers: Sequence[Step], incident: Incident) -> tuple[Step, ...]:
    reason = f"Incident {incident.id} is open until the data is seen to be back."
    return tuple(
        Step(step.mode, Outcome.FAILED, (*step.evidence, reason)) if step.mode is incident.verdict else step
        for step in answers
    )


def notes(seen: StreamSeen) -> tuple[str, ...]:
    lines = []
    if not seen.has_history:
        lines.append(
            f"Judging volume needs {ENOUGH_HISTORY.days} days of history, and there is {length(seen.history)}. "
            "Until then only silence raises an alert."
        )
    if not seen.is_live:
        lines.append(DAILY_ONLY)
    return tuple(lines)


def doubts(zone: tzinfo, true_zone: tzinfo | None, never_seen: Sequence[Subject]) -> tuple[str, ...]:
    lines = [
        f"The event {subject.event} has never been seen. Check its name under events, and that the BigQuery link "
        "does not exclude it."
        for subject in never_seen
        if subject.event
    ]
    if true_zone:
        lines.append(f"The configured timezone is {zone}, but the export's days follow {true_zone}. Correct it.")
    return tuple(lines)
