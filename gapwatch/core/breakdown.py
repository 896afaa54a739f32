"""An export's measures by segment and by event name, in quarters of an hour."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np

from gapwatch.core.series import Floats
from gapwatch.core.subject import Segment
from gapwatch.core.time import EPOCH, Window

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
    # By measure: compressed int64 by segment and quarter, for all platforms and then for the apps alone.
    packed: Mapping[str, bytes]

    @classmethod
    def of(cls, first: int, segments: Sequence[Segment], measures: Mapping[str, Floats]) -> "Block":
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
            own = self._unpacked(number, measure)[:, rows[rows >= 0], start - block.first : stop - block.first]
            values[:, rows >= 0, start - first : stop - first] += own
        for window in self.absent:
            values[..., max(quarter_of(window.start) - first, 0) : max(quarter_of(window.end) - first, 0)] = 0
        values[1] = values[0] - values[1]
        return values

    def _unpacked(self, number: int, measure: str) -> Floats:
        if (number, measure) not in self._decoded:
            if len(self._decoded) >= DECODED_KEPT:
                del self._decoded[next(iter(self._decoded))]
            block = self.blocks[number]
            cells = np.frombuffer(zlib.decompress(block.packed[measure]), np.uint8).reshape(8, -1).T.copy()
            self._decoded[number, measure] = (
                cells.view("<i8").reshape(2, len(block.segments), block.size).astype(np.float32)
            )
        return self._decoded[number, measure]


def _packed(values: Floats) -> bytes:
    """Byte by byte, since nearly all the high bytes are zero and then pack to nothing."""
    cells = np.ascontiguousarray(values, "<i8").view(np.uint8).reshape(-1, 8)
    return zlib.compress(cells.T.tobytes(), 4)
