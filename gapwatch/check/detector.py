"""Taking turns at the detector, so that a fleet needs its 13 MB of scratch memory once and not for each property."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from threading import Lock
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_turn = Lock()
# The allocator keeps what a thread has freed for that thread, so the same one does the work for all.
_thread = ThreadPoolExecutor(1)


def turn() -> AbstractContextManager[object]:
    return _turn


def run(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return _thread.submit(work, *args, **kwargs).result()


@contextmanager
def stepping_aside() -> Iterator[None]:
    """Gives up a turn while a service is asked."""
    _turn.release()
    try:
        yield
    finally:
        _turn.acquire()
