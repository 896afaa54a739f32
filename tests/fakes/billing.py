"""The bytes that BigQuery would process for a statement: the whole of each leaf column that it names."""

from dataclasses import replace
from functools import cache

from sqlglot import exp

from gapwatch.warehouse.local.database import quoted, session
from gapwatch.warehouse.local.dialect import parse, to_duckdb
from gapwatch.warehouse.local.plan import SUFFIX, QueryPlan

FIXED_BYTES = {"BOOL": 1, "NUMERIC": 16}


def bytes_by_table(sql, tables_of):
    tree = parse(sql)
    if not isinstance(tree, exp.Query):
        return {}
    plan = QueryPlan(tree, tables_of)
    # Unnesting an array bills only the fields that are then used.
    unnested = {array.name.lower() for unnest in tree.find_all(exp.Unnest) for array in unnest.expressions}
    sizes = {}
    for node, reads in plan.reads:
        for read in reads:
            if read.suffix is None or _survives_pruning(node, read.suffix):
                leaves = replace(read.used, whole=read.used.whole - unnested)
                sizes[read.table_id] = max(sizes.get(read.table_id, 0), _size(read.table, leaves))
    return sizes


def _survives_pruning(node, suffix):
    """Only constant conditions on the suffix keep a table from being read."""
    where = node.parent_select.args.get("where")
    conditions = (where.this.flatten() if isinstance(where.this, exp.And) else [where.this]) if where else []
    constant = [
        condition
        for condition in conditions
        if {column.name.upper() for column in condition.find_all(exp.Column)} == {SUFFIX}
        and not condition.find(exp.Select)
    ]
    if not constant:
        return True
    source = exp.select(exp.convert(suffix).as_(SUFFIX)).subquery(node.alias or "t")
    with session() as cursor:
        return bool(cursor.execute(to_duckdb(exp.select("1").from_(source).where(*constant).copy())).fetchall())


@cache
def _size(table, used):
    with session() as cursor:
        columns = [
            column
            for column in used.narrow(table.columns(cursor))
            if used.needs_whole(column) or column.name.lower() in used.names
        ]
        total = " + ".join(_bytes(quoted(column.name), column) for column in columns) or "0"
        return cursor.execute(f"SELECT coalesce(sum({total}), 0) FROM ({table.select(cursor, used)})").fetchone()[0]


def _bytes(value, column):
    if column.repeated:
        each = f"one_{column.name}"
        return f"coalesce(list_sum([{_bytes(each, replace(column, repeated=False))} FOR {each} IN {value}]), 0)"
    if column.fields:
        return " + ".join(_bytes(f"{value}.{quoted(field.name)}", field) for field in column.fields)
    if column.type == "STRING":
        return f"coalesce(2 + strlen(CAST({value} AS VARCHAR)), 0)"
    return f"if({value} IS NULL, 0, {FIXED_BYTES.get(column.type, 8)})"
