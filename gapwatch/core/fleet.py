"""Running a job for many entries of the config at once, under one deadline."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic
from typing import TypeVar

from gapwatch.core import memory
from gapwatch.core.errors import GapwatchError
from gapwatch.core.logs import explain
from gapwatch.core.progress import Progress, unreported

T = TypeVar("T")
R = TypeVar("R")

AT_ONCE = 16
# Work that takes longer than this stops holding up the queue, and the results that are ready.
PATIENCE_SECONDS = 10.0
# Up to so many threads keep too little memory to matter.
FEW = 4


def in_waves(
    items: Sequence[T], work: Callable[[T], R], deadline: timedelta, progress: Progress = unreported
) -> Iterator[dict[int, R | GapwatchError]]:
    """Yield each item's result or failure, by its position: all in one batch, unless some items are slow.

    The threads are daemons, since a pool would wait at exit for one that hangs.
    """
    if len(items) > FEW:
        memory.share_between_threads()
    finished: SimpleQueue[tuple[int, R | GapwatchError]] = SimpleQueue()
    waiting = deque(range(len(items)))
    wave: dict[int, R | GapwatchError] = {}
    running: dict[int, float] = {}
    patience = min(PATIENCE_SECONDS, deadline.total_seconds() / 4)
    ends_at = monotonic() + deadline.total_seconds()
    while (waiting or running) and (now := monotonic()) < ends_at:
        young = [started for started in running.values() if now - started < patience]
        if waiting and len(young) < AT_ONCE:
            running[index := waiting.popleft()] = now
            Thread(target=lambda i=index: finished.put((i, _attempt(work, items[i]))), daemon=True).start()
        elif wave and not young:
            yield wave
            wave = {}
        else:
            try:
                index, result = finished.get(timeout=min([ends_at, *(t + patience for t in young)]) - now)
            except Empty:
                continue
            wave[index] = result
            del running[index]
            if len(items) > 1:
                progress("Checking", len(items) - len(waiting) - len(running), len(items))
    while not finished.empty():
        index, wave[index] = finished.get()
        del running[index]
    late = GapwatchError(
        f"No answer within the deadline of {deadline.total_seconds():g} s.", "If this goes on, raise deadline."
    )
    yield wave | dict.fromkeys([*running, *waiting], late)


def all_of(
    items: Sequence[T], work: Callable[[T], R], deadline: timedelta, progress: Progress = unreported
) -> list[R | GapwatchError]:
    results = {index: result for wave in in_waves(items, work, deadline, progress) for index, result in wave.items()}
    return [results[index] for index in range(len(items))]


def _attempt(work: Callable[[T], R], item: T) -> R | GapwatchError:
    try:
        return work(item)
    except Exception as error:
        # Even a bug that one entry trips must not stop the others.
        return explain(error)
