"""`reconcile`'s result as JSON and CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple

from gapwatch.core.time import Window
from gapwatch.orders.matching.match import Match
from gapwatch.orders.matching.status import REASON_TEXTS, OrderStatus
from gapwatch.orders.matching.totals import OrderTotal, grand_total, tracking_rate
from gapwatch.reconcile import wording
from gapwatch.reconcile.bridge import CurrencyBridge, Entry
from gapwatch.reconcile.outcomes import PropertyOutcome

ORDER_FIELDS = ("name", "id", "status", "reason", "created_at", "total", "currency", "client_id", "session_id")
ENTRY_FIELDS = (*ORDER_FIELDS, "reason_code", "kind", "transaction_id", "ga4_value", "line", "difference")
MONTH_END_FIELDS = (
    "name",
    "currency",
    *(f"{part}_{measure}" for part in ("total", *OrderStatus) for measure in ("orders", "revenue")),
    "final",
    "error",
    "ga4_revenue",
)


def order_row(each: Match) -> tuple[object, ...]:
    order = each.order
    money = (order.amounts.total, order.amounts.currency)
    reason = REASON_TEXTS[each.reason] if each.reason else None
    return order.name, order.id, each.status, reason, order.created_at, *money, order.client_id, order.session_id


def entry_row(entry: Entry) -> tuple[object, ...]:
    """A CSV row for an order, or for a purchase that is not on an order's row. That has no status and no total."""
    match, event = entry.match, entry.purchase
    if match and entry.is_order:
        head = (*order_row(match), match.reason, "order")
    else:
        assert event
        name, order_id = (match.order.name, match.order.id) if match else (None, None)
        head = (name, order_id, None, None, event.at, None, entry.currency, None, None, None, "purchase")
    # A careless tag may send the buyer's email address.
    transaction_id = next((text for text in event.transaction_ids if "@" not in text), None) if event else None
    return *head, transaction_id, event and event.value, entry.line, entry.ga4 - entry.shop


def _bridge(figures: CurrencyBridge) -> dict[str, object]:
    refunds = {"shop": figures.refunded_by_shop, "ga4": figures.refunded_in_ga4}
    counts = {line: figures.counts[line] for line in figures.lines}
    return {"shop": figures.shop, "ga4": figures.ga4, "lines": figures.lines, "counts": counts, "refunds": refunds}


def _parts(by_status: dict[OrderStatus, OrderTotal]) -> dict[str, OrderTotal]:
    return {"total": grand_total(by_status)} | {str(status): cell for status, cell in by_status.items()}


def _error(outcome: PropertyOutcome) -> str | None:
    return "\n".join(map(str, outcome.errors)) or None


def _span(window: Window | None) -> dict[str, object]:
    return {"from": window.start, "to": window.end} if window else {"from": None, "to": None}


def _rounded(rate: float | None) -> float | None:
    return rate and round(rate, 4)


def summary(outcome: PropertyOutcome) -> dict[str, object]:
    result, explanation, traffic = outcome.result, outcome.explanation, outcome.traffic
    head = {"name": outcome.name, "error": _error(outcome)}
    if result is None or explanation is None:
        return head | {"final": False, "missing": None, "currencies": [], "bridge": {}, "causes": []}
    warnings = [wording.fault_warning(each, result.zone) for each in explanation.faults]
    return head | {
        **_span(result.window),
        "final": result.is_final,
        "warnings": [warning.text for warning in warnings],
        "warning_codes": [warning.code for warning in warnings],
        "missing": {"orders": len(result.missing), "revenue": result.missing_revenue},
        "missing_with_client_id": result.missing_with_client_id,
        "tracking_rate": _rounded(tracking_rate(result.matches)),
        "usual_tracking_rate": _rounded(result.usual_tracking_rate),
        "id_format": result.id_format,
        "value_basis": result.value_basis and asdict(result.value_basis),
        "unmatched_purchases": result.unmatched_purchases,
        "orders_cover": _span(result.covered),
        "sgtm": traffic
        and {
            "hits": traffic.hits,
            "server_errors": traffic.server_errors,
            "error_share": _rounded(traffic.error_share),
        },
        "currencies": [
            {"currency": currency} | {part: asdict(cell) for part, cell in _parts(by_status).items()}
            for currency, by_status in result.sums.items()
        ],
        "bridge": {currency: _bridge(figures) for currency, figures in explanation.bridge.currencies.items()},
        "causes": [
            {"dimension": each.dimension, "value": each.value, "orders": each.orders, "missing": each.missing}
            for each in explanation.losses.causes
        ],
        "outages": list(map(_span, explanation.losses.spans)),
    }


def order_documents(outcome: PropertyOutcome) -> Iterator[dict[str, object]]:
    for each in outcome.result.matches if outcome.result else ():
        yield dict(zip(ORDER_FIELDS, order_row(each), strict=True), reason_code=each.reason)


def month_end_rows(outcomes: Sequence[PropertyOutcome]) -> Iterator[Sequence[object]]:
    """A CSV row for each shop and currency. A shop with no orders, or that could not be read, has one too."""
    no_orders = {status: OrderTotal() for status in OrderStatus}
    for outcome in outcomes:
        result, bridges = outcome.result, outcome.explanation.bridge.currencies if outcome.explanation else {}
        tail = (bool(result and result.is_final), _error(outcome))
        for currency, figures in bridges.items():
            parts = _parts(result.sums.get(currency, no_orders) if result else no_orders).values()
            yield outcome.name, currency, *(figure for cell in parts for figure in astuple(cell)), *tail, figures.ga4
        if not bridges:
            yield outcome.name, *[None] * (len(MONTH_END_FIELDS) - 2 - len(tail)), *tail, None
