"""Printing. The result goes to stdout, and everything else to stderr."""

import csv
import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from gapwatch.core import terminal
from gapwatch.core.errors import GapwatchError
from gapwatch.core.logs import log
from gapwatch.core.terminal import progress as progress
from gapwatch.core.text import printable, spreadsheet_cell

if TYPE_CHECKING:
    from rich.console import RenderableType

EXIT_INCIDENT = 1
EXIT_INCOMPLETE = GapwatchError.exit_code
# Another run may hold it for a while.
OPENING_STATE = "Opening the state"
# In a pipe, each row of a table stays on one line, for grep.
PIPED_TABLE_WIDTH = 1000
ITEMS_AT_A_TIME = 5000


class Format(StrEnum):
    """The choices of `--format` for most commands."""

    TABLE = "table"
    JSON = "json"


class RowsFormat(StrEnum):
    """The choices of `--format` for a command whose result is rows."""

    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def say(text: str = "", style: str = "") -> None:
    """Print one paragraph of the result."""
    terminal.write_prose(text, sys.stdout, style)


def remarks(output_format: str) -> Callable[[str], None]:
    """The function that prints remarks beside the result: to stderr, when stdout is for a program to read."""
    return say if output_format in ("table", "html") else log.warning


def draw(*parts: "RenderableType", width: int | None = None) -> None:
    """Print Rich's tables, panels and charts, without the spaces that it pads lines with."""
    screen = terminal.console(width=width)
    with screen.capture() as captured:
        for part in parts:
            screen.print(part)
    terminal.write("\n".join(line.rstrip(" ") for line in captured.get().removesuffix("\n").split("\n")), sys.stdout)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Iterable[str] = ()) -> None:
    """Print a table that fits the terminal.

    `right` names the columns that hold numbers. A column with nothing in it is left out.
    """
    from rich import box
    from rich.table import Table

    cells, numeric = list(rows), set(right)
    columns = [
        list(map(printable, column)) for column in zip(header, *cells, strict=True) if not cells or any(column[1:])
    ]
    width = terminal.console().width if sys.stdout.isatty() or "COLUMNS" in os.environ else PIPED_TABLE_WIDTH
    # Where there is room, phrases are wrapped before any ID or figure is.
    has_room = sum(max(map(len, " ".join(column).split()), default=0) + 2 for column in columns) <= width + 2
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        is_whole = has_room and all(cell.isascii() and " " not in cell for cell in column)
        table.add_column(
            column[0], justify="right" if column[0] in numeric else "left", overflow="fold", no_wrap=is_whole
        )
    for row in zip(*(column[1:] for column in columns), strict=True):
        table.add_row(*row)
    draw(table, width=width)


def _json_value(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"
    raise TypeError(f"{type(value).__name__} has no JSON form")


def print_json(document: object) -> None:
    """Print the result as one JSON document.

    Times become ISO 8601, and money a decimal string. A pipe gets one line, which is several times quicker.
    """
    text = json.dumps(document, default=_json_value, allow_nan=False, indent=2 if sys.stdout.isatty() else None)
    terminal.write(text, sys.stdout)


def print_json_list(document: Mapping[str, object], key: str, items: Iterable[object]) -> None:
    """Print a document that ends in a list, which may be too long to hold: a pipe gets it a part at a time."""
    if sys.stdout.isatty():
        return print_json({**document, key: list(items)})
    encode, rest = json.JSONEncoder(default=_json_value, allow_nan=False).encode, iter(items)
    sys.stdout.write(encode({**document, key: []}).removesuffix("]}"))
    for number, part in enumerate(iter(lambda: list(islice(rest, ITEMS_AT_A_TIME)), [])):
        sys.stdout.write(", " * bool(number) + encode(part)[1:-1])
    return terminal.write("]}", sys.stdout)


def data_stream() -> TextIO:
    """Stdout for CSV, SQL or Markdown: UTF-8 in a file or a pipe, whatever the locale, so that no letter is lost."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    return sys.stdout


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(data_stream(), lineterminator="\n")
    writer.writerow(map(spreadsheet_cell, header))
    writer.writerows(map(spreadsheet_cell, row) for row in rows)


def write_page(path: Path, page: Callable[[], str], output_format: str = "table") -> None:
    with progress("Drawing the page"):
        text = page()
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise GapwatchError(f"Cannot write {path}: {error.strerror}.", "Give a path that you may write to.") from None
    remarks(output_format)(f"Wrote {path}.")
