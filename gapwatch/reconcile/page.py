"""`reconcile`'s page for a client: the bridge as a waterfall, and the tracking rate by day."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from decimal import Decimal
from itertools import accumulate, islice

from markupsafe import Markup

from gapwatch.core.charts.pictures import rates_svg
from gapwatch.core.pages import render_page
from gapwatch.core.text import local_time, money
from gapwatch.core.time import DAY, Window, midnight
from gapwatch.detect.order_causes import Cause
from gapwatch.orders.matching.totals import judged, tracking_rate
from gapwatch.reconcile import wording
from gapwatch.reconcile.bridge import BridgeLine, CurrencyBridge
from gapwatch.reconcile.explanation import Explanation
from gapwatch.reconcile.run import Reconciliation
from gapwatch.reconcile.warnings import short_coverage

OUTAGES_LISTED = 10


@dataclass(frozen=True)
class WaterfallBar:
    """One bar of the waterfall, with its place across the page in percent."""

    label: str
    meaning: str
    amount: str
    count: int
    # "total", "down" or "up".
    kind: str
    left: float
    width: float


def page(result: Reconciliation, explanation: Explanation, now: datetime) -> str:
    zone, losses, currencies = result.zone, explanation.losses, explanation.bridge.currencies
    headline = wording.headline(result)
    return render_page(
        "gapwatch.reconcile",
        "reconcile",
        result=result,
        period=_period(result.window, zone),
        headline=headline[0].upper() + headline[1:],
        faults=[wording.fault_warning(each, zone).text for each in explanation.faults],
        short_coverage=short_coverage(result.covered, result.window, zone, now),
        currencies=currencies,
        waterfalls={currency: _steps(figures, losses.causes) for currency, figures in currencies.items()},
        rate=None if result.error else tracking_rate(result.matches),
        chart=None if result.error else _rates_chart(result),
        findings=[
            *map(wording.cause_text, losses.causes),
            *islice(wording.outage_texts(losses), OUTAGES_LISTED),
        ],
        money=money,
        not_final=wording.NOT_FINAL,
        now=now,
    )


def _period(window: Window, zone: tzinfo) -> str:
    first, *_, last = window.days(zone) * 2
    if (window.start, window.end) != (midnight(first, zone), midnight(last + DAY, zone)):
        return f"{local_time(window.start, zone)} to {local_time(window.end, zone)}, {last.year}"
    return " to ".join(f"{day.day} {day:%B %Y}" for day in dict.fromkeys((first, last)))


def _steps(figures: CurrencyBridge, causes: Sequence[Cause]) -> list[WaterfallBar]:
    levels = list(accumulate(figures.lines.values(), initial=figures.shop))
    low, high = min(Decimal(), *levels), max(Decimal(), *levels)

    def place(start: Decimal, end: Decimal) -> tuple[float, float]:
        scale = 100 / float(high - low or 1)
        return float(min(start, end) - low) * scale, float(abs(end - start)) * scale

    def total(label: str, meaning: str, amount: Decimal) -> WaterfallBar:
        return WaterfallBar(label, meaning, money(amount, None), 0, "total", *place(Decimal(), amount))

    steps = [total("The shop's orders", "Their totals, with tax and shipping, before refunds.", figures.shop)]
    for (line, amount), level in zip(figures.lines.items(), levels, strict=False):
        signed, kind = f"{amount:+,.2f}".replace("-", "−"), "down" if amount < 0 else "up"
        label, meaning = wording.LINES[line]
        if line is BridgeLine.CAUSE:
            meaning = " ".join(wording.cause_text(cause) for cause in causes if cause.dimension != "day")
        steps.append(WaterfallBar(label, meaning, signed, figures.counts[line], kind, *place(level, level + amount)))
    return [*steps, total("GA4's purchases", "Their values in GA4's export, before refunds.", figures.ga4)]


def _rates_chart(result: Reconciliation) -> Markup | None:
    """The tracking rate of each of the window's days. A short window is shown among the days around it."""
    zone, days = result.zone, result.window.days(result.zone)
    matches = judged(result.matches if len(days) > 3 else result.around)
    if not matches:
        return None
    counts = Counter((each.order.created_at.astimezone(zone).date(), each.is_tagged) for each in matches)
    rates = {day: counts[day, True] / (counts[day, True] + counts[day, False]) for day, _ in counts}
    return rates_svg(
        rates, Window(midnight(days[0], zone), midnight(days[-1] + DAY, zone)), zone, result.usual_tracking_rate
    )
