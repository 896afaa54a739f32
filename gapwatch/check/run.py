"""The cron job: assess every entry, move its incidents on, save, and only then tell."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gapwatch.alerts import alerting
from gapwatch.alerts.delivery import deliver
from gapwatch.alerts.destinations.console import Printer
from gapwatch.check import hourly_totals
from gapwatch.check.assess import assess
from gapwatch.check.assessment import Assessment
from gapwatch.check.changes import Update, updates
from gapwatch.check.context import with_context
from gapwatch.check.previous_state import PreviousState, cache_source, previous_state
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core import fleet
from gapwatch.core.errors import GapwatchError
from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress, unreported
from gapwatch.detect.stream import HISTORY
from gapwatch.incidents import storage
from gapwatch.incidents.incident import Incident, Notice
from gapwatch.state import entries as stored_entries
from gapwatch.state.cache import Cache, open_cache
from gapwatch.state.documents import encode
from gapwatch.state.store import Store, open_store, read_store


@dataclass(frozen=True)
class Checked:
    """One entry's check. It holds no counts, so that hundreds of them fit in memory."""

    entry: Property | WatchedTable
    assessment: Assessment
    previous: PreviousState
    updates: Sequence[Update] = ()
    # The entry's record for the next check, encoded. None if it could not be checked.
    record: str | None = None

    @property
    def incidents(self) -> Sequence[Incident]:
        """Those that give the verdict, or if there is none, those that were open."""
        return self.assessment.incidents if self.record else self.previous.open


@dataclass(frozen=True)
class CheckRun:
    """The checks of one run, in the order of the entries."""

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
    """Check the entries and tell what is new. `show` prints the messages that have nowhere else to go."""
    names = [entry.name for entry in entries]
    results: dict[int, Checked] = {}
    with alerting.scheduled(config, alerting.MONITOR, names, now, show, dry_run=dry_run) as run:
        with read_store(config) as store:
            previous = {entry.name: previous_state(store, entry, now - 2 * HISTORY) for entry in entries}
        with open_cache(config, read_only=dry_run) as cache:

            def work(entry: Property | WatchedTable) -> Checked:
                own_progress = progress if len(entries) == 1 else unreported
                return _check_one(config, entry, now, previous[entry.name], cache, own_progress)

            for wave in fleet.in_waves(entries, work, config.deadline, progress):
                done = {index: _or_unknown(entries[index], now, previous[names[index]], wave[index]) for index in wave}
                context = with_context(config, [update for one in done.values() for update in one.updates], now)
                ready = [replace(one, updates=[next(context) for _ in one.updates]) for one in done.values()]
                results |= dict(zip(done, ready, strict=True))
                if dry_run or len(results) == len(entries):
                    _commit(run.store, ready)
                else:
                    # Slow entries must not delay the others' alerts. What fails here is tried again at the end.
                    with open_store(config) as store:
                        _commit(store, ready)
                        deliver(config, store, now, show)
        run.errors |= {one.entry.name: str(one.assessment.error) for one in results.values() if one.assessment.error}
    return CheckRun([results[index] for index in range(len(entries))], run.failed)


def _check_one(
    config: Config,
    entry: Property | WatchedTable,
    now: datetime,
    previous: PreviousState,
    cache: Cache,
    progress: Progress,
) -> Checked:
    memo = Memo(cache.load(cache_source(entry)))
    try:
        assessed = assess(config, entry, now, previous, memo, progress=progress)
    finally:
        cache.save(cache_source(entry), memo.changed)
    changes = updates(assessed, previous.incidents)
    hourly_totals.update(cache, entry, assessed.seen)
    return Checked(entry, assessed.assessment, previous, changes, encode(assessed.record))


def _or_unknown(
    entry: Property | WatchedTable, now: datetime, previous: PreviousState, result: Checked | GapwatchError
) -> Checked:
    return result if isinstance(result, Checked) else Checked(entry, Assessment.unknown(entry, now, result), previous)


def _commit(store: Store, results: Iterable[Checked]) -> None:
    """Save each check and queue its news. An entry whose incidents another run has changed is left to that run."""
    for checked in results:
        name, now = checked.entry.name, checked.assessment.at
        if checked.record and tuple(storage.history(store, [name])) == checked.previous.incidents:
            stored_entries.save_record(store.db, checked.entry, checked.record)
            for update in checked.updates:
                for transition in update.told:
                    alerting.announce(store, transition)
                for transition in update.noted:
                    storage.append(store, transition)
                storage.save(store, update.incident, update.evidence)
        for warning in checked.assessment.warnings:
            alerting.notify_once(
                store, warning.key, Notice(name, now, warning.headline, warning.advice, code=warning.code)
            )
