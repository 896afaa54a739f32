"""`gapwatch doctor`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.output import Format

app = typer.Typer()


@app.command(epilog="Example: gapwatch doctor --send-test")
def doctor(
    names: options.Names = None,
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Post a test message, and call the heartbeat.")
    ] = False,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Test the set-up, and estimate the monthly cost."""
    from gapwatch.config.root import select
    from gapwatch.setup.doctor.output import document, print_results, print_total
    from gapwatch.setup.doctor.result import Status
    from gapwatch.setup.doctor.run import doctor

    config = options.load_config(config_file)
    with output.progress("Testing") as progress:
        entries = select(config.watched, names)
        shared, own = doctor(config, entries, datetime.now(UTC), send_test=send_test, progress=progress)
    statuses = [result.status for results in (shared, *own.values()) for result in results]
    if output_format is Format.JSON:
        output.print_json({"ok": Status.FAIL not in statuses} | document(shared, own))
    else:
        print_results(shared, own)
        if any(entry in config.properties for entry in entries):
            output.say("These test the watching. `gapwatch audit` tests the data itself.")
        print_total(statuses)
    if Status.FAIL in statuses:
        raise typer.Exit(output.EXIT_INCIDENT)
