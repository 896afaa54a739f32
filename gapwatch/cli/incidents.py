"""`gapwatch incidents`: the history, and one incident in full."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from gapwatch.cli import incident_reports, incident_work, options
from gapwatch.core import output
from gapwatch.core.output import Format

app = typer.Typer()
group = typer.Typer(
    help="Past and open incidents: working on them, and their reports.",
    epilog="Example: gapwatch incidents list",
    no_args_is_help=True,
)
app.add_typer(group, name="incidents")
group.add_typer(incident_work.app)
group.add_typer(incident_reports.app)

SHOWN_IN_TABLE = 50


@group.command("list", epilog="Example: gapwatch incidents list acme --open")
def list_incidents(
    names: options.Names = None,
    start: options.FromOption = None,
    end: options.ToOption = None,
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

    now = datetime.now(UTC)
    history = records.history(options.load_config(config_file), names)
    if start or end:
        history = records.within(history, start, end, now)
    going_on = [incident for incident in history if not incident.resolved_at]
    closed = [] if only_open else [incident for incident in history if incident.resolved_at]
    if output_format is Format.JSON:
        output.print_json({"incidents": [incident_json(incident) for incident in going_on + closed]})
        return
    shown = closed if everything else closed[:SHOWN_IN_TABLE]
    view.print_incidents(going_on + shown, now)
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
