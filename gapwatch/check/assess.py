"""Gather, detect and classify, for one entry at one moment. It changes nothing but its memo."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from gapwatch.check import steps
from gapwatch.check.ga4_cross_check import Witnesses
from gapwatch.check.history import History, load_history
from gapwatch.check.previous_state import Recalled
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import DAY, HOUR, Window
from gapwatch.core.verdict import Verdict
from gapwatch.detect import lag as delivery
from gapwatch.detect.stream import HISTORY, Stream, Tuning
from gapwatch.findings.finding import Finding
from gapwatch.findings.sightings import classify, is_export_stalled, is_loss_confirmed
from gapwatch.incidents import lifecycle
from gapwatch.incidents import settlement as hindsight
from gapwatch.incidents.assessment import Assessment, Evidence
from gapwatch.incidents.incident import Incident
from gapwatch.state.memo import Memo

# A table that is loaded in batches may lag by days.
LONGEST_TABLE_LAG = 4 * DAY
MAX_QUERIES_AS_EVIDENCE = 3
# Detection waits for nothing, so one thread does it for all: each that did would keep its 13 MB of scratch memory.
_detector = ThreadPoolExecutor(1)


@dataclass(frozen=True)
class Assessed:
    """An assessment, and the counts behind it, which were judged up to `until`."""

    assessment: Assessment
    stream: Stream
    until: datetime
    # The days that were counted from a whole daily table.
    daily_days: frozenset[date]


def unknown(entry: Property | WatchedTable, at: datetime, error: GapwatchError) -> Assessment:
    return Assessment(entry.name, at, Verdict.UNKNOWN, is_ga4=isinstance(entry, Property), error=str(error))


def stream_of(entry: Property | WatchedTable, history: History, recalled: Recalled) -> Stream:
    stale_after = entry.stale_after if history.is_live else None
    return Stream(
        history.series, history.zone.info, Tuning(entry.sensitivity, entry.rules, stale_after, recalled.accepted)
    )


def assess(
    config: Config,
    entry: Property | WatchedTable,
    now: datetime,
    recalled: Recalled,
    memo: Memo,
    at: datetime | None = None,
    progress: Progress = unreported,
) -> Assessed:
    """`at` is a past moment to judge in place of `now`."""
    at = at or now
    history = load_history(config, entry, Window(at - HISTORY, at), now, memo, recalled.filled, progress)
    total, zone = history.total, history.zone.info
    until = total.time_of(total.index_of(at - _allowance(entry, history, memo, at, now)))
    stream, drops = _detector.submit(_detect, entry, history, recalled, until, at).result()
    witnesses = Witnesses(config, entry, zone, at, memo)
    sightings = witnesses.realtime(stream, drops, until) if at == now and history.is_live else []
    late = history.daily.findings(at, [one for i in recalled.accepted for one in i.findings]) if history.daily else []
    reported, empty = witnesses.reports(total)
    findings = (*drops, *late, *empty)
    has_history = stream.has_history(until)
    verdict = classify(findings, sightings, could_tell=has_history and not witnesses.reports_error)
    is_stalled = is_export_stalled(sightings)
    last_hour = stream.trace(TOTAL, Window(until - max(HOUR, total.width), until))
    seen = steps.StreamSeen(last_hour, history.newest, history.is_live, has_history, until - total.start)
    answers = [steps.collection(seen, drops, sightings, witnesses.realtime_error, zone, at, bool(history.daily))]
    if history.daily:
        answers.append(steps.processing(history.daily, late, is_stalled, at))
        answers.append(steps.reporting(reported, empty, witnesses.reports_error))
    usage = history.usage
    assessment = Assessment(
        entry.name,
        at,
        verdict,
        str(zone),
        findings,
        confirmed=is_loss_confirmed(sightings),
        is_ga4=isinstance(entry, Property),
        evidence=Evidence(
            tuple(answers),
            history.tables,
            history.newest,
            (),
            tuple(query.sql for query in usage.queries[-MAX_QUERIES_AS_EVIDENCE:]),
            witnesses.answers,
        ),
        zone_source=history.zone.source,
        notes=steps.notes(seen),
        doubts=steps.doubts(zone, history.true_zone, stream.never_seen if has_history else ()),
        # Reports are the last question, so any finding makes their answer moot.
        error=None if findings else witnesses.reports_error,
        bytes_processed=usage.bytes_processed,
        bytes_billed=usage.bytes_billed,
    )
    return Assessed(assessment, stream, until, history.daily.whole_days if history.daily else frozenset())


def _detect(
    entry: Property | WatchedTable, history: History, recalled: Recalled, until: datetime, at: datetime
) -> tuple[Stream, tuple[Finding, ...]]:
    # An export that comes once a day is judged a day at a time.
    since = None if history.is_live else until - DAY
    stream = stream_of(entry, history, recalled)
    drops = stream.findings(until, at, since)
    if drops and history.rival_zone:
        # An hour's shift of the morning rise looks like a drop.
        shifted = Stream(history.series, history.rival_zone, stream.tuning)
        if not shifted.findings(until, at, since):
            return shifted, ()
    return stream, drops


def follow_up(assessed: Assessed, incident: Incident | None) -> tuple[Assessment, lifecycle.Stepped]:
    """Move the open incident on. While it stays open, even hours too quiet to show it are not called healthy."""
    assessment, stream, until = assessed.assessment, assessed.stream, assessed.until
    if trouble := (*assessment.findings, *(incident.findings if incident else ())):
        assessment = replace(assessment, evidence=replace(assessment.evidence, traces=_traces(stream, trouble, until)))
    stepped = lifecycle.step(incident, assessment, stream, until)
    if incident:
        told = (
            replace(one, incident=hindsight.caught_up(incident, one.incident, stream, until))
            for one in stepped.transitions
        )
        stepped = replace(stepped, transitions=tuple(told))
    if (ongoing := stepped.incident) and not assessment.findings:
        findings = tuple(finding for finding in ongoing.findings if not finding.ended_at)
        evidence = replace(assessment.evidence, steps=steps.still_open(assessment.evidence.steps, ongoing))
        assessment = replace(
            assessment, verdict=ongoing.verdict, findings=findings, confirmed=ongoing.confirmed, evidence=evidence
        )
    return assessment, stepped


def _traces(stream: Stream, findings: Sequence[Finding], until: datetime) -> tuple[Trace, ...]:
    """For charts: each subject that has a finding, then the total, from well before the trouble began."""
    started_at = min(finding.started_at for finding in findings)
    lead_in = max(6 * HOUR, (until - started_at) / 2, 14 * stream.series[TOTAL].width)
    subjects = dict.fromkeys([*(finding.subject for finding in findings), TOTAL])
    return tuple(stream.trace(one, Window(started_at - lead_in, until)) for one in subjects if one in stream.series)


def _allowance(entry: Property | WatchedTable, history: History, memo: Memo, at: datetime, now: datetime) -> timedelta:
    """How much of the time before `at` may not have been delivered yet."""
    if entry.export_lag:
        return entry.export_lag
    if at != now or not history.is_live:
        return history.usual_lag
    longest = max(entry.stale_after - delivery.USUAL_LAG, delivery.USUAL_LAG) if history.daily else LONGEST_TABLE_LAG
    stored = memo.get("lag", delivery.FORMAT)
    last = delivery.LagRecord.from_bytes(stored) if stored else None
    record = delivery.observe(last, history.total, now, now - (history.newest or history.total.start), longest)
    memo.put("lag", delivery.FORMAT, record.to_bytes())
    return max(history.usual_lag, record.allowance(entry.stale_after))
