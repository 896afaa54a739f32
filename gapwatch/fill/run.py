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
from gapwatch.fill.controls import LedgerReport, settings_of
from gapwatch.fill.entry import DUE_AFTER, EntryKind, EntryStatus, LedgerEntry, Mode, OrderKey
from gapwatch.fill.gather import Observations, gather, has_details
from gapwatch.fill.ledger import Ledger
from gapwatch.fill.plan import plan, review, review_failures
from gapwatch.fill.previous_run import PreviousRun
from gapwatch.fill.reasons import Why
from gapwatch.fill.rules.eligibility import not_a_sale
from gapwatch.fill.rules.event import itemized
from gapwatch.fill.send import EventSender, Sendable, SendFailedError, connect
from gapwatch.fill.shopify import write_metafields
from gapwatch.fill.wording import reason_text
from gapwatch.incidents.incident import Notice
from gapwatch.orders.matching.item_ids import ItemIds
from gapwatch.orders.read import read_orders
from gapwatch.state.errors import StateError
from gapwatch.state.store import Store, open_store, read_store

# The send-once key of the notice that sending has stopped. The state holds it, so it never changes.
HELD = "fill held"


@dataclass(frozen=True)
class FillRun:
    """What one run of `fill` did for one property."""

    name: str
    errors: list[GapwatchError]
    # With the entries of the days that the run judged, and any older ones that it changed.
    # None if the config does not say which ledger is the property's.
    report: LedgerReport | None = None
    changed: Sequence[LedgerEntry] = ()
    # How many orders of 26 hours or more wait, by the reason.
    waiting: Counter[Why] = field(default_factory=Counter)


def run_all(
    config: Config, entries: Sequence[Property], now: datetime, show: Printer, progress: Progress = unreported
) -> tuple[list[FillRun], bool]:
    """Run `fill` for each property.

    Returns the runs, and whether everything was read, sent and delivered. One broken property stops no other.
    """
    began = time.monotonic()
    with alerting.scheduled(config, "fill run", [entry.name for entry in entries], now, show) as scheduled:
        runs = [_run(config, entry, now, progress, began) for entry in entries]
        scheduled.errors |= {each.name: str(each.errors[0]) for each in runs if each.errors}
    return runs, not scheduled.failed


def _run(config: Config, entry: Property, now: datetime, progress: Progress, began: float) -> FillRun:
    """Run `fill` for one property. `began` is the monotonic clock's reading at `now`."""
    errors: list[GapwatchError] = []
    previous = None
    try:
        settings_of(entry)
        with read_store(config) as store:
            previous = PreviousRun.of(store, config, entry, now)
        _fill(EventSender(config, entry, connect(config, entry), now, began), previous, errors, progress)
    except StateError:
        raise
    except GapwatchError as error:
        errors.append(error)
    return _outcome(config, entry, now, previous, errors) if previous else FillRun(entry.name, errors)


def _outcome(
    config: Config, entry: Property, now: datetime, previous: PreviousRun, errors: list[GapwatchError]
) -> FillRun:
    with read_store(config) as store:
        ledger = Ledger.open(store.db, entry, now)
        entries = ledger.entries(previous.entries_since)
        before = {each.id: (each.status, each.reason) for each in previous.entries}
        changed = [each for each in entries if before.get(each.id) != (each.status, each.reason)]
        shown = [each for each in changed if each.at < previous.since]
        shown += [each for each in entries if each.at >= previous.since]
        if invalid := sum(each.status is EntryStatus.FAILED and not each.sent_at for each in changed):
            fix = f"`gapwatch fill history {entry.name} --status failed` shows its messages."
            errors.append(GapwatchError(f"GA4's validation refused {counted(invalid, 'event')}.", fix))
        waiting = ledger.answers.waiting(previous.since, now - DUE_AFTER)
        return FillRun(entry.name, errors, LedgerReport.of(entry, ledger, shown, now), changed, waiting)


def _fill(sender: EventSender, previous: PreviousRun, errors: list[GapwatchError], progress: Progress) -> None:
    """Gather, plan and send. What goes wrong without stopping the run is added to `errors`."""
    config, entry, now = sender.config, sender.entry, sender.began_at
    settings = settings_of(entry)
    observed = gather(config, entry, now, previous, progress)
    errors += observed.errors
    with open_store(config) as store:
        ledger = Ledger.open(store.db, entry, now)
        for notice in review(ledger, observed, settings, entry.name):
            alerting.notify(store, notice)
        events = plan(ledger, observed, settings)
        _tell_of_hold(store, ledger, entry.name, now)
    if ledger.state.mode is Mode.SENDING:
        allowed = [event for event in events if not ledger.state.may_predate(event[0])]
        try:
            sender.send(_itemized(config, entry, observed, allowed, progress), progress)
        except SendFailedError:
            with open_store(config) as store:
                for notice in review_failures(Ledger.open(store.db, entry, now), entry.name, now):
                    alerting.notify(store, notice)
            raise
    if settings.metafield:
        write_metafields(config, entry, now, progress)


def _itemized(
    config: Config, entry: Property, observed: Observations, events: list[Sendable], progress: Progress
) -> list[Sendable]:
    """The events, with each purchase's items added.

    An order that Shopify no longer shows as it did a moment ago is left for the next run.
    """
    orders = [found.order for found in observed.matching.matches]
    times = [each.at for each, _ in events if each.kind is EntryKind.PURCHASE]
    if times and not has_details(entry):
        window = Window(min(times), max(times) + timedelta(seconds=1))
        orders = read_orders(config, entry, window, observed.proof.zone, observed.proof.now, progress=progress).orders
    whole = {OrderKey.of(order): order for order in orders if not not_a_sale(order, observed.matching.visibility)}
    item_ids = ItemIds(observed.tag_items, (item for order in orders for item in order.items))
    return [
        (each, itemized(body, whole[each.order], item_ids) if each.kind is EntryKind.PURCHASE else body)
        for each, body in events
        if each.kind is not EntryKind.PURCHASE or each.order in whole
    ]


def _tell_of_hold(store: Store, ledger: Ledger, name: str, now: datetime) -> None:
    if not (why := ledger.state.held_because):
        alerting.rearm(store, name, HELD)
    elif ledger.state.mode is Mode.SENDING:
        detail = (
            f"The reason: {reason_text(why)}. It resumes by itself, but never sends an order that is over 70 hours old."
        )
        alerting.notify_once(store, HELD, Notice(name, now, "fill has stopped sending", detail, code="fill_held"))
