"""The queries that `check` and `init` run."""

from gapwatch.ga4.connect import open_table
from gapwatch.ga4.counts import counts_query
from gapwatch.ga4.discover import DAYS_SAMPLED, event_names_query
from gapwatch.setup.sql.queries import RoutedQuery, TableTarget, Target
from gapwatch.warehouse.protocol import Query


def _event_counts(target: Target) -> Query:
    return counts_query(target.shards(), target.entry.watched_events, target.now)


def _table_counts(target: TableTarget) -> RoutedQuery:
    rows = open_table(target.config, target.entry)
    return RoutedQuery(rows.warm_query(target.now), rows.warehouse)


def _event_names(target: Target) -> Query:
    return event_names_query(target.export, target.shards(DAYS_SAMPLED))


QUERIES = {"event_counts": _event_counts, "event_names": _event_names}
TABLE_QUERIES = {"table_counts": _table_counts}
