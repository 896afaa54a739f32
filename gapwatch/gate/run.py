"""Judging one day of each entry, by the replay that `check` uses, and with whatever the state already knows."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime

from gapwatch.check.assess import Assessed, assess
from gapwatch.check.lags import LONGEST_TABLE_LAG
from gapwatch.check.previous_state import PreviousState, cache_source, previous_state
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core import fleet
from gapwatch.core.errors import GapwatchError
from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.text import Remark
from gapwatch.core.time import DAY, Window
from gapwatch.detect.stream import ENOUGH_HISTORY, HISTORY
from gapwatch.findings import kinds
from gapwatch.findings.case import Telling
from gapwatch.findings.observation import Observation
from gapwatch.ga4.counts import reach
from gapwatch.gate.damage import DayFault, damage_to
from gapwatch.gate.delivery import delivery_of
from gapwatch.gate.result import DayStatus, GateResult
from gapwatch.incidents.incident import Incident
from gapwatch.state.cache import open_cache
from gapwatch.state.store import read_store

# The replay starts early enough to see a trouble begin that is still going on, and runs on for a day, since the loss
# of a rare event takes hours to show.
LEAD_IN, FOLLOW_ON = 7 * DAY, DAY


def gate(
    config: Config,
    entries: Sequence[Property | WatchedTable],
    day: date | None,
    now: datetime,
    progress: Progress = unreported,
) -> list[GateResult]:
    """With no `day`, each entry's own yesterday is judged. Nothing changes but the cache."""
    # An entry's zone is known only once its export is read, so this is the day in any zone.
    around = reach(day) if day else Window(reach(now.astimezone(UTC).date() - 2 * DAY).start, now)
    if day and around.start > now:
        not_begun = Remark("day_not_over", "The day has not begun.")
        return [GateResult(entry.name, day, DayStatus.PENDING, (not_begun,)) for entry in entries]
    with read_store(config) as store:
        previous = {entry.name: previous_state(store, entry, around.start - 2 * HISTORY) for entry in entries}
    with open_cache(config) as cache:

        def work(entry: Property | WatchedTable) -> GateResult:
            known, memo = previous[entry.name], Memo(cache.load(cache_source(entry)))
            at = min(now, around.end + FOLLOW_ON + LONGEST_TABLE_LAG * isinstance(entry, WatchedTable))
            since, carried = _starting_point(known, around.start, at)
            own_progress = progress if len(entries) == 1 else unreported
            try:
                start = replace(known, incidents=carried)
                assessed = assess(config, entry, now, start, memo, at, own_progress, thorough=True, since=since)
            finally:
                cache.save(cache_source(entry), memo.changed)
            local_day = day or now.astimezone(assessed.seen.stream.zone).date() - DAY
            return _judge(local_day, assessed, known.incidents, since, now)

        results = fleet.all_of(entries, work, config.deadline, progress)
    return [
        _not_judged(entry.name, day, result) if isinstance(result, GapwatchError) else result
        for entry, result in zip(entries, results, strict=True)
    ]


def _starting_point(known: PreviousState, day_start: datetime, at: datetime) -> tuple[datetime, tuple[Incident, ...]]:
    """Where the replay begins, and the stored incidents that it takes along.

    What was accepted always goes along. What is open does only if `check` stopped before the day, as it is then not
    known how long it lasted.
    """
    since, stopped_at = day_start - LEAD_IN, known.record().judged_until
    accepted = tuple(one for one in known.incidents if one.has_new_normal and one.resolved_at and one.started_at < at)
    if known.open and stopped_at and stopped_at <= day_start:
        return max(since, stopped_at), (*known.open, *accepted)
    return since, accepted


def _judge(day: date, assessed: Assessed, stored: Sequence[Incident], since: datetime, now: datetime) -> GateResult:
    seen, window = assessed.seen, Window.of_day(day, assessed.seen.stream.zone)
    # An incident that the replay took along has its latest figures there.
    latest = assessed.replay.incidents
    stored = [latest.get(one.id, one) for one in stored]
    stored_ids = {one.id for one in stored}
    near = [one for one in stored if any(span.widened(DAY).overlaps(window) for span in one.affected(now))]
    damage = damage_to(day, seen, [one for one in latest.values() if one.id not in stored_ids], near, since)
    dismissed = [one for one in near if one.is_dismissed and any(map(window.overlaps, one.affected(now)))]
    delivered, delivery = delivery_of(day, seen, now, is_excused=any(day in one.days for one in dismissed))

    shown = _each_once(damage)
    faults = [
        Remark(_code(one), kinds.figures(Telling(one.incident, now, is_dated=True), one.finding)) for one in shown
    ]
    is_final = delivered is not DayStatus.PENDING
    if delivered is DayStatus.COMPLETE and seen.daily and not (faults or dismissed or seen.daily.events.get(day)):
        faults.append(Remark("no_events", "The export has no events at all for that day."))
    doubts = _doubts(assessed, window)

    if delivered is DayStatus.DAMAGED:
        status, reasons = DayStatus.DAMAGED, [delivery, *faults]
    elif (faults and is_final) or not all(one.may_be_late for one in damage):
        status, reasons = DayStatus.DAMAGED, faults
    elif not is_final:
        may_come = [Remark("may_be_late", "What is missing may only be late.")] * bool(faults)
        status, reasons = DayStatus.PENDING, [delivery, *faults, *may_come]
    elif doubts:
        status, reasons = DayStatus.PENDING, doubts
    else:
        status, reasons = DayStatus.COMPLETE, [delivery, *_allowed_for(dismissed, seen, window)]
    touched = (one for one in near if not one.is_dismissed and _is_behind(one, damage))
    findings = tuple(one.finding for one in shown)
    ids = tuple(one.id for one in touched)
    return GateResult(seen.name, day, status, tuple(reasons), findings, ids, assessed.read_error)


def _code(damage: DayFault) -> str:
    return kinds.kind_of(damage.finding).public_code(damage.finding)


def _each_once(damage: Sequence[DayFault]) -> list[DayFault]:
    """Each trouble once, and its side effects only where it does not touch the day itself."""
    leading = [one for one in damage if one.finding.told.has_own_message] or damage
    shown: list[DayFault] = []
    for one in leading:
        alike = (other for other in shown if other.is_stored != one.is_stored and _code(other) == _code(one))
        is_stage = any(other.finding.is_same_as(one.finding) for other in shown)
        is_repeat = any(o.finding.subject == one.finding.subject and o.finding.overlaps(one.finding) for o in alike)
        shown += [] if is_stage or is_repeat else [one]
    return shown


def _is_behind(stored: Incident, damage: Sequence[DayFault]) -> bool:
    """Whether a stored incident is the one that people know some of the damage by."""
    findings = [one.finding for one in damage]
    return any(own.group == one.group and own.overlaps(one) for own in stored.findings for one in findings)


def _doubts(assessed: Assessed, window: Window) -> list[Remark]:
    """Why finding nothing would not show that the day is whole."""
    doubts = []
    if assessed.read_error:
        doubts.append(Remark("not_checked", "A part of the export could not be read."))
    if not assessed.seen.stream.has_history(window.start):
        text = f"Judging a day needs {ENOUGH_HISTORY.days} days of history before it, and there is less."
        doubts.append(Remark("short_history", text))
    return doubts


def _allowed_for(dismissed: Sequence[Incident], seen: Observation, window: Window) -> list[Remark]:
    """What a complete day was judged in the light of."""
    noun = "events" if seen.is_ga4 else "rows"
    stopped = seen.stream.expects_nothing_of(window.end)
    return [
        Remark("nothing_found", "Nothing is wrong with it."),
        *(Remark("dismissed", f"Incident {one.id} was dismissed.") for one in dismissed),
        *(Remark("stop_accepted", f"No {one.name(noun)} are expected, as their stop was accepted.") for one in stopped),
    ]


def _not_judged(name: str, day: date | None, error: GapwatchError) -> GateResult:
    return GateResult(name, day, DayStatus.PENDING, (Remark("not_checked", "It could not be checked."),), error=error)
