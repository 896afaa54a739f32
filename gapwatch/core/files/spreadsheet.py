"""The one reader of CSV files, as people and spreadsheets really save them."""

import csv
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from io import BufferedIOBase, TextIOWrapper
from itertools import filterfalse, islice
from operator import itemgetter
from pathlib import Path
from typing import TypeVar

from gapwatch.core.errors import UsageError
from gapwatch.core.files.reading import GZIP_ERRORS, decompressed, detect_encoding
from gapwatch.core.files.spellings import SpellingError, read_numbers, read_times

T = TypeVar("T")

SEPARATORS = ",;\t|"
BLOCK_BYTES = 10**6
# As much as chardet looks at.
SAMPLE_BYTES = 200_000
# What Shopify and the common editions of Excel write. Left to itself, chardet can take plain text for UTF-7.
ENCODINGS = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "cp1252",
    "cp1251",
    "cp932",
    "cp949",
    "gb18030",
)
LINES_BEFORE_HEADER = 50
ROWS_AT_A_TIME = 5000
TEXTS_SHARED = 2**15
# What spreadsheets add under the data: rules, and sums.
DECORATION = re.compile(r"[\W_]*+((grand |sub)?totals?|sum)?[\W_]*+", re.IGNORECASE)


class MissingColumnError(UsageError):
    """A file lacks a column that is required of it."""


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of CSV file has, and its limits. The first of `required` is a time."""

    what: str
    required: tuple[str, ...]
    optional: tuple[str, ...]
    max_megabytes: int
    max_lines: int
    # Two columns. A row is passed over if it repeats the row above in the first, and has nothing in the second.
    continued_by: tuple[str, str] | None = None


@dataclass(frozen=True)
class Sheet:
    """A CSV file's columns of stripped text, under the layout's names. An absent one reads as empty cells."""

    path: Path
    layout: Layout
    separator: str
    # Where each row starts in the file.
    lines: MutableSequence[int]
    columns: dict[str, list[str]]

    def having(self, columns: Mapping[str, list[str]]) -> "Sheet":
        """The sheet with these columns added, or put in place of its own."""
        return replace(self, columns={**self.columns, **columns})

    def keep(self, rows: Sequence[int]) -> "Sheet":
        """Drop all other rows. That is done in place, so that a large file is never held twice."""
        for name, cells in self.columns.items():
            self.columns[name] = list(map(cells.__getitem__, rows))
        self.lines[:] = array("I", map(self.lines.__getitem__, rows))
        return self

    def texts(self, name: str) -> list[str]:
        return self.columns.get(name) or _blanks(len(self.lines))

    def numbers(self, name: str, *, whole: bool = False) -> list[Decimal | None]:
        # Where the comma is the decimal mark, spreadsheets separate cells with something else.
        return self._read([name], lambda texts: read_numbers(texts, whole=whole, prefer_point=self.separator == ","))[0]

    def times(self, *names: str) -> list[list[datetime | None]]:
        """Each column's cells as times.

        The columns share one order of day and month. A time that was written with no offset is naive.
        """
        return self._read(names, read_times)

    def _read(self, names: Sequence[str], read: Callable[[list[str]], dict[str, T]]) -> list[list[T | None]]:
        try:
            values = read([text for name in names for text in dict.fromkeys(self.texts(name)) if text])
        except SpellingError as error:
            raise self.misspelling(names, error) from None
        return [list(map(values.get, self.texts(name))) for name in names]

    def misspelling(self, names: Sequence[str], error: SpellingError) -> UsageError:
        """The error for the first cell of these columns that holds the text at fault."""
        name = next(name for name in names if error.text in self.texts(name))
        return self.refusal(self.texts(name).index(error.text), name, error.problem, error.fix)

    def refusal(self, row: int, name: str, problem: str, fix: str) -> UsageError:
        """The error for one cell, naming its line."""
        shown = quoted_cell(self.texts(name)[row])
        return UsageError(f"{self.path}, line {self.lines[row]}: {name}{shown} {problem}.", fix)


@lru_cache(maxsize=1)
def _blanks(count: int) -> list[str]:
    return [""] * count


def quoted_cell(text: str) -> str:
    """A space and the cell's text for an error message, or nothing if it is not fit to show."""
    # A long text has slipped in from another column, and may be a buyer's address.
    return f" {text!r}" if 0 < len(text) <= 40 and "@" not in text else ""


def is_in_repeated_hour(naive: datetime, zone: tzinfo) -> bool:
    """Whether this wall time happens twice, as the clocks go back."""
    return naive.replace(tzinfo=zone, fold=1).timestamp() > naive.replace(tzinfo=zone).timestamp()


def read_sheet(path: Path, layout: Layout, *others: Layout) -> Sheet:
    """Read a file in the first of the layouts whose required columns it has. The limits are the first's."""
    try:
        with path.open("rb") as file:
            raw = decompressed(file)
            _refuse_if_large(path, layout, _blocks(raw, BLOCK_BYTES))
            # The first accent may come after any amount of plain text.
            telling = next(filterfalse(bytes.isascii, _blocks(raw, SAMPLE_BYTES)), None)
            sample = telling or next(_blocks(raw, SAMPLE_BYTES), b"")
            encoding = detect_encoding(sample, ENCODINGS)
            if encoding is None:
                raise UsageError(
                    f"Cannot read {path}: it is not a text file.", "Unzip it, or save the workbook as CSV."
                )
            raw.seek(0)
            return _read(path, (layout, *others), TextIOWrapper(raw, encoding, "replace"))
    except GZIP_ERRORS:
        raise UsageError(f"{path} is a damaged gzip file.", "Download or compress it again.") from None
    except OSError as error:
        raise UsageError(
            f"Cannot read {path}: {error.strerror or error}.", f"Give the path of {layout.what}."
        ) from None


def _blocks(file: BufferedIOBase, size: int) -> Iterator[bytes]:
    file.seek(0)
    return iter(lambda: file.read(size), b"")


def _refuse_if_large(path: Path, layout: Layout, blocks: Iterable[bytes]) -> None:
    """Refuse a file that is over the layout's limits, before it is parsed.

    Counting is a hundred times quicker than parsing, and keeps nothing in memory.
    """
    size = lines = 0
    for block in blocks:
        breaks = block.count(b"\n") or block.count(b"\r")
        size, lines = size + len(block), lines + breaks
        if len(block) == BLOCK_BYTES and not breaks:
            raise UsageError(f"{path} has a line of over {BLOCK_BYTES // 10**6} MB.", f"Give {layout.what}.")
        if max(size, path.stat().st_size) > layout.max_megabytes * 10**6 or lines > layout.max_lines:
            limits = f"{layout.max_megabytes:,} MB and {layout.max_lines:,} lines"
            raise UsageError(f"{path} is too large: the limits are {limits}.", "Export a shorter period.")


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading).casefold() or heading.strip()


def _find_header(path: Path, layouts: Sequence[Layout], lines: Iterable[str]) -> tuple[Layout, int, str, list[str]]:
    """The header's layout, line, separator and cells. Titles and a `sep=` line above it are passed over."""
    layout, lacking = layouts[0], list(layouts[0].required)
    headings: list[str] = []
    for number, line in enumerate(islice(lines, LINES_BEFORE_HEADER), 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
            keys = set(map(_key, cells))
            for each in layouts:
                absent = [name for name in each.required if _key(name) not in keys]
                if len(absent) / len(each.required) < len(lacking) / len(layout.required):
                    layout, lacking = each, absent
                if not lacking:
                    return layout, number, separator, cells
            headings += [cell for cell in cells if number == 1 and re.fullmatch(r"[\w ]{1,40}", cell)]
    nearest = get_close_matches(lacking[0], headings, 1) if len(layout.required) == 1 else []
    raise MissingColumnError(
        f"{path} has no header row with the column{'s' * (len(lacking) > 1)} {', '.join(lacking)}.",
        f"Did you mean {nearest[0]!r}?" if nearest else f"Give {layout.what}.",
    )


def _places(path: Path, layout: Layout, header: Sequence[str]) -> dict[str, int]:
    keys = list(map(_key, header))
    names = [name for name in layout.required + layout.optional if _key(name) in keys]
    for name in names:
        if keys.count(_key(name)) > 1:
            raise UsageError(f"{path} has two columns named {name}.", "Delete or rename one.")
    return {name: keys.index(_key(name)) for name in names}


def _read(path: Path, layouts: Sequence[Layout], lines: Iterator[str]) -> Sheet:
    layout, header_line, separator, header = _find_header(path, layouts, lines)
    places = _places(path, layout, header)
    sheet = Sheet(path, layout, separator, array("I"), {name: [] for name in places})
    rows = _rows(sheet, lines, header_line, header, places)
    # Most cells repeat an earlier one, so sharing their text keeps a large file small.
    strippers = [lru_cache(TEXTS_SHARED)(str.strip) for _ in places]
    while chunk := list(islice(rows, ROWS_AT_A_TIME)):
        for column, strip, cells in zip(sheet.columns.values(), strippers, zip(*chunk, strict=True), strict=True):
            column.extend(map(strip, cells))
    return sheet


def _rows(
    sheet: Sheet, lines: Iterator[str], header_line: int, header: list[str], places: dict[str, int]
) -> Iterator[Sequence[str]]:
    """The wanted cells of each row of data, whose line is added to the sheet."""
    last_line = ""
    reader = csv.reader(((last_line := line) for line in lines), delimiter=sheet.separator, skipinitialspace=True)
    time_place, width = next(iter(places.values())), len(header)
    # Given one place, itemgetter would return a cell and not a row.
    pick = itemgetter(*places.values()) if len(places) > 1 else itemgetter(slice(time_place, time_place + 1))
    key_place, value_place = (places.get(name) for name in sheet.layout.continued_by or ("", ""))
    number, last_key = header_line + 1, None
    try:
        for row in reader:
            has_time = len(row) > time_place and row[time_place][:1].isdigit()
            if has_time or _is_data(row, header, time_place):
                if len(row) != width:
                    # A cell that ends in a line break is a quote that ran to the end of the file.
                    is_ended = last_line.endswith("\n") and not row[-1].endswith("\n")
                    row = _fitted(row, width, f"{sheet.path}, line {number}", is_ended=is_ended)
                if key_place is None or value_place is None or row[value_place] or row[key_place] != last_key:
                    last_key = None if key_place is None else row[key_place]
                    sheet.lines.append(number)
                    yield pick(row)
            number = header_line + reader.line_num + 1
    except csv.Error:
        raise UsageError(
            f"{sheet.path}, line {number}: a cell is too long, or its quote is never closed.", "Export the file again."
        ) from None


def _is_data(row: list[str], header: list[str], time_place: int) -> bool:
    """Whether a row is data, and not a blank, a rule, a sum, a note, or the header again in joined files."""
    filled = [cell for cell in row if cell.strip()]
    time = row[time_place] if len(row) > time_place else ""
    if ":" in time and any(map(str.isdigit, time)):
        return True
    is_note = len(filled) == 1 and filled[0].startswith(("# ", "//"))
    # GA4 puts the label of its sum last.
    is_note |= not time.strip() and row[-1:] == ["Grand total"]
    return not (not filled or is_note or DECORATION.fullmatch(filled[0]) or _key(time) == _key(header[time_place]))


def _fitted(row: list[str], width: int, where: str, *, is_ended: bool) -> list[str]:
    if any(map(str.strip, row[width:])):
        raise UsageError(
            f"{where} has {len(row)} cells, but the header has {width}.",
            "Put quotes around cells that hold the separator.",
        )
    if len(row) < width and not is_ended:
        raise UsageError(f"{where} is cut short.", "Download or export the file again.")
    return row + [""] * (width - len(row))
