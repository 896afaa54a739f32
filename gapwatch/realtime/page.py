"""The real-time report's words, and its page."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import time
from decimal import Decimal
from math import nan

from gapwatch.config.reports import DISTINCT_COUNTS, EVENT_COUNTS
from gapwatch.core.charts.pictures import STACK_COLOURS, stacked_svg
from gapwatch.core.pages import render_page
from gapwatch.core.text import Caveat, counted, day_name, length, local_time, money
from gapwatch.realtime.day_report import DayReport

TOP_COUNTRIES = 10
# What is shown for each country and device.
GROUP_METRICS = ("users", "sessions", "page_views", "purchases")
USUAL_DEVICES = ("mobile", "desktop", "tablet")
LABELS = {"logged_in_users": "Logged-in users", "add_to_carts": "Add to carts"}


def label(metric: str) -> str:
    """A metric's heading. A column from the config keeps the name that the user gave it."""
    is_ours = metric in (*DISTINCT_COUNTS, *EVENT_COUNTS)
    return LABELS.get(metric, metric.replace("_", " ").capitalize()) if is_ours else metric


@dataclass(frozen=True)
class Score:
    """One of the day's totals in words, beside last week's. The last two are empty where there is none."""

    label: str
    figure: str
    last_week: str = ""
    change: str = ""


def scores(report: DayReport) -> list[Score]:
    earlier, revenue = report.last_week, money(report.revenue, report.currency)
    if earlier is None:
        return [
            *(Score(label(name), f"{count:,}") for name, count in report.totals().items()),
            Score("Revenue", revenue),
        ]
    before = earlier.totals()
    is_comparable = report.currency == earlier.currency or not report.revenue
    change = _change(report.revenue, earlier.revenue) if is_comparable else ""
    return [
        *(
            Score(label(name), f"{count:,}", f"{before[name]:,}", _change(count, before[name]))
            for name, count in report.totals().items()
        ),
        Score("Revenue", revenue, money(earlier.revenue, earlier.currency), change),
    ]


def _change(figure: int | Decimal, before: int | Decimal) -> str:
    if before <= 0:
        return ""
    percent = round(100 * (figure - before) / before)
    return f"{percent:+,}%" if percent else "0%"


def comparison(report: DayReport) -> str:
    """What the day is compared with, or why it is not."""
    if not (earlier := report.last_week):
        return report.no_last_week and f"There is no comparison with last week. {report.no_last_week}"
    return f"Last week is {day_name(earlier.day)}{', up to the same time' * (report.at in report.window)}."


def period(report: DayReport) -> str:
    day = f"{report.day:%A} {report.day.day} {report.day:%B %Y}"
    if report.at not in report.window:
        return f"{day} ({report.zone})"
    return f"{day}, up to {local_time(report.at, report.zone, report.at)}"


def caveats(report: DayReport) -> list[Caveat]:
    if report.table is None:
        text = "Today has no table yet, so nothing could be counted. GA4 makes it when the first event arrives."
        return [Caveat("no_table", text)]
    notes = []
    if not report.is_daily:
        text = "These figures are provisional: the streaming export runs a few minutes behind and can have gaps."
        notes.append(Caveat("provisional", text))
    if report.events_outside_day:
        text = (
            f"Left out: {counted(report.events_outside_day, 'event')} in {report.table} stamped outside this day "
            f"in {report.zone}. If that is many, check the time zone."
        )
        notes.append(Caveat("events_outside_day", text))
    if report.rows and report.rows[0]["is_revenue_converted"]:
        text = "Purchases came in several currencies, so revenue is in USD, as GA4 converted it."
        if left_out := report.rows[0]["purchases_not_converted"]:
            text += f" It leaves out {counted(left_out, 'purchase')} that GA4 did not convert."
        notes.append(Caveat("revenue_converted", text))
    return notes


def page(report: DayReport) -> str:
    devices = report.breakdown("device", "device_category")
    countries = report.breakdown("country", "country")
    users = report.users_by_interval()
    edges = report.interval_edges()
    title = f"Users per {length(report.interval)}, by device"
    lines = {"Last week": _last_weeks_users(report, report.last_week)} if report.last_week else {}
    return render_page(
        "gapwatch.realtime",
        "realtime",
        report=report,
        period=period(report),
        caveats=[caveat.text for caveat in caveats(report)],
        label=label,
        group_metrics=GROUP_METRICS,
        scores=scores(report),
        comparison=comparison(report),
        chart=stacked_svg(edges, _device_layers(report, devices), report.zone, title, lines) if report.rows else None,
        peak=(max(users), edges[users.index(max(users))]),
        devices=devices,
        countries=dict(list(countries.items())[:TOP_COUNTRIES]),
        country_count=len(countries),
    )


def _last_weeks_users(report: DayReport, earlier: DayReport) -> list[float]:
    """For each of the day's intervals, last week's at the same time on the clock."""

    def clocks(day: DayReport) -> list[time]:
        return [edge.astimezone(day.zone).time() for edge in day.interval_edges()[:-1]]

    users = dict(zip(clocks(earlier), earlier.users_by_interval(), strict=True))
    return [users.get(clock, nan) for clock in clocks(report)]


def _device_layers(report: DayReport, devices: Mapping[str, object]) -> dict[str, list[float]]:
    """Each device's users per interval, for a stacked chart.

    Each column is as tall as its interval's own count: a user seen on two devices is shared between them.
    """
    # A device keeps its colour from one day's page to the next.
    order = [device for device in USUAL_DEVICES if device in devices]
    order += [device for device in devices if device not in order]
    layers = {device: report.users_by_interval(device) for device in order[: len(STACK_COLOURS) - 1]}
    if rest := order[len(layers) :]:
        layers[counted(len(rest), "other device")] = [
            sum(users) for users in zip(*map(report.users_by_interval, rest), strict=True)
        ]
    stacks = map(sum, zip(*layers.values(), strict=True))
    scales = [users / (stack or 1) for users, stack in zip(report.users_by_interval(), stacks, strict=True)]
    return {name: [users * scale for users, scale in zip(layer, scales, strict=True)] for name, layer in layers.items()}
