"""The queries that `recover` runs, and the one behind its view."""

from gapwatch.core.time import DAY, Window
from gapwatch.ga4.export import Export
from gapwatch.ga4.sessions import campaigns_query
from gapwatch.recover.hits import PURCHASE
from gapwatch.recover.shadow import events, purchases
from gapwatch.recover.shadow.tables import ShadowTables
from gapwatch.recover.shadow.view import united_query
from gapwatch.setup.sql.queries import Builder, RoutedQuery, Target
from gapwatch.sgtm.sink import sink_query, sink_tables
from gapwatch.warehouse.connect import connect_bigquery, connect_folders
from gapwatch.warehouse.protocol import Query

EXAMPLE_CLIENT_ID = "1234567890.1234567890"


def _last_day(target: Target) -> Window:
    return Window(target.now - DAY, target.now)


def _recovers(target: Target) -> bool:
    return target.entry.has("orders") or target.entry.has("sgtm")


def _shadow(target: Target) -> ShadowTables | None:
    """None until `recover` has run."""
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
    return RoutedQuery(united_query(export, shadow.table_id), export.warehouse)


QUERIES: dict[str, Builder] = {
    "sgtm_requests": _sgtm_requests,
    "session_campaigns": _session_campaigns,
    "recovered_purchases": _recovered_purchases,
    "recovered_hit_keys": _recovered_hit_keys,
    "united_purchases": _united_purchases,
}
