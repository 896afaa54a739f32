"""`gapwatch gate`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.logs import log
from gapwatch.core.output import Format
from gapwatch.core.time import parse_day

app = typer.Typer()


@app.command(epilog="Example: gapwatch gate acme --date yesterday")
def gate(
    day: Annotated[str, typer.Option("--date", metavar="DAY", help=options.DATE_HELP)],
    names: options.Names = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
    dataset: options.DatasetOption = None,
    path: options.PathOption = None,
    timezone: options.TimezoneOption = None,
) -> None:
    """Tell a pipeline if a day is complete, damaged or pending.

    They exit with 0, 1 and 3. DAY may be `yesterday`, which is each property's own.
    """
    from gapwatch.config.root import select
    from gapwatch.gate import output as view
    from gapwatch.gate.result import DayStatus
    from gapwatch.gate.run import gate

    chosen_day = None if day.strip().lower() == "yesterday" else parse_day(day)
    config = options.load_config(config_file, dataset, path, timezone, names[0] if names else None)
    with output.progress("Judging the day") as progress:
        results = gate(config, select(config.watched, names), chosen_day, datetime.now(UTC), progress)
    if output_format is Format.JSON:
        output.print_json(view.document(results, chosen_day))
    else:
        view.print_results(results)
    for result in results:
        if result.error:
            log.error("%s: %s", result.name, result.error)
    statuses = {result.status for result in results}
    if DayStatus.PENDING in statuses:
        raise typer.Exit(output.EXIT_INCOMPLETE)
    if DayStatus.DAMAGED in statuses:
        raise typer.Exit(output.EXIT_INCIDENT)
