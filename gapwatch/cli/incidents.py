"""`gapwatch incidents`: the history, one incident in full, and accepting a change."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from gapwatch.cli import incident_reports, options
from gapwatch.core import output
from gapwatch.core.output import Format

app = typer.Typer()
group = typer.Typer(
    help="Past and open incidents, and their reports.", epilog="Example: gapwatch incidents list", no_args_is_help=True
)
app.add_typer(group, name="incidents")
group.add_typer(incident_reports.app)

SHOWN_IN_TABLE = 50


@group.command("list", epilog="Example: gapwatch incidents list acme --open")
def list_incidents(
    names: options.Names = None,
    only_open: Annotated[bool, typer.Option("--open", help="Leave out those that are closed.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help=f"Go on past the latest {SHOWN_IN_TABLE} closed ones. JSON always does.")
    ] = False,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """List incidents: the open ones, then the newest first."""
    from gapwatch.incidents import records
    from gapwatch.incidents.public_json import incident_json
    from gapwatch.reports import history as view

    history = records.history(options.load_config(config_file), names)
    going_on = [incident for incident in history if not incident.resolved_at]
    closed = [] if only_open else [incident for incident in history if incident.resolved_at]
    if output_format is Format.JSON:
        output.print_json({"incidents": [incident_json(incident) for incident in going_on + closed]})
        return
    shown = closed if everything else closed[:SHOWN_IN_TABLE]
    view.print_incidents(going_on + shown, datetime.now(UTC))
    if len(closed) > len(shown):
        output.say(f"And {len(closed) - len(shown):,} older ones, which --all shows.")


@group.command(epilog="Example: gapwatch incidents show k7m2qd")
def show(
    incident_id: options.IncidentId,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Show one incident: its figures, timeline and evidence, and what to do."""
    from gapwatch.incidents import records
    from gapwatch.reports import history as view

    config = options.load_config(config_file)
    record = records.record(config, incident_id)
    if output_format is Format.JSON:
        output.print_json(view.record_document(record))
    else:
        view.print_record(config, record, datetime.now(UTC))


@group.command(epilog="Example: gapwatch incidents accept k7m2qd")
def accept(
    which: Annotated[
        str, typer.Argument(metavar="ID|NAME", help="An open incident's ID, or a name for all that are open.")
    ],
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Take a lasting change as the new normal, and close its incident."""
    from gapwatch.alerts.accept import accept_incidents
    from gapwatch.incidents.public_json import incident_json
    from gapwatch.reports import history as view

    config = options.load_config(config_file)
    with output.progress(output.OPENING_STATE):
        accepted, undelivered = accept_incidents(config, which, datetime.now(UTC), output.remarks(output_format))
    if output_format is Format.JSON:
        output.print_json(incident_json(accepted[0]) | {"also_accepted": [one.id for one in accepted[1:]]})
    else:
        view.print_accepted(accepted)
    if undelivered:
        raise typer.Exit(output.EXIT_INCOMPLETE)
