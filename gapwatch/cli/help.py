"""The layout of `--help`: plain argument names, and an example that can be copied."""

from typing import Any

import typer
from typer.core import TyperCommand


class _Command(TyperCommand):
    """A command whose help has this layout."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.strip("{}") for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                is_argument = parameter.param_type_name == "argument"
                # Typer adds an argument's Python type to its name.
                name = str(parameter.metavar) if is_argument else record[0]
                sections["Arguments" if is_argument else "Options"].append((name, record[1]))
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        formatter.write(f"\n{self.epilog}\n")


def lay_out(app: typer.Typer) -> None:
    """Give every command under `app` this layout."""
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            lay_out(group.typer_instance)
