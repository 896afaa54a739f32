"""The queries that `check` and `init` run."""

from gapwatch.check.history import count_plan
from gapwatch.ga4.connect import open_table
from gapwatch.ga4.counts import counts_query
from gapwatch.ga4.discover import DAYS_SURVEYED, survey_query
from gapwatch.setup.sql.queries import Routed, TableTarget, Target
from gapwatch.warehouse.protocol import Query


def _event_counts(target: Target) -> Query:
    return counts_query(target.shards(), count_plan(target.entry), target.now)


def _table_counts(target: TableTarget) -> Routed:
    rows = open_table(target.config, target.entry)
    return Routed(rows.warm_query(target.now), rows.warehouse)


def _event_names(target: Target) -> Query:
    return survey_query(target.export, target.shards(DAYS_SURVEYED))


QUERIES = {"event_counts": _event_counts, "event_names": _event_names}
TABLE_QUERIES = {"table_counts": _table_counts}
