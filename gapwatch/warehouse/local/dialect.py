"""GoogleSQL as DuckDB's SQL. sqlglot does most of it; each fix here is a place where the answer would differ."""

import re
from collections.abc import Callable
from typing import Any

import sqlglot
from sqlglot import exp

from gapwatch.warehouse.local.columns import NamesInQuery

Node = exp.Expr
TAKE_A_ZONE = (exp.Datetime, exp.CurrentDate, exp.CurrentDatetime)
FIXED_OFFSET = re.compile(r"[+-]\d\d:\d\d")


def parse(sql: str) -> Node:
    return sqlglot.parse_one(sql, "bigquery")


def to_duckdb(tree: Node) -> str:
    """The statement as DuckDB's SQL. The tree is changed on the way."""
    for node in reversed(list(tree.dfs())):
        if (fix := FIXES.get(type(node))) and node.parent:
            parent, key, index = node.parent, node.arg_key, node.index
            if (fixed := fix(node)) is not None:
                parent.set(str(key), fixed, index)
    return tree.sql("duckdb", copy=False, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)


def names_in(tree: Node) -> NamesInQuery:
    ends = [node for node in tree.find_all(exp.Column, exp.Dot) if not _goes_on(node)]
    whole = {_last_name(node).lower() for node in ends}
    whole |= {key.name.lower() for join in tree.find_all(exp.Join) for key in join.args.get("using") or ()}
    return NamesInQuery(frozenset(node.name.lower() for node in tree.find_all(exp.Identifier)), frozenset(whole))


def _goes_on(path: Node) -> bool:
    return isinstance(path.parent, exp.Dot) and path.arg_key == "this"


def _last_name(path: Node) -> str:
    """The last name in a column's path. For `device.*`, that is device."""
    if not path.is_star:
        return path.name
    return path.table if isinstance(path, exp.Column) else str(path.this.name)


def _call(name: str, *arguments: Node) -> Node:
    return exp.Anonymous(this=name, expressions=list(arguments))


def _unless_null(tested: Node, value: Node) -> Node:
    return exp.case().when(tested.is_(exp.null()).not_(), value, copy=False)


def _literal(node: exp.Literal) -> Node | None:
    if node.is_string:
        is_zone = node.arg_key == "zone" or isinstance(node.parent, TAKE_A_ZONE)
        # With UTC in front, DuckDB would drop the offset's minutes.
        return exp.Literal.string(f"GMT{node.name}") if is_zone and FIXED_OFFSET.fullmatch(node.name) else None
    if not node.is_int:
        # DuckDB would take 0.3 for a decimal.
        return exp.Cast(this=node, to=exp.DataType.build("DOUBLE"))
    # 3600 * 1000000 overflows DuckDB's 32-bit literals.
    return exp.Cast(this=node, to=exp.DataType.build("BIGINT")) if isinstance(node.parent, exp.Mul) else None


def _cast(node: exp.Cast) -> Node | None:
    """A cast to STRING or INT64, as a macro that follows GoogleSQL's rules.

    The macros are in `database`: what they do depends on the value's type, which only DuckDB knows.
    """
    if node.to.is_type("text"):
        return _call("as_string", node.this)
    if node.to.is_type("bigint"):
        return _call("safe_int64" if isinstance(node, exp.TryCast) else "as_int64", node.this)
    return None


def _numeric(node: exp.DataType) -> Node | None:
    """NUMERIC with BigQuery's precision. DuckDB's would keep three decimals."""
    return exp.DataType.build("DECIMAL(38, 9)") if node.is_type("decimal") and not node.expressions else None


def _first_few(node: exp.ArrayAgg | exp.IgnoreNulls) -> Node | None:
    """ARRAY_AGG(… LIMIT n) as a slice, since DuckDB lacks it."""
    aggregate = node.this if isinstance(node, exp.IgnoreNulls) else node
    limit = aggregate.this
    if isinstance(node.parent, exp.IgnoreNulls) or not isinstance(limit, exp.Limit):
        return None
    aggregate.set("this", limit.this)
    return _call("list_slice", node, exp.convert(1), limit.expression)


def _count_if(node: exp.CountIf) -> Node:
    """COUNTIF as a COUNT. DuckDB's own gives NULL for no rows, which is exactly the outage."""
    return exp.Count(this=exp.case().when(node.this, exp.convert(1), copy=False))


def _count_distinct(node: exp.Count) -> Node | None:
    """COUNT(DISTINCT IF(condition, …, NULL)) with a FILTER, so that DuckDB keeps no set for the other rows."""
    value = node.this.expressions[0] if isinstance(node.this, exp.Distinct) else None
    if not (isinstance(value, exp.If) and isinstance(value.args.get("false"), exp.Null)):
        return None
    return exp.Filter(this=node, expression=exp.Where(this=value.this.copy()))


def _fingerprint(node: exp.FarmFingerprint) -> Node:
    """FARM_FINGERPRINT as another hash, since our queries only compare fingerprints with each other."""
    return _unless_null(node.expressions[0].copy(), _call("hash", *node.expressions))


def _from_unix(node: exp.UnixToTime) -> Node | None:
    """A Unix time as a timestamp with a zone. sqlglot's has none, so a later conversion would shift it."""
    scale = node.args.get("scale")
    if scale == exp.UnixToTime.MICROS:
        return _call("make_timestamptz", node.this)
    return _call("make_timestamptz", exp.paren(node.this) * 1000) if scale == exp.UnixToTime.MILLIS else None


def _to_unix(node: exp.UnixSeconds | exp.UnixMillis) -> Node:
    """A timestamp as a Unix time, cut off and not rounded as DuckDB's own would be."""
    micros = 10**6 if isinstance(node, exp.UnixSeconds) else 1000
    return exp.paren(exp.IntDiv(this=_call("epoch_us", node.this), expression=exp.convert(micros)))


def _stay_a_date(node: exp.DateAdd | exp.DateSub | exp.DateTrunc) -> Node:
    return exp.Cast(this=node, to=exp.DataType.build("DATE"))


def _in_zone(node: exp.TimestampTrunc | exp.TimeToStr) -> Node | None:
    """A truncation or formatting that keeps its zone, which sqlglot drops."""
    if not (zone := node.args.pop("zone", None)):
        return None
    node.set("this", _call("timezone", zone, exp.cast(node.this, "TIMESTAMPTZ")))
    return _call("timezone", zone.copy(), node) if isinstance(node, exp.TimestampTrunc) else node


def _datetime(node: exp.Datetime) -> Node | None:
    """DATETIME(time, zone) as a conversion. sqlglot would take an offset such as +05:45 for a time of day."""
    zone = node.expression
    return _call("timezone", zone, node.this) if zone and zone.is_string else None


def _unnest(node: exp.Unnest) -> Node | None:
    """An UNNEST with no alias as a subquery, since GoogleSQL puts the fields themselves in scope."""
    if not isinstance(node.parent, exp.From) or node.args.get("alias"):
        return None
    return exp.select("element.*").from_(exp.alias_(node, "elements", table=["element"])).subquery()


def _lookup(node: exp.Subquery) -> Node | None:
    """(SELECT … FROM UNNEST(array) AS p …) as list functions, which DuckDB runs forty times as fast.

    It takes the first element that meets a condition, or a sum over all of them.
    """
    select = node.this
    if not isinstance(select, exp.Select) or isinstance(node.parent, exp.From | exp.Join | exp.In | exp.SetOperation):
        return None
    value, where = select.expressions[0].unalias(), select.args.get("where")
    is_sum = isinstance(value, exp.Sum)
    clauses = {name for name, given in select.args.items() if given} - {"expressions", "limit"}
    if clauses != ({"from_"} if is_sum else {"from_", "where"}) or len(select.expressions) != 1:
        return None
    array, parts = select.args["from_"].this, [value, where.this] if where else [value.this]
    if not isinstance(array, exp.Unnest) or array.args.get("offset") or not array.args.get("alias"):
        return None
    if any(part.find(exp.AggFunc, exp.Select, exp.Star, exp.Distinct) for part in parts):
        return None
    [element], items = array.args["alias"].columns, array.expressions[0]
    if any(column.parts[0] != element for part in parts for column in part.find_all(exp.Column)):
        return None

    def for_each(items: Node, body: Node) -> Node:
        return _call("list_transform", items, exp.Lambda(this=body, expressions=[element.copy()], colon=True))

    if not where:
        return _call("list_sum", for_each(items, value.this))
    place = _call("list_position", for_each(items.copy(), where.this), exp.true())
    first = _call("list_value", _call("list_extract", items, place))
    return _unless_null(place.copy(), _call("list_extract", for_each(first, value), exp.convert(1)))


FIXES: dict[type, Callable[[Any], Node | None]] = {
    exp.Literal: _literal,
    exp.Cast: _cast,
    exp.TryCast: _cast,
    exp.DataType: _numeric,
    exp.SafeFunc: lambda node: _call("try", node.this),
    exp.ArrayAgg: _first_few,
    exp.IgnoreNulls: _first_few,
    exp.CountIf: _count_if,
    exp.Count: _count_distinct,
    exp.FarmFingerprint: _fingerprint,
    exp.UnixToTime: _from_unix,
    exp.UnixSeconds: _to_unix,
    exp.UnixMillis: _to_unix,
    exp.DateAdd: _stay_a_date,
    exp.DateSub: _stay_a_date,
    exp.DateTrunc: _stay_a_date,
    exp.TimestampTrunc: _in_zone,
    exp.TimeToStr: _in_zone,
    exp.Datetime: _datetime,
    exp.Unnest: _unnest,
    exp.Subquery: _lookup,
}
