"""The view that unites the export with the shadow table."""

from datetime import timedelta

from gapwatch.core.time import DAY
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import TABLE_NAME
from gapwatch.ga4.sessions import paths_of
from gapwatch.orders.matching import timing
from gapwatch.orders.matching.repeats import VALUES_OF_A_STUCK_ID
from gapwatch.orders.order import NO_TRANSACTION_ID
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.templates import render

# A dashboard pays for this many days more than it asks for.
ECHO_DAYS = 7
SPANS = {
    "day": DAY,
    "same_moment": timing.SAME_MOMENT,
    "at_once": timing.AT_ONCE,
    "near": timing.NEAR,
    "reload": timing.RELOAD,
}


def united_query(export: Export, table_id: str, view_id: str | None = None, *, is_first_format: bool = False) -> Query:
    """The query that unites the export with the shadow table. With `view_id`, the statement that makes it a view."""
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
        paths=set(paths_of(newest.columns)),
        no_id=NO_TRANSACTION_ID,
        is_first_format=is_first_format,
        echo_days=ECHO_DAYS,
        id_lifetime_days=timing.ID_LIFETIME.days,
        values_of_a_stuck_id=VALUES_OF_A_STUCK_ID,
        **{name: span // timedelta.resolution for name, span in SPANS.items()},
    )
