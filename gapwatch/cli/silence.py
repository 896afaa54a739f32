"""`gapwatch silence`: planned quiet."""

from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from gapwatch.cli import options
from gapwatch.core import output
from gapwatch.core.errors import UsageError
from gapwatch.core.output import Format
from gapwatch.core.text import local_time

if TYPE_CHECKING:
    from gapwatch.alerts.silences import Silence
    from gapwatch.config.root import Config


class _AddByDefault(TyperGroup):
    """Lets `silence acme …` stand for `silence add acme …`."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        is_name = args[0] not in self.commands and any(arg.startswith(("--for", "--to")) for arg in args)
        return super().resolve_command(ctx, ["add", *args] if is_name else args)


app = typer.Typer()
group = typer.Typer(
    cls=_AddByDefault,
    help="Hold back a property's alerts for a while.",
    epilog='Example: gapwatch silence add acme --for 2h --reason "site migration"',
    no_args_is_help=True,
)
app.add_typer(group, name="silence")


@group.command(epilog='Example: gapwatch silence add acme --for 2h --reason "site migration"')
def add(
    reason: options.ReasonOption,
    names: options.SomeNames = None,
    everything: Annotated[bool, typer.Option("--all", help="Silence every property and table.")] = False,
    period: Annotated[str | None, typer.Option("--for", metavar="LENGTH", help="Such as 30m, 2h or 3d.")] = None,
    start: options.FromOption = None,
    end: options.ToOption = None,
    event: Annotated[str | None, typer.Option(metavar="EVENT", help="Silence only this watched event.")] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="Silence only this segment, such as browser=Safari. Repeat for a pair."
        ),
    ] = None,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """Silence properties, or one of their events or segments, from now or from --from."""
    from gapwatch.alerts import silencing
    from gapwatch.core.time import Window, parse_duration, parse_time
    from gapwatch.ga4.connect import zone_for_times

    if bool(names) == everything:
        raise UsageError("Give either names or --all.", "Such as `gapwatch silence add acme bakery --for 2h …`.")
    if (period is None) == (end is None):
        raise UsageError("A silence needs one end.", "Give either --for, such as --for 2h, or --to.")
    about = silencing.subject_of(event, where or ())
    config, now = options.load_config(config_file), datetime.now(UTC)
    windows = {}
    for entry in silencing.entries_for(config, names, about):
        zone = zone_for_times(config, entry, now) if start or end else UTC
        starts_at = parse_time(start, zone) if start else now
        ends_at = parse_time(end, zone) if end is not None else starts_at + parse_duration(period or "")
        if ends_at <= max(starts_at, now):
            raise UsageError(
                f"{entry.name}'s silence would end before it starts, or in the past.", "Give a later --to."
            )
        windows[entry.name] = Window(starts_at, ends_at)
    with output.progress(output.OPENING_STATE):
        added = silencing.start(config, windows, about, reason, now)
    _print(config, added, output_format, "Silenced. Checks go on, and what is still open at the end is sent then.")


@group.command("list", epilog="Example: gapwatch silence list")
def list_silences(config_file: options.ConfigOption = None, output_format: options.FormatOption = Format.TABLE) -> None:
    """List the silences in force, and those yet to start."""
    from gapwatch.alerts import silencing

    config = options.load_config(config_file)
    planned = silencing.planned(config, datetime.now(UTC))
    _print(config, planned, output_format, "" if planned else "No silences.")


@group.command("end", epilog="Example: gapwatch silence end acme")
def end_silence(
    which: Annotated[
        str | None, typer.Argument(metavar="ID|NAME", help="A silence's ID, or a name for all of its silences.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="End every silence.")] = False,
    config_file: options.ConfigOption = None,
    output_format: options.FormatOption = Format.TABLE,
) -> None:
    """End a silence now."""
    from gapwatch.alerts import silencing

    if (which is not None) == everything:
        raise UsageError("Give either an ID or a name, or --all.", "`gapwatch silence list` shows the silences.")
    config = options.load_config(config_file)
    with output.progress(output.OPENING_STATE):
        ended = silencing.end(config, which, datetime.now(UTC))
    _print(config, ended, output_format, "Ended. The next check sends what was held back, if it is still open.")


def _print(config: "Config", silences: list["Silence"], output_format: Format, remark: str) -> None:
    from gapwatch.core.subject import Subject
    from gapwatch.core.time import parse_zone

    if output_format is Format.JSON:
        output.print_json({"silences": [vars(silence) for silence in silences]})
        return
    entries = {entry.name: entry for entry in config.watched}

    def row(silence: "Silence") -> tuple[str, ...]:
        entry = entries.get(silence.name)
        zone: tzinfo = parse_zone(entry.timezone) if entry and entry.timezone else UTC
        times = (local_time(moment, zone) for moment in (silence.starts_at, silence.ends_at))
        place = Subject(where=(tuple(silence.where.items()),)).place
        events = " from ".join(filter(None, (silence.event or "all", place)))
        return str(silence.id), silence.name, events, *times, silence.reason

    if silences:
        output.print_table(("ID", "Name", "Events", "From", "To", "Reason"), map(row, silences))
    if remark:
        output.say(remark)
