"""The cron job: assess every entry, move its incident on, save, and only then tell."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gapwatch.alerts import alerting
from gapwatch.alerts.delivery import deliver
from gapwatch.alerts.destinations.console import Printer
from gapwatch.check.assess import assess, follow_up, unknown
from gapwatch.check.context import with_context
from gapwatch.check.previous_state import Recalled, cache_source, recall
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core import fleet
from gapwatch.core.errors import GapwatchError
from gapwatch.core.progress import Progress, unreported
from gapwatch.detect.stream import HISTORY
from gapwatch.incidents import settlement as hindsight
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.assessment import Assessment
from gapwatch.incidents.incident import Change, Incident, Notice, Transition
from gapwatch.state.cache import Cache, open_cache
from gapwatch.state.memo import Memo
from gapwatch.state.store import Store, open_store, read_store


@dataclass(frozen=True)
class Checked:
    """One entry's check. It holds no counts, so that hundreds of them fit in memory."""

    assessment: Assessment
    # The entry's incidents as this run found them, and the one that is open now.
    known: tuple[Incident, ...]
    incident: Incident | None
    transitions: tuple[Transition, ...] = ()
    # Closed incidents, as they were and as the daily tables now show them.
    settled: tuple[tuple[Incident, Incident], ...] = ()


@dataclass(frozen=True)
class CheckRun:
    checked: list[Checked]
    # Something could not be checked or delivered.
    failed: bool


def check(
    config: Config,
    entries: Sequence[Property | WatchedTable],
    now: datetime,
    show: Printer,
    *,
    dry_run: bool = False,
    progress: Progress = unreported,
) -> CheckRun:
    """`show` prints the messages that have nowhere else to go."""
    names = [entry.name for entry in entries]
    results: dict[int, Checked] = {}
    with alerting.scheduled(config, alerting.MONITOR, names, now, show, dry_run=dry_run) as run:
        with read_store(config) as store:
            recalled = {entry.name: recall(store, entry, now - 2 * HISTORY) for entry in entries}
        with open_cache(config, read_only=dry_run) as cache:

            def work(entry: Property | WatchedTable) -> Checked:
                own_progress = progress if len(entries) == 1 else unreported
                return _check_one(config, entry, now, recalled[entry.name], cache, own_progress)

            for wave in fleet.in_waves(entries, work, config.deadline, progress):
                done = {index: _or_unknown(entries[index], now, recalled[names[index]], wave[index]) for index in wave}
                context = with_context(config, [one for checked in done.values() for one in checked.transitions], now)
                ready = [
                    replace(one, transitions=tuple(next(context) for _ in one.transitions)) for one in done.values()
                ]
                results |= dict(zip(done, ready, strict=True))
                if dry_run or len(results) == len(entries):
                    _commit(run.store, ready)
                else:
                    # Slow entries must not delay the others' alerts. What fails here is tried again at the end.
                    with open_store(config) as store:
                        _commit(store, ready)
                        deliver(config, store, now, show)
        run.errors |= {one.assessment.name: one.assessment.error for one in results.values() if one.assessment.error}
    return CheckRun([results[index] for index in range(len(entries))], run.failed)


def _check_one(
    config: Config, entry: Property | WatchedTable, now: datetime, recalled: Recalled, cache: Cache, progress: Progress
) -> Checked:
    memo = Memo(cache.load(cache_source(entry)))
    try:
        assessed = assess(config, entry, now, recalled, memo, progress=progress)
    finally:
        cache.save(cache_source(entry), memo.changed)
    assessment, stepped = follow_up(assessed, recalled.open)
    settled = (
        (incident, hindsight.settle(incident, assessed.stream.series, assessed.daily_days))
        for incident in recalled.incidents
        if hindsight.can_change(incident, now)
    )
    changed = tuple((before, after) for before, after in settled if before != after)
    return Checked(assessment, recalled.incidents, stepped.incident, stepped.transitions, changed)


def _or_unknown(
    entry: Property | WatchedTable, now: datetime, recalled: Recalled, result: Checked | GapwatchError
) -> Checked:
    return (
        result
        if isinstance(result, Checked)
        else Checked(unknown(entry, now, result), recalled.incidents, recalled.open)
    )


def _commit(store: Store, results: Iterable[Checked]) -> None:
    """Incidents that another run has changed since they were read are left to that run."""
    for checked in results:
        name, now = checked.assessment.name, checked.assessment.at
        if tuple(incidents.history(store, [name])) == checked.known:
            for transition in checked.transitions:
                alerting.announce(store, transition)
            if checked.incident:
                incidents.save(store, checked.incident, checked.assessment.evidence)
            for before, after in checked.settled:
                _settle(store, before, after, now)
        for doubt in checked.assessment.doubts:
            headline, _, advice = doubt.partition(". ")
            alerting.notify_once(store, doubt, Notice(name, now, headline[0].lower() + headline[1:], advice))


def _settle(store: Store, before: Incident, after: Incident, now: datetime) -> None:
    transition = Transition(Change.SETTLED, now, after)
    if after.settlement is not hindsight.story(before):
        alerting.announce(store, transition)
    elif before.settlement is None:
        incidents.append(store, transition)
    else:
        incidents.save(store, after)
