"""`reconcile`'s result: for one property in full, and for several a row each."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from gapwatch.core.output import RowsFormat, print_csv, print_json, print_table, say
from gapwatch.core.text import counted, local_time, money, revenue_text, short_time
from gapwatch.orders.matching.match import REASON_TEXTS, OrderStatus
from gapwatch.orders.matching.totals import OrderTotal, grand_total, judged, tracking_rate
from gapwatch.reconcile.outcomes import PropertyOutcome
from gapwatch.reconcile.output_data import MONTH_END_FIELDS, ORDER_FIELDS, document, month_end_rows, order_row, summary
from gapwatch.reconcile.run import Reconciliation

if TYPE_CHECKING:
    from gapwatch.sgtm.hit_reader import LoggedTraffic

ORDERS_LISTED = 10
LISTED_FIRST = (OrderStatus.MISSING, OrderStatus.PENDING, OrderStatus.EXCLUDED, OrderStatus.TRACKED)
SUM_HEADER = ("Total", *(status.title() for status in OrderStatus))
NOT_FINAL = "Not final: a daily table has yet to arrive, and may hold more purchases."


def report_one(outcome: PropertyOutcome, output_format: RowsFormat) -> None:
    if output_format is RowsFormat.JSON:
        print_json(document(outcome))
    elif outcome.result and output_format is RowsFormat.CSV:
        print_csv(ORDER_FIELDS, map(order_row, outcome.result.matches))
    elif outcome.result:
        print_one(outcome.result, outcome.traffic)


def report_month_end(outcomes: Sequence[PropertyOutcome], output_format: RowsFormat) -> None:
    if output_format is RowsFormat.JSON:
        print_json({"properties": list(map(summary, outcomes))})
    elif output_format is RowsFormat.CSV:
        print_csv(MONTH_END_FIELDS, month_end_rows(outcomes))
    else:
        _print_month_end(outcomes)


def print_one(result: Reconciliation, traffic: "LoggedTraffic | None", most: int = ORDERS_LISTED) -> None:
    window, zone = result.window, result.zone
    say(f"{result.name}: {_headline(result)}", "bold")
    say(f"From {local_time(window.start, zone)} to {local_time(window.end, zone)}.")
    if result.matches:
        say()
        rows = [row for currency, by_status in result.sums.items() for row in _sum_rows(currency, by_status)]
        print_table(("", *SUM_HEADER), rows, right=SUM_HEADER)
        say()
    for note in _notes(result, traffic):
        say(note)
    if result.matches:
        say()
        _print_orders(result, most)


def _print_month_end(outcomes: Sequence[PropertyOutcome]) -> None:
    results = [outcome.result for outcome in outcomes if outcome.result]
    sums = [(result.name, *each) for result in results for each in result.sums.items()]
    if sums:
        say("Revenue", "bold")
        revenue = [(name, currency, *_sum_rows(currency, by_status)[1][1:]) for name, currency, by_status in sums]
        print_table(("Shop", "", *SUM_HEADER), revenue, right=SUM_HEADER)
        say("\nOrders", "bold")
        orders = [(name, currency, *_sum_rows(currency, by_status)[0][1:]) for name, currency, by_status in sums]
        print_table(("Shop", "", *SUM_HEADER), orders, right=SUM_HEADER)
        say()
    remarks = {
        "No orders in this window": [result.name for result in results if not result.matches],
        "Not final": [result.name for result in results if not result.is_final],
        "Could not be checked": [outcome.name for outcome in outcomes if outcome.errors],
    }
    for remark, names in remarks.items():
        if names:
            say(f"{remark}: {', '.join(names)}.")


def _sum_rows(currency: str, by_status: dict[OrderStatus, OrderTotal]) -> tuple[list[str], list[str]]:
    cells = [grand_total(by_status), *by_status.values()]
    return ["Orders", *(f"{cell.orders:,}" for cell in cells)], [
        currency,
        *(money(cell.revenue, None) for cell in cells),
    ]


def _headline(result: Reconciliation) -> str:
    total = len(judged(result.matches))
    if result.error:
        return "the transaction IDs cannot be matched, so it is not known what GA4 lacks."
    if not result.is_covered:
        return "the orders do not cover this window."
    if not total:
        return "no order in this window can be judged." if result.matches else "no orders in this window."
    if not result.missing:
        return f"none of {counted(total, 'order')} is missing from GA4."
    worth = revenue_text(result.missing_revenue)
    return f"GA4 lacks {len(result.missing):,} of {counted(total, 'order')}, worth {worth}."


def _print_orders(result: Reconciliation, most: int) -> None:
    listed = sorted(result.matches, key=lambda each: LISTED_FIRST.index(each.status))[:most]
    rows = [
        (
            each.order.name,
            short_time(each.order.created_at, result.zone),
            money(each.order.amounts.total, each.order.amounts.currency),
            each.status,
            REASON_TEXTS[each.reason] if each.reason else "",
        )
        for each in listed
    ]
    print_table(("Order", "Placed", "Total", "Status", "Reason"), rows, right=["Total"])
    if more := len(result.matches) - len(listed):
        say(f"And {more:,} more: --format csv lists them all.", "dim")


def _notes(result: Reconciliation, traffic: "LoggedTraffic | None") -> Iterator[str]:
    rate, usual, missing = tracking_rate(result.matches), result.usual_tracking_rate, len(result.missing)
    if rate is not None and usual is not None and not result.error:
        yield f"The tag tracked {rate:.0%} of these orders, against a usual {usual:.0%} in the days around."
        if (beyond := round(missing - (1 - usual) * len(judged(result.matches)))) > 0:
            yield f"That is about {counted(beyond, 'order')} more than everyday ad blocking would explain."
    elif rate is not None and not result.error:
        yield f"The tag tracked {rate:.0%} of these orders. The days around are needed to tell what is usual."
    if missing:
        yield f"Missing orders with a client ID: {result.missing_with_client_id:,} of {missing:,}."
    if result.id_format and not result.error:
        example = next(filter(None, (result.id_format.spell(each.order) for each in result.matching.matches)))
        value = (
            f", and the order's {basis.part.replace('_', ' ')} as the value" if (basis := result.value_basis) else ""
        )
        yield f"The tag sends transaction IDs such as {example}{value}."
    if result.unmatched_purchases and not result.error:
        yield f"GA4 also has {counted(result.unmatched_purchases, 'purchase')} that no order matches."
    if traffic:
        share = "" if traffic.error_share is None else f", and answered {traffic.error_share:.1%} with a 5xx error"
        yield f"sGTM logged {counted(traffic.hits, 'hit')}{share}."
    if result.is_covered and not (result.is_final or result.error):
        yield NOT_FINAL
