"""The catalogue behind `gapwatch sql`: every template, filled in as it would be for one entry of the config.

A function here returns None where its query does not apply to the entry.
"""

from gapwatch.audit.rules import TALLIES
from gapwatch.check.history import count_plan
from gapwatch.check.segments import segment_reader
from gapwatch.core.subject import DIMENSIONS, PURCHASE
from gapwatch.core.time import DAY, Window
from gapwatch.findings.broken_data.missing_field import LACKING
from gapwatch.ga4.columns import names_in
from gapwatch.ga4.connect import open_table
from gapwatch.ga4.counts import counts_query
from gapwatch.ga4.discover import DAYS_SAMPLED, event_names_query
from gapwatch.ga4.export import Export
from gapwatch.ga4.purchases import purchases_query
from gapwatch.ga4.sessions import campaigns_query
from gapwatch.ga4.tallies import TallyReader
from gapwatch.orders.read import open_order_table
from gapwatch.realtime.run import intervals_of
from gapwatch.recover.shadow import events, purchases
from gapwatch.recover.shadow.tables import ShadowTables
from gapwatch.recover.shadow.view import united_query
from gapwatch.setup.sql.target import Builder, RoutedQuery, TableTarget, Target
from gapwatch.sgtm.sink import sink_query, sink_tables
from gapwatch.warehouse.connect import connect_bigquery, connect_folders
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.templates import render

HISTORY_DAYS = 7
HOURS_COMPARED = 3
EXAMPLE_CLIENT_ID = "1234567890.1234567890"


def _event_counts(target: Target) -> Query:
    return counts_query(target.export, target.shards(), count_plan(target.entry), target.now)


def _table_counts(target: TableTarget) -> RoutedQuery:
    rows = open_table(target.config, target.entry)
    return RoutedQuery(rows.warm_query(target.now), rows.warehouse)


def _event_names(target: Target) -> Query:
    return event_names_query(target.export, target.shards(DAYS_SAMPLED))


def _at_the_newest(target: Target) -> Target:
    """An export with no stream has nothing to say after its newest day, so the hours end there."""
    listing = target.export.listing
    return target if listing.intraday else target.at(min(target.now, Window.of_day(listing.days[-1], target.zone).end))


def _segment_counts(target: Target) -> Query:
    return segment_reader(target.entry, target.now).query(target.export, target.shards())


def _tallies(target: Target) -> Query:
    return TallyReader(TALLIES, target.now).query(target.export, target.shards())


def _audit_rows(target: Target) -> Query:
    """`audit` fills it in for each of its results. This is the one for purchases with no value."""
    return TallyReader(TALLIES, target.now).rows_query(LACKING["value"], target.export, target.shards())


def _segment_shares(target: Target) -> Query:
    target = _at_the_newest(target)
    names = names_in(["user_pseudo_id", *DIMENSIONS])
    tables = [(shard, target.export.select_list(shard, names)) for shard in target.shards(HISTORY_DAYS + 2)]
    return render(
        "segment_shares",
        tables=tables,
        dimensions=DIMENSIONS,
        until=target.now,
        hours=HOURS_COMPARED,
        days=HISTORY_DAYS,
    )


def _hourly(name: str, target: Target) -> Query:
    """A query of the last day's volume, hour by hour."""
    target = _at_the_newest(target)
    days_judged = (target.today - target.at(target.now - DAY).today).days + 1
    shards = target.shards(days_judged + HISTORY_DAYS)
    return render(name, shards=shards, zone=target.zone, until=target.now, watched=target.entry.watched_events)


def _staleness(target: Target) -> Query:
    return render(
        "intraday_staleness",
        shards=target.shards(2),
        now=target.now,
        is_streaming=bool(target.export.listing.intraday),
        stale_seconds=int(target.entry.stale_after.total_seconds()),
    )


def _purchases(target: Target) -> Query:
    return purchases_query(target.shards(), with_items=True)


def _orders(target: Target) -> RoutedQuery | None:
    if not (target.entry.orders and target.entry.orders.table):
        return None
    orders = open_order_table(target.config, target.entry, target.entry.orders.table)
    return RoutedQuery(orders.query(_last_day(target)), orders.warehouse)


def _realtime(target: Target) -> Query:
    return intervals_of(target.entry, target.zone).query(target.shards()[0], target.now)


def _realtime_scheduled(target: Target) -> Query | None:
    """The query for BigQuery's scheduler, if the export streams: a wildcard must match some table."""
    if not target.export.listing.intraday:
        return None
    return intervals_of(target.entry, target.zone).scheduled_query(target.export.dataset)


def _last_day(target: Target) -> Window:
    return Window(target.now - DAY, target.now)


def _recovers(target: Target) -> bool:
    return target.entry.has("orders") or target.entry.has("sgtm")


def _shadow(target: Target) -> ShadowTables | None:
    """The property's shadow tables, or None until `recover` has run."""
    shadow = ShadowTables(target.entry, target.export) if _recovers(target) else None
    return shadow if shadow and shadow.table else None


def _sgtm_requests(target: Target) -> RoutedQuery | None:
    for table_id in target.entry.sgtm.table if target.entry.sgtm else ():
        warehouse = connect_bigquery(target.entry, target.config.endpoints.bigquery, table_id)
        for table in sink_tables(warehouse, table_id, _last_day(target)):
            return RoutedQuery(sink_query(table, _last_day(target), PURCHASE), warehouse)
    return None


def _session_campaigns(target: Target) -> Query | None:
    if not _recovers(target):
        return None
    return campaigns_query(target.export.warehouse, target.shards()[-1], [EXAMPLE_CLIENT_ID])


def _recovered_purchases(target: Target) -> RoutedQuery | None:
    shadow = _shadow(target)
    return RoutedQuery(purchases.table_query(shadow.table_id), shadow.output_dataset.warehouse) if shadow else None


def _recovered_hit_keys(target: Target) -> RoutedQuery | None:
    if not ((shadow := _shadow(target)) and (table := shadow.existing(target.entry.recover.events_table))):
        return None
    return RoutedQuery(events.keys_query(table.id, _last_day(target)), shadow.output_dataset.warehouse)


def _united_purchases(target: Target) -> RoutedQuery | None:
    if not (shadow := _shadow(target)):
        return None
    export, output_dataset = target.export, shadow.output_dataset
    if target.entry.path and output_dataset.folder:
        both = connect_folders({export.dataset: target.entry.path, output_dataset.dataset: output_dataset.folder})
        export = Export(both, export.dataset, export.label)
    return RoutedQuery(united_query(export, shadow.table_id, is_first_format=shadow.is_first_format), export.warehouse)


# By the template's name, in the order that they are printed.
PROPERTY_QUERIES: dict[str, Builder] = {
    "audit_rows": _audit_rows,
    "event_counts": _event_counts,
    "event_names": _event_names,
    "event_volume": lambda target: _hourly("event_volume", target),
    "hourly_volume": lambda target: _hourly("hourly_volume", target),
    "intraday_staleness": _staleness,
    "orders": _orders,
    "purchases": _purchases,
    "realtime": _realtime,
    "realtime_scheduled": _realtime_scheduled,
    "recovered_hit_keys": _recovered_hit_keys,
    "recovered_purchases": _recovered_purchases,
    "segment_counts": _segment_counts,
    "segment_shares": _segment_shares,
    "session_campaigns": _session_campaigns,
    "sgtm_requests": _sgtm_requests,
    "tallies": _tallies,
    "united_purchases": _united_purchases,
}
TABLE_QUERIES = {"table_counts": _table_counts}
