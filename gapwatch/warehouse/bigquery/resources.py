"""Converting between the BigQuery client's objects and ours."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from google.cloud.bigquery import DatasetReference, SchemaField, TableReference
from google.cloud.bigquery import Table as TableResource
from google.cloud.bigquery.table import TableListItem

from gapwatch.core.time import EPOCH, from_micros
from gapwatch.warehouse.protocol import Row
from gapwatch.warehouse.table import Column, Table

# The API still uses legacy SQL's names.
GOOGLESQL_TYPES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}
API_TYPES = {ours: theirs for theirs, ours in GOOGLESQL_TYPES.items()}
VIEW_TYPES = ("VIEW", "MATERIALIZED_VIEW")


def project_of(resource_id: str) -> str:
    """The project of a dataset or table. It may be scoped by a domain, as in example.com:shop."""
    domain, colon, rest = resource_id.rpartition(":")
    return domain + colon + rest.partition(".")[0]


def dataset_reference(dataset: str) -> DatasetReference:
    return DatasetReference(*dataset.rsplit(".", 1))


def table_reference(table_id: str) -> TableReference:
    dataset, _, name = table_id.rpartition(".")
    return TableReference(dataset_reference(dataset), name)


def label_value(text: str) -> str:
    return re.sub(r"[^a-z0-9_-]", "_", text.lower())[:63]


def schema_of(columns: Iterable[Column]) -> list[SchemaField]:
    return [
        SchemaField(
            column.name,
            API_TYPES.get(column.type, column.type),
            "REPEATED" if column.repeated else "NULLABLE",
            fields=schema_of(column.fields),
        )
        for column in columns
    ]


def columns_of(schema: Iterable[SchemaField]) -> tuple[Column, ...]:
    return tuple(
        Column(
            field.name,
            GOOGLESQL_TYPES.get(field.field_type, field.field_type),
            field.mode == "REPEATED",
            columns_of(field.fields),
        )
        for field in schema
    )


def listed(dataset: str, item: TableListItem) -> Table:
    return Table(f"{dataset}.{item.table_id}", item.created or EPOCH, item.table_type in VIEW_TYPES)


def described(table_id: str, table: TableResource) -> Table:
    partitioning = table.time_partitioning
    return Table(
        table_id,
        table.created or EPOCH,
        table.table_type in VIEW_TYPES,
        modified_at=table.modified,
        rows=table.num_rows,
        is_streaming=table.streaming_buffer is not None,
        columns=columns_of(table.schema),
        partition_column=(partitioning.field or "_PARTITIONTIME") if partitioning else None,
        labels=dict(table.labels),
    )


def _timestamp(text: str) -> datetime:
    """Read a TIMESTAMP cell.

    The client asks for microseconds. Emulators may send the API's older form: seconds, with a point.
    """
    return from_micros(int(Decimal(text) * 10**6) if "." in text else int(text))


PARSERS: dict[str, Callable[[Any], Any]] = {
    "INT64": int,
    "FLOAT64": float,
    "NUMERIC": Decimal,
    "BIGNUMERIC": Decimal,
    "BOOL": lambda text: str(text).lower() == "true",
    "BYTES": b64decode,
    "TIMESTAMP": _timestamp,
    "DATETIME": datetime.fromisoformat,
    "DATE": date.fromisoformat,
    "TIME": time.fromisoformat,
}


def _parser(column: Column) -> Callable[[Any], Any]:
    parse = row_decoder(column.fields) if column.fields else PARSERS.get(column.type, str)
    return (lambda cells: [parse(cell["v"]) for cell in cells]) if column.repeated else parse


def row_decoder(columns: Iterable[Column]) -> Callable[[Any], Row]:
    """A function that decodes the API's rows.

    It works out each column's parser once. The client does it for every cell, which is several times slower.
    """
    parsers = [(column.name, _parser(column)) for column in columns]
    return lambda row: {
        name: None if cell["v"] is None else parse(cell["v"])
        for (name, parse), cell in zip(parsers, row["f"], strict=True)
    }
