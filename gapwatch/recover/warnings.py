"""What a run of `recover` could not cover or decide."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from gapwatch.core.text import Caveat, counted, joined, local_time
from gapwatch.orders.matching.status import OrderReason
from gapwatch.reconcile.wording import kind_notes
from gapwatch.recover.gather import Gathered
from gapwatch.recover.merge.objections import UNDECIDED
from gapwatch.recover.merge.rows import MergeResult
from gapwatch.recover.transaction import Source, Transaction

NO_ORDERS = "With no orders in the config, a purchase that sGTM's logs do not show cannot be recovered."
NO_LOGS = "With no sgtm in the config, client and session IDs come only from the export and the orders' attributes."
UNLEARNED = (
    "No purchase near this window shows how the tag spells an order's ID, or which value it sends. "
    "Where that is not known, rows from orders have the order's ID and its total. "
    "Orders from the three days before the window would show both."
)


def warnings_of(gathered: Gathered, merged: MergeResult, rows: Sequence[Transaction]) -> Iterator[Caveat]:
    """The warnings for a window whose rows are these."""
    if gathered.traffic:
        yield from gathered.traffic.warnings
    elif any(not row.client_id for row in rows):
        yield Caveat("no_logs", NO_LOGS)
    if not merged.is_learned:
        yield Caveat("tag_unknown", UNLEARNED)
    if undecided := sum(merged.left_out[reason] for reason in UNDECIDED):
        text = f"It could not be decided whether GA4 lost {counted(undecided, 'sale')}, so no row was added for those."
        yield Caveat("undecided", text)
    if notes := " ".join(kind_notes(gathered.reconciliation) if gathered.reconciliation else ()):
        yield Caveat("kinds_left_out", notes)
    if revalued := merged.revalued + sum(row.is_revalued for row in rows):
        text = f"The tag's value for {counted(revalued, 'purchase')} is lacking or far off, so it is replaced."
        yield Caveat("values_replaced", text)
    if unconverted := [row for row in rows if row.value and row.value_in_usd is None]:
        currencies = joined(sorted({row.currency or "an unnamed currency" for row in unconverted}))
        text = (
            f"Nothing in the days around gives a rate for {currencies}, so value_in_usd is NULL on "
            f"{counted(len(unconverted), 'row')}. Run this again once GA4 has a purchase in it."
        )
        yield Caveat("no_rate", text)
    yield from _of_orders(gathered, rows)


def _of_orders(gathered: Gathered, rows: Sequence[Transaction]) -> Iterator[Caveat]:
    if not (found := gathered.reconciliation):
        yield Caveat("no_orders", NO_ORDERS)
        return
    if not found.error and (strays := sum(row.source is Source.EXPORT and not row.order for row in rows)):
        text = f"No order matches {counted(strays, 'purchase')} in the export. Those count, as they do in GA4."
        yield Caveat("purchases_without_order", text)
    waiting = (OrderReason.TOO_RECENT, OrderReason.NO_TABLE)
    unjudged = {each.order.name for each in found.matches if each.reason in waiting}
    if count := sum(row.source is not Source.EXPORT and row.order.name in unjudged for row in rows if row.order):
        yield Caveat(
            "export_incomplete",
            f"GA4 may not have lost {counted(count, 'order')} of those recovered: the export does not cover their "
            "time, or not yet. Each counts once either way, and a later run corrects its source.",
        )


def old_rows_warning(rows: Sequence[Transaction], zone: tzinfo) -> Iterator[Caveat]:
    if rows:
        yield Caveat(
            "old_rows_unchecked",
            f"The sources do not reach back to {counted(len(rows), 'row')} that gapwatch 0.1 wrote, from "
            f"{local_time(rows[0].at, zone)} to {local_time(rows[-1].at, zone)}, which may hold orders that no tag "
            "could see. Recover that time again with its orders, or take it out with --undo.",
        )
