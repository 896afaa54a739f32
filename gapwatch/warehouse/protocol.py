"""What gapwatch needs of a warehouse."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from gapwatch.core.errors import GapwatchError
from gapwatch.warehouse.table import Column, Table

Row = dict[str, Any]
# After any comments and brackets. In GoogleSQL, nothing that writes can follow WITH.
READ_ONLY = re.compile(r"(?:[\s(]|(?:--|#)[^\n]*+|/\*.*?\*/)*+(?:SELECT|WITH)\b", re.IGNORECASE | re.DOTALL)


class InvalidQueryError(GapwatchError):
    """The warehouse was reached, and refused the SQL itself."""


class TooManyBytesError(GapwatchError):
    """The query would bill more than the cap, so it was not run, and cost nothing."""


class TableChangedError(GapwatchError):
    """Another run has written the table since this one read it, or is writing it now."""

    def __init__(self, table: str, fix: str = "Run this again.") -> None:
        super().__init__(f"Another run changed {table} meanwhile, or is changing it, so this one stopped.", fix)


@dataclass(frozen=True)
class Expected:
    """A table as a run read it, or None if it was not there. A write that expects it fails if it has changed."""

    table: Table | None
    # Who is writing, in lower-case letters and digits. One writer's runs must take turns by themselves.
    writer: str


@dataclass(frozen=True)
class Query:
    """GoogleSQL that is ready to paste into the console: values are escaped literals, so there are no parameters."""

    # The template's name, which labels the job.
    name: str
    sql: str

    @property
    def is_read_only(self) -> bool:
        return bool(READ_ONLY.match(self.sql))


@dataclass
class Usage:
    """What a warehouse has been asked so far."""

    queries: list[Query] = field(default_factory=list)
    bytes_processed: int = 0
    # With BigQuery's minimum for each table applied.
    bytes_billed: int = 0

    def add(self, other: "Usage") -> None:
        self.queries += other.queries
        self.bytes_processed += other.bytes_processed
        self.bytes_billed += other.bytes_billed


class Warehouse(Protocol):
    """A place that holds tables and runs GoogleSQL: BigQuery, or local files.

    Calls to a service end within a deadline. Failures are GapwatchError, and NotFoundError for what does not exist.

    Datasets are `project.dataset`, and tables `project.dataset.table`.
    """

    usage: Usage
    # Whether its queries run in this machine's memory.
    is_local: bool

    def list_tables(self, dataset: str) -> list[Table]: ...

    def describe(self, table_id: str) -> Table: ...

    def location(self, dataset: str) -> str | None: ...

    def query(self, query: Query) -> Iterator[Row]:
        """Run the query now, and page through its rows as they are read. TIMESTAMP values are aware datetimes."""
        ...

    def dry_run(self, query: Query) -> Usage:
        """Validate the query and price it, without running it."""
        ...

    def create_dataset(self, dataset: str, location: str | None) -> None:
        """Create the dataset, unless it exists."""
        ...

    def replace_table(
        self,
        table_id: str,
        columns: Sequence[Column],
        rows: Iterable[Row],
        labels: Mapping[str, str],
        expected: Expected | None = None,
    ) -> None:
        """Create or overwrite the table in one step: a failure leaves it as it was."""
        ...

    def append_rows(
        self,
        table_id: str,
        columns: Sequence[Column],
        rows: Iterable[Row],
        labels: Mapping[str, str],
        expected: Expected | None = None,
    ) -> None:
        """Add all of the rows or none, creating the table if need be."""
        ...
