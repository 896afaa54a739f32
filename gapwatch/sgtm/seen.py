"""The hits that have been read so far, in 16 bytes each. Logs come in any order, so none can be forgotten."""

from collections import defaultdict
from struct import Struct

# A load balancer, the server and a logger tag all log a hit within this long. Its query has a counter, so is unique.
SAME_HIT_MICROS = 30 * 10**6
FLAG_BITS = 4
# The hit's digest, then its time with the flags in the low bits.
RECORD = Struct("8sq")


class SeenHits:
    def __init__(self) -> None:
        # Records, by the start of their digests. A dict of a million hits would take eight times the memory.
        self._shelves: dict[bytes, bytearray] = defaultdict(bytearray)

    def note(self, digest: bytes, micros: int, flags: int, if_new: int = 0) -> int | None:
        """Add to what is known of a hit. Returns the flags that it had, or None if it is new."""
        shelf, record = self._shelves[digest[:2]], micros << FLAG_BITS | flags | if_new
        if (place := shelf.find(digest)) < 0:
            shelf += RECORD.pack(digest, record)
            return None
        known: int = RECORD.unpack_from(shelf, place)[1]
        is_same = abs((known >> FLAG_BITS) - micros) <= SAME_HIT_MICROS
        RECORD.pack_into(shelf, place, digest, known | flags if is_same else record)
        return known % (1 << FLAG_BITS) if is_same else None
