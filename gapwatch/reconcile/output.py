"""`reconcile`'s result: for one property in full, and for several a row each."""

from collections.abc import Iterator, Sequence
from heapq import nsmallest
from itertools import islice
from typing import TYPE_CHECKING

from gapwatch.core.output import RowsFormat, print_csv, print_json, print_json_list, print_table, say
from gapwatch.core.text import counted, local_time, money, short_time
from gapwatch.orders.matching.status import REASON_TEXTS, OrderReason, OrderStatus
from gapwatch.orders.matching.totals import OrderTotal, grand_total, judged, tracking_rate
from gapwatch.reconcile import wording
from gapwatch.reconcile.bridge import CurrencyBridge
from gapwatch.reconcile.explanation import Explanation
from gapwatch.reconcile.outcomes import PropertyOutcome
from gapwatch.reconcile.output_data import (
    ENTRY_FIELDS,
    MONTH_END_FIELDS,
    entry_row,
    month_end_rows,
    order_documents,
    summary,
)
from gapwatch.reconcile.run import Reconciliation

if TYPE_CHECKING:
    from gapwatch.sgtm.hit_reader import LoggedTraffic

ORDERS_LISTED = 10
OUTAGES_LISTED = 3
LISTED_FIRST = (OrderStatus.MISSING, OrderStatus.PENDING, OrderStatus.EXCLUDED, OrderStatus.TRACKED)
SUM_HEADER = ("Total", *(status.title() for status in OrderStatus))


def report_one(outcome: PropertyOutcome, output_format: RowsFormat) -> None:
    if output_format is RowsFormat.JSON:
        print_json_list(summary(outcome), "orders", order_documents(outcome))
    elif outcome.explanation and output_format is RowsFormat.CSV:
        print_csv(ENTRY_FIELDS, map(entry_row, outcome.explanation.bridge.entries()))
    else:
        print_one(outcome)


def report_month_end(outcomes: Sequence[PropertyOutcome], output_format: RowsFormat) -> None:
    if output_format is RowsFormat.JSON:
        print_json({"properties": list(map(summary, outcomes))})
    elif output_format is RowsFormat.CSV:
        print_csv(MONTH_END_FIELDS, month_end_rows(outcomes))
    else:
        _print_month_end(outcomes)


def print_one(outcome: PropertyOutcome, most: int = ORDERS_LISTED) -> None:
    result, explanation = outcome.result, outcome.explanation
    if not (result and explanation):
        return
    window, zone = result.window, result.zone
    for fault in explanation.faults:
        say(wording.fault_warning(fault, zone).text, "yellow")
    say(f"{result.name}: {wording.headline(result)}", "bold")
    say(f"From {local_time(window.start, zone)} to {local_time(window.end, zone)}.")
    if result.matches:
        say()
        rows = [row for currency, by_status in result.sums.items() for row in _sum_rows(currency, by_status)]
        print_table(("", *SUM_HEADER), rows, right=SUM_HEADER)
    for currency, figures in explanation.bridge.currencies.items():
        say()
        _print_bridge(currency, figures)
    if notes := list(_notes(result, explanation, outcome.traffic)):
        say()
        for note in notes:
            say(note)
    if result.matches:
        say()
        _print_orders(result, most)


def _print_bridge(currency: str, figures: CurrencyBridge) -> None:
    lines = [
        (
            f"  {wording.LINES[line].label}",
            f"{figures.counts[line]:,}" if figures.counts[line] else "",
            f"{amount:+,.2f}",
        )
        for line, amount in figures.lines.items()
    ]
    shop, ga4 = ("The shop's orders", "", money(figures.shop, None)), ("GA4's purchases", "", money(figures.ga4, None))
    print_table(("From the shop to GA4", "Count", currency), [shop, *lines, ga4], right=("Count", currency))
    if figures.refunded_by_shop or figures.refunded_in_ga4:
        refunded, in_ga4 = money(figures.refunded_by_shop, currency), money(figures.refunded_in_ga4, currency)
        say(f"Both are before refunds: {refunded} in the shop, and {in_ga4} in GA4.")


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
        say("\nThe shop against GA4", "bold")
        _print_differences(outcomes)
        say()
    for outcome in outcomes:
        if outcome.result and outcome.explanation:
            faults = (wording.fault_warning(each, outcome.result.zone).text for each in outcome.explanation.faults)
            for text in (*faults, *map(wording.cause_text, outcome.explanation.losses.causes)):
                say(f"{outcome.name}: {text}")
    remarks = {
        "No orders in this window": [result.name for result in results if not result.matches],
        "Not final": [result.name for result in results if not result.is_final],
        "Could not be checked": [outcome.name for outcome in outcomes if outcome.errors],
    }
    for remark, names in remarks.items():
        if names:
            say(f"{remark}: {', '.join(names)}.")


def _print_differences(outcomes: Sequence[PropertyOutcome]) -> None:
    rows = [
        (outcome.name, currency, money(each.shop, None), money(each.ga4, None), f"{each.ga4 - each.shop:+,.2f}")
        for outcome in outcomes
        if outcome.explanation
        for currency, each in outcome.explanation.bridge.currencies.items()
    ]
    header = ("Shop", "", "Orders", "GA4", "Difference")
    print_table(header, rows, right=header[2:])


def _sum_rows(currency: str, by_status: dict[OrderStatus, OrderTotal]) -> tuple[list[str], list[str]]:
    cells = [grand_total(by_status), *by_status.values()]
    return ["Orders", *(f"{cell.orders:,}" for cell in cells)], [
        currency,
        *(money(cell.revenue, None) for cell in cells),
    ]


def _print_orders(result: Reconciliation, most: int) -> None:
    listed = nsmallest(most, result.matches, key=lambda each: LISTED_FIRST.index(each.status))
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
        missing = len(result.missing) - sum(each.status is OrderStatus.MISSING for each in listed)
        say(f"And {more:,} more, {missing or 'none'} of them missing: --format csv lists them all.", "dim")


def _notes(result: Reconciliation, explanation: Explanation, traffic: "LoggedTraffic | None") -> Iterator[str]:
    rate, usual, missing = tracking_rate(result.matches), result.usual_tracking_rate, len(result.missing)
    if rate is not None and usual is not None and not result.error:
        yield f"The tag tracked {rate:.0%} of these orders, against a usual {usual:.0%} in the days around."
        if (beyond := round(missing - (1 - usual) * len(judged(result.matches)))) > 0:
            yield f"That is about {counted(beyond, 'order')} more than everyday losses would explain."
    elif rate is not None and not result.error:
        yield f"The tag tracked {rate:.0%} of these orders. The days around are needed to tell what is usual."
    yield from map(wording.cause_text, explanation.losses.causes)
    yield from islice(wording.outage_texts(explanation.losses), OUTAGES_LISTED)
    yield from wording.kind_notes(result)
    if missing:
        yield f"Missing orders with a client ID: {result.missing_with_client_id:,} of {missing:,}."
    if result.id_format and not (result.error or explanation.faults):
        example = next(filter(None, (result.id_format.spell(each.order) for each in result.matching.matches)))
        value = (
            f", and the order's {basis.part.replace('_', ' ')} as the value" if (basis := result.value_basis) else ""
        )
        yield f"The tag sends transaction IDs such as {example}{value}."
    if by_value := sum(each.reason is OrderReason.MATCHED_BY_VALUE for each in result.matches):
        yield f"Matched by time and value, as GA4 has them under another ID or none: {counted(by_value, 'order')}."
    if traffic:
        share = "" if traffic.error_share is None else f", and answered {traffic.error_share:.1%} with a 5xx or 429"
        yield f"sGTM logged {counted(traffic.hits, 'hit')}{share}."
    if result.is_covered and not (result.is_final or result.error):
        yield wording.NOT_FINAL
