"""An attribute that is worked out on first use."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):  # noqa: N801 (used as a decorator)
    """`functools.cached_property` without Python 3.11's lock, which all instances share.

    Under that lock, one property's slow call would make the thread of every other wait.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type) -> T:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value
