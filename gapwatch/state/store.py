"""The state: one SQLite database, in a local file or in Cloud Storage, that one run changes at a time."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gapwatch.config.root import NO_STATE, Config
from gapwatch.core.files.writing import keep_from_others, replacing
from gapwatch.state.entries import follow_renames
from gapwatch.state.errors import busy, damaged, is_damage, taken_over, unusable
from gapwatch.state.migrations import new_database, verify_and_migrate

LOCK_WAIT_SECONDS = 120
STATE_OBJECT = "state.db"


@dataclass(frozen=True)
class Store:
    """The open state: its database, and the way to make changes durable."""

    db: sqlite3.Connection
    _upload: Callable[[], None] = lambda: None

    def __post_init__(self) -> None:
        self.db.execute("PRAGMA foreign_keys = ON")

    def persist(self) -> None:
        """Make every change so far durable. Call it before each send: it raises if another run has taken over."""
        self.db.commit()
        self._upload()


@contextmanager
def open_store(config: Config, *, is_verified: bool = False) -> Iterator[Store]:
    """Lock and load the state. Leaving the block persists it; an exception drops what was not yet persisted.

    `is_verified` is for a run that opens it again and again: a local file is then not read through each time.
    """
    open_local = partial(_open_local, is_verified=is_verified)
    opener = _open_copy if config.state == NO_STATE else _open_remote if is_remote(config) else open_local
    with _explained(opener(config), config.state) as store:
        follow_renames(store.db, config)
        yield store
        store.persist()


def read_store(config: Config) -> AbstractContextManager[Store]:
    """A copy in memory, taken with no lock. It may be changed freely, and is then thrown away."""
    return _explained(_open_copy(config), config.state)


def is_remote(config: Config) -> bool:
    return config.state.startswith("gs://")


def connect_existing(path: Path) -> sqlite3.Connection:
    # Not read-only even for readers: whoever comes first after a crash must roll the journal back.
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=30, check_same_thread=False)


@contextmanager
def _open_copy(config: Config) -> Iterator[Store]:
    with closing(_snapshot(config)) as db:
        follow_renames(db, config)
        yield Store(db)


def _snapshot(config: Config) -> sqlite3.Connection:
    if is_remote(config):
        from gapwatch.state.cloud_storage import Folder

        return _load(Folder(config.state, config.endpoints.storage).read(STATE_OBJECT).content, config.state)
    if config.state == NO_STATE or not Path(config.state).exists():
        return new_database()
    copy = sqlite3.connect(":memory:")
    with _connect_whole(Path(config.state)) as file:
        file.backup(copy)
    verify_and_migrate(copy, config.state)
    return copy


def _load(content: bytes | None, where: str) -> sqlite3.Connection:
    if content is None:
        return new_database()
    _require_whole_pages(len(content), where)
    db = sqlite3.connect(":memory:")
    db.deserialize(content)
    verify_and_migrate(db, where)
    return db


@contextmanager
def _connect_whole(path: Path) -> Iterator[sqlite3.Connection]:
    if path.is_dir():
        raise unusable(str(path), "it is a folder")
    with closing(connect_existing(path)) as db:
        # The first read undoes a write that a crash or a full disk left half done.
        db.execute("PRAGMA schema_version").fetchall()
        _require_whole_pages(path.stat().st_size, str(path))
        yield db


def _require_whole_pages(size: int, where: str) -> None:
    # SQLite takes an empty file for a new database, and pads a last page that was cut short.
    if size == 0 or size % 4096:
        raise damaged(where, "it is cut short, or not a database" if size else "it is empty")


@contextmanager
def _open_local(config: Config, *, is_verified: bool) -> Iterator[Store]:
    from filelock import FileLock, Timeout

    path = Path(config.state).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(f"{path}.lock").acquire(timeout=LOCK_WAIT_SECONDS)
    except Timeout:
        raise busy(config.state, LOCK_WAIT_SECONDS) from None
    with held:
        if not path.exists():
            _create(path)
        keep_from_others(path)
        with _connect_whole(path) as db:
            if not is_verified:
                verify_and_migrate(db, config.state)
            yield Store(db)


def _create(path: Path) -> None:
    """Create an empty state. The file appears whole or not at all, so an empty one is always a sign of damage."""
    with closing(new_database()) as db, replacing(path, is_private=True) as draft:
        draft.write_bytes(db.serialize())
        # A journal left by a state that was moved away would be played into the new one.
        Path(f"{path}-journal").unlink(missing_ok=True)


@contextmanager
def _open_remote(config: Config) -> Iterator[Store]:
    from gapwatch.state.cloud_storage import Folder
    from gapwatch.state.lease import Lease

    folder = Folder(config.state, config.endpoints.storage)
    lease = Lease(folder)
    if not lease.acquire(LOCK_WAIT_SECONDS):
        raise busy(config.state, LOCK_WAIT_SECONDS)
    with closing(lease):
        stored = folder.read(STATE_OBJECT)

        def upload() -> None:
            nonlocal stored
            lease.confirm()
            if (content := db.serialize()) != stored.content:
                if not (written := folder.write(STATE_OBJECT, content, stored.generation)):
                    raise taken_over(config.state)
                stored = written

        with closing(_load(stored.content, config.state)) as db:
            yield Store(db, upload)


@contextmanager
def _explained(opening: AbstractContextManager[Store], where: str) -> Iterator[Store]:
    try:
        with ExitStack() as held:
            try:
                store = held.enter_context(opening)
            except OSError as error:
                raise unusable(where, error.strerror or type(error).__name__) from None
            yield store
    except sqlite3.OperationalError as error:
        raise unusable(where, str(error)) from None
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        raise damaged(where, str(error)) from None
