"""Queueing alerts, and all that every scheduled command does around its own work."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from gapwatch.alerts import outbox, repeats, silences
from gapwatch.alerts.delivery import deliver, reason_for
from gapwatch.alerts.destinations.console import Printer
from gapwatch.config.root import Config
from gapwatch.core.errors import GapwatchError
from gapwatch.core.lazy import lazy
from gapwatch.core.time import DAY
from gapwatch.core.verdict import Severity
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.incident import Change, Notice, Transition
from gapwatch.state.errors import StateError
from gapwatch.state.store import Store, open_store, read_store

MONITOR = "check"
FAILURES_BEFORE_ALERT = 3
KEEP_UNDELIVERED = 30 * DAY

log = logging.getLogger("gapwatch")


def announce(store: Store, transition: Transition) -> None:
    """Save the incident, add to its timeline, and queue the news."""
    outbox.add_transition(store, transition, incidents.append(store, transition))


def notify(store: Store, notice: Notice) -> None:
    outbox.add_notice(store, notice)


def notify_once(store: Store, key: str, notice: Notice) -> None:
    """Queue it unless this key has been used for its property, and not re-armed since."""
    if repeats.mark_said(store, notice.name, key):
        notify(store, notice)


def rearm(store: Store, name: str, key: str) -> bool:
    """Let `notify_once` speak again. Returns whether it had spoken."""
    return repeats.unmark_said(store, name, key)


@dataclass
class ScheduledRun:
    """One run of a scheduled command."""

    _open: Callable[[], Store]
    # For the command to fill in: what went wrong, by property.
    errors: dict[str, str] = field(default_factory=dict)
    # Known once the run is over, and already logged.
    undelivered: list[str] = field(default_factory=list)

    @lazy
    def store(self) -> Store:
        """Locked from its first use to the end of the run, so gather first. A dry run gets a copy to throw away."""
        return self._open()

    @property
    def failed(self) -> bool:
        """Whether to exit with 3."""
        return bool(self.errors or self.undelivered)


@contextmanager
def scheduled(
    config: Config, command: str, names: Sequence[str], now: datetime, show: Printer, *, dry_run: bool = False
) -> Iterator[ScheduledRun]:
    """Wraps a command's work on the properties `names`. Afterwards it counts failures, delivers, and pings.

    If the work raises, that is a failure of every property, and what it had not persisted is dropped.
    """

    def beat(*, succeeded: bool) -> list[str]:
        # Another command's call on the same URL would hide a monitor that has stopped, or fake one that has failed.
        return _ping(config, succeeded) if not dry_run and config.has("heartbeat_url") and command == MONITOR else []

    def finish(store: Store, errors: dict[str, str]) -> list[str]:
        _queue_own_news(config, store, command, {name: errors.get(name) for name in names}, now)
        return flush(config, store, now, show, dry_run=dry_run)

    try:
        with ExitStack() as held:
            run = ScheduledRun(lambda: held.enter_context((read_store if dry_run else open_store)(config)))
            yield run
            run.undelivered = finish(run.store, run.errors)
    except Exception as error:
        if not dry_run and not isinstance(error, StateError):
            try:
                with open_store(config) as store:
                    finish(store, dict.fromkeys(names, reason_for(error)))
            except Exception as later:
                log.warning("The failure could not be recorded. %s", reason_for(later))
        beat(succeeded=False)
        raise
    run.undelivered += beat(succeeded=not run.failed)


def flush(config: Config, store: Store, now: datetime, show: Printer, *, dry_run: bool = False) -> list[str]:
    """Deliver what is queued, and tidy the state. Returns, and logs, what could not be delivered."""
    undelivered = deliver(config, store, now, show, dry_run=dry_run)
    for failure in undelivered:
        log.error("%s", failure)
    if dropped := outbox.expire(store, now - KEEP_UNDELIVERED):
        log.warning("Gave up on %d alerts that could not be delivered in %d days.", dropped, KEEP_UNDELIVERED.days)
    silences.prune(store, now)
    incidents.prune(store, now)
    return undelivered


def _queue_own_news(config: Config, store: Store, command: str, errors: dict[str, str | None], now: datetime) -> None:
    quiet = {one.name for one in silences.ending_after(store, now) if one.is_in_force(now) and one.is_of_everything}
    for name, error in errors.items():
        _count(store, command, name, error, now, is_silenced=name in quiet)
    if command == MONITOR and config.remind_after:
        checked = {name for name, error in errors.items() if error is None}
        _remind(store, checked - quiet, now - config.remind_after, now)


def _count(store: Store, command: str, name: str, error: str | None, now: datetime, *, is_silenced: bool) -> None:
    key = f"failing: {command}"
    if error is None:
        repeats.clear_failures(store, command, name)
        if rearm(store, name, key):
            again = "can be checked again" if command == MONITOR else f"`gapwatch {command}` works again"
            notice = Notice(name, now, again, "", Severity.CRITICAL, is_good_news=True, code="works_again", topic=key)
            notify(store, notice)
    elif (runs := repeats.count_failure(store, command, name, error)) >= FAILURES_BEFORE_ALERT and not is_silenced:
        what = "cannot be checked by gapwatch" if command == MONITOR else f"`gapwatch {command}` keeps failing"
        detail = f"{error}\n`gapwatch doctor` tests the set-up."
        headline = f"{what} ({runs} runs in a row)"
        notify_once(store, key, Notice(name, now, headline, detail, Severity.CRITICAL, code="keeps_failing", topic=key))


def _remind(store: Store, names: set[str], untold_since: datetime, now: datetime) -> None:
    for incident in incidents.open_incidents(store):
        is_critical = incident.name in names and incident.severity is Severity.CRITICAL
        if is_critical and not incident.owner and incidents.last_change_at(store, incident) <= untold_since:
            # A side effect is not reminded of by itself, or a silence of its cause would not hold.
            going_on = tuple(one for one in incident.going_on if one.told.has_own_message or one.told.relapse_at)
            outbox.drop_reminders(store, incident)
            announce(store, Transition(Change.REMINDER, now, incident, going_on or incident.going_on))


def _ping(config: Config, succeeded: bool) -> list[str]:
    """Returns, and logs, what is wrong with the URL. A service that is down will notice the missed call by itself."""
    from gapwatch.alerts import heartbeat
    from gapwatch.core.http import TransientError

    try:
        heartbeat.ping(config, succeeded=succeeded)
    except TransientError as error:
        log.warning("The heartbeat was not sent. %s", error)
    except GapwatchError as error:
        log.error("%s", error)
        return [str(error)]
    return []
