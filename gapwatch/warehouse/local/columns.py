"""Converting between DuckDB's types and BigQuery's, and from a file's columns to those that a query expects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import duckdb

from gapwatch.warehouse.local.database import quoted, string
from gapwatch.warehouse.table import Column

DUCKDB_TYPES = {
    "STRING": "VARCHAR",
    "INT64": "BIGINT",
    "FLOAT64": "DOUBLE",
    "NUMERIC": "DECIMAL(38, 9)",
    "BOOL": "BOOLEAN",
    "BYTES": "BLOB",
    "TIMESTAMP": "TIMESTAMPTZ",
    "DATETIME": "TIMESTAMP",
    "DATE": "DATE",
    "TIME": "TIME",
}
GOOGLESQL_TYPES = {
    "float": "FLOAT64",
    "double": "FLOAT64",
    "decimal": "NUMERIC",
    "boolean": "BOOL",
    "blob": "BYTES",
    "timestamp with time zone": "TIMESTAMP",
    "date": "DATE",
    "time": "TIME",
}
# A data frame library turns GA4's text and numbers into real dates and times. These turn them back.
RESTORED = {
    ("DATE", "STRING"): "strftime({}, '%Y%m%d')",
    ("DATETIME", "STRING"): "strftime({}, '%Y%m%d')",
    ("DATETIME", "INT64"): "epoch_us({})",
    ("TIMESTAMP", "INT64"): "epoch_us({})",
    ("BYTES", "STRING"): "decode({})",
}


def _column(name: str, kind: Any) -> Column:
    if kind.id == "list":
        return replace(_column(name, kind.children[0][1]), repeated=True)
    if kind.id == "struct":
        return Column(name, "STRUCT", fields=tuple(_column(*child) for child in kind.children))
    if kind.id.endswith(("int", "integer")):
        return Column(name, "INT64")
    return Column(name, GOOGLESQL_TYPES.get(kind.id, "DATETIME" if kind.id.startswith("timestamp") else "STRING"))


def columns_of(result: duckdb.DuckDBPyRelation | duckdb.DuckDBPyConnection) -> tuple[Column, ...]:
    return tuple(_column(name, kind) for name, kind, *_ in result.description or ())


def duckdb_type(column: Column) -> str:
    fields = ", ".join(f"{quoted(field.name)} {duckdb_type(field)}" for field in column.fields)
    return (f"STRUCT({fields})" if fields else DUCKDB_TYPES[column.type]) + "[]" * column.repeated


def reader_columns(columns: Iterable[Column]) -> str:
    """The `columns` option of DuckDB's readers, which cast quoted numbers and give NULL for absent fields."""
    return "columns = {" + ", ".join(f"{string(c.name)}: {string(duckdb_type(c))}" for c in columns) + "}"


@dataclass(frozen=True)
class NamesInQuery:
    """The lower-case names in a query. Those in `whole` end a path, so all their fields are needed; "*" is all."""

    names: frozenset[str] = frozenset()
    whole: frozenset[str] = frozenset({"*"})

    def needs_whole(self, column: Column) -> bool:
        return "*" in self.whole or column.name.lower() in self.whole

    def narrow(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """The columns and fields that the query could read, and at least one, so that rows can be counted."""
        needed = tuple(
            column
            if self.needs_whole(column) or not column.fields
            else replace(column, fields=self.narrow(column.fields))
            for column in columns
            if self.needs_whole(column) or column.name.lower() in self.names
        )
        return needed or tuple(columns[:1])


def conformed(wanted: Sequence[Column], found: Sequence[Column], used: NamesInQuery, record: str = "") -> list[str]:
    """An expression for each wanted column: NULL if it is not found, and cast if its type differs."""
    by_name = {column.name.lower(): column for column in found}
    return [_conform(record + quoted(column.name), column, by_name.get(column.name), used) for column in wanted]


def _conform(value: str, wanted: Column, found: Column | None, used: NamesInQuery) -> str:
    if found is None:
        return f"CAST(NULL AS {duckdb_type(wanted)})"
    if not (wanted.fields and found.fields and wanted.repeated == found.repeated):
        return f"CAST({RESTORED.get((found.type, wanted.type), '{}').format(value)} AS {duckdb_type(wanted)})"
    if wanted == found:
        return value
    if wanted.repeated and _differs_only_in_fields(wanted, found):
        # A cast leaves the elements where they are, and rebuilding them takes as long as reading them.
        return f"CAST({value} AS {duckdb_type(wanted)})"
    record = f"each_{wanted.name}" if wanted.repeated else value
    fields = zip(wanted.fields, conformed(wanted.fields, found.fields, used, f"{record}."), strict=True)
    packed = "{" + ", ".join(f"{string(field.name)}: {sql}" for field, sql in fields) + "}"
    if wanted.repeated:
        return f"list_transform({value}, lambda {record}: {packed})"
    # Testing a record for NULL reads all of it, so that is done only for a query that could tell.
    return f"CASE WHEN {value} IS NOT NULL THEN {packed} END" if used.needs_whole(wanted) else packed


def _differs_only_in_fields(wanted: Column, found: Column) -> bool:
    """Whether two records have some fields in common, and those are of the same types."""
    if (wanted.type, wanted.repeated) != (found.type, found.repeated):
        return False
    by_name = {field.name.lower(): field for field in found.fields}
    common = [_differs_only_in_fields(field, by_name[field.name]) for field in wanted.fields if field.name in by_name]
    return not wanted.fields or (any(common) and all(common))
