"""Updating the ledger from what a run has read. It runs under the state's lock, and calls no service."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from gapwatch.config.fill import Fill, Renewals
from gapwatch.core.time import DAY
from gapwatch.fill.entry import EntryKind, EntryStatus, LedgerEntry, OrderKey
from gapwatch.fill.gather import Observations
from gapwatch.fill.ledger import Ledger
from gapwatch.fill.reasons import Answer, FillReason, Why
from gapwatch.fill.rules import arrivals
from gapwatch.fill.rules.event import is_client_id
from gapwatch.fill.rules.purchases import Decision, PurchaseRules, unmatchable
from gapwatch.fill.rules.reversals import decide_reversals, reversals_of
from gapwatch.fill.send import Sendable
from gapwatch.fill.wording import NEVER_ARRIVE, reason_text
from gapwatch.incidents.incident import Notice


def plan(ledger: Ledger, observed: Observations, settings: Fill) -> list[Sendable]:
    """Bring the entries up to date, and return the events that the evidence allows, oldest first."""
    now = observed.proof.now
    if settings.renewals is Renewals.FIRST_CUSTOMER:
        _note_subscribers(ledger, observed)
    rules = PurchaseRules(
        settings,
        observed.matching,
        observed.proof,
        unmatchable(observed.matching, observed.compared),
        observed.is_development_store,
        ledger.state.created_at,
        ledger.answers.tracked(observed.since),
        ledger.subscribers(),
    )
    events = [*_purchases(ledger, rules, observed), *_reversals(ledger, rules, observed)]
    for entry in ledger.planned():
        if entry.aged(now) != entry:
            ledger.save(entry.aged(now))
    ledger.answers.prune(now)
    ledger.update(last_run_at=now, held_because=rules.held_because, zone=str(observed.proof.zone))
    return sorted(events, key=lambda event: event[0].at)


def _purchases(ledger: Ledger, rules: PurchaseRules, observed: Observations) -> Iterator[Sendable]:
    listed = {key for entry in ledger.entries(observed.since - 2 * DAY) for key in (entry.order.id, entry.order.name)}
    unlisted = []
    for found in observed.matching.matches:
        order = OrderKey.of(found.order)
        if order.created_at < observed.since:
            continue
        entries = ledger.entries_of(order) if order.name in listed or (order.id and order.id in listed) else ()
        known = _foremost([entry for entry in entries if entry.kind is EntryKind.PURCHASE])
        decision = rules.decide(found, known)
        if isinstance(decision, Answer):
            unlisted.append((order, decision))
            if known:
                ledger.remove(known)
        else:
            listed.add(order.name)
            yield from _enter(ledger, decision, known)
    ledger.answers.put(unlisted)


def _reversals(ledger: Ledger, rules: PurchaseRules, observed: Observations) -> Iterator[Sendable]:
    for found in observed.matching.matches:
        if reversals_of(found.order, rules.settings):
            entries = ledger.entries_of(OrderKey.of(found.order))
            for decision in decide_reversals(rules, found, entries, observed.since):
                known = _foremost([entry for entry in entries if entry.is_same_event(decision.entry)])
                yield from _enter(ledger, decision, known)


def _foremost(entries: list[LedgerEntry]) -> LedgerEntry | None:
    """The entry to go by, of several that may be one event: a send outweighs the rest."""
    return max(entries, key=lambda entry: entry.sent_at is not None, default=None)


def _enter(ledger: Ledger, decision: Decision, known: LedgerEntry | None) -> Iterator[Sendable]:
    entry = replace(decision.entry, id=known.id if known else None)
    # It keeps GA4's message until validation passes.
    is_retry = known is not None and known.status is EntryStatus.FAILED and decision.body is not None
    if entry != known and not is_retry:
        entry = ledger.save(entry)
    if decision.body:
        yield entry, decision.body


def _note_subscribers(ledger: Ledger, observed: Observations) -> None:
    subscribed = (found for found in observed.matching.matches if found.order.customer_key)
    for found in sorted(subscribed, key=lambda found: found.order.created_at):
        order = found.order
        ids = (*(purchase.client_id for purchase in found.purchases if not purchase.is_filled), order.client_id)
        if order.consent.withholds_ids:
            ledger.note_subscriber(str(order.customer_key), None)
        elif not order.is_renewal and (client_id := next(filter(is_client_id, ids), None)):
            ledger.note_subscriber(str(order.customer_key), client_id)


def review(ledger: Ledger, observed: Observations, settings: Fill, name: str) -> Iterator[Notice]:
    """Enter what the export shows of earlier sends, and pause if too many were counted twice or never came."""
    now, state = observed.proof.now, ledger.state
    due = {
        entry.id: entry
        for entry in ledger.sent_since(now - arrivals.CHECKED_UNTIL)
        if entry.id in observed.send_lookup.entry_ids
    }
    checked = arrivals.with_arrivals(
        due.values(), observed.send_lookup.events, observed.send_lookup.days, observed.proof.zone, now
    )
    for entry in checked:
        if entry != due[entry.id]:
            ledger.save(entry)
    ledger.forget_aliases(now - arrivals.CHECKED_UNTIL)
    if not state.paused_because and (why := arrivals.too_many_doubles(checked, settings, state.resumed_at)):
        ledger.update(paused_because=why)
        fix = f"See `gapwatch fill history {name} --status skipped`, find why the tag is late, then `fill resume`."
        yield Notice(
            name, now, "fill has paused: purchases were counted twice", f"{reason_text(why)}. {fix}", code="fill_paused"
        )
    # A resume is the user's word that the cause is mended, so only later sends can pause again.
    if not ledger.state.paused_because and arrivals.never_arrive(checked, state.resumed_at):
        ledger.update(paused_because=Why(FillReason.SENDS_UNSEEN))
        headline = "fill has paused: the events that it sent never showed up in the export"
        yield Notice(name, now, headline, f"{NEVER_ARRIVE} Then run `gapwatch fill resume`.", code="fill_sends_unseen")
    if (unseen := arrivals.never_arrive(checked)) is not None:
        ledger.update(sends_unseen=unseen)


def review_failures(ledger: Ledger, name: str, now: datetime) -> Iterator[Notice]:
    """Pause if the endpoint keeps failing: an order whose request failed is never sent again."""
    sends = ledger.sent_since(now - arrivals.CHECKED_UNTIL)
    if not ledger.state.paused_because and arrivals.keep_failing(sends, ledger.state.resumed_at):
        ledger.update(paused_because=(why := Why(FillReason.SENDS_FAILING)))
        fix = f"See `gapwatch fill history {name} --status failed`, and run `fill resume` once it is back."
        yield Notice(name, now, "fill has paused: its sends fail", f"{reason_text(why)}. {fix}", code="fill_paused")
