"""The Jinja templates in `sql/`, rendered as GoogleSQL."""

import math
import re
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from functools import cache
from importlib.resources import files

import jinja2

from gapwatch.warehouse.protocol import Query

UNSAFE_IN_STRING = re.compile("[\\\\'\x00-\x1f\x7f]")
UNSAFE_IN_NAME = re.compile("[\\\\`\x00-\x1f\x7f]")
SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\", "'": "\\'", "`": "\\`"}


def _escaped(text: str, unsafe: re.Pattern[str]) -> str:
    encodable = text.encode(errors="replace").decode()
    return unsafe.sub(lambda match: SHORT_ESCAPES.get(match[0], f"\\x{ord(match[0]):02x}"), encodable)


def _zone_name(name: str) -> str:
    """A zone as BigQuery names it.

    A whole-hour offset goes by its IANA name, whose sign is reversed, since emulators take no bare offset.
    """
    if whole_hours := re.fullmatch(r"UTC([+-](?:0\d|1[0-2])):00", name):
        return f"Etc/GMT{-int(whole_hours[1]):+d}"
    return re.sub(r"^UTC(?=[+-])", "", name)


def literal(value: object) -> str:
    """A value as GoogleSQL. A collection is an array, for `IN UNNEST(...)`; a zone is its name or its offset."""
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).upper()
        case int() | float() if math.isfinite(value):
            return str(value)
        case Decimal() if value.is_finite():
            return f"NUMERIC '{value:f}'"
        case str():
            return f"'{_escaped(value, UNSAFE_IN_STRING)}'"
        case datetime() if value.tzinfo:
            return f"TIMESTAMP '{value.astimezone(UTC).isoformat(' ')}'"
        case date():
            return f"{'DATETIME' if isinstance(value, datetime) else 'DATE'} '{value}'"
        case tzinfo():
            return literal(_zone_name(str(value)))
        case list() | tuple() | set() | frozenset():
            items = sorted(value) if isinstance(value, set | frozenset) else value
            return f"[{', '.join(map(literal, items))}]" if items else "ARRAY<STRING>[]"
    raise TypeError(f"{value!r} has no GoogleSQL literal")


def identifier(name: str) -> str:
    """A column's name, or a whole table ID, in backticks."""
    return f"`{_escaped(name, UNSAFE_IN_NAME)}`"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: files("gapwatch.sql").joinpath(name).read_text(encoding="utf-8")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(literal=literal, identifier=identifier, table=identifier)
    return environment


def render(name: str, /, **variables: object) -> Query:
    return Query(name, _environment().get_template(f"{name}.sql").render(variables).strip())
