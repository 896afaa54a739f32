"""`gapwatch fill`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.output import Format, RowsFormat
from gapwatch.fill.entry import EntryStatus

app = typer.Typer()
fill = typer.Typer(
    help="Send GA4 the orders that its tag missed, each only once.",
    epilog="Example: gapwatch fill run acme",
    no_args_is_help=True,
)
app.add_typer(fill, name="fill")


@fill.command(epilog="Example: gapwatch fill run acme")
def run(
    names: options.Names = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Find the missing orders and, once approved, send them. Run it hourly."""
    from gapwatch.fill.controls import properties_to_fill
    from gapwatch.fill.output import log_troubles, print_run, run_document
    from gapwatch.fill.run import run_all

    config = options.load_config(config_file)
    entries = properties_to_fill(config, names)
    with output.progress("Looking for missing orders") as progress:
        runs, is_whole = run_all(config, entries, datetime.now(UTC), output.remarks(output_format), progress)
    if output_format is Format.JSON:
        documents = list(map(run_document, runs))
        output.print_json(documents[0] if len(runs) == 1 else {"properties": documents})
    for each in runs:
        if output_format is Format.TABLE:
            print_run(each)
        log_troubles(each)
    if not is_whole:
        raise typer.Exit(output.EXIT_INCOMPLETE)


@fill.command(epilog="Example: gapwatch fill approve acme --first-use")
def approve(
    name: options.Name = None,
    first_use: Annotated[
        bool,
        typer.Option(
            "--first-use",
            help="You have never used fill for this property before, so it is safe to send the orders that were "
            "already 26 hours old at its first run too.",
        ),
    ] = False,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """End the dry run, and show what the next run will send."""
    from gapwatch.fill import controls
    from gapwatch.fill.output import approval_document, print_approval

    config = options.load_config(config_file)
    with output.progress(output.OPENING_STATE):
        report = controls.approve(
            config, controls.property_to_fill(config, name), datetime.now(UTC), first_use=first_use
        )
    if output_format is Format.JSON:
        output.print_json(approval_document(report))
    else:
        print_approval(report)


@fill.command(epilog="Example: gapwatch fill pause acme")
def pause(
    name: options.Name = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Stop sending, at once. Runs go on listing the missing orders."""
    from gapwatch.fill import controls
    from gapwatch.fill.output import report_mode

    config = options.load_config(config_file)
    with output.progress(output.OPENING_STATE):
        report = controls.pause(config, controls.property_to_fill(config, name), datetime.now(UTC))
    report_mode(report, output_format)


@fill.command(epilog="Example: gapwatch fill resume acme")
def resume(
    name: options.Name = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """End a pause. Orders that have passed 70 hours stay unsent."""
    from gapwatch.fill import controls
    from gapwatch.fill.output import report_mode

    config = options.load_config(config_file)
    with output.progress(output.OPENING_STATE):
        report = controls.resume(config, controls.property_to_fill(config, name), datetime.now(UTC))
    report_mode(report, output_format)


@fill.command(epilog="Example: gapwatch fill history acme --status skipped --from 2026-09-01")
def history(
    name: options.Name = None,
    statuses: Annotated[
        list[EntryStatus] | None,
        typer.Option(
            "--status",
            metavar="STATUS",
            case_sensitive=False,
            help=f"Only these: {', '.join(EntryStatus)}. May be repeated.",
        ),
    ] = None,
    start: options.FromOption = None,
    end: options.ToOption = None,
    config_file: options.ConfigOption = None,
    output_format: options.RowsFormatOption = RowsFormat.TABLE,
) -> None:
    """List each order that GA4 did not track, and what became of it."""
    from gapwatch.fill import controls
    from gapwatch.fill.output import report_history

    config = options.load_config(config_file)
    report = controls.read(config, controls.property_to_fill(config, name), datetime.now(UTC))
    report_history(report, report.only(statuses or list(EntryStatus), start, end), output_format)


@fill.command(epilog="Example: gapwatch fill status acme --order '#1001'")
def status(
    name: options.Name = None,
    order: Annotated[
        str | None, typer.Option("--order", metavar="ORDER", help="Answer for the order with this name or ID.")
    ] = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Show the mode, counts, revenue restored and tracking rate."""
    from gapwatch.fill import controls
    from gapwatch.fill.output import report_order, report_status

    config = options.load_config(config_file)
    entry, now = controls.property_to_fill(config, name), datetime.now(UTC)
    if order is None:
        report_status(controls.read(config, entry, now), output_format)
    else:
        report_order(order, *controls.look_up(config, entry, order, now), output_format)
