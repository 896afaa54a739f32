"""`gapwatch incidents ack`, `note`, `accept` and `dismiss`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.output import Format

if TYPE_CHECKING:
    from gapwatch.alerts.working import Action
    from gapwatch.incidents.incident import Comment

app = typer.Typer()

IdOrName = Annotated[str, typer.Argument(metavar="ID|NAME", help="An incident's ID, or a name for all that are open.")]
ByOption = Annotated[
    str | None,
    typer.Option("--by", metavar="WHO", envvar="GAPWATCH_USER", help="Who is doing this. Default: your login name."),
]


@app.command(epilog="Example: gapwatch incidents ack k7m2qd")
def ack(
    which: IdOrName,
    by: ByOption = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Take an incident on, which stops its reminders."""
    from gapwatch.alerts.working import comment_of
    from gapwatch.incidents import by_hand

    _work_on(which, by_hand.acknowledge, comment_of(by), config_file, output_format, others="also_acknowledged")


@app.command(epilog='Example: gapwatch incidents note k7m2qd "A release removed the tag." --cause')
def note(
    incident_id: options.IncidentId,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The note, in quotes.")],
    cause: Annotated[bool, typer.Option("--cause", help="It is the cause, and goes in the client's report.")] = False,
    by: ByOption = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Add a note for the team to an incident's timeline."""
    from gapwatch.alerts.working import comment_of
    from gapwatch.incidents import by_hand

    _work_on(incident_id, by_hand.note, comment_of(by, text, is_cause=cause), config_file, output_format)


@app.command(epilog='Example: gapwatch incidents accept k7m2qd --reason "new consent banner"')
def accept(
    which: IdOrName,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help=options.REASON_HELP)] = None,
    by: ByOption = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Take a lasting change as the new normal, and close its incident."""
    from gapwatch.alerts.working import comment_of
    from gapwatch.incidents import by_hand

    _work_on(which, by_hand.accept, comment_of(by, reason), config_file, output_format, others="also_accepted")


@app.command(epilog='Example: gapwatch incidents dismiss k7m2qd --reason "the shop was closed"')
def dismiss(
    incident_id: options.IncidentId,
    reason: options.ReasonOption,
    by: ByOption = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Mark an incident, open or closed, as no fault and no loss."""
    from gapwatch.alerts.working import comment_of
    from gapwatch.incidents import by_hand

    _work_on(incident_id, by_hand.dismiss, comment_of(by, reason), config_file, output_format)


def _work_on(
    which: str,
    action: "Action",
    comment: "Comment",
    config_file: Path | None,
    output_format: Format,
    others: str | None = None,
) -> None:
    """A command that takes a name as well as an ID has `others`: the JSON key for its further incidents."""
    from gapwatch.alerts.working import work_on
    from gapwatch.incidents.public_json import incident_json
    from gapwatch.reports import history as view

    config, now, show = options.load_config(config_file), datetime.now(UTC), output.remarks(output_format)
    with output.progress(output.OPENING_STATE):
        done, undelivered = work_on(config, which, action, comment, now, show, by_name=others is not None)
    if output_format is Format.JSON:
        first, *rest = (transition.incident for transition in done)
        output.print_json(incident_json(first) | ({others: [one.id for one in rest]} if others else {}))
    else:
        view.print_done(done)
    if undelivered:
        raise typer.Exit(output.EXIT_INCOMPLETE)
