"""Files as a table that DuckDB can select from."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import duckdb

from gapwatch.warehouse.ga4_schema import EVENT_COLUMNS
from gapwatch.warehouse.local.columns import NamesInQuery, columns_of, conformed, reader_columns
from gapwatch.warehouse.local.database import Cursor, quoted, string
from gapwatch.warehouse.local.files import FileFormat, FileVersion, unreadable
from gapwatch.warehouse.table import Column, Table

FILE_COLUMN = "_gapwatch_file"
LABELS_KEY = "gapwatch_labels"
NOT_AN_EXPORT = "Give the events table's own rows, as `bq extract` or the console saves them."


@dataclass(frozen=True)
class FileGroup:
    """Files that one reader can take together."""

    files: tuple[FileVersion, ...]

    @property
    def kind(self) -> FileFormat:
        return self.files[0].content.kind

    @property
    def sql_paths(self) -> str:
        return f"[{', '.join(file.content.sql_path for file in self.files)}]"

    def reader(self, options: str) -> str:
        if self.kind is FileFormat.PARQUET:
            return f"read_parquet({self.sql_paths}, {options})"
        options += f", compression = '{'gzip' if self.files[0].content.is_gzipped else 'uncompressed'}'"
        layout = "array" if self.kind is FileFormat.JSON_ARRAY else "auto"
        return f"read_json({self.sql_paths}, format = '{layout}', records = true, {options})"


@dataclass(frozen=True)
class FileTable:
    """A table with whatever columns its Parquet files have."""

    files: tuple[FileVersion, ...]

    def listed(self, table_id: str) -> Table:
        return Table(table_id, datetime.fromtimestamp(max(file.modified_ns for file in self.files) / 1e9, UTC))

    def describe(self, table_id: str, cursor: Cursor) -> Table:
        table = self.listed(table_id)
        # The newest time alone would miss a part that was removed, or replaced by an older one.
        fingerprint = zlib.crc32(repr([(f.size, f.modified_ns, f.changed_ns) for f in self.files]).encode())
        with self.blaming():
            return replace(
                table,
                modified_at=table.created_at.replace(microsecond=fingerprint % 10**6),
                rows=self.rows(cursor),
                columns=self.columns(cursor),
                labels=self.labels(cursor),
            )

    def columns(self, cursor: Cursor) -> tuple[Column, ...]:
        return columns_of(cursor.sql(self.select(cursor, NamesInQuery())))

    def rows(self, cursor: Cursor) -> int | None:
        """The number of rows, for Parquet only: other files would have to be read through."""
        if not (paths := self._parquet_paths()):
            return None
        return sum(
            rows for (rows,) in cursor.execute(f"SELECT num_rows FROM parquet_file_metadata({paths})").fetchall()
        )

    def labels(self, cursor: Cursor) -> dict[str, str]:
        if not (paths := self._parquet_paths()):
            return {}
        stored = cursor.execute(f"SELECT value FROM parquet_kv_metadata({paths}) WHERE key = '{LABELS_KEY}'").fetchall()
        return dict(json.loads(stored[0][0])) if stored else {}

    def select(self, cursor: Cursor, used: NamesInQuery) -> str:
        with self.blaming():
            return " UNION ALL BY NAME ".join(self._select(parts, cursor, used) for parts in self._parts())

    def _select(self, parts: FileGroup, cursor: Cursor, used: NamesInQuery) -> str:
        if parts.kind is not FileFormat.PARQUET:
            raise unreadable(parts.files[0].path, "it is not Parquet")
        return f"SELECT * FROM {parts.reader('union_by_name = true')}"

    def _parts(self) -> list[FileGroup]:
        """The files that are not empty, grouped by format.

        `bq extract` can leave some parts empty, but when all are, the download has failed.
        """
        groups = defaultdict(list)
        for file in self.files:
            if file.content.kind is not FileFormat.EMPTY:
                groups[file.content.kind, file.content.is_gzipped].append(file)
        if not groups:
            raise unreadable(self.files[0].path, "it is empty")
        return [FileGroup(tuple(files)) for files in groups.values()]

    def _parquet_paths(self) -> str | None:
        first, *others = self._parts()
        return first.sql_paths if first.kind is FileFormat.PARQUET and not others else None

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """Name the file that DuckDB failed on. Its own message is left out, since it quotes the rows."""
        try:
            yield
        except (duckdb.OutOfMemoryException, duckdb.InterruptException):
            raise
        except (duckdb.Error, UnicodeError) as error:
            message = str(error)
            named = [file for file in self.files if str(file.content.readable.absolute()) in message]
            path = (named or self.files)[0].path
            where = path if named or len(self.files) == 1 else f"{path}, or another part of its table"
            raise unreadable(where, _reason(message)) from None


def _reason(message: str) -> str:
    line = re.search(r"(?:in line|on Line:) (\d+)", message)
    near = f" near line {line[1]}" if line else ""
    if "maximum_object_size" in message:
        return "it has a row of over 16 MB"
    if "utf-8" in message.lower():
        return "it is not UTF-8 text"
    if message.startswith("Conversion Error") or "JSON transform error" in message:
        return f"a value{near} is not of its column's type"
    return f"it is damaged or cut short{near}"


@dataclass(frozen=True)
class EventsTable(FileTable):
    """A table of the GA4 export. It has today's columns and types, whatever its files have."""

    # Whether its rows also have FILE_COLUMN, with the path that each was read from.
    names_files: bool = field(default=False, kw_only=True)

    def columns(self, cursor: Cursor) -> tuple[Column, ...]:
        return EVENT_COLUMNS

    def _select(self, parts: FileGroup, cursor: Cursor, used: NamesInQuery) -> str:
        wanted = used.narrow(EVENT_COLUMNS)
        options = "hive_partitioning = false" + f", filename = '{FILE_COLUMN}'" * self.names_files
        if parts.kind is not FileFormat.PARQUET:
            for file in parts.files:
                if parts.kind is FileFormat.OTHER:
                    raise unreadable(file.path, "it is neither Parquet nor JSON", NOT_AN_EXPORT)
                _require_events(file, file.content.keys)
            return f"SELECT * FROM {parts.reader(f'{options}, {reader_columns(wanted)}')}"
        selects = []
        for files in _by_schema(parts, cursor):
            found = columns_of(cursor.sql(f"FROM {FileGroup(files[:1]).reader('hive_partitioning = false')}"))
            _require_events(files[0], frozenset(column.name.lower() for column in found))
            cells = _named(wanted, conformed(wanted, found, used)) + f", {FILE_COLUMN}" * self.names_files
            selects.append(f"SELECT {cells} FROM {FileGroup(files).reader(options)}")
        return " UNION ALL ".join(selects)


def _by_schema(parts: FileGroup, cursor: Cursor) -> list[tuple[FileVersion, ...]]:
    """The Parquet files in groups that have the same columns. One query asks about them all."""
    if len(parts.files) == 1:
        return [parts.files]
    fields = "concat_ws(' ', name, type, converted_type, logical_type, repetition_type, num_children)"
    query = f"SELECT file_name, string_agg({fields}, ',' ORDER BY column_id) FROM parquet_schema({parts.sql_paths})"
    schemas = dict(cursor.execute(f"{query} GROUP BY file_name").fetchall())
    groups = defaultdict(list)
    for file in parts.files:
        groups[schemas[str(file.content.readable.absolute())]].append(file)
    return list(map(tuple, groups.values()))


def _require_events(file: FileVersion, names: frozenset[str] | None) -> None:
    if names is not None and "event_timestamp" not in names:
        raise unreadable(file.path, "it has no event_timestamp, so it is not a GA4 export", NOT_AN_EXPORT)


def _named(columns: Sequence[Column], expressions: Sequence[str]) -> str:
    return ", ".join(f"{sql} AS {quoted(column.name)}" for column, sql in zip(columns, expressions, strict=True))


@dataclass(frozen=True)
class DayOfFile(EventsTable):
    """One day of a file that holds many."""

    event_date: str
    row_count: int

    def rows(self, cursor: Cursor) -> int:
        return self.row_count

    def select(self, cursor: Cursor, used: NamesInQuery) -> str:
        return f"SELECT * FROM ({self.select_all_days(cursor, used)}) WHERE event_date = {string(self.event_date)}"

    def select_all_days(self, cursor: Cursor, used: NamesInQuery) -> str:
        source = super().select(cursor, replace(used, names=used.names | {"event_date"}))
        if self.files[0].content.kind is not FileFormat.PARQUET:
            # JSON cannot skip to a day, so it is parsed once for all the days of a query.
            parsed = f"parsed_{abs(hash(source))}"
            cursor.execute(f"CREATE TEMP TABLE IF NOT EXISTS {parsed} AS {source}")
            source = f"FROM {parsed}"
        return source


def select_together(tables: Mapping[str, FileTable], suffix: str, cursor: Cursor, used: NamesInQuery) -> str | None:
    """The rows of many export tables, given by their suffixes, in one scan, with the column `suffix` added.

    A scan for each would take far longer to plan than to run. None if they are not all export tables of one kind.
    """
    days = {table.event_date: (text, table) for text, table in tables.items() if isinstance(table, DayOfFile)}
    if len(days) == len(tables):
        source, key = next(iter(days.values()))[1].select_all_days(cursor, used), "event_date"
        suffixes = {day: text for day, (text, _) in days.items()}
    elif all(type(table) is EventsTable for table in tables.values()):
        files = {file: text for text, table in tables.items() for parts in table._parts() for file in parts.files}
        source, key = EventsTable(tuple(files), names_files=True).select(cursor, used), FILE_COLUMN
        suffixes = {str(file.content.readable.absolute()): text for file, text in files.items()}
    else:
        return None
    pairs = ", ".join(f"({string(value)}, {string(text)})" for value, text in suffixes.items())
    cells = f"* EXCLUDE ({key})" if key == FILE_COLUMN else "*"
    return f"SELECT {cells} FROM ({source}) JOIN (VALUES {pairs}) AS suffixes({key}, {suffix}) USING ({key})"
