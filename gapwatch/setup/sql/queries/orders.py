"""The queries that `reconcile` runs."""

from gapwatch.core.time import DAY, Window
from gapwatch.ga4.purchases import purchases_query
from gapwatch.orders.read import open_order_table
from gapwatch.setup.sql.queries import Builder, RoutedQuery, Target
from gapwatch.warehouse.protocol import Query


def _purchases(target: Target) -> Query:
    return purchases_query(target.shards(), with_items=True)


def _orders(target: Target) -> RoutedQuery | None:
    if not (target.entry.orders and target.entry.orders.table):
        return None
    orders = open_order_table(target.config, target.entry, target.entry.orders.table)
    return RoutedQuery(orders.query(Window(target.now - DAY, target.now)), orders.warehouse)


QUERIES: dict[str, Builder] = {"purchases": _purchases, "orders": _orders}
