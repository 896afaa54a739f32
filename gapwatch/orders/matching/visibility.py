"""The one rule on whether a tag should have seen an order.

It goes by the order's channel and its payment. Their names are only a first guess: what GA4 usually has of such
orders overrules that, and the config overrules both.
"""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from gapwatch.orders.matching.status import OrderReason
from gapwatch.orders.matching.stretches import find_stretches
from gapwatch.orders.order import Order, Payment

# Shopify's and WooCommerce's names for their own checkout. The number is the Online Store's app ID.
STOREFRONTS = frozenset({"web", "checkout next", "online store", "online", "580111", "checkout", "store api"})
# Whole words of a channel's or an app's name.
UNSEEN_CHANNELS = {
    OrderReason.POINT_OF_SALE: "pos|point of sale|iphone|android|quick sale",
    OrderReason.DRAFT: "draft|drafts|admin|manual",
    OrderReason.MARKETPLACE: "marketplace|amazon|ebay|etsy|faire|walmart|zalando|temu|tiktok",
    OrderReason.EXCHANGE: "exchange|exchanges|returns|returnly",
    OrderReason.IMPORTED: "import|imported|importer|migration|matrixify",
}
PAID_LATER = re.compile(r"\b(cash|cod|cashondelivery|bank|banktransfer|bacs|cheque|checkmo|money order|invoice)\b")
RENEWAL = "renewal"
# A kind that no tag sees still shows in GA4 now and then, at up to this share of the storefront's rate.
STRAY_SHARE = 0.15
WEIGHT_OF_TRACKED = -math.log(STRAY_SHARE)
# Some buyers always block the tag, so one missing order never proves much.
BEST_RATE = 0.9
CLEARLY_UNSEEN = -math.log(20)
# The storefront's orders on either side of an order show whether the tag was working then.
NEIGHBOURS = 4
FEWEST_TO_COMPARE_WITH = 5

# An order, and whether the shop's own tag sent it.
Example = tuple[Order, bool]
# When the orders that the tag missed were placed, and when those that it sent were.
Times = tuple[list[datetime], list[datetime]]


class Kind(NamedTuple):
    """A channel, or a state of payment, whose orders a tag sees alike."""

    # Such as "channel:3890849" or "payment:pending:cash on delivery".
    key: str
    # What the config may call it.
    names: frozenset[str]
    # Why no tag should see it, going by its name. None if the name does not say.
    guess: OrderReason | None = None


@dataclass(frozen=True)
class KnownKinds:
    """What is known of a shop's kinds of order before any is matched."""

    # From the config, as `words_of` spells them.
    tracked: Set[str] = frozenset()
    untracked: Set[str] = frozenset()
    # The keys of the kinds that an earlier matching found the tag to see.
    seen_before: Set[str] = frozenset()


NOTHING_KNOWN = KnownKinds()


@lru_cache(maxsize=1024)
def words_of(name: str) -> str:
    """A name in lower case, with single spaces between its words."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _names(*names: str | None) -> frozenset[str]:
    return frozenset(words_of(name) for name in names if name)


@lru_cache(maxsize=1024)
def _channel_kind(channel: str | None, app: str | None, is_renewal: bool) -> Kind | None:
    if is_renewal:
        return Kind(f"channel:{RENEWAL}", _names(RENEWAL, channel), OrderReason.RENEWAL)
    name = words_of(channel or app or "")
    if not name or name in STOREFRONTS:
        return None
    names = _names(channel, app)
    guesses = (reason for reason, words in UNSEEN_CHANNELS.items() if re.search(rf"\b({words})\b", "\n".join(names)))
    return Kind(f"channel:{name}", names, next(guesses, None))


@lru_cache(maxsize=1024)
def _payment_kind(payment: str, method: str | None) -> Kind | None:
    if payment in (Payment.PAID, Payment.REFUNDED):
        return None
    if payment in (Payment.PENDING, Payment.FAILED):
        # Cash on delivery is pending on the thank-you page. A card that is pending never got there.
        words = words_of(method or "")
        is_paid_later = payment == Payment.PENDING and PAID_LATER.search(words)
        return Kind(
            f"payment:{payment}:{words}", _names(payment, method), None if is_paid_later else OrderReason.UNPAID
        )
    return Kind(f"payment:{payment}", _names(payment))


def channel_kind(order: Order) -> Kind | None:
    """The order's channel, or None for the shop's own checkout."""
    return _channel_kind(order.channel, order.app_name, order.is_renewal)


def payment_kind(order: Order) -> Kind | None:
    """The order's state of payment, or None if it was paid."""
    return _payment_kind(order.payment, order.payment_method)


class Visibility:
    """Tells whether a shop's tag should have seen an order."""

    def __init__(self, known: KnownKinds = NOTHING_KNOWN, examples: Iterable[Example] = ()) -> None:
        self._known = known
        # By the kind's key. None stands for a kind that the tag sees.
        self._learned: dict[str, OrderReason | None] = {}
        # A large shop's orders are nearly all plain, so only their times are kept.
        plain: Times = ([], [])
        others: list[Example] = []
        for order, is_tagged in examples:
            if order.is_test or order.is_cancelled or order.consent.withholds_ids:
                continue
            if channel_kind(order) or payment_kind(order):
                others.append((order, is_tagged))
            else:
                plain[is_tagged].append(order.created_at)
        if others:
            others.sort(key=_placed)
            rate_at = _local_rates(*_reference(plain, others))
            # An unpaid order may be missing for that alone, and an unseen channel's whatever its payment.
            self._learn(channel_kind, [each for each in others if each[1] or not payment_kind(each[0])], rate_at)
            self._learn(payment_kind, [each for each in others if not self.of_channel(each[0])], rate_at)

    @property
    def seen_kinds(self) -> frozenset[str]:
        """The keys of the kinds, beside the plain one, that the examples showed the tag to see."""
        return frozenset(key for key, reason in self._learned.items() if reason is None)

    def objection(self, order: Order) -> OrderReason | None:
        """Why no tag should have seen the order: None if one should, and UNKNOWN_KIND if that cannot be told."""
        if order.is_test:
            return OrderReason.TEST
        if order.is_cancelled:
            return OrderReason.CANCELLED
        channel, payment = self.of_channel(order), self.of_payment(order)
        return (payment or channel) if channel is OrderReason.UNKNOWN_KIND else (channel or payment)

    def of_channel(self, order: Order) -> OrderReason | None:
        kind = channel_kind(order)
        if kind is None:
            return self._unless_turned_off(order.channel, order.app_name)
        reason = self._of_kind(kind)
        # Only a browser on the shop's own pages can have put a client ID on the cart.
        is_from_the_site = reason is OrderReason.UNKNOWN_KIND and not kind.guess and order.client_id
        return None if is_from_the_site else reason

    def of_payment(self, order: Order) -> OrderReason | None:
        kind = payment_kind(order)
        return self._of_kind(kind) if kind else self._unless_turned_off(order.payment_method)

    def name_of_kind(self, order: Order) -> str:
        """What the config would call the kind of order that is objected to."""
        if self.of_channel(order):
            return RENEWAL if order.is_renewal else order.channel or order.app_name or ""
        return order.payment if payment_kind(order) else order.payment_method or ""

    def _unless_turned_off(self, *names: str | None) -> OrderReason | None:
        untracked = self._known.untracked
        return OrderReason.UNTRACKED_KIND if untracked and _names(*names) & untracked else None

    def _of_kind(self, kind: Kind) -> OrderReason | None:
        if kind.names & self._known.untracked:
            return kind.guess or OrderReason.UNTRACKED_KIND
        if kind.names & self._known.tracked or kind.key in self._known.seen_before:
            return None
        return self._learned.get(kind.key, kind.guess or OrderReason.UNKNOWN_KIND)

    def _learn(
        self, kind_of: Callable[[Order], Kind | None], examples: Sequence[Example], rate_at: Callable[[datetime], float]
    ) -> None:
        weights: dict[Kind, list[float]] = defaultdict(list)
        for order, is_tagged in examples:
            if kind := kind_of(order):
                weights[kind].append(WEIGHT_OF_TRACKED if is_tagged else _weight_of_missing(rate_at(order.created_at)))
        self._learned |= {kind.key: _verdict(kind, evidence) for kind, evidence in weights.items()}


def _placed(example: Example) -> datetime:
    return example[0].created_at


def _reference(plain: Times, others: Sequence[Example]) -> Times:
    """The orders that show when the tag was working.

    They are the paid ones from the shop's own checkout, unless nearly all that GA4 has are of another kind.
    """

    def kinds(order: Order) -> tuple[Kind | None, Kind | None]:
        return channel_kind(order), payment_kind(order)

    tagged = Counter(kinds(order) for order, is_tagged in others if is_tagged)
    for main, count in tagged.most_common(1):
        if len(plain[True]) < min(count, FEWEST_TO_COMPARE_WITH):
            plain = ([], [])
            for order, is_tagged in (example for example in others if kinds(example[0]) == main):
                plain[is_tagged].append(order.created_at)
    return plain


def _local_rates(missed: list[datetime], sent: list[datetime]) -> Callable[[datetime], float]:
    """A function that gives the tracking rate just before a moment or just after, whichever is lower."""
    missed.sort()
    sent.sort()

    def rate_at(moment: datetime) -> float:
        before: list[tuple[timedelta, bool]] = []
        after: list[tuple[timedelta, bool]] = []
        for is_tagged, times in ((False, missed), (True, sent)):
            place = bisect_left(times, moment)
            before += [(moment - at, is_tagged) for at in times[max(place - NEIGHBOURS, 0) : place]]
            after += [(at - moment, is_tagged) for at in times[place : place + NEIGHBOURS]]
        sides = (sorted(side)[:NEIGHBOURS] for side in (before, after) if side)
        return min((sum(is_tagged for _, is_tagged in side) / len(side) for side in sides), default=0)

    return rate_at


def _weight_of_missing(rate: float) -> float:
    """How much a missing order speaks against its kind being seen. In an outage, where `rate` is 0, not at all."""
    rate = min(rate, BEST_RATE)
    return math.log((1 - rate) / (1 - STRAY_SHARE * rate))


def _verdict(kind: Kind, evidence: Sequence[float]) -> OrderReason | None:
    total = sum(evidence)
    # A name that speaks against the kind takes two tracked orders to overrule.
    needed = WEIGHT_OF_TRACKED * (1.5 if kind.guess else 0.5)
    # A channel that lost its tag partway through is a loss, however long ago that was.
    if total >= needed or find_stretches(evidence):
        return None
    if kind.guess:
        return OrderReason.UNKNOWN_KIND if total > 0 else kind.guess
    is_rare = evidence.count(WEIGHT_OF_TRACKED) <= STRAY_SHARE * len(evidence)
    return OrderReason.UNTRACKED_KIND if is_rare and total <= CLEARLY_UNSEEN else OrderReason.UNKNOWN_KIND
