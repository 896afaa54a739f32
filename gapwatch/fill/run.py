"""One run of `fill`: gather with no lock, plan under it, then send."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from gapwatch.alerts import alerting
from gapwatch.alerts.destinations.console import Printer
from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.text import counted
from gapwatch.core.time import Window
from gapwatch.fill.controls import Book, settings_of
from gapwatch.fill.entry import DUE_AFTER, Entry, Kind, Mode, OrderKey, Status
from gapwatch.fill.gather import Seen, gather, has_details
from gapwatch.fill.ledger import Ledger
from gapwatch.fill.plan import plan, review
from gapwatch.fill.previous_run import Earlier
from gapwatch.fill.rules.event import itemized
from gapwatch.fill.send import Event, Sender, connect
from gapwatch.fill.shopify import write_metafields
from gapwatch.incidents.incident import Notice
from gapwatch.orders.read import read_orders
from gapwatch.state.errors import StateError
from gapwatch.state.store import Store, open_store, read_store

HELD = "fill held"


@dataclass(frozen=True)
class Run:
    name: str
    errors: list[GapwatchError]
    # With the entries of the days that the run judged, and any older ones that it changed.
    # None if the config does not say which ledger is the property's.
    book: Book | None = None
    changed: Sequence[Entry] = ()
    # How many orders of 26 hours or more wait, by the reason.
    waiting: Counter[str] = field(default_factory=Counter)


def run_all(
    config: Config, entries: Sequence[Property], now: datetime, show: Printer, progress: Progress = unreported
) -> tuple[list[Run], bool]:
    """The runs, and whether everything was read, sent and delivered. One broken property stops no other."""
    began = time.monotonic()
    with alerting.scheduled(config, "fill run", [entry.name for entry in entries], now, show) as scheduled:
        runs = [_run(config, entry, now, progress, began) for entry in entries]
        scheduled.errors |= {each.name: str(each.errors[0]) for each in runs if each.errors}
    return runs, not scheduled.failed


def _run(config: Config, entry: Property, now: datetime, progress: Progress, began: float) -> Run:
    """`began` is the monotonic clock's reading at `now`."""
    errors: list[GapwatchError] = []
    earlier = None
    try:
        settings_of(entry)
        with read_store(config) as store:
            earlier = Earlier.of(store, config, entry, now)
        _fill(Sender(config, entry, connect(config, entry), now, began), earlier, errors, progress)
    except StateError:
        raise
    except GapwatchError as error:
        errors.append(error)
    return _outcome(config, entry, now, earlier, errors) if earlier else Run(entry.name, errors)


def _outcome(config: Config, entry: Property, now: datetime, earlier: Earlier, errors: list[GapwatchError]) -> Run:
    with read_store(config) as store:
        ledger = Ledger.open(store.db, entry, now)
        entries = ledger.entries(earlier.entries_since)
        before = {each.id: (each.status, each.reason) for each in earlier.entries}
        changed = [each for each in entries if before.get(each.id) != (each.status, each.reason)]
        shown = [each for each in changed if each.at < earlier.since]
        shown += [each for each in entries if each.at >= earlier.since]
        if invalid := sum(each.status is Status.FAILED and not each.sent_at for each in changed):
            fix = f"`gapwatch fill history {entry.name} --status failed` shows its messages."
            errors.append(GapwatchError(f"GA4's validation refused {counted(invalid, 'event')}.", fix))
        waiting = ledger.answers.waiting(earlier.since, now - DUE_AFTER)
        return Run(entry.name, errors, Book.of(entry, ledger, shown, now), changed, waiting)


def _fill(sender: Sender, earlier: Earlier, errors: list[GapwatchError], progress: Progress) -> None:
    """What goes wrong without stopping the run is added to `errors`."""
    config, entry, now = sender.config, sender.entry, sender.began_at
    settings = settings_of(entry)
    seen = gather(config, entry, now, earlier, progress)
    errors += seen.errors
    with open_store(config) as store:
        ledger = Ledger.open(store.db, entry, now)
        for notice in review(ledger, seen, settings, entry.name):
            alerting.notify(store, notice)
        events = plan(ledger, seen, settings)
        _tell_of_hold(store, ledger, entry.name, now)
    if ledger.standing.mode is Mode.SENDING:
        allowed = [event for event in events if not ledger.standing.may_predate(event[0])]
        sender.send(_itemized(config, entry, seen, allowed, progress), progress)
    if settings.metafield:
        write_metafields(config, entry, now, progress)


def _itemized(config: Config, entry: Property, seen: Seen, events: list[Event], progress: Progress) -> list[Event]:
    """An order that Shopify no longer shows as it did a moment ago is left for the next run."""
    orders = [found.order for found in seen.matching.matches]
    times = [each.at for each, _ in events if each.kind is Kind.PURCHASE]
    if times and not has_details(entry):
        window = Window(min(times), max(times) + timedelta(seconds=1))
        orders = read_orders(config, entry, window, seen.proof.zone, seen.proof.now, progress=progress).orders
    whole = {OrderKey.of(order): order for order in orders if not order.cancelled_at}
    return [
        (each, itemized(body, whole[each.order]) if each.kind is Kind.PURCHASE else body)
        for each, body in events
        if each.kind is not Kind.PURCHASE or each.order in whole
    ]


def _tell_of_hold(store: Store, ledger: Ledger, name: str, now: datetime) -> None:
    if not (why := ledger.standing.held_because):
        alerting.rearm(store, name, HELD)
    elif ledger.standing.mode is Mode.SENDING:
        detail = f"The reason: {why}. It resumes by itself, but never sends an order that is over 70 hours old."
        alerting.notify_once(store, HELD, Notice(name, now, "fill has stopped sending", detail))
