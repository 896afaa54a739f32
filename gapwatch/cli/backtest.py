from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.errors import UsageError

app = typer.Typer()


@app.command(epilog="Example: gapwatch backtest acme --from 2026-08-01 --html august.html")
def backtest(
    name: options.Name = None,
    start: options.FromOption = None,
    end: options.ToOption = None,
    counts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Judge this CSV of timestamp,count, or GA4's download by hour.")
    ] = None,
    country: Annotated[
        str | None, typer.Option(metavar="CODE", help="Whose holidays apply to --counts. Default: the zone's.")
    ] = None,
    html: options.HtmlOption = None,
    dataset: options.DatasetOption = None,
    path: options.PathOption = None,
    timezone: options.TimezoneOption = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = output.Format.TABLE,
) -> None:
    """List the alerts that `check` would have raised.

    By default over the last 90 days, or all of --counts.
    """
    from gapwatch.check.backtest import output as view
    from gapwatch.check.backtest.run import backtest_counts, backtest_entry
    from gapwatch.config.root import select_one
    from gapwatch.core.time import parse_zone

    if counts and (name or dataset or path):
        raise UsageError("--counts is judged by itself.", "Leave out NAME, --dataset and --path, or --counts.")
    if country and not counts:
        raise UsageError("--country goes with --counts.", "For a property, set country in the config.")
    with output.progress("Reading the history") as progress:
        if counts:
            result = backtest_counts(counts, parse_zone(timezone or "UTC"), country, start, end, progress)
        else:
            config = options.load_config(config_file, dataset, path, timezone, name)
            entry = select_one(config.watched, name)
            result = backtest_entry(config, entry, datetime.now(UTC), start, end, progress)
    view.report_alerts(result, output_format)
    if html:
        output.write_page(html, lambda: view.page(result), output_format)
