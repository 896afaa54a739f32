"""Count a property's day by interval, and keep the result in a small table for dashboards."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, tzinfo

from gapwatch.config.reports import EVENT_COUNTS
from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.logs import log
from gapwatch.core.text import day_name
from gapwatch.core.time import DAY, MINUTE, Window
from gapwatch.ga4.connect import open_export, zone_of
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Shard
from gapwatch.ga4.output_dataset import reporting_dataset
from gapwatch.realtime.day_report import DEFAULT_INTERVAL, Cost, DayReport
from gapwatch.realtime.query import Intervals
from gapwatch.warehouse.pricing import bytes_billed, cost_usd

SCHEDULES = (5 * MINUTE, 15 * MINUTE)
DAYS_IN_MONTH = 30
WEEK = 7 * DAY


def intervals_of(entry: Property, zone: tzinfo, width: timedelta = DEFAULT_INTERVAL) -> Intervals:
    return Intervals(zone, width, EVENT_COUNTS | entry.realtime.events)


def count_day(
    config: Config,
    entry: Property,
    now: datetime,
    *,
    day: date | None = None,
    interval: timedelta = DEFAULT_INTERVAL,
    write: bool = False,
    compare: bool = True,
) -> DayReport:
    """Count the local day so far, or an earlier `day`. With `write`, also replace the reporting table.

    `compare` counts the same weekday of last week too.
    """
    export = open_export(config, entry)
    # Before the query, so that a refusal costs nothing.
    output_dataset = reporting_dataset(entry, export) if write else None
    zone = zone_of(config, entry, export, now, near=day or now.date())
    today = now.astimezone(zone).date()
    day = day or today
    if day > today:
        raise UsageError(f"{day} has not begun in {zone}.", "Give an earlier --date, or leave it out for today.")
    intervals = intervals_of(entry, zone, interval)

    def read(shards: list[Shard]) -> tuple[Shard | None, list[dict[str, object]]]:
        if not shards:
            _refuse_unless_due(export, day, today)
            return None, []
        return shards[0], list(export.warehouse.query(intervals.query(shards[0], now)))

    usage = export.warehouse.usage
    billed_for_zone = usage.bytes_billed
    shard, rows = export.read([day], read)
    billed, written_to = usage.bytes_billed - billed_for_zone, None
    whole_day = _bytes_for_whole_day(export, intervals, billed, day, now) if entry.dataset else 0
    if output_dataset:
        table = entry.realtime.table or f"realtime_{output_dataset.owner}"
        output_dataset.replace(table, intervals.columns, rows)
        written_to = output_dataset.describe(table)
    report = DayReport(
        entry.name,
        day,
        zone,
        interval,
        now,
        tuple(intervals.event_counts),
        rows,
        table=shard.table.name if shard else None,
        is_daily=bool(shard and shard.is_daily),
        cost=Cost(billed, cost_usd(billed)) if entry.dataset else None,
        monthly_costs={every: _monthly_cost(whole_day, every) for every in SCHEDULES if entry.dataset},
        written_to=written_to,
    )
    return _with_last_week(report, export, intervals) if compare and shard else report


def _with_last_week(report: DayReport, export: Export, intervals: Intervals) -> DayReport:
    """The day's own figures stand, whatever becomes of last week's."""
    day, usage = report.day - WEEK, export.warehouse.usage
    # By the wall clock, which may have changed since.
    until = (report.at.astimezone(report.zone) - WEEK).astimezone(UTC) if report.at in report.window else None
    at = until or report.at

    def read(shards: list[Shard]) -> DayReport | None:
        if not shards:
            return None
        rows = list(export.warehouse.query(intervals.query(shards[0], report.at, until)))
        table = shards[0].table.name
        return DayReport(
            report.name, day, report.zone, report.interval, at, report.event_columns, rows, table, shards[0].is_daily
        )

    billed_before = usage.bytes_billed
    try:
        earlier = export.read([day], read)
    except GapwatchError as error:
        log.warning("Last week could not be counted. %s", error)
        return replace(report, no_last_week=f"{day_name(day)} could not be counted.")
    if earlier is None:
        return replace(report, no_last_week=f"The export has no table for {day_name(day)}.")
    billed = usage.bytes_billed - billed_before
    return replace(report, last_week=earlier, cost=report.cost and report.cost + Cost(billed, cost_usd(billed)))


def _bytes_for_whole_day(export: Export, intervals: Intervals, billed: int, day: date, now: datetime) -> int:
    """The bytes that the query would bill on a whole day's table.

    Today's table is still growing, so the query is priced on the last whole day, which is free.
    """
    window = Window.of_day(day, intervals.zone)
    if now not in window:
        return billed
    # A dry run cannot see a streaming buffer, so a daily table is best.
    for shard in export.listing.shards([max(export.listing.daily, default=day - DAY)]):
        with suppress(GapwatchError):
            return max(export.warehouse.dry_run(intervals.query(shard, now)).bytes_billed, billed)
    is_at_minimum = billed <= bytes_billed(0, tables=1)
    return billed if is_at_minimum else round(billed * (DAY / max(now - window.start, MINUTE)))


def _monthly_cost(whole_day: int, every: timedelta) -> Cost:
    """The cost of a month of runs, each of which reads the table as far as it has grown."""
    runs = DAY // every
    billed = DAYS_IN_MONTH * sum(bytes_billed(whole_day * run // runs, tables=1) for run in range(1, runs + 1))
    return Cost(billed, cost_usd(billed))


def _refuse_unless_due(export: Export, day: date, today: date) -> None:
    """Raise for a day with no table, unless that table is yet to be made.

    Today's table is made by its first event, so after midnight there is none for a while. That is no error.
    """
    listing = export.listing
    if day == today and today - DAY in listing.intraday:
        return
    span = f"Its tables run from {listing.days[0]} to {listing.days[-1]}: choose a day with --date."
    why = " Today needs the streaming export; `gapwatch diagnose` tells if it has stopped." if day == today else ""
    raise GapwatchError(f"{export.label} has no table for {day}.", span + why)
