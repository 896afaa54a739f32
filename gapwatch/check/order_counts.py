"""Counting the shop's orders, for a fall in purchases that only they can tell from the end of a sale."""

from collections.abc import Sequence

from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.time import Window
from gapwatch.findings.finding import Finding
from gapwatch.findings.missed_purchases import orders_wanted
from gapwatch.findings.observation import Observation


def orders_in_question(
    entry: Property | WatchedTable, going_on: Sequence[Finding], seen: Observation
) -> Sequence[Window]:
    return orders_wanted(going_on, seen) if entry.has("orders") else ()


def order_counts(
    config: Config, entry: Property | WatchedTable, windows: Sequence[Window], seen_kinds: Sequence[str]
) -> dict[Window, int]:
    """The online orders of each stretch, as far as the shop answers."""
    from gapwatch.orders.read import count_online_orders

    assert isinstance(entry, Property)
    counts = {window: count_online_orders(config, entry, window, set(seen_kinds)) for window in windows}
    return {window: count for window, count in counts.items() if count is not None}
