"""The cache: what is costly to read again, in a file of its own. It can be deleted, and its failures stop nothing."""

import logging
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Lock

from gapwatch.config.root import NO_STATE, Config
from gapwatch.core.errors import GapwatchError
from gapwatch.core.files.writing import keep_from_others
from gapwatch.state.errors import is_damage
from gapwatch.state.store import connect_existing, is_remote

CACHE_OBJECT = "cache.db"
KEEP_SECONDS = 45 * 86400
SCHEMA = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS entries (
    source TEXT NOT NULL, key TEXT NOT NULL, version TEXT NOT NULL, saved_at REAL NOT NULL, content BLOB NOT NULL,
    PRIMARY KEY (source, key)
);
"""

# A version, which the caller compares to tell whether the entry is still good, and the content.
Entry = tuple[str, bytes]
_Changes = dict[str, dict[str, Entry]]

log = logging.getLogger("gapwatch")


class _PackedEntries(Mapping[str, Entry]):
    """Entries that stay packed until they are asked for, as most checks need few. A damaged one is absent."""

    def __init__(self, packed: Mapping[str, Entry]) -> None:
        self._packed = packed

    def __getitem__(self, key: str) -> Entry:
        version, content = self._packed[key]
        try:
            return version, zlib.decompress(content)
        except (zlib.error, TypeError):
            raise KeyError(key) from None

    def __iter__(self) -> Iterator[str]:
        return (key for key in self._packed if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Cache:
    """Cached entries, by source and key. Any thread may use it; one that outlives `open_cache` does no harm."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._lock = Lock()
        self._changes: _Changes = {}
        self.is_damaged = False

    def load(self, source: str) -> Mapping[str, Entry]:
        with self._lock:
            return _PackedEntries(self._stored(source) | self._changes.get(source, {}))

    def save(self, source: str, entries: Mapping[str, Entry]) -> None:
        """Add or replace these entries, and keep the source's others."""
        packed = {key: (version, zlib.compress(content, 1)) for key, (version, content) in entries.items()}
        with self._lock:
            stored = self._stored(source) | self._changes.get(source, {})
            if changed := {key: entry for key, entry in packed.items() if stored.get(key) != entry}:
                self._changes.setdefault(source, {}).update(changed)

    def close(self) -> _Changes:
        with self._lock:
            self._db.close()
            changes, self._changes = self._changes, {}
        return changes

    def _stored(self, source: str) -> dict[str, Entry]:
        try:
            rows = self._db.execute("SELECT key, version, content FROM entries WHERE source = ?", (source,))
            return {key: (version, content) for key, version, content in rows}
        except sqlite3.Error as error:
            self.is_damaged |= is_damage(error)
            return {}


@contextmanager
def open_cache(config: Config, *, read_only: bool = False) -> Iterator[Cache]:
    """Open the cache that lies beside the state.

    What was saved is written on leaving the block, merged with whatever other runs wrote meanwhile.
    """
    place = _Object(config) if is_remote(config) else _File(Path(f"{config.state}.cache"))
    db = _in_memory(None)
    if config.state != NO_STATE:
        with suppress(sqlite3.Error, GapwatchError):
            db = place.connect()
    cache = Cache(db)
    try:
        yield cache
    finally:
        changes = cache.close()
        if changes and not read_only and config.state != NO_STATE:
            try:
                _write_back(place, changes, afresh=cache.is_damaged)
            except (sqlite3.Error, OSError, GapwatchError) as error:
                log.warning("The cache was not saved, so the next run will query the same days again: %s", error)


class _File:
    """A cache in a local file."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def connect(self) -> sqlite3.Connection:
        return connect_existing(self._path)

    def write(self, changes: _Changes, *, afresh: bool) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if afresh:
            self._path.unlink(missing_ok=True)
        self._path.touch(0o600)
        keep_from_others(self._path)
        with closing(sqlite3.connect(self._path)) as db:
            _apply(db, changes)


class _Object:
    """A cache in Cloud Storage."""

    def __init__(self, config: Config) -> None:
        from gapwatch.state.cloud_storage import Folder, StoredObject

        self._folder = Folder(config.state, config.endpoints.storage)
        self._stored = StoredObject()

    def connect(self) -> sqlite3.Connection:
        self._stored = self._folder.read(CACHE_OBJECT)
        return _in_memory(self._stored.content)

    def write(self, changes: _Changes, *, afresh: bool) -> None:
        for _ in range(3):
            with closing(_in_memory(None if afresh else self._stored.content)) as db:
                _apply(db, changes)
                if self._folder.write(CACHE_OBJECT, db.serialize(), self._stored.generation):
                    return
            self._stored = self._folder.read(CACHE_OBJECT)


def _write_back(place: _File | _Object, changes: _Changes, *, afresh: bool) -> None:
    try:
        place.write(changes, afresh=afresh)
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        place.write(changes, afresh=True)


def _in_memory(content: bytes | None) -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False)
    if content:
        db.deserialize(content)
    return db


def _apply(db: sqlite3.Connection, changes: _Changes) -> None:
    now = time.time()
    db.executescript(SCHEMA)
    with db:
        db.execute("DELETE FROM entries WHERE saved_at < ?", (now - KEEP_SECONDS,))
        db.executemany(
            "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)",
            (
                (source, key, version, now, content)
                for source, entries in changes.items()
                for key, (version, content) in entries.items()
            ),
        )
