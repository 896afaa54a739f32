"""An export's measures by segment and by event name, in quarters of an hour."""

import math
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from gapwatch.core.series import Floats
from gapwatch.core.subject import Segment
from gapwatch.core.time import EPOCH, Window

Whole = NDArray[np.int64]

QUARTER = timedelta(minutes=15)
EVERYTHING: Segment = ()
# The measures that every breakdown has. A visit is one visitor in one quarter of an hour.
VISITS, EVENTS, REVENUE = "visits", "events", "revenue"
# The visits that did more than load a page, which a bot's seldom do.
ENGAGED = "engaged"
LANDING_EVENTS = ("page_view", "screen_view", "session_start", "first_visit", "first_open")
# An event's name is kept as if it were one more dimension.
EVENT_NAME = "event_name"
# Enough for a fortnight of every measure that one look needs.
DECODED_KEPT = 400


def visits_with(event: str | None) -> str:
    """The name of the measure of the visits that have an event, or of all."""
    return f"{VISITS}:{event}" if event else VISITS


def events_named(event: str | None) -> str:
    return f"{EVENTS}:{event}" if event else EVENTS


def quarter_of(moment: datetime) -> int:
    """How many quarters of an hour since 1970 have ended by then."""
    return (moment - EPOCH) // QUARTER


def start_of(quarter: int) -> datetime:
    return EPOCH + quarter * QUARTER


@dataclass(frozen=True, eq=False)
class Block:
    """One table's measures for some segments. They stay packed until they are asked for."""

    first: int
    size: int
    segments: Sequence[Segment]
    # By measure: compressed whole numbers by segment and quarter, for all platforms and then for the apps alone.
    packed: Mapping[str, bytes]

    @classmethod
    def of(cls, first: int, segments: Sequence[Segment], measures: Mapping[str, Whole]) -> "Block":
        """`measures` are arrays by layer (all, then apps), segment and quarter."""
        size = max((values.shape[-1] for values in measures.values()), default=0)
        return cls(first, size, segments, {name: _packed(values) for name, values in measures.items()})


@dataclass(frozen=True, eq=False)
class Breakdown:
    """The blocks of several tables, read as one."""

    blocks: Sequence[Block]
    # Days whose tables are missing or far too small.
    absent: Sequence[Window] = ()
    _decoded: dict[tuple[int, str], Floats] = field(default_factory=dict)
    _rows: dict[int, dict[Segment, int]] = field(default_factory=dict)

    def has(self, measure: str) -> bool:
        return any(measure in block.packed for block in self.blocks)

    def forget(self) -> None:
        """Free what has been unpacked."""
        self._decoded.clear()

    def days_seen(self, first: int, last: int) -> Counter[Segment]:
        """In how many tables each segment is, of those that cover any of these quarters."""
        blocks = (block for block in self.blocks if block.first < last and first < block.first + block.size)
        return Counter(segment for block in blocks for segment in block.segments)

    def values(self, measure: str, segments: Sequence[Segment], first: int, last: int) -> Floats:
        """By layer (all platforms, then the web alone), segment and quarter. What a table lacks is zero."""
        values = np.zeros((2, len(segments), max(last - first, 0)))
        for number, block in enumerate(self.blocks):
            start, stop = max(first, block.first), min(last, block.first + block.size)
            if start >= stop or measure not in block.packed:
                continue
            if number not in self._rows:
                self._rows[number] = {segment: row for row, segment in enumerate(block.segments)}
            rows = np.array([self._rows[number].get(segment, -1) for segment in segments], int)
            own = self._decode(number, measure)[:, rows[rows >= 0], start - block.first : stop - block.first]
            values[:, rows >= 0, start - first : stop - first] += own
        for window in self.absent:
            values[..., max(quarter_of(window.start) - first, 0) : max(quarter_of(window.end) - first, 0)] = 0
        values[1] = values[0] - values[1]
        return values

    def _decode(self, number: int, measure: str) -> Floats:
        if (number, measure) not in self._decoded:
            if len(self._decoded) >= DECODED_KEPT:
                del self._decoded[next(iter(self._decoded))]
            block = self.blocks[number]
            self._decoded[number, measure] = _unpacked(block.packed[measure], (2, len(block.segments), block.size))
        return self._decoded[number, measure]


def _packed(values: Whole) -> bytes:
    """The lowest byte of each number, then the next, for as many as the largest needs. That packs best."""
    width = next(n for n in (1, 2, 4, 8) if n == 8 or np.abs(values).max(initial=0) < 2 ** (8 * n - 1))
    cells = np.ascontiguousarray(values, f"<i{width}").view(np.uint8).reshape(-1, width)
    return zlib.compress(cells.T.tobytes(), 1)


def _unpacked(packed: bytes, shape: tuple[int, ...]) -> Floats:
    if not math.prod(shape):
        return np.zeros(shape)
    cells = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(-1, math.prod(shape))
    values: Floats = cells.T.copy().view(f"<i{len(cells)}").reshape(shape).astype(np.float32)
    return values
