"""The query that unites the export with the shadow table."""

from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import TABLE_NAME
from gapwatch.orders.order import NO_ID
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.templates import render

LAST_CLICK = "session_traffic_source_last_click"


def united_query(export: Export, table_id: str, view_id: str | None = None) -> Query:
    """With `view_id`, the statement that makes it a view."""
    # An export that has never had a daily table keeps its intraday ones, which are then nobody's twins.
    tables = export.listing.daily or export.listing.intraday or export.listing.fresh
    newest = export.warehouse.describe(tables[max(tables)].id)
    # A view or a table of the user's that `events_*` matches would break it, and `events_20*` passes those by.
    has_strangers = any(
        table.name.startswith("events_") and (table.is_view or not TABLE_NAME.fullmatch(table.name))
        for table in export.warehouse.list_tables(export.dataset)
    )
    return render(
        "united_purchases",
        view=view_id,
        table=table_id,
        prefix=newest.id.rpartition("_")[0] + "_",
        century="20" if has_strangers else "",
        has_last_click=any(
            column.name == LAST_CLICK and any(field.name == "manual_campaign" for field in column.fields)
            for column in newest.columns
        ),
        no_id=NO_ID,
    )
