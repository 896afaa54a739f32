"""The files of a `tables` entry as one table.

Of CSV and JSON files it holds only the time column, which is read as every other file's times are. DuckDB's own
guess at times drops a trailing Z, and picks a side on 01/02/2026.
"""

import re
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo
from difflib import get_close_matches
from pathlib import Path

from gapwatch.core.errors import NotFoundError, UsageError
from gapwatch.core.files.spellings import SpellingError, read_times
from gapwatch.core.files.spreadsheet import Layout, MissingColumnError, Sheet, quoted_cell, read_sheet
from gapwatch.warehouse.local.columns import NamesInQuery, reader_columns
from gapwatch.warehouse.local.database import Cursor, quoted, scratch_folder, session
from gapwatch.warehouse.local.datasets import visible_files
from gapwatch.warehouse.local.files import FileFormat, FileVersion
from gapwatch.warehouse.local.tables import FileGroup, FileTable
from gapwatch.warehouse.local.writes import save_rows
from gapwatch.warehouse.table import Column

TABLE_FILE = re.compile(r"[^._].*\.(parquet|json|jsonl|ndjson|csv|tsv)(\.gz)?", re.IGNORECASE)
MAX_CSV_MEGABYTES = 2000
MAX_CSV_LINES = 5_000_000


@dataclass(frozen=True)
class ConvertedTable(FileTable):
    """A table that is described by its own files, and read from Parquet that was made from them."""

    parquet: FileTable

    def select(self, cursor: Cursor, used: NamesInQuery) -> str:
        return self.parquet.select(cursor, used)


@dataclass(frozen=True)
class TimeTexts:
    """The time column of one CSV or JSON file, as it is written."""

    path: Path
    name: str
    # How many rows have each text. Empty cells are left out.
    counts: Counter[str]
    # For a CSV, whose errors can name the line.
    sheet: Sheet | None = None

    def refusal(self, error: SpellingError) -> UsageError:
        if self.sheet:
            return self.sheet.misspelling([self.name], error)
        return UsageError(f"{self.path}: {self.name}{quoted_cell(error.text)} {error.problem}.", error.fix)


class WatchedFiles:
    """A dataset of one table: a file, or every data file under a folder."""

    def __init__(self, path: Path, name: str, time_column: str, zone: tzinfo) -> None:
        """Read nothing yet. `zone` is that of the times with no offset, in a column where others have one."""
        self.path = path
        self._name = name
        self._time_column = time_column
        self._zone = zone
        self._latest: FileTable | None = None

    def tables(self) -> dict[str, FileTable]:
        paths = [self.path] if self.path.is_file() else _data_files(self.path)
        if not paths:
            raise NotFoundError(f"{self.path} has no Parquet, JSON or CSV files.", "Check the path.")
        files = tuple(map(FileVersion.at, paths))
        if self._latest is None or self._latest.files != files:
            self._latest = self._table(files)
        return {self._name: self._latest}

    def _table(self, files: tuple[FileVersion, ...]) -> FileTable:
        parquet = [file for file in files if file.content.kind is FileFormat.PARQUET]
        columns: list[TimeTexts] = []
        lacking: list[MissingColumnError] = []
        for file in files:
            try:
                if file.content.kind is FileFormat.OTHER:
                    columns.append(_csv_times(file, self._time_column))
                elif file.content.kind in (FileFormat.JSON_LINES, FileFormat.JSON_ARRAY):
                    columns.append(_json_times(file, self._time_column))
            except MissingColumnError as error:
                # A folder may hold other files too, such as a manifest.
                lacking.append(error)
        if lacking and not (columns or parquet):
            raise lacking[0]
        if columns:
            parquet.append(_as_parquet(columns, self._zone))
        return ConvertedTable(files, FileTable(tuple(parquet))) if parquet else FileTable(files)


def _data_files(folder: Path) -> list[Path]:
    found = []
    for path in visible_files(folder):
        if path.is_dir() and not path.is_symlink() and not path.name.startswith("_"):
            found += _data_files(path)
        elif TABLE_FILE.fullmatch(path.name):
            found.append(path)
    return found


def _csv_times(file: FileVersion, name: str) -> TimeTexts:
    layout = Layout("a CSV with the column that time_column names", (name,), (), MAX_CSV_MEGABYTES, MAX_CSV_LINES)
    sheet = read_sheet(file.path, layout)
    return TimeTexts(file.path, name, Counter(filter(None, sheet.texts(name))), sheet)


def _json_times(file: FileVersion, name: str) -> TimeTexts:
    reader = FileGroup((file,)).reader
    with session() as cursor, FileTable((file,)).blaming():
        # With no first object, the file is an empty array or is broken, which reading it will tell.
        found = [name] if file.content.keys is None else cursor.sql(f"FROM {reader('sample_size = 20000')}").columns
        keys = {key.lower(): key for key in found}
        if (key := keys.get(name.lower())) is None:
            nearest = get_close_matches(name, keys.values(), 1, cutoff=0)
            fix = f"Set time_column to one that it has, such as {nearest[0]}." if nearest else "Check the path."
            raise MissingColumnError(f"{file.path} has no column {name}.", fix)
        source = reader(reader_columns([Column(key, "STRING")]))
        rows = cursor.execute(
            f"SELECT trim({quoted(key)}), count(*) FROM {source} GROUP BY ALL ORDER BY ALL"
        ).fetchall()
    return TimeTexts(file.path, name, Counter({text: count for text, count in rows if text}))


def _as_parquet(columns: Sequence[TimeTexts], zone: tzinfo) -> FileVersion:
    """Write the times of all the files to one scratch file. Together, they settle the order of day and month."""
    try:
        times = read_times([text for column in columns for text in column.counts])
    except SpellingError as error:
        raise next(column for column in columns if error.text in column.counts).refusal(error) from None
    name, kind = columns[0].name, _type_of(times)

    def typed(moment: datetime) -> date:
        if kind == "DATE":
            return moment.date()
        return moment.replace(tzinfo=zone) if kind == "TIMESTAMP" and not moment.tzinfo else moment

    path = scratch_folder() / f"{uuid.uuid4().hex}.parquet"
    rows = ({name: typed(times[text])} for column in columns for text in column.counts.elements())
    save_rows(path, [Column(name, kind)], rows, {})
    return FileVersion.at(path)


def _type_of(times: Mapping[str, datetime]) -> str:
    """The GoogleSQL type that holds these times. A midnight that was written out is a time, not a date."""
    if not times or any(moment.tzinfo for moment in times.values()):
        return "TIMESTAMP"
    has_clock = any(":" in text or moment.time() != time() for text, moment in times.items())
    return "DATETIME" if has_clock else "DATE"
