"""Changing a folder's tables. Each change writes a whole new file and renames it, so a failure leaves the old one."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import duckdb

from gapwatch.core.errors import GapwatchError
from gapwatch.core.files.writing import replacing
from gapwatch.warehouse.json_rows import write_rows
from gapwatch.warehouse.local.columns import NamesInQuery, reader_columns
from gapwatch.warehouse.local.database import Cursor, scratch_folder, session, single_threaded, string
from gapwatch.warehouse.local.datasets import VIEW_SUFFIX
from gapwatch.warehouse.local.files import FileVersion
from gapwatch.warehouse.local.tables import LABELS_KEY, FileTable
from gapwatch.warehouse.protocol import Row
from gapwatch.warehouse.table import Column

LOCK_SECONDS = 120
# A group is held in memory until it is written, and export-shaped rows are wide.
ROWS_PER_GROUP = 8192


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, duckdb.IOException) as error:
        why = getattr(error, "strerror", None) or "the write failed"
        raise GapwatchError(f"Cannot write {path}: {why}.", "Check the folder's permissions and free space.") from None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock the folder, so that two overlapping runs do not each save a table without the other's rows."""
    from filelock import FileLock

    with writing(folder), FileLock(folder / ".lock", timeout=LOCK_SECONDS):
        yield


def save_rows(
    path: Path,
    columns: Sequence[Column],
    rows: Iterable[Row],
    labels: Mapping[str, str],
    *,
    append: bool = False,
    check: Callable[[], None] | None = None,
) -> None:
    """Write a table's file. `check` is called under the folder's lock, and may raise to stop the write."""
    with writing(path), tempfile.TemporaryDirectory(dir=scratch_folder()) as folder:
        lines = Path(folder, "rows.json")
        with lines.open("wb") as file:
            write_rows(rows, file)
        select = f"FROM read_json({string(lines)}, format = 'nd', records = true, {reader_columns(columns)})"
        with _locked(path.parent) if append or check else nullcontext():
            if check:
                check()
            with session() as cursor:
                if append and path.exists():
                    old = FileTable((FileVersion.at(path),))
                    select = f"{old.select(cursor, NamesInQuery())} UNION ALL BY NAME {select}"
                    labels = old.labels(cursor) | dict(labels)
                _copy(cursor, select, path, labels)


def delete_rows(path: Path, condition: str) -> None:
    with _locked(path.parent), session() as cursor:
        old = FileTable((FileVersion.at(path),))
        kept = f"FROM ({old.select(cursor, NamesInQuery())}) WHERE ({condition}) IS NOT TRUE"
        _copy(cursor, kept, path, old.labels(cursor))


def _copy(cursor: Cursor, select: str, path: Path, labels: Mapping[str, str]) -> None:
    metadata = f"{{{LABELS_KEY}: {string(json.dumps(dict(labels)))}}}"
    options = f"FORMAT parquet, USE_TMP_FILE false, ROW_GROUP_SIZE {ROWS_PER_GROUP}, KV_METADATA {metadata}"
    with replacing(path, is_private=True) as draft, single_threaded(cursor):
        cursor.execute(f"COPY ({select}) TO {string(draft.absolute())} ({options})")


def save_view(table_file: Path, sql: str) -> None:
    """Save a view's SQL as a file. `table_file` is where a table of the same name would be."""
    if table_file.exists():
        raise GapwatchError(f"{table_file} is a table, not a view, so it is not replaced.", "Choose another name.")
    path = table_file.with_suffix(VIEW_SUFFIX)
    with writing(path), replacing(path, is_private=True) as draft:
        draft.write_text(f"{sql}\n", encoding="utf-8")
