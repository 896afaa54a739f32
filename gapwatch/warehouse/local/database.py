"""The one DuckDB instance of the process, shared so that many properties stay within one memory limit."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Lock, Semaphore

import duckdb

Cursor = duckdb.DuckDBPyConnection
THREADS = min(os.cpu_count() or 1, 4)
MEMORY_LIMIT = "600MB"
# GoogleSQL's casts: 45.0 is "45", a half rounds away from zero, and "1.5" is no integer.
MACROS = r"""
CREATE MACRO as_string(x) AS CASE
    WHEN typeof(x) = 'DOUBLE' OR typeof(x) LIKE 'DECIMAL%'
        THEN regexp_replace(CAST(x AS VARCHAR), '(\.\d*[1-9])0+$|\.0+$', '\1')
    ELSE CAST(x AS VARCHAR) END;
CREATE MACRO as_int64(x) AS CASE
    WHEN typeof(x) = 'DOUBLE' THEN CAST(round(TRY_CAST(x AS DOUBLE)) AS BIGINT) ELSE CAST(x AS BIGINT) END;
CREATE MACRO safe_int64(x) AS CASE
    WHEN typeof(x) != 'VARCHAR' OR regexp_full_match(CAST(x AS VARCHAR), '\s*[+-]?\d+\s*') THEN try(as_int64(x)) END;
"""

_lock = Lock()
# Each query already uses every thread, so more at once would only add their buffers together.
SESSIONS_AT_ONCE = 2
_turns = Semaphore(SESSIONS_AT_ONCE)
_open: set[Cursor] = set()


@cache
def scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="gapwatch-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@cache
def _database() -> Cursor:
    database = duckdb.connect(
        config={
            # Extensions are downloaded, and local files must never cause a network call.
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "threads": THREADS,
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": str(scratch_folder() / "spill"),
            "enable_external_file_cache": False,
            # It turns each COUNT(DISTINCT) into a join, which is slower with as many keys as our queries group by.
            "disabled_optimizers": "distinct_aggregate_rewrite",
        }
    )
    database.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL ieee_floating_point_ops = false")
    database.execute(MACROS)
    atexit.register(_stop_queries)
    return database


def _stop_queries() -> None:
    """Interrupt any query that is still running at exit.

    A thread that is still inside DuckDB when Python exits, as after a deadline, would abort the process.
    """
    for _ in range(SESSIONS_AT_ONCE):
        while not _turns.acquire(timeout=0.01):
            with _lock:
                for cursor in _open:
                    cursor.interrupt()


@contextmanager
def session() -> Iterator[Cursor]:
    """A cursor of this thread's own. Its temporary tables end with it. Sessions must not be nested."""
    with _turns:
        with _lock:
            _open.add(cursor := _database().cursor())
        try:
            cursor.execute("SET enable_progress_bar = false")
            yield cursor
        except RuntimeError as error:
            # This is how DuckDB reports Ctrl-C.
            if str(error) == "Query interrupted":
                raise KeyboardInterrupt from None
            raise
        finally:
            with _lock:
                _open.remove(cursor)
            cursor.close()


@contextmanager
def single_threaded(cursor: Cursor) -> Iterator[None]:
    """Make DuckDB use one thread for a while.

    It is for writing wide rows, of which each thread would hold its own batch. It slows other sessions meanwhile.
    """
    cursor.execute("SET threads = 1")
    try:
        yield
    finally:
        cursor.execute(f"SET threads = {THREADS}")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def string(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"
