"""`reconcile`'s result as JSON and CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple

from gapwatch.core.time import Window
from gapwatch.orders.matching.match import REASON_TEXTS, Match, OrderStatus
from gapwatch.orders.matching.totals import OrderTotal, grand_total, tracking_rate
from gapwatch.reconcile.outcomes import PropertyOutcome

ORDER_FIELDS = ("name", "id", "status", "reason", "created_at", "total", "currency", "client_id", "session_id")
MONTH_END_FIELDS = (
    "name",
    "currency",
    *(f"{part}_{measure}" for part in ("total", *OrderStatus) for measure in ("orders", "revenue")),
    "final",
    "error",
)


def order_row(each: Match) -> tuple[object, ...]:
    order = each.order
    money = (order.amounts.total, order.amounts.currency)
    reason = REASON_TEXTS[each.reason] if each.reason else None
    return order.name, order.id, each.status, reason, order.created_at, *money, order.client_id, order.session_id


def _parts(by_status: dict[OrderStatus, OrderTotal]) -> dict[str, OrderTotal]:
    return {"total": grand_total(by_status)} | {str(status): cell for status, cell in by_status.items()}


def _error(outcome: PropertyOutcome) -> str | None:
    return "\n".join(map(str, outcome.errors)) or None


def _span(window: Window | None) -> dict[str, object]:
    return {"from": window.start, "to": window.end} if window else {"from": None, "to": None}


def _rounded(rate: float | None) -> float | None:
    return rate and round(rate, 4)


def summary(outcome: PropertyOutcome) -> dict[str, object]:
    result, traffic = outcome.result, outcome.traffic
    head = {"name": outcome.name, "error": _error(outcome)}
    if result is None:
        return head | {"final": False, "missing": None, "currencies": []}
    return head | {
        **_span(result.window),
        "final": result.is_final,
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
    }


def document(outcome: PropertyOutcome) -> dict[str, object]:
    matches = outcome.result.matches if outcome.result else ()
    orders = [dict(zip(ORDER_FIELDS, order_row(each), strict=True), reason_code=each.reason) for each in matches]
    return summary(outcome) | {"orders": orders}


def month_end_rows(outcomes: Sequence[PropertyOutcome]) -> Iterator[Sequence[object]]:
    """A CSV row for each shop and currency. A shop with no orders, or that could not be read, has one too."""
    for outcome in outcomes:
        result = outcome.result
        tail = (bool(result and result.is_final), _error(outcome))
        for currency, by_status in result.sums.items() if result else ():
            yield (
                outcome.name,
                currency,
                *(figure for cell in _parts(by_status).values() for figure in astuple(cell)),
                *tail,
            )
        if not (result and result.sums):
            yield outcome.name, *[None] * (len(MONTH_END_FIELDS) - 1 - len(tail)), *tail
