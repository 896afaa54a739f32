"""`gapwatch diagnose`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.logs import log
from gapwatch.core.output import Format
from gapwatch.core.verdict import Verdict

app = typer.Typer()


@app.command(epilog="Example: gapwatch diagnose acme --at 2026-09-01T14:00")
def diagnose(
    names: options.Names = None,
    at: options.AtOption = None,
    reports_empty: Annotated[bool, typer.Option("--reports-empty", help="GA4's reports look empty to you.")] = False,
    dataset: options.DatasetOption = None,
    path: options.PathOption = None,
    timezone: options.TimezoneOption = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Say what is wrong, with the evidence."""
    from gapwatch.check.diagnose import output as view
    from gapwatch.check.diagnose.run import diagnose
    from gapwatch.config.root import select

    config = options.load_config(config_file, dataset, path, timezone, names[0] if names else None)
    entries, now = select(config.watched, names), datetime.now(UTC)
    with output.progress("Reading the export") as progress:
        results = diagnose(config, entries, now, at=at, reports_empty=reports_empty, progress=progress)
    assessments = [result.assessment for result in results]
    if output_format is Format.JSON:
        output.print_json(view.document(results))
    for result in results:
        if output_format is Format.TABLE:
            if result is not results[0]:
                output.say()
            view.print_diagnosis(config, result)
        if result.assessment.error:
            log.error("%s: %s", result.assessment.name, result.assessment.error)
    if any(one.error or one.verdict is Verdict.UNKNOWN for one in assessments):
        raise typer.Exit(output.EXIT_INCOMPLETE)
    if any(one.verdict.is_incident for one in assessments):
        raise typer.Exit(output.EXIT_INCIDENT)
