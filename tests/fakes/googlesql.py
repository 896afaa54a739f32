"""ZetaSQL, Google's own implementation of GoogleSQL, as the judge of our SQL. It stands in for a live BigQuery.

rows = assert_same_rows(query, warehouse)      # a SELECT, on a local warehouse or a FakeBigQuery
assert_valid(query, tables={id: columns})      # any statement; events tables need not be given
"""

import math
import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache

import wasmtime
from zetasql import types
from zetasql.api import Analyzer, TypeFactory
from zetasql.core import wasm_client
from zetasql.core.local_service import ZetaSqlLocalService, local_service_pb2

from gapwatch.core.time import EPOCH, from_micros, to_micros
from gapwatch.warehouse.bigquery.client import TABLE_IN_SQL
from gapwatch.warehouse.ga4_schema import EVENT_COLUMNS
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.table import Column

SUFFIX = Column("_TABLE_SUFFIX", "STRING")
EVENTS_TABLE = re.compile(r".*\.events_(intraday_|fresh_)?(\d{8}|\d*\*)")
# A DATETIME is packed from the second up to the year, in fields of this many bits.
DATETIME_BITS = (("second", 6), ("minute", 6), ("hour", 5), ("day", 5), ("month", 4), ("year", 14))


def assert_valid(query, warehouse=None, tables=None):
    """Tables have the columns that `tables` gives, else the GA4 schema if named like it, else the warehouse's."""
    schemas = {}
    for table_id in _table_ids(query):
        if table_id in (tables or {}):
            schemas[table_id] = tables[table_id]
        elif EVENTS_TABLE.fullmatch(table_id):
            schemas[table_id] = EVENT_COLUMNS + (SUFFIX,) * table_id.endswith("*")
        elif not re.search(rf"CREATE[\w\s]+`{re.escape(table_id)}`", query.sql):
            schemas[table_id] = _contents(warehouse, table_id)[0]
    _service()
    Analyzer(_options(), _catalog(schemas)).analyze_statement(query.sql)


def assert_same_rows(query, warehouse):
    """ZetaSQL must accept the query and give the local engine's rows, in any order. Returns the local engine's."""
    columns, rows = _local(warehouse).run(query)
    expected = evaluate(query, warehouse)
    ours, theirs = (sorted(map(_comparable, side), key=repr) for side in (rows, expected))
    assert ours == theirs, f"{query.name}:\nDuckDB  {ours}\nZetaSQL {theirs}"
    return [{column.name: value for column, value in zip(columns, row, strict=True)} for row in rows]


def evaluate(query, warehouse):
    """ZetaSQL's rows, as tuples."""
    contents = {table_id: _contents(warehouse, table_id) for table_id in _table_ids(query)}
    catalog = _catalog({table_id: columns for table_id, (columns, _) in contents.items()})
    request = types.EvaluateQueryRequest(sql=query.sql, options=_options(), simple_catalog=catalog).to_proto()
    for table_id, (columns, rows) in contents.items():
        data = request.table_content[table_id].table_data
        data.SetInParent()
        for row in rows:
            cells = data.row.add().cell
            for column, value in zip(columns, row, strict=True):
                _encode(cells.add(), column, value, column.repeated)
    reply = _service().wasm_client.call_grpc_func(
        "ZetaSqlLocalService_EvaluateQuery", request, local_service_pb2.EvaluateQueryResponse
    )
    return [tuple(map(_decode, row.cell)) for row in reply.content.table_data.row]


@cache
def _service():
    """Compiling the WebAssembly takes half a minute, and loading it from wasmtime's disk cache a second."""

    def cached_config():
        config = wasmtime.Config()
        config.cache = True
        return config

    wasm_client.Config = cached_config
    return ZetaSqlLocalService.get_instance()


@cache
def _options():
    _service()
    language = types.LanguageOptions.maximum_features()
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
    language.reserved_keywords = ["QUALIFY"]
    return types.AnalyzerOptions(language_options=language, default_timezone="UTC")


def _local(warehouse):
    return getattr(warehouse, "warehouse", warehouse)


def _table_ids(query):
    return sorted(set(map(".".join, TABLE_IN_SQL.findall(query.sql))))


def _contents(warehouse, table_id):
    suffix = f", {SUFFIX.name}" if table_id.endswith("*") else ""
    return _local(warehouse).run(Query("contents", f"SELECT *{suffix} FROM `{table_id}`"))


def _catalog(schemas):
    tables = [
        types.SimpleTable(name=table_id, column=list(map(_column, columns))) for table_id, columns in schemas.items()
    ]
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=_options().language_options)
    return types.SimpleCatalog(name="catalog", table=tables, builtin_function_options=functions)


@cache
def _column(column):
    is_pseudo = column.name in (SUFFIX.name, "_PARTITIONTIME")
    return types.SimpleColumn(name=column.name, type=_type(column), is_pseudo_column=is_pseudo, is_writable_column=True)


def _type(column):
    if column.fields:
        kind = TypeFactory.create_struct_type([(field.name, _type(field)) for field in column.fields])
    else:
        kind = types.Type(type_kind=types.TypeKind[f"TYPE_{column.type.replace('FLOAT64', 'DOUBLE')}"])
    return TypeFactory.create_array_type(kind) if column.repeated else kind


def _encode(cell, column, value, repeated=False):
    if repeated:
        # BigQuery stores a NULL array as an empty one.
        cell.array_value.SetInParent()
        for item in value or ():
            _encode(cell.array_value.element.add(), column, item)
    elif value is None:
        return
    elif column.fields:
        for field, item in zip(column.fields, value.values(), strict=True):
            _encode(cell.struct_value.field.add(), field, item, field.repeated)
    elif column.type == "TIMESTAMP":
        cell.timestamp_value.FromMicroseconds(to_micros(value))
    elif column.type == "DATE":
        cell.date_value = (value - EPOCH.date()).days
    elif column.type == "DATETIME":
        packed = 0
        for name, bits in reversed(DATETIME_BITS):
            packed = packed << bits | getattr(value, name)
        cell.datetime_value.bit_field_datetime_seconds = packed
        cell.datetime_value.nanos = value.microsecond * 1000
    elif column.type == "NUMERIC":
        cell.numeric_value = int(value * 10**9).to_bytes(16, "little", signed=True)
    else:
        setattr(cell, f"{column.type.replace('FLOAT64', 'DOUBLE').lower()}_value", value)


def _decode(cell):
    kind = cell.WhichOneof("value")
    value = getattr(cell, kind) if kind else None
    match kind:
        case "array_value":
            return list(map(_decode, value.element))
        case "struct_value":
            return tuple(map(_decode, value.field))
        case "timestamp_value":
            return from_micros(value.ToMicroseconds())
        case "date_value":
            return EPOCH.date() + timedelta(days=value)
        case "numeric_value":
            return Decimal(int.from_bytes(value, "little", signed=True)) / 10**9
        case "datetime_value":
            packed, parts = value.bit_field_datetime_seconds, {}
            for name, bits in DATETIME_BITS:
                packed, parts[name] = divmod(packed, 1 << bits)
            return datetime(**parts, microsecond=value.nanos // 1000)  # noqa: DTZ001
    return value


def _comparable(value):
    """Tagged with its type, so that 1 is not 1.0 and a date is not a time."""
    match value:
        case dict():
            return _comparable(tuple(value.values()))
        case tuple():
            return tuple(map(_comparable, value))
        case list():
            # BigQuery returns a NULL array as an empty one.
            return list(map(_comparable, value)) or None
        case float():
            return f"float {value + 0.0:.10g}" if math.isfinite(value) else repr(value)
        case Decimal():
            return f"numeric {value.normalize():f}"
        case date():
            return f"time {value.isoformat()}"
    return value
