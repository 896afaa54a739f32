"""The real-time report's query, for today and for BigQuery's scheduler."""

from gapwatch.realtime.run import intervals_of
from gapwatch.setup.sql.queries import Builder, Target
from gapwatch.warehouse.protocol import Query


def _today(target: Target) -> Query:
    return intervals_of(target.entry, target.zone).query(target.shards()[0], target.now)


def _scheduled(target: Target) -> Query | None:
    """BigQuery refuses a wildcard that matches no table."""
    if not target.export.listing.intraday:
        return None
    return intervals_of(target.entry, target.zone).scheduled_query(target.export.dataset)


QUERIES: dict[str, Builder] = {"realtime": _today, "realtime_scheduled": _scheduled}
