"""The state's schema: the steps in `schema/`, each run once, in order. A released step is never edited.

A step is a SQL script, or a Python module with a `migrate(db)`. Its name starts with the format that it belongs to.
"""

import sqlite3
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from gapwatch.state.errors import damaged, too_new

STEPS = {path.stem: path for path in sorted(Path(__file__).with_name("schema").glob("[0-9][0-9][0-9]_*.*"))}
SCHEMA_VERSION = max(int(name[:3]) for name in STEPS)
APPLIED_STEPS = """CREATE TABLE _sqlite_migrations (
    id INTEGER PRIMARY KEY, migration_set TEXT, name TEXT, applied_at TEXT
)"""


def new_database() -> sqlite3.Connection:
    """An empty state of the newest format, in memory."""
    db = sqlite3.connect(":memory:")
    db.execute(APPLIED_STEPS)
    _migrate(db, set())
    return db


def verify_and_migrate(db: sqlite3.Connection, where: str) -> None:
    """Bring the state to the newest format. Raises, having written nothing, if it is damaged or too new."""
    if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise damaged(where, "it fails SQLite's integrity check")
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = '_sqlite_migrations'").fetchone():
        raise damaged(where, "it is empty, or another program's database")
    applied = {name for (name,) in db.execute("SELECT name FROM _sqlite_migrations")}
    if applied - STEPS.keys() or db.execute("PRAGMA user_version").fetchone()[0] > SCHEMA_VERSION:
        raise too_new(where)
    if STEPS.keys() - applied:
        _migrate(db, applied)


def _migrate(db: sqlite3.Connection, applied: set[str]) -> None:
    """Run the missing steps in one transaction, so that a crash leaves the old format whole."""
    with db:
        db.execute("BEGIN")
        for name, path in STEPS.items():
            if name in applied:
                continue
            if path.suffix == ".sql":
                _run_script(db, path.read_text(encoding="utf-8"))
            else:
                import_module(f"gapwatch.state.schema.{name}").migrate(db)
            db.execute(
                "INSERT INTO _sqlite_migrations (migration_set, name, applied_at) VALUES ('gapwatch', ?, ?)",
                (name, str(datetime.now(UTC))),
            )
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _run_script(db: sqlite3.Connection, script: str) -> None:
    """Run each statement in turn. `executescript` would commit first."""
    statement = ""
    for piece in script.split(";"):
        statement += f"{piece};"
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
