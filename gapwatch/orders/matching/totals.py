"""Sums over matched orders. Currencies are never added together."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, tzinfo
from decimal import Decimal

from gapwatch.orders.matching.match import Match
from gapwatch.orders.matching.status import OrderStatus


@dataclass
class OrderTotal:
    """A count of orders, and their revenue."""

    orders: int = 0
    # The orders' totals, in the shop's currency.
    revenue: Decimal = Decimal("0.00")


def totals_by_status(matches: Iterable[Match]) -> dict[str, dict[OrderStatus, OrderTotal]]:
    """The orders and revenue of every status, for each currency."""
    sums: dict[str, dict[OrderStatus, OrderTotal]] = defaultdict(
        lambda: {status: OrderTotal() for status in OrderStatus}
    )
    for each in matches:
        cell = sums[each.order.amounts.currency][each.status]
        cell.orders += 1
        cell.revenue += each.order.amounts.total
    return dict(sorted(sums.items()))


def by_currency(amounts: Iterable[tuple[str, Decimal]]) -> dict[str, Decimal]:
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for currency, amount in amounts:
        sums[currency] += amount
    return dict(sorted(sums.items()))


def grand_total(by_status: dict[OrderStatus, OrderTotal]) -> OrderTotal:
    cells = by_status.values()
    return OrderTotal(sum(cell.orders for cell in cells), sum((cell.revenue for cell in cells), Decimal()))


def judged(matches: Iterable[Match]) -> list[Match]:
    """The orders that GA4 should have, and is known to have or to lack."""
    return [each for each in matches if each.is_expected and each.status is not OrderStatus.PENDING]


def tracking_rate(matches: Iterable[Match]) -> float | None:
    """The share of the judged orders that the shop's own tag sent."""
    tagged = [each.is_tagged for each in judged(matches)]
    return sum(tagged) / len(tagged) if tagged else None


def usual_tracking_rate(matches: Iterable[Match], zone: tzinfo) -> float | None:
    """The tracking rate, leaving out days so far below the others that they were an outage too."""
    orders: Counter[date] = Counter()
    tagged: Counter[date] = Counter()
    for each in judged(matches):
        day = each.order.created_at.astimezone(zone).date()
        orders[day] += 1
        tagged[day] += each.is_tagged
    rates = sorted(tagged[day] / count for day, count in orders.items() if tagged[day])
    if not rates:
        return None
    typical = rates[len(rates) // 2]
    # On a day of a few orders, losing them all is no outage.
    usual_days = [day for day, count in orders.items() if tagged[day] >= typical * count / 2 - 1]
    return sum(tagged[day] for day in usual_days) / sum(orders[day] for day in usual_days)
