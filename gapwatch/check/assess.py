"""Judging one entry: count, replay the time since the last check, ask GA4, and move the incidents on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gapwatch.check import detector, remarks
from gapwatch.check.assessment import Assessment
from gapwatch.check.daily_read import DailyRead
from gapwatch.check.entry_record import EntryRecord, LastCheck
from gapwatch.check.ga4_cross_check import CrossCheck
from gapwatch.check.history import History, load_history
from gapwatch.check.lags import Lags, lags_of, learn
from gapwatch.check.order_counts import order_counts, orders_in_question
from gapwatch.check.previous_state import PreviousState
from gapwatch.check.segments import DimensionsRead
from gapwatch.check.special_days import learn_country, special_days_of
from gapwatch.check.steps import three_questions
from gapwatch.check.tracking import TrackingRead
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import DAY, HOUR, Window, midnight
from gapwatch.core.verdict import Verdict
from gapwatch.detect.stream import HISTORY, Stream, Tuning
from gapwatch.findings.case import Ending
from gapwatch.findings.finding import Finding
from gapwatch.findings.kinds import BROKEN_DATA, find_all, is_drop_in_stream, kind_of
from gapwatch.findings.observation import Observation
from gapwatch.findings.volume_drop import SESSIONS
from gapwatch.incidents.evidence import Evidence
from gapwatch.incidents.incident import Incident
from gapwatch.incidents.lifecycle import worst_first
from gapwatch.incidents.replay import Replay

LONGEST_REPLAY = 28 * DAY
MAX_QUERIES_AS_EVIDENCE = 3


@dataclass(frozen=True)
class Assessed:
    """An assessment, the last observation behind it, the incidents as they now stand, and the record to save."""

    assessment: Assessment
    seen: Observation
    replay: Replay
    record: EntryRecord
    # A read of the export that failed. The assessment has it only if nothing was found all the same.
    read_error: GapwatchError | None


def observation_of(
    entry: Property | WatchedTable, history: History, record: EntryRecord, lags: Lags, since: datetime, at: datetime
) -> Observation:
    """The counts as they can be judged at `at`."""
    tuning = Tuning(
        entry.sensitivity,
        entry.stale_after if history.is_live else None,
        waits=lags.waits,
        special_days=special_days_of(entry, history.zone, record),
        is_table=isinstance(entry, WatchedTable),
    )
    total = history.total
    return Observation(
        name=entry.name,
        at=at,
        until=total.time_of(total.index_of(at - lags.allowance)),
        since=since,
        stream=Stream(history.series, history.zone.info, tuning, history.measured.get(SESSIONS.name)),
        is_ga4=isinstance(entry, Property),
        rules=entry.rules,
        measured=history.measured,
        required=entry.required if isinstance(entry, Property) else {},
        intraday=history.intraday,
        daily=history.daily,
    )


def assess(
    config: Config,
    entry: Property | WatchedTable,
    now: datetime,
    previous: PreviousState,
    memo: Memo,
    at: datetime | None = None,
    progress: Progress = unreported,
    *,
    thorough: bool = False,
    since: datetime | None = None,
) -> Assessed:
    """Judge an entry, changing nothing but the memo.

    `at` is a past moment to judge by itself, in place of `now`. `thorough` reads the dimensions due or not. `since`
    replays from there, with the `previous` incidents and from the export alone, wherever the last check stopped.
    """
    at, record = at or now, previous.record()
    is_now = at == now
    judged = since or (min(record.judged_until, at) if is_now and record.judged_until else None)
    oldest = max(judged or at, at - LONGEST_REPLAY)
    history = load_history(config, entry, Window(oldest - HISTORY, at), now, memo, previous, record, progress)

    # What is past, or comes in a daily table, has all been delivered.
    lags = Lags(entry.export_lag or history.usual_lag, history.usual_lag)
    if is_now and history.is_live:
        learn(entry, history, record, now)
    if (is_now or since) and history.is_live:
        lags = lags_of(entry, history, record)
    seen, unchecked = _from_the_last_check(
        observation_of(entry, history, record, lags, at, at), history, record, judged
    )
    # A look at the past is not bound by what is open now, nor by what was told of that time.
    replay = Replay.of(previous.incidents if is_now or since else _accepted_by(previous.incidents, at))
    seen = replace(seen, looks_at_once=thorough or not judged)
    cross_check = None
    if isinstance(entry, Property) and entry.ga4_api and not since:
        cross_check = CrossCheck(config, entry, record, now)
    if cross_check:
        seen = replace(seen, reports=cross_check.reports(seen))
    dimensions = DimensionsRead(entry, history, memo, previous.filled, now, progress)
    if seen.is_look_due:
        seen = learn_country(dimensions.add_to(seen), entry, history.zone, record)
    daily_read = DailyRead(entry, history, memo, previous.filled, now, progress)
    seen = daily_read.add_to(seen, record)
    tracking = TrackingRead(config, entry, history, previous.incidents, now)
    if is_now and not (thorough or since):
        seen = tracking.add_to(seen, record)
    with detector.turn():
        seen, has_looks = detector.run(_prepare, replay, seen, history)
        if has_looks and dimensions.is_wanted:
            with detector.stepping_aside():
                seen.stream.forget()
                seen = learn_country(dimensions.add_to(seen), entry, history.zone, record)
        seen, found = detector.run(_detect, replay, seen, lags)
        if is_now and (windows := detector.run(orders_in_question, entry, _going_on(found, replay), seen)):
            with detector.stepping_aside():
                seen = replace(seen, orders=order_counts(config, entry, windows, record.seen_kinds))
            found = detector.run(find_all, seen)
        if cross_check and is_now and history.is_live:
            drops = [one for one in _going_on(found, replay) if is_drop_in_stream(one)]
            if drops or cross_check.is_sample_due:
                with detector.stepping_aside():
                    seen = replace(seen, sightings=cross_check.realtime(drops, seen))
        detector.run(_conclude, replay, seen, found, previous.incidents)
        seen.worked_out.clear()
        if seen.segments and seen.by_event:
            seen.segments.forget()
            seen.by_event.forget()

    shown = worst_first([*replay.open, *_of_the_newest_tables(replay, seen, previous)])
    may_be_lag = not shown and _may_be_lag(seen, lags)
    # Reports are the last question, so any finding makes their answer moot.
    read_error = dimensions.error or daily_read.error
    error = None if shown else read_error or (cross_check.reports_error if cross_check else None)
    could_tell = seen.stream.has_history(seen.until) and not (error or may_be_lag)
    assessment = Assessment(
        entry.name,
        at,
        shown[0].verdict if shown else Verdict.HEALTHY if could_tell else Verdict.UNKNOWN,
        seen.is_ga4,
        replace(history.zone, info=seen.stream.zone),
        tuple(shown),
        Evidence(
            steps=three_questions(shown, seen, history, cross_check, may_be_lag=may_be_lag),
            tables=history.tables,
            newest_event=history.newest,
            queries=tuple(query.sql for query in history.usage.queries[-MAX_QUERIES_AS_EVIDENCE:]),
            api_answers=cross_check.answers if cross_check else {},
        ),
        remarks.notes(entry, seen, history, shown, may_be_lag=may_be_lag),
        remarks.warnings(entry, seen, history, unchecked) + tracking.warnings,
        error,
        history.usage.bytes_processed,
        history.usage.bytes_billed,
    )
    _note_progress(record, seen, history)
    ids = tuple(incident.id for incident in shown)
    record.last_check = LastCheck(str(seen.stream.zone), could_tell and not read_error, ids, assessment.remarks)
    record.segments_judged = (record.segments_judged or seen.until) if dimensions.error else seen.until
    return Assessed(assessment, seen, replay, record, read_error)


def charts(incident: Incident, seen: Observation) -> tuple[Trace, ...]:
    """The series of each of an incident's findings, then the total, from well before the trouble began."""
    end = min(seen.until, incident.ended_at + DAY) if incident.ended_at else seen.until
    lead_in = max(6 * HOUR, (end - incident.started_at) / 2, 14 * seen.stream.total.width)
    window = Window(incident.started_at - lead_in, end)
    traces = [kind_of(finding).chart(finding, seen, window) for finding in incident.findings]
    drawn = (*filter(None, traces), seen.stream.trace(TOTAL, window))
    return tuple({one.identity: one for one in drawn}.values())


def _from_the_last_check(
    seen: Observation, history: History, record: EntryRecord, judged: datetime | None
) -> tuple[Observation, Window | None]:
    """The observation, starting where the last check stopped; and the time that is too far back to replay."""
    total = history.total
    if judged is None:
        # An export that comes once a day is judged a day at a time.
        return replace(seen, since=seen.until if history.is_live else seen.until - DAY), None
    judged = total.time_of(total.index_of(judged))
    # A lag that has grown takes back nothing that was judged.
    until = max(seen.until, judged) if judged < seen.at - history.usual_lag else seen.until
    come_since = [day for day in record.days_passed_over if day not in history.absent_days]
    events = [record.events_judged.get(subject.event or "", judged) for subject in seen.stream.watched]
    since = min(
        [
            judged,
            until,
            record.segments_judged or judged,
            *events,
            *(midnight(day, history.zone.info) for day in come_since),
        ]
    )
    oldest = total.time_of(total.index_of(min(seen.at - LONGEST_REPLAY, until)))
    unchecked = Window(record.judged_until, oldest) if record.judged_until and record.judged_until < oldest else None
    return replace(seen, since=max(since, oldest), until=until, last_looked=max(min(judged, until), oldest)), unchecked


def _note_progress(record: EntryRecord, seen: Observation, history: History) -> None:
    record.checked_at, record.judged_until = seen.at, seen.until
    record.days_passed_over = [day for day in history.absent_days if seen.at.date() - day < LONGEST_REPLAY]
    recent = {event: until for event, until in record.events_judged.items() if seen.at - until < LONGEST_REPLAY}
    record.events_judged = recent | {subject.event: seen.until for subject in seen.stream.watched if subject.event}


def _going_on(found: Sequence[Finding], replay: Replay) -> list[Finding]:
    followed = (one for incident in replay.open for one in incident.going_on)
    return [one for one in (*found, *followed) if not one.ended_at]


def _accepted_by(incidents: Sequence[Incident], at: datetime) -> list[Incident]:
    return [one for one in incidents if one.has_new_normal and one.resolved_at and one.resolved_at <= at]


def _prepare(replay: Replay, seen: Observation, history: History) -> tuple[Observation, bool]:
    """Tell the observation what is known, and say whether its drops or the hour call for a read of the dimensions."""
    seen = replay.informed(seen)
    if history.rival_zone and seen.drops:
        # An hour's shift of the morning rise looks like a drop.
        shifted = replace(seen, stream=seen.stream.in_zone(history.rival_zone))
        seen = seen if shifted.drops else shifted
    return seen, bool(seen.looks) or any(kind.has_new_alarm(seen) for kind in BROKEN_DATA)


def _detect(replay: Replay, seen: Observation, lags: Lags) -> tuple[Observation, list[Finding]]:
    """Replay the time since the last check, and find what is wrong at its end."""
    seen = replay.run(seen, lags.allowance, seen.at)
    return seen, find_all(seen)


def _conclude(replay: Replay, seen: Observation, found: Sequence[Finding], known: Sequence[Incident]) -> None:
    """Take the last step, then let data that has come since correct the incidents that are closed."""
    replay.step(seen, found, seen.at)
    before = {incident.id: incident for incident in known}
    for incident in list(replay.incidents.values()):
        if incident.resolved_at and not incident.is_dismissed:
            kind = kind_of(incident.findings[0])
            replay.incidents[incident.id] = kind.settle(before.get(incident.id, incident), incident, seen)


def _of_the_newest_tables(replay: Replay, seen: Observation, previous: PreviousState) -> list[Incident]:
    """A daily export shows a loss only when it is over, so one in the tables just come still gives the verdict."""
    if seen.is_live:
        return []
    known = {incident.id for incident in previous.incidents}
    return [
        incident
        for incident in replay.incidents.values()
        if incident.ended_at and incident.ending is Ending.RECOVERED and incident.events_lost and not incident.days
        if incident.id not in known or incident.ended_at > seen.until - DAY
    ]


def _may_be_lag(seen: Observation, lags: Lags) -> bool:
    """Whether the newest minutes would be an outage, but that the export's lag is not known yet."""
    return lags.allowance > lags.measured + timedelta.resolution and bool(seen.stream.drops(seen.at - lags.measured))
