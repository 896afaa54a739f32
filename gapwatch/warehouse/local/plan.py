"""A GoogleSQL statement with each table's name bound to its files."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sqlglot import exp

from gapwatch.core.errors import NotFoundError
from gapwatch.warehouse.local.columns import NamesInQuery
from gapwatch.warehouse.local.database import Cursor, string
from gapwatch.warehouse.local.datasets import View
from gapwatch.warehouse.local.dialect import Node, names_in, parse, to_duckdb
from gapwatch.warehouse.local.tables import FileTable, select_together
from gapwatch.warehouse.protocol import InvalidQueryError

TablesOf = Callable[[str], Mapping[str, FileTable | View]]
SUFFIX = "_TABLE_SUFFIX"


@dataclass(frozen=True)
class TableRead:
    """One table that a statement reads. `suffix` is set when a wildcard matched it."""

    table_id: str
    table: FileTable
    used: NamesInQuery
    suffix: str | None

    def select(self, cursor: Cursor) -> str:
        sql = self.table.select(cursor, self.used)
        return sql if self.suffix is None else f"SELECT *, {string(self.suffix)} AS {SUFFIX} FROM ({sql})"


def table_id_of(node: exp.Table) -> str:
    return ".".join(part.name for part in node.parts)


def find(tables_of: TablesOf, table_id: str) -> FileTable | View:
    dataset, _, name = table_id.rpartition(".")
    if name not in (tables := tables_of(dataset)):
        raise NotFoundError(f"There is no table {table_id}.", "Check that its file is still there.")
    return tables[name]


class QueryPlan:
    """A statement with the files behind each of its tables, ready to become DuckDB's SQL."""

    def __init__(self, tree: Node, tables_of: TablesOf) -> None:
        self._tree = tree
        self._tables_of = tables_of
        self._inline_views(tree)
        used = names_in(tree)
        self.reads = [(node, self._reads(node, used)) for node in _stored_tables(tree)]

    def to_duckdb(self, cursor: Cursor) -> str:
        for node, reads in self.reads:
            matched = {read.suffix: read.table for read in reads if read.suffix is not None}
            union = select_together(matched, SUFFIX, cursor, reads[0].used) if len(matched) > 1 else None
            union = union or " UNION ALL BY NAME ".join(f"({read.select(cursor)})" for read in reads)
            if reads[0].suffix is not None:
                for star in _stars_over(node):
                    star.append("except_", exp.column(SUFFIX))
            _substitute(node, exp.Var(this=union))
        return to_duckdb(self._tree)

    def _inline_views(self, tree: Node) -> None:
        for node in _stored_tables(tree):
            if not node.name.endswith("*") and isinstance(view := find(self._tables_of, table_id_of(node)), View):
                self._inline_views(_substitute(node, parse(view.sql)))

    def _reads(self, node: exp.Table, used: NamesInQuery) -> list[TableRead]:
        if _stars_over(node) or node.alias_or_name.lower() in used.whole:
            used = NamesInQuery()
        dataset, _, name = table_id_of(node).rpartition(".")
        prefix, is_wildcard = name.removesuffix("*"), name.endswith("*")
        reads = []
        for other, table in sorted(self._tables_of(dataset).items()):
            if other == name or (is_wildcard and other.startswith(prefix)):
                if isinstance(table, View):
                    raise InvalidQueryError(f"Views cannot be queried through a prefix, and {name} matches {other}.")
                suffix = other.removeprefix(prefix) if is_wildcard else None
                reads.append(TableRead(f"{dataset}.{other}", table, used, suffix))
        if not reads:
            raise NotFoundError(f"{dataset}.{name} does not match any table.")
        listed = _suffixes_listed(node)
        return [read for read in reads if read.suffix in listed] or reads


def _suffixes_listed(node: exp.Table) -> set[str]:
    """The suffixes in the table's condition `_TABLE_SUFFIX IN (…)`, if it has one. Other tables need not be opened."""
    where = node.parent_select and node.parent_select.args.get("where")
    conditions = (where.this.flatten() if isinstance(where.this, exp.And) else [where.this]) if where else []
    for condition in conditions:
        if isinstance(condition, exp.In) and condition.this.name.upper() == SUFFIX:
            return {text.name for text in condition.expressions if text.is_string}
    return set()


def _stored_tables(tree: Node) -> list[exp.Table]:
    return [node for node in tree.find_all(exp.Table) if node.catalog]


def _stars_over(node: exp.Table) -> list[exp.Star]:
    selected = node.parent_select.expressions if node.parent_select else []
    return [item for item in selected if isinstance(item, exp.Star)]


def _substitute(node: exp.Table, query: Node) -> Node:
    alias = exp.TableAlias(this=exp.to_identifier(node.alias_or_name, quoted=True))
    subquery = exp.Subquery(this=query, alias=alias)
    node.replace(subquery)
    return subquery
