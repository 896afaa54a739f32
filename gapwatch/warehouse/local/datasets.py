"""Which files make up which table."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from gapwatch.core.errors import NotFoundError, UsageError
from gapwatch.warehouse.local.columns import NamesInQuery
from gapwatch.warehouse.local.database import session
from gapwatch.warehouse.local.files import FileVersion, reading, unreadable
from gapwatch.warehouse.local.tables import NOT_AN_EXPORT, DayOfFile, EventsTable, FileTable

VIEW_SUFFIX = ".view.sql"
EXPORT_SUFFIX = r"(?:(?:\.(?:snappy|zstd|gz))?\.parquet|\.json|\.jsonl|\.ndjson)?(?:\.gz|\.gzip)?"
EXPORT_FILE = re.compile(rf"(?P<stem>[^.]+(?:\.[\w-]+)*?){EXPORT_SUFFIX}", re.IGNORECASE)
EVENTS_NAME = re.compile(r"events_(?:intraday_|fresh_)?\d{8}", re.IGNORECASE)
# What may follow the table's name: -000000000001, _part2, .0, -a. Not a second date, which would be a range of days.
PART = re.compile(r"(?![-_]20\d{6}$)(?:[-_.]?(?:(?:part|shard)[-_]?)?(?:\d++|[a-z]\b))*+", re.IGNORECASE)


@dataclass(frozen=True)
class View:
    """A view, kept as a file of GoogleSQL."""

    file: FileVersion

    @property
    def sql(self) -> str:
        with reading(self.file.path):
            return self.file.path.read_text(encoding="utf-8")


class Dataset(Protocol):
    """A local file or folder that stands for a BigQuery dataset."""

    path: Path

    def tables(self) -> Mapping[str, FileTable | View]: ...


def dataset_at(path: Path) -> Dataset:
    return ExportFile(path) if path.is_file() else ExportFolder(path)


def visible_files(folder: Path) -> list[Path]:
    with reading(folder):
        if not folder.exists():
            raise NotFoundError(f"There is no file or folder at {folder}.", "Check the path.")
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _stem(path: Path) -> str:
    match = EXPORT_FILE.fullmatch(path.name)
    return match["stem"] if match else path.name


def _each_once(paths: Iterable[Path], table: str) -> tuple[FileVersion, ...]:
    """A table's files. It refuses one kept in two forms, or both whole and in parts, which would count twice."""
    first, *others = paths
    seen = {first.with_name(_stem(first)): first}
    for path in others:
        twin = seen.setdefault(path.with_name(_stem(path)), path)
        if twin == path and (table in (_stem(first), _stem(path)) or path.parent != first.parent):
            twin = first
        if twin != path:
            raise UsageError(f"{twin} and {path} both hold {table}.", "Move one away, so that no event counts twice.")
    return tuple(map(FileVersion.at, seen.values()))


@dataclass
class ExportFolder:
    """A folder of export files, or of the Parquet tables and views that gapwatch writes."""

    path: Path

    def tables(self) -> dict[str, FileTable | View]:
        tables: dict[str, FileTable | View] = {}
        events: dict[str, list[Path]] = defaultdict(list)
        misnamed = {}
        for path in visible_files(self.path):
            match = EVENTS_NAME.match(path.name)
            if path.name.endswith(VIEW_SUFFIX):
                tables[path.name.removesuffix(VIEW_SUFFIX)] = View(FileVersion.at(path))
            elif match and PART.fullmatch(_stem(path)[match.end() :]):
                events[match[0].lower()] += _export_parts(path) if path.is_dir() else [path]
            elif match and _stem(path) != path.name:
                misnamed[match[0].lower()] = path
            elif path.suffix == ".parquet" and path.is_file():
                tables[path.stem] = FileTable((FileVersion.at(path),))
        # Beside the real table such a file is a copy. Without one, passing over it would look like an outage.
        if name := min(misnamed.keys() - events.keys(), default=None):
            raise UsageError(
                f"It is not clear whether {misnamed[name]} is the table {name}.",
                f"Name it {name} and its extension, or move it away. For a file of many days, give the file's path.",
            )
        return tables | {name: EventsTable(_each_once(paths, name)) for name, paths in events.items() if paths}


def _export_parts(folder: Path) -> list[Path]:
    """A folder's files that are named as data, or numbered with no extension. _SUCCESS and the like are not."""
    return [
        path
        for path in visible_files(folder)
        if not path.name.startswith("_") and (_stem(path) != path.name or re.fullmatch(r"[\w-]*\d", path.name))
    ]


class ExportFile:
    """One file of events: a daily table for each `event_date`, unless it is named as an intraday or fresh table."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._listed: dict[FileVersion, dict[str, FileTable]] = {}

    def tables(self) -> dict[str, FileTable]:
        file = FileVersion.at(self.path)
        if file not in self._listed:
            self._listed = {file: self._list(file)}
        return self._listed[file]

    def _list(self, file: FileVersion) -> dict[str, FileTable]:
        whole = EventsTable((file,))
        match = EVENTS_NAME.match(self.path.name)
        name = match[0].lower() if match else ""
        if name.startswith(("events_intraday", "events_fresh")):
            return {name: whole}
        with session() as cursor, whole.blaming():
            source = whole.select(cursor, NamesInQuery(frozenset({"event_date"}), frozenset()))
            counts = dict(cursor.execute(f"SELECT event_date, count(*) FROM ({source}) GROUP BY ALL").fetchall())
        if name and not any(counts):
            return {name: whole}
        days = {self._day(text): DayOfFile((file,), text, rows) for text, rows in counts.items()}
        if len(days) < len(counts):
            raise unreadable(self.path, "its event_date is spelt in several ways", NOT_AN_EXPORT)
        return {f"events_{day}": table for day, table in sorted(days.items())}

    def _day(self, event_date: str | None) -> str:
        try:
            return f"{datetime.fromisoformat(event_date or ''):%Y%m%d}"
        except ValueError:
            raise unreadable(self.path, "some rows have no event_date such as 20260901", NOT_AN_EXPORT) from None
