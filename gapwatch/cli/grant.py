"""`gapwatch grant`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from gapwatch.cli import options
from gapwatch.cli.options import DryRunOption
from gapwatch.core import output
from gapwatch.core.errors import UsageError
from gapwatch.core.logs import log
from gapwatch.core.output import Format
from gapwatch.core.text import joined

app = typer.Typer()


@app.command(epilog="Example: gapwatch grant --project my-project --key key.json")
def grant(
    project: Annotated[
        str, typer.Option("--project", metavar="PROJECT", help="Your own project, which holds the account.")
    ],
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a key here, unless the file exists.")] = None,
    realtime: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Allow `realtime --write` for this property. May be repeated."),
    ] = None,
    dry_run: DryRunOption = False,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Make a service account with the roles that the config needs."""
    from gapwatch.config.root import select
    from gapwatch.setup.grant import run
    from gapwatch.setup.grant.gcloud import Tools

    if not re.fullmatch(r"[a-z][a-z0-9.:-]+", project):
        raise UsageError(f"{project!r} is not a project's ID.", "`gcloud projects list` shows yours.")
    config, commands = options.load_config(config_file), list[str]()
    reporting = [entry.name for entry in select(config.properties, realtime)] if realtime else []
    with output.progress("Making the account") as progress:
        granted = run.grant(config, Tools(project, commands.append if dry_run else None), reporting, key, progress)

    for error in granted.errors:
        log.error("%s", error)
    if output_format is Format.JSON:
        roles = [
            {"role": need.role, "on": need.name, "granted": not (error or dry_run)}
            for need, error in granted.roles.items()
        ]
        output.print_json({"account": granted.account, "roles": roles, "commands": commands})
    elif dry_run:
        print(*commands, sep="\n", file=output.data_stream())
    else:
        rows = [
            (need.role.removeprefix("roles/"), need.name, "REFUSED" if error else "granted")
            for need, error in granted.roles.items()
        ]
        output.print_table(("Role", "On", "Result"), rows)
        output.say(f"\nThe account is {granted.account}.")
        if names := [entry.name for entry in config.properties if entry.ga4_api and not entry.credentials]:
            output.say(f"In GA4, under Admin > Property access management, add it as a Viewer of {joined(names)}.")
        if key and not granted.key_error:
            output.say(f"To use it, set GOOGLE_APPLICATION_CREDENTIALS={key.absolute()}")
    if granted.errors:
        raise typer.Exit(output.EXIT_INCOMPLETE)
