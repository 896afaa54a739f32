"""Everything that a run needs to know, read with no lock on the state."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, tzinfo
from functools import partial

from gapwatch.config.fill import Renewals
from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress
from gapwatch.core.time import DAY, HOUR, Window, floor
from gapwatch.fill.cached_purchases import CachedPurchases
from gapwatch.fill.controls import settings_of
from gapwatch.fill.entry import DUE_AFTER, OLDEST, LedgerEntry, OrderKey
from gapwatch.fill.previous_run import LONGEST_LOOK_BACK, PreviousRun
from gapwatch.fill.reasons import FillReason
from gapwatch.fill.rules import arrivals
from gapwatch.fill.rules.proof import ExportDay, Proof, ReportedPurchases
from gapwatch.fill.rules.reversals import reversals_of
from gapwatch.fill.shopify import is_development_store
from gapwatch.ga4.api import Analytics
from gapwatch.ga4.cached_counts import CachedCounts
from gapwatch.ga4.connect import find_zone, open_export
from gapwatch.ga4.counts import CountPlan, to_series
from gapwatch.orders.matching.identity import spellings
from gapwatch.orders.matching.match import Matching, match
from gapwatch.orders.matching.timing import NEAR
from gapwatch.orders.order import Consent, Item, Order, Purchase
from gapwatch.orders.read import known_kinds, orders_of, read_orders, read_reversed_orders
from gapwatch.state.cache import open_cache

# With fewer purchases from the tag than this in the days that are judged, earlier days are read to learn from.
ENOUGH_TO_LEARN = 10


@dataclass(frozen=True)
class SendLookup:
    """What was read from the export to find out whether earlier sends arrived."""

    entry_ids: Set[int | None]
    events: list[Purchase]
    days: Set[date]


@dataclass(frozen=True)
class Observations:
    """What a run has read from the export, the shop and GA4's API."""

    since: datetime
    # The span whose purchases ought to match the orders.
    compared: Window
    matching: Matching
    proof: Proof
    send_lookup: SendLookup
    tag_items: Set[Item]
    is_development_store: bool
    errors: list[GapwatchError]


def has_details(entry: Property) -> bool:
    """Whether every order is read whole. From Shopify, items cost too much for that, unless subscriptions matter."""
    return not orders_of(entry).has("shopify") or settings_of(entry).renewals is Renewals.FIRST_CUSTOMER


def gather(config: Config, entry: Property, now: datetime, previous: PreviousRun, progress: Progress) -> Observations:
    source = f"fill {entry.place}"
    with open_cache(config) as cache:
        memo = Memo(cache.load(source))
        try:
            return _gather(config, entry, now, previous, memo, progress)
        finally:
            cache.save(source, memo.changed)


def _gather(
    config: Config, entry: Property, now: datetime, previous: PreviousRun, memo: Memo, progress: Progress
) -> Observations:
    # The order matters. Purchases are no older than the evidence that they are whole, and orders than purchases.
    export = open_export(config, entry)
    counter = CachedCounts(export, CountPlan(), now, entry.max_bytes_billed, memo, progress=progress)
    days = counter.days(Window(previous.since, now).widened(DAY).days(UTC))
    zone = find_zone(config, entry, lambda: [day.counts for day in days], memo, now).info
    whole = {
        day.shard.day: ExportDay(day.shard.is_daily, day.counts.newest)
        for day in days
        if day.counts.newest and not day.is_short
    }
    cached = CachedPurchases(export, memo, now.astimezone(zone).date(), progress)
    covered, purchases = _recent_purchases(cached, Window(previous.since - HOUR, now), zone)
    settings = settings_of(entry)
    fetched = read_orders(
        config,
        entry,
        covered,
        zone,
        now,
        margin=HOUR,
        with_details=has_details(entry),
        purchases=purchases,
        progress=progress,
    )
    orders = fetched.orders
    if settings.refunds or settings.cancellations:
        orders += read_reversed_orders(config, entry, previous.since, zone, now, purchases)
        orders = list({OrderKey.of(order): order for order in orders}.values())
    matched = partial(match, known=known_kinds(entry), covered=fetched.covered)
    matching = matched(orders, purchases)
    undone = [found.order for found in matching.matches if reversals_of(found.order, settings)]
    if older := _older_purchases(cached, undone, covered, zone):
        purchases += older
        matching = matched(orders, purchases)
    if entry.sgtm and (declined := _declined_in_hits(config, entry, matching, previous, now, progress)):
        matching = matched([replace(o, consent=Consent.DENIED) if o.name in declined else o for o in orders], purchases)
    counted = Window(floor(previous.since - DAY, HOUR), floor(now, HOUR))
    (events,) = to_series([day.counts for day in days], (), (), counted)
    proof = Proof(now, zone, whole, not export.listing.daily, events, previous.incidents)
    errors = []
    if entry.ga4_api:
        try:
            proof = _with_reports(Analytics(config.endpoints, entry), proof, matching, purchases, previous.since)
        except GapwatchError as error:
            errors.append(error)
    looked_for = _look_up_sends(cached, previous.entries, now, zone)
    # A copy of the orders may begin late. One that ends early is out of date, and its purchases since count against it.
    compared = Window(max(covered.start, (fetched.covered or covered).start), now)
    return Observations(
        previous.since,
        compared,
        matching,
        proof,
        looked_for,
        cached.tag_items,
        is_development_store(config, entry),
        errors,
    )


def _recent_purchases(cached: CachedPurchases, window: Window, zone: tzinfo) -> tuple[Window, list[Purchase]]:
    """The window and its purchases. It reaches back further if it has too few to learn the tag's ways from."""
    purchases = cached.of(window.days(zone))
    if len(_tagged_times(purchases, window)) < ENOUGH_TO_LEARN:
        month = Window(min(window.start, window.end - LONGEST_LOOK_BACK), window.end)
        purchases = cached.of(month.days(zone))
        window = Window(min([window.start, *_tagged_times(purchases, month)[-ENOUGH_TO_LEARN:]]), window.end)
    return window, [purchase for purchase in purchases if purchase.at >= window.start]


def _tagged_times(purchases: Sequence[Purchase], window: Window) -> list[datetime]:
    times = {each.transaction_ids: each.at for each in purchases if each.shows_id_format and each.at in window}
    return sorted(times.values())


def _older_purchases(cached: CachedPurchases, undone: Sequence[Order], covered: Window, zone: tzinfo) -> list[Purchase]:
    """The purchases and earlier refunds of old orders that have just been refunded or cancelled."""
    old = [order for order in undone if order.created_at < covered.start + HOUR]
    moments = [
        moment
        for order in old
        for moment in (order.created_at, order.cancelled_at, *(refund.created_at for refund in order.refunds))
        if moment
    ]
    days = {day for moment in moments for day in Window(moment, moment).widened(HOUR).days(zone)}
    ids = {text for order in old for text in spellings(order).values()}
    return [purchase for purchase in cached.of(sorted(days), ids) if purchase.at < covered.start]


def _declined_in_hits(
    config: Config, entry: Property, matching: Matching, previous: PreviousRun, now: datetime, progress: Progress
) -> set[str]:
    """The names of the orders that might be sent, but whose purchase hit said that analytics was denied."""
    from gapwatch.sgtm.read import SgtmLogs

    settled = {each.order.name for each in previous.entries if each.sent_at or each.reason is FillReason.DECLINED}
    orders = [
        found.order
        for found in matching.matches
        if not found.purchases and DUE_AFTER <= now - found.order.created_at <= OLDEST
        if found.order.name not in settled
    ]
    if not orders:
        return set()
    times = [order.created_at for order in orders]
    logs = SgtmLogs(config, entry, Window(min(times), max(times)).widened(NEAR), now, progress)
    hits = [
        hit.as_purchase()
        for hit in logs.events(only="purchase")
        if hit.name == "purchase" and hit.consent is Consent.DENIED
    ]
    # A hit with no ID to go by counts against any order that it might be.
    refusals = match(orders, hits)
    may_be = refusals.doubts.among(refusals.unmatched)
    return {found.order.name for found in refusals.matches if found.purchases or may_be(found.order)}


def _with_reports(
    analytics: Analytics, proof: Proof, matching: Matching, purchases: Sequence[Purchase], since: datetime
) -> Proof:
    asked = Window(since - HOUR, proof.now)
    first, *_, last = asked.days(proof.zone)
    hours = analytics.hourly_counts(first, last)
    ids = analytics.transaction_ids(first, last)
    # An hour that the clocks repeat is taken as the earlier one.
    starts = (hour.replace(tzinfo=proof.zone).astimezone(UTC) for hour, events in hours.by_hour().items() if events)
    reported = ReportedPurchases(
        ids.counts, max((at for at in starts if at <= proof.now), default=None), ids.is_partial
    )
    matches = (found for found in matching.matches if found.order.created_at in asked)
    days = reported.trusted_days(matches, (each for each in purchases if each.at in asked), proof.zone)
    return replace(proof, reported=reported, api_days=days)


def _look_up_sends(cached: CachedPurchases, entries: Sequence[LedgerEntry], now: datetime, zone: tzinfo) -> SendLookup:
    due = [entry for entry in entries if arrivals.is_due(entry, now)]
    days = Window(min(entry.at for entry in due) - HOUR, now).days(zone) if due else []
    events = cached.of(days, {text for entry in due for text in entry.aliases})
    return SendLookup({entry.id for entry in due}, events, set(cached.export.listing.days))
