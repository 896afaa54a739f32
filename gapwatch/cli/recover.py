"""`gapwatch recover`: rebuild lost purchases in the shadow table."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.logs import log
from gapwatch.core.output import Format

app = typer.Typer()


@app.command(epilog="Example: gapwatch recover acme --from 2026-09-01T14:00 --to 2026-09-01T17:30")
def recover(
    name: options.Name = None,
    start: options.FromOption = None,
    end: options.ToOption = None,
    incident: options.IncidentOption = None,
    dry_run: options.DryRunOption = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Take the window out again, so that the view shows only the export for it.")
    ] = False,
    all_events: Annotated[
        bool, typer.Option("--all-events", help="Also load sGTM's other events, into a table of their own.")
    ] = False,
    output_format: options.FormatOption = Format.TABLE,
    config_file: options.ConfigOption = None,
) -> None:
    """Rebuild lost purchases from sGTM's logs and the shop's orders.

    They go into a table beside the export, and a view unites the two. Nothing is sent to GA4.
    """
    from gapwatch.recover.output import document, print_summary
    from gapwatch.recover.run import RecoverOptions, recover_incident, recover_window

    options.require_window(start, end, incident)
    config, now = options.load_config(config_file), datetime.now(UTC)
    with output.progress("Recovering") as progress:
        how = RecoverOptions(dry_run, all_events, progress, undo)
        if incident:
            result = recover_incident(config, incident, name, now, how)
        else:
            result = recover_window(config, name, str(start), str(end), now, how)
    if output_format is Format.JSON:
        output.print_json(document(result))
    else:
        print_summary(result)
    for warning in result.warnings:
        log.warning("%s: %s", result.name, warning.text)
    for error in result.errors:
        log.error("%s: %s", result.name, error)
    if result.errors:
        raise typer.Exit(output.EXIT_INCOMPLETE)
