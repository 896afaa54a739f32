"""Models as stored JSON. A field that a document lacks takes its default, so every new field needs one."""

import json
from dataclasses import is_dataclass
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

from gapwatch.core.errors import GapwatchError

T = TypeVar("T")


def _plain(value: Any) -> object:
    if is_dataclass(value):
        return {name: _with_text_keys(one) for name, one in vars(value).items()}
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"
    # One of numpy's numbers.
    return value.item()


def _with_text_keys(value: object) -> object:
    """JSON has no dates as keys."""
    return {str(key): one for key, one in value.items()} if isinstance(value, dict) else value


def encode(value: object) -> str:
    return json.dumps(value, default=_plain, separators=(",", ":"))


@cache
def _adapter(model: type) -> TypeAdapter[Any]:
    return TypeAdapter(model)


def decode(model: type[T], document: str | bytes) -> T:
    try:
        return cast(T, _adapter(cast(type, model)).validate_python(json.loads(document)))
    except ValueError:
        raise GapwatchError(
            f"The state holds a record ({model.__name__}) that this gapwatch cannot read.",
            "Upgrade gapwatch, or restore the state from a backup.",
        ) from None
