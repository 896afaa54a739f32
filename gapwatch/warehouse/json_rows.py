"""Rows as newline-delimited JSON, which is how both warehouses load them."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import IO

from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from gapwatch.warehouse.protocol import Row

# BigQuery reads a JSON number as a double, so a larger integer must be a string.
LARGEST_EXACT = 2**53
# Finding one in the encoded row is far quicker than walking every row.
MAY_BE_LARGER = re.compile(rb"[:\[,] ?-?(?:9\d{15}|\d{17,})[,\]}]")


def _exact(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _exact(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_exact, value))
    return str(value) if isinstance(value, int) and abs(value) > LARGEST_EXACT else value


def _line(row: Row) -> bytes:
    line = _encoded(row)
    return (_encoded(_exact(row)) if MAY_BE_LARGER.search(line) else line) + b"\n"


def _encoded(row: object) -> bytes:
    try:
        return to_json(row, inf_nan_mode="null")
    except PydanticSerializationError:
        # Half a surrogate pair, which text cut off in a browser can hold, must not fail the whole load.
        return json.dumps(row, default=to_jsonable_python, ensure_ascii=False).encode(errors="replace")


def write_rows(rows: Iterable[Row], file: IO[bytes]) -> None:
    file.writelines(map(_line, rows))
    file.flush()
