"""The warehouse protocol, on local files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
from sqlglot import exp
from sqlglot.errors import SqlglotError

from gapwatch.core.errors import GapwatchError, NotFoundError
from gapwatch.warehouse.local import writes
from gapwatch.warehouse.local.columns import columns_of
from gapwatch.warehouse.local.database import MEMORY_LIMIT, Cursor, session
from gapwatch.warehouse.local.datasets import Dataset, View
from gapwatch.warehouse.local.dialect import parse, to_duckdb
from gapwatch.warehouse.local.files import FileFormat
from gapwatch.warehouse.local.plan import QueryPlan, TableRead, find, table_id_of
from gapwatch.warehouse.local.tables import FileTable
from gapwatch.warehouse.protocol import Expected, InvalidQueryError, Query, Row, TableChangedError, Usage
from gapwatch.warehouse.table import Column, Table

Result = tuple[tuple[Column, ...], list[tuple[Any, ...]]]
# These are about the SQL, so their messages quote no rows.
SQL_ERRORS = (SqlglotError, duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException)
NOT_A_FILES_FAULT = (*SQL_ERRORS, duckdb.InterruptException, duckdb.OutOfMemoryException)


class LocalWarehouse:
    """Runs GoogleSQL on local files, with DuckDB."""

    is_local = True

    def __init__(self, datasets: Mapping[str, Dataset]) -> None:
        self.usage = Usage()
        self._datasets = datasets

    def list_tables(self, dataset: str) -> list[Table]:
        return [_listed(f"{dataset}.{name}", table) for name, table in sorted(self.tables_of(dataset).items())]

    def describe(self, table_id: str) -> Table:
        table = find(self.tables_of, table_id)
        if isinstance(table, View):
            return _listed(table_id, table)
        with session() as cursor:
            return table.describe(table_id, cursor)

    def location(self, dataset: str) -> None:
        return None

    def query(self, query: Query) -> Iterator[Row]:
        self.usage.queries.append(query)
        columns, rows = self.run(query)
        names = [column.name for column in columns]
        # Each row is let go as it is read, so that a large result is never held twice.
        rows.reverse()
        return (dict(zip(names, rows.pop(), strict=True)) for _ in range(len(rows)))

    def dry_run(self, query: Query) -> Usage:
        self.run(query, dry_run=True)
        return Usage([query])

    def create_dataset(self, dataset: str, location: str | None) -> None:
        with writes.writing(folder := self._dataset(dataset).path):
            folder.mkdir(parents=True, exist_ok=True)

    def replace_table(
        self,
        table_id: str,
        columns: Sequence[Column],
        rows: Iterable[Row],
        labels: Mapping[str, str],
        expected: Expected | None = None,
    ) -> None:
        with _explained(f"Writing {table_id}"):
            writes.save_rows(self._file_of(table_id), columns, rows, labels, check=self._check(table_id, expected))

    def append_rows(
        self,
        table_id: str,
        columns: Sequence[Column],
        rows: Iterable[Row],
        labels: Mapping[str, str],
        expected: Expected | None = None,
    ) -> None:
        with _explained(f"Writing {table_id}"):
            writes.save_rows(
                self._file_of(table_id), columns, rows, labels, append=True, check=self._check(table_id, expected)
            )

    def _check(self, table_id: str, expected: Expected | None) -> Callable[[], None] | None:
        def check() -> None:
            file = self._file_of(table_id)
            modified_at = self.describe(table_id).modified_at if file.exists() else None
            if expected and modified_at != (expected.table and expected.table.modified_at):
                raise TableChangedError(str(file))

        return check if expected else None

    def run(self, query: Query, *, dry_run: bool = False) -> Result:
        """Run a statement, and return its columns and rows. The writes, a view and a DELETE, have neither."""
        with _explained(f"The query {query.name}"):
            tree = parse(query.sql)
            if isinstance(tree, exp.Query):
                return self._select(tree, dry_run=dry_run)
            if isinstance(tree, exp.Delete):
                if not dry_run:
                    writes.delete_rows(self._file_of(table_id_of(tree.this)), to_duckdb(tree.args["where"].this))
                return (), []
            if not (isinstance(tree, exp.Create) and tree.kind == "VIEW"):
                raise InvalidQueryError(f"The query {query.name} is of a kind that local files do not take.")
            file = self._file_of(table_id_of(tree.this))
            self._select(tree.expression.copy(), dry_run=True)
            if not dry_run:
                writes.save_view(file, tree.expression.sql("bigquery", pretty=True))
            return (), []

    def _select(self, tree: exp.Query, *, dry_run: bool) -> Result:
        plan = QueryPlan(tree, cache(self.tables_of))
        with session() as cursor:
            try:
                sql = plan.to_duckdb(cursor)
                if dry_run:
                    return columns_of(cursor.sql(sql)), []
                return columns_of(cursor.execute(sql)), cursor.fetchall()
            except (duckdb.Error, UnicodeError) as error:
                if not isinstance(error, NOT_A_FILES_FAULT):
                    _read_each_file([read for _, reads in plan.reads for read in reads], cursor)
                raise

    def tables_of(self, dataset: str) -> Mapping[str, FileTable | View]:
        return self._dataset(dataset).tables()

    def _dataset(self, dataset: str) -> Dataset:
        if dataset not in self._datasets:
            raise NotFoundError(f"{dataset} is not among the local files.", "Use `dataset`, not `path`, for BigQuery.")
        return self._datasets[dataset]

    def _file_of(self, table_id: str) -> Path:
        dataset, _, name = table_id.rpartition(".")
        folder = self._dataset(dataset).path
        if not folder.is_dir():
            raise NotFoundError(f"There is no folder {folder} to hold {table_id}.")
        return folder / f"{name}.parquet"


def _listed(table_id: str, table: FileTable | View) -> Table:
    if isinstance(table, View):
        return replace(FileTable((table.file,)).listed(table_id), is_view=True)
    return table.listed(table_id)


def _read_each_file(reads: list[TableRead], cursor: Cursor) -> None:
    """After a failure, raise for the file at fault, if one is: DuckDB does not always say which."""
    for read in reads:
        for file in read.table.files:
            part = replace(read.table, files=(file,))
            if not file.path.exists():
                raise NotFoundError(f"{file.path} was deleted while it was being read.", "Run the command again.")
            if file.content.kind is not FileFormat.EMPTY:
                with part.blaming():
                    cursor.execute(f"SELECT max(hash(t)) FROM ({part.select(cursor, read.used)}) AS t")


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except SQL_ERRORS as error:
        raise InvalidQueryError(f"{what} is not valid on local files: {str(error).splitlines()[0]}") from error
    except duckdb.OutOfMemoryException as error:
        raise GapwatchError(f"{what} needs over {MEMORY_LIMIT} of memory.", "Ask for fewer days at once.") from error
    except duckdb.Error as error:
        raise GapwatchError(f"{what} failed on local files ({str(error).partition(':')[0]}).") from error
