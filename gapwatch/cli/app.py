"""The `gapwatch` command."""

import gc
import os
import sys
import threading
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from gapwatch import __version__
from gapwatch.cli import help
from gapwatch.core import logs, memory, output, terminal
from gapwatch.core.errors import GapwatchError

# In the order that `--help` lists them. Each module has a Typer named `app`.
COMMANDS = (
    "demo",
    "init",
    "grant",
    "doctor",
    "audit",
    "check",
    "status",
    "diagnose",
    "gate",
    "backtest",
    "realtime",
    "reconcile",
    "recover",
    "fill",
    "incidents",
    "silence",
    "sql",
)
# What a shell reports for a program whose reader has gone. Typer's own 1 would mean "an incident".
EXIT_CLOSED_PIPE = 141


class _Commands(TyperGroup):
    """The top-level command, which turns gapwatch's errors into messages and exit codes."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the arguments, letting `--log-format` and `--config` come before the command or after it."""
        log_format, args = _take(args, "--log-format")
        config, args = _take(args, "--config", "-c") if args and args[0].startswith("-") else ([], args)
        return super().parse_args(ctx, [*log_format, *args, *config])

    def invoke(self, ctx: Any) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except GapwatchError as error:
            logs.log.error("%s", error)
            raise typer.Exit(error.exit_code) from None
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(EXIT_CLOSED_PIPE) from None


def _take(args: list[str], *names: str) -> tuple[list[str], list[str]]:
    """Split the arguments into one option with its value, and all the others."""
    for start, arg in enumerate(args):
        if arg == "--":
            break
        if arg.partition("=")[0] in names:
            end = start + (1 if "=" in arg else 2)
            return args[start:end], args[:start] + args[end:]
    return [], args


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Example: gapwatch demo",
)
for command in COMMANDS:
    app.add_typer(import_module(f"gapwatch.cli.{command}").app)
help.lay_out(app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gapwatch {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    log_format: Annotated[
        logs.LogFormat, typer.Option(envvar="GAPWATCH_LOG_FORMAT", help="`json` suits Cloud Logging.")
    ] = logs.LogFormat.TEXT,
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Watch the GA4 export, alert when data goes missing, and recover the lost revenue."""
    logs.set_up(log_format)


def main() -> None:
    # Nothing here multiplies large matrices, and starting BLAS's threads costs more than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # By default the collector rescans every live object often, which costs a quarter of a large run.
    gc.set_threshold(50_000)
    memory.keep_for_reuse()
    terminal.accept_any_text()
    threading.excepthook = lambda failure: logs.report_bug(failure.exc_value or failure.exc_type())
    try:
        app(prog_name="gapwatch")
    except Exception as error:
        logs.report_bug(error)
        sys.exit(output.EXIT_INCOMPLETE)
    finally:
        # Or Python would search every object for cycles on its way out.
        gc.freeze()
