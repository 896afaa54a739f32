"""`gapwatch realtime`."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output, terminal
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.logs import log
from gapwatch.core.output import RowsFormat
from gapwatch.core.text import length, local_time
from gapwatch.core.time import HOUR, MINUTE, parse_day

if TYPE_CHECKING:
    from gapwatch.config.watched import Property
    from gapwatch.realtime.day_report import DayReport

REFRESH_EVERY = 5 * MINUTE
WATCH_FOR = HOUR

app = typer.Typer()


@app.command(epilog="Example: gapwatch realtime acme --html today.html")
def realtime(
    name: options.Name = None,
    day: Annotated[str | None, typer.Option("--date", metavar="DAY", help=options.DATE_HELP)] = None,
    interval: Annotated[int, typer.Option(metavar="MIN", min=1, max=1440, help="Minutes in each interval.")] = 5,
    watch: Annotated[bool, typer.Option("--watch", help="Refresh every 5 minutes, for an hour.")] = False,
    html: options.HtmlOption = None,
    write: Annotated[bool, typer.Option("--write", help="Overwrite the reporting table, for dashboards.")] = False,
    no_last_week: Annotated[
        bool, typer.Option("--no-last-week", help="Leave out the comparison, which reads a second table.")
    ] = False,
    output_format: options.RowsFormatOption = RowsFormat.TABLE,
    config_file: options.ConfigOption = None,
    dataset: options.DatasetOption = None,
    path: options.PathOption = None,
    timezone: options.TimezoneOption = None,
) -> None:
    """Show the day so far, by interval, device and country."""
    from gapwatch.config.root import select_one
    from gapwatch.realtime.output import report_day
    from gapwatch.realtime.page import page
    from gapwatch.realtime.run import count_day

    if watch and (day or output_format is not RowsFormat.TABLE):
        raise UsageError("--watch shows today, in the terminal.", "Leave out --date and --format, or --watch.")
    chosen_day = parse_day(day) if day is not None else None
    config = options.load_config(config_file, dataset, path, timezone, name)
    entry = select_one(config.properties, name)
    tell = output.remarks(output_format)
    # Neither CSV nor the reporting table shows last week, so a scheduled run does not pay for it.
    compare = not no_last_week and (html is not None or not (write or output_format is RowsFormat.CSV))

    def run(entry: "Property") -> "DayReport":
        with output.progress("Counting the day"):
            report = count_day(
                config,
                entry,
                datetime.now(UTC),
                day=chosen_day,
                interval=MINUTE * interval,
                write=write,
                compare=compare,
            )
        if watch:
            terminal.console().clear()
        report_day(report, output_format)
        if report.written_to:
            tell(f"Wrote {report.written_to}.")
        if html:
            output.write_page(html, lambda: page(report), output_format)
        return report

    if watch:
        first = run(entry)
        # The zone is looked up once, since that can cost a query.
        _watch(first, lambda: run(entry.model_copy(update={"timezone": str(first.zone)})))
    elif write:
        from gapwatch.alerts.alerting import scheduled

        with scheduled(config, "realtime --write", [entry.name], datetime.now(UTC), tell) as job:
            run(entry)
        if job.failed:
            raise typer.Exit(output.EXIT_INCOMPLETE)
    else:
        run(entry)


def _watch(first: "DayReport", refresh: Callable[[], "DayReport"]) -> None:
    """Refresh the report for an hour. It stops by itself, so that a forgotten terminal runs up no bill."""
    from gapwatch.realtime.output import priced

    spent, failed, stop_at = first.cost, False, first.at + WATCH_FOR
    while True:
        if spent:
            output.say(f"Cost so far: {priced(spent)}.")
        if datetime.now(UTC) + REFRESH_EVERY >= stop_at:
            break
        until = local_time(stop_at, first.zone, first.at)
        output.say(f"Refreshing every {length(REFRESH_EVERY)} until {until}. Ctrl-C stops it.", "dim")
        time.sleep(REFRESH_EVERY.total_seconds())
        if datetime.now(UTC) >= stop_at:
            break
        try:
            cost = refresh().cost
        except GapwatchError as error:
            log.error("The refresh failed, so the figures above are old. %s", error)
            failed = True
        else:
            spent = spent and cost and spent + cost
    output.say("Stopped: --watch runs for an hour.")
    if failed:
        raise typer.Exit(output.EXIT_INCOMPLETE)
