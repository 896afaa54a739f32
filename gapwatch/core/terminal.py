"""Lines of text on a terminal or in a pipe, and the progress bar that makes way for them."""

import codecs
import io
import re
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import RLock
from typing import TYPE_CHECKING, TextIO

from gapwatch.core.progress import Progress, unreported
from gapwatch.core.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress as Bar

WIDEST_PROSE = 110
COMMAND = re.compile(r"`[^`\n]+`")
# For encodings that lack our own signs.
PLAIN_SIGNS = dict(zip("▁▂▃▄▅▆▇█░│┤└┬─·“”≈🔴🟠🔵✅", '__--==##:|+++-.""~!!i+', strict=True))

_writing = RLock()
_bars: "list[Bar]" = []


def accept_any_text() -> None:
    """Make a terminal that is not UTF-8 show the nearest signs that it has, and never fail."""
    codecs.register_error("nearest", _nearest)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="nearest")


def _nearest(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    sign = error.object[error.start]
    plain = PLAIN_SIGNS.get(sign) or unicodedata.normalize("NFKD", sign).encode("ascii", "ignore").decode()
    return plain or "?", error.start + 1


def console(stream: TextIO | None = None, width: int | None = None) -> "Console":
    """A Rich console. Markup is off, so that names stay text: style with `rich.text.Text`."""
    from rich.console import Console

    return Console(file=stream, width=width, markup=False, highlight=False, emoji=False)


def prose_width() -> int:
    return min(shutil.get_terminal_size().columns, WIDEST_PROSE)


def wrapped(text: str, width: int) -> str:
    """The text, wrapped to the width.

    A command in backticks, a path or a URL is never broken, so that it can be copied.
    """
    lines = []
    for line in COMMAND.sub(lambda command: command[0].replace(" ", "\0"), text).split("\n"):
        indent = line[: len(line) - len(line.lstrip(" "))]
        lines += textwrap.wrap(
            line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        ) or [""]
    return "\n".join(lines).replace("\0", " ")


def write(text: str, stream: TextIO) -> None:
    """Print a line from any thread, above the progress bar if there is one."""
    with _writing, ExitStack() as afterwards:
        for bar in _bars:
            bar.stop()
            afterwards.callback(bar.start)
        print(text, file=stream, flush=True)


def write_prose(text: str, stream: TextIO, style: str = "") -> None:
    """Print a paragraph: wrapped and styled on a terminal, and left whole in a pipe."""
    text = printable(text)
    if stream.isatty():
        from rich.text import Text

        styled, screen = Text(wrapped(text, prose_width()), style), console(stream)
        styled.highlight_regex(COMMAND, "cyan")
        with screen.capture() as captured:
            screen.print(styled, soft_wrap=True, end="")
        text = captured.get()
    write(text, stream)


@contextmanager
def progress(title: str) -> Iterator[Progress]:
    """Show a spinner that becomes a bar once the work reports its size. On a terminal only."""
    if not sys.stderr.isatty():
        yield unreported
        return
    from rich import progress as bars

    screen = console(sys.stderr)
    bar = bars.Progress(
        bars.SpinnerColumn("line" if screen.options.ascii_only else "dots"),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TimeElapsedColumn(),
        console=screen,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not screen.is_interactive,
    )
    task = bar.add_task(printable(title), total=None)
    _bars.append(bar)
    try:
        bar.start()
        yield lambda step, done, total: bar.update(task, description=printable(step), completed=done, total=total)
    finally:
        with _writing:
            _bars.remove(bar)
            bar.stop()
