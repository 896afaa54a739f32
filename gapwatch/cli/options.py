"""Options that mean the same in every command.

Command modules import their features inside their functions, so that `--help` loads nothing heavy.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.output import Format, RowsFormat

if TYPE_CHECKING:
    from gapwatch.config.root import Config

DEFAULT_CONFIG = Path("gapwatch.yaml")
DATE_HELP = "A day in the property's zone, such as 2026-09-01."
REASON_HELP = "Why, for whoever reads it later. No client sees it."


def _complete_name(ctx: typer.Context, incomplete: str) -> list[str]:
    try:
        given = ctx.params.get("config_file")
        names = [entry.name for entry in load_config(given and Path(given)).watched]
    except GapwatchError:
        return []
    return [name for name in names if name.startswith(incomplete)]


ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", "-c", metavar="FILE", help="The config. Default: $GAPWATCH_CONFIG, else ./gapwatch.yaml."),
]
Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="NAME", help="Names from the config. Default: all.", autocompletion=_complete_name),
]
SomeNames = Annotated[
    list[str] | None, typer.Argument(metavar="NAME", help="Names from the config.", autocompletion=_complete_name)
]
Name = Annotated[
    str | None,
    typer.Argument(metavar="NAME", help="A name from the config, if it has several.", autocompletion=_complete_name),
]
RequiredName = Annotated[
    str, typer.Argument(metavar="NAME", help="A name from the config.", autocompletion=_complete_name)
]
PropertyOption = Annotated[
    str | None,
    typer.Option(
        "--property",
        "-p",
        metavar="NAME",
        help="A name from the config. Default: the first.",
        autocompletion=_complete_name,
    ),
]
IncidentId = Annotated[str, typer.Argument(metavar="ID", help="From an alert, or from `incidents list`.")]
AtOption = Annotated[str | None, typer.Option("--at", metavar="TIME", help="As of this past moment. Default: now.")]
FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print the result.")]
RowsFormatOption = Annotated[
    RowsFormat, typer.Option("--format", case_sensitive=False, help="How to print the result.")
]
DatasetOption = Annotated[
    str | None, typer.Option("--dataset", metavar="PROJECT.DATASET", help="Read this export, with no config.")
]
PathOption = Annotated[Path | None, typer.Option("--path", metavar="EXPORT", help="Read these files, with no config.")]
TimezoneOption = Annotated[
    str | None, typer.Option("--timezone", metavar="ZONE", help="The property's zone, such as Europe/Paris.")
]
FromOption = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="The start, inclusive: 2026-09-01 or 2026-09-01T14:00.")
]
ToOption = Annotated[
    str | None, typer.Option("--to", metavar="TIME", help="The end, exclusive. With no offset, times are local.")
]
IncidentOption = Annotated[
    str | None, typer.Option("--incident", metavar="ID", help="Use this incident's property and window.")
]
ReasonOption = Annotated[str, typer.Option("--reason", metavar="TEXT", help=REASON_HELP)]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would be done, and change nothing.")]
HtmlOption = Annotated[Path | None, typer.Option("--html", metavar="FILE", help="Write a self-contained page.")]


def require_window(start: str | None, end: str | None, incident: str | None) -> None:
    if (start or end) if incident else not (start and end):
        raise UsageError("Give either --from and --to, or --incident.", "Such as --from 2026-09-01 --to 2026-09-02.")


def config_path(option: Path | None) -> Path:
    return option or Path(os.environ.get("GAPWATCH_CONFIG") or DEFAULT_CONFIG)


def load_config(
    option: Path | None,
    dataset: str | None = None,
    path: Path | None = None,
    timezone: str | None = None,
    name: str | None = None,
) -> "Config":
    """The config file, or a config of the one export that `--dataset` or `--path` gives, which `name` then labels."""
    from gapwatch.config import load

    if dataset is None and path is None:
        if timezone:
            raise UsageError("--timezone goes with --dataset or --path.", "In a config, set the property's timezone.")
        return load.load(config_path(option))
    export = load.export_entry(dataset, path) | {"timezone": timezone} | ({"name": name} if name else {})
    # A config that is there still says where the services are.
    file = config_path(option)
    raw = load.read_yaml(file) if option or file.is_file() else None
    endpoints = raw.get("endpoints") if isinstance(raw, dict) else None
    return load.validate({"properties": [export], "endpoints": endpoints}, Path(), "Options").without_state()
