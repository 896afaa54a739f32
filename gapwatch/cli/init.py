"""`gapwatch init`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.errors import UsageError
from gapwatch.core.logs import log
from gapwatch.core.output import Format

app = typer.Typer()


@app.command(epilog="Example: gapwatch init --project my-project")
def init(
    project: Annotated[
        list[str] | None, typer.Option(metavar="PROJECT", help="Find the exports in this project. May be repeated.")
    ] = None,
    dataset: Annotated[
        list[str] | None, typer.Option(metavar="PROJECT.DATASET", help="Take this export. May be repeated.")
    ] = None,
    path: Annotated[
        list[Path] | None, typer.Option(metavar="EXPORT", help="Take these local files. May be repeated.")
    ] = None,
    add: Annotated[bool, typer.Option("--add", help="Append new properties to the config.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the config.")] = False,
    timezone: options.TimezoneOption = None,
    credentials: Annotated[Path | None, typer.Option(metavar="FILE", help="A Google key file.")] = None,
    billing_project: Annotated[
        str | None, typer.Option(metavar="PROJECT", help="The project that pays for queries.")
    ] = None,
    ga4_api: Annotated[bool, typer.Option("--ga4-api", help="Use GA4's APIs too, which also name the zone.")] = False,
    endpoint: Annotated[
        list[str] | None, typer.Option(metavar="SERVICE=URL", help="A base URL, such as bigquery=https://...")
    ] = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Find your GA4 exports and write a config."""
    from gapwatch.setup.init import run

    if not (project or dataset or path):
        raise UsageError("Say where the exports are.", "Give --project PROJECT, or --path EXPORT for local files.")
    given = {"timezone": timezone, "credentials": credentials, "billing_project": billing_project, "ga4_api": ga4_api}
    search = run.Search(
        project or (),
        dataset or (),
        path or (),
        {key: value for key, value in given.items() if value},
        dict(pair.partition("=")[::2] for pair in endpoint or ()),
    )
    file = options.config_path(config_file)
    with output.progress("Looking for exports") as progress:
        result = run.init(file, search, datetime.now(UTC), add=add, force=force, progress=progress)
    for label, error in result.failures.items():
        log.error("%s was left out. %s", label, error)
    added = [
        {"name": name, "timezone": one.zone, "location": one.location, "exports": one.kinds, "events": one.events}
        for name, one in result.added.items()
    ]
    if output_format is Format.JSON:
        failures = {label: str(error) for label, error in result.failures.items()}
        output.print_json({"config": str(file), "added": added, "kept": result.kept, "errors": failures})
    elif added:
        rows = [(name, one.zone, ", ".join(one.kinds), ", ".join(one.events)) for name, one in result.added.items()]
        output.print_table(("Name", "Zone", "Exports", "Watching"), rows)
        output.say(f"\nWrote {file}. Look it over, then run `gapwatch doctor`.")
        output.say("`gapwatch audit` finds what is already wrong with the data.")
    else:
        output.say(f"Nothing was added to {file}." + " It already has each export that was read." * bool(result.kept))
    if result.failures:
        raise typer.Exit(output.EXIT_INCOMPLETE)
