"""What `realtime` prints."""

from collections.abc import Iterator
from dataclasses import astuple
from datetime import timedelta
from functools import cache
from operator import itemgetter

from rich.text import Text

from gapwatch.config.reports import DIMENSIONS
from gapwatch.core import output, terminal
from gapwatch.core.charts.blocks import columns_chart, room_for_columns
from gapwatch.core.output import RowsFormat
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL
from gapwatch.core.text import day_name, length, size
from gapwatch.core.time import MINUTE
from gapwatch.realtime.day_report import Cost, DayReport, in_cents
from gapwatch.realtime.page import GROUP_METRICS, caveats, comparison, label, period, scores

TOP_COUNTRIES = 5


def report_day(report: DayReport, output_format: RowsFormat) -> None:
    if output_format is RowsFormat.JSON:
        output.print_json(_document(report))
        return
    if output_format is RowsFormat.CSV:
        output.print_csv(*_flat_rows(report))
    else:
        _print_day(report)
    for line in [caveat.text for caveat in caveats(report)] + _cost_lines(report):
        output.remarks(output_format)(line)


def _print_day(report: DayReport) -> None:
    output.say(f"{report.name}: {period(report)}\n", "bold")
    if report.table:
        figures = (day_name(report.day), "Last week", "Change")
        output.print_table(("Total", *figures), map(astuple, scores(report)), right=figures)
        output.say(f"{comparison(report)}\n".lstrip(), "dim")
    if report.rows:
        output.draw(_users_chart(report, terminal.console().width), "")
        top = list(report.breakdown("country", "country").items())[:TOP_COUNTRIES]
        labels = list(map(label, GROUP_METRICS))
        rows = ([country, *(f"{counts[metric]:,}" for metric in GROUP_METRICS)] for country, counts in top)
        output.print_table(["Top countries", *labels], rows, right=labels)
        output.say()


def _document(report: DayReport) -> dict[str, object]:
    header, rows = _flat_rows(report)
    return {
        "name": report.name,
        "date": report.day,
        "timezone": str(report.zone),
        "interval_minutes": report.interval // MINUTE,
        "table": report.table,
        "notes": [caveat.text for caveat in caveats(report)],
        "note_codes": [caveat.code for caveat in caveats(report)],
        "cost": _cost_document(report),
        "written_to": report.written_to,
        **_totals_document(report),
        "last_week": report.last_week and {"date": report.last_week.day} | _totals_document(report.last_week),
        "rows": [dict(zip(header, row, strict=True)) for row in rows],
    }


def _totals_document(report: DayReport) -> dict[str, object]:
    return {"totals": report.totals(), "purchase_revenue": report.revenue, "revenue_currency": report.currency}


def priced(cost: Cost) -> str:
    return f"{size(cost.bytes_billed)} (${cost.usd:,.{4 if cost.usd < 0.01 else 2}f})"


def _cost_lines(report: DayReport) -> list[str]:
    if report.cost is None:
        return ["Cost: none, since the export is in local files."]
    months = (f"{priced(cost)} every {length(every)}" for every, cost in report.monthly_costs.items())
    return [
        f"Cost of one run: {priced(report.cost)}, at list price and before the free tier.",
        f"A month of runs{' without last week' * bool(report.last_week)}, about: {'; '.join(months)}.",
    ]


def _cost_document(report: DayReport) -> dict[str, object] | None:
    if report.cost is None:
        return None
    months = {f"month_every_{every // MINUTE}_minutes": cost for every, cost in report.monthly_costs.items()}
    costs = {"run": report.cost} | months
    return {name: {"bytes_billed": each.bytes_billed, "usd": f"{each.usd:.4f}"} for name, each in costs.items()}


def _flat_rows(report: DayReport) -> tuple[tuple[str, ...], Iterator[tuple[object, ...]]]:
    """The header and rows for JSON and CSV, with times in the property's zone."""
    header = DIMENSIONS + report.metrics
    local = cache(lambda start: start.astimezone(report.zone).isoformat())
    rest = itemgetter(*header[1:])
    rows = (
        (local(row["interval_start"]), *rest(row), in_cents(row["purchase_revenue"]), row["revenue_currency"])
        for row in report.rows
    )
    return (*header, "purchase_revenue", "revenue_currency"), rows


def _users_chart(report: DayReport, width: int) -> Text:
    """A chart of users per interval.

    Users cannot be summed, so a column that spans several intervals shows the busiest of them.
    """
    users = report.users_by_interval()
    span = -(-len(users) // room_for_columns(width))
    peaks = tuple(max(users[start : start + span]) for start in range(0, len(users), span))
    trace = Trace(
        TOTAL, report.window.start, report.interval * span // timedelta(seconds=1), peaks, (None,) * len(peaks)
    )
    title = f"Users per {length(report.interval)}"
    if span > 1:
        title += f" (the busiest in each {length(report.interval * span)})"
    return columns_chart(trace, report.zone, title, width)
