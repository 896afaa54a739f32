"""Turning logged requests into one property's events, each once, and counting what the logs could not show."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import blake2b
from struct import Struct

from gapwatch.core.errors import UsageError
from gapwatch.core.text import Caveat
from gapwatch.core.time import Window, to_micros
from gapwatch.sgtm import wire
from gapwatch.sgtm.entries import LoggedRequest
from gapwatch.sgtm.event import LoggedEvent

# What is known of a hit: it is in the window, failed, had an event shown by some log, had all its events read.
COUNTED, FAILED, SHOWN, DECODED = 1, 2, 4, 8
# The digest of what was logged, and the events in it that are news.
Found = tuple[bytes, list[wire.Fields]]
NOTHING: Found = (b"", [])
# A load balancer, the server and a logger tag all log a hit within this long. Its query has a counter, so is unique.
SAME_HIT_MICROS = 30 * 10**6
DAMAGE = ("broken_entries", "file_ends_early")
MINUTE_MICROS = 60 * 10**6
FLAG_BITS = 4
# The hit's digest, then its time with the flags in the low bits.
RECORD = Struct("8sq")


@dataclass
class LoggedTraffic:
    """What the logs show of a window."""

    hits: int = 0
    server_errors: int = 0
    # Hits whose events were in the body, which request logs leave out.
    hidden: int = 0
    # The minutes since 1970 in which some entry did not show its hit's events.
    hidden_minutes: set[int] = field(default_factory=set)
    # Hits for other measurement IDs.
    ignored: int = 0
    # Events that a logger tag kept without their request's URL.
    unlinked: int = 0
    # Entries of any kind, inside the window or not, and the times of the first and the last.
    entries: int = 0
    first_micros: int = 2**62
    last_micros: int = 0
    warnings: list[Caveat] = field(default_factory=list)

    @property
    def error_share(self) -> float | None:
        return self.server_errors / self.hits if self.hits else None

    def would_show(self, moment: datetime) -> bool:
        """Whether the logs would have shown a purchase hit of that time: they are whole, and go on around it."""
        micros = to_micros(moment)
        is_hidden = not self.hidden_minutes.isdisjoint(micros // MINUTE_MICROS + step for step in (-1, 0, 1))
        is_damaged = any(warning.code in DAMAGE for warning in self.warnings)
        return self.hits > 0 and self.first_micros <= micros <= self.last_micros and not (is_hidden or is_damaged)


class SeenHits:
    """The hits read so far, in 16 bytes each. Logs come in any order, so none can be forgotten."""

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


def _digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=8).digest()


class HitReader:
    """Decodes one property's hits, and counts a hit that several logs show only once."""

    def __init__(self, window: Window, measurement_id: str | None, margin: timedelta = timedelta()) -> None:
        """Count the hits in `window`. Events within `margin` of it are read too, but are not counted."""
        self.traffic = LoggedTraffic()
        self._counted = range(to_micros(window.start), to_micros(window.end))
        self._read = range(to_micros(window.start - margin), to_micros(window.end + margin))
        self._configured_id = self._measurement_id = measurement_id
        self._seen = SeenHits()

    def read(self, requests: Iterable[LoggedRequest], only: str | None = None) -> Iterator[LoggedEvent]:
        """The window's events, in the logs' order. `only` keeps those of one name, and those that show a campaign."""
        for request in requests:
            digest, events = self._take(request)
            for place, fields in enumerate(events):
                if only is None or fields["en"] == only or wire.may_show_campaign(fields):
                    # Tables store the key, as an INT64, so this may never change.
                    key = (int.from_bytes(digest) >> 2) + place
                    yield wire.decode(fields, request.micros, key, is_refused=request.is_refused)
        self._seen = SeenHits()

    def count(self, requests: Iterable[LoggedRequest]) -> None:
        for request in requests:
            self._take(request)

    def _take(self, request: LoggedRequest) -> Found:
        traffic, micros = self.traffic, request.micros
        traffic.entries += 1
        traffic.first_micros = min(traffic.first_micros, micros)
        traffic.last_micros = max(traffic.last_micros, micros)
        return self._new_events(request) if micros in self._read else NOTHING

    def _new_events(self, request: LoggedRequest) -> Found:
        hit = wire.find_hit(request.url)
        if not hit:
            return self._unlinked_event(request)
        query, shared = hit
        if not self._is_ours(shared["tid"]):
            return NOTHING
        # A hit that was refused may be taken at the next try, which is then news.
        digest, events = _digest("refused" * request.is_refused + query), wire.split_events(shared, request.body)
        learned = FAILED * request.is_failed | (SHOWN | DECODED if events else SHOWN * bool(request.event))
        if not learned & SHOWN:
            self.traffic.hidden_minutes.add(request.micros // MINUTE_MICROS)
        if self._count_hit(digest, request.micros, learned) & DECODED:
            return NOTHING
        if not events and request.event:
            # The tag runs once for each event of a batch, so each entry tells of another.
            return self._logged_event(request, query, wire.split_events(shared, request.event))
        return digest, events

    def _unlinked_event(self, request: LoggedRequest) -> Found:
        events = wire.split_events({}, request.event)
        if not events or ("tid" in events[0] and not self._is_ours(events[0]["tid"])):
            return NOTHING
        digest, events = self._logged_event(request, str(request.micros), events)
        self.traffic.unlinked += len(events)
        return digest, events

    def _logged_event(self, request: LoggedRequest, origin: str, events: list[wire.Fields]) -> Found:
        digest = _digest(f"{origin} {request.event}")
        return (digest, events) if self._seen.note(digest, request.micros, 0) is None else NOTHING

    def _count_hit(self, digest: bytes, micros: int, learned: int) -> int:
        """Add a hit to the counts, and return what was known of it before."""
        is_counted = micros in self._counted
        known = self._seen.note(digest, micros, learned, if_new=COUNTED * is_counted)
        if known is None:
            known = COUNTED * is_counted
            self.traffic.hits += is_counted
            self.traffic.hidden += is_counted
        if known & COUNTED:
            self.traffic.server_errors += bool(learned & ~known & FAILED)
            self.traffic.hidden -= bool(learned & ~known & SHOWN)
        return known

    def _is_ours(self, measurement_id: str) -> bool:
        if measurement_id == self._measurement_id:
            return True
        # Google Ads' tags use the same format.
        if self._configured_id or not measurement_id.startswith("G-"):
            self.traffic.ignored += 1
            return False
        if self._measurement_id:
            raise UsageError(
                f"The sGTM logs have hits for both {self._measurement_id[:20]} and {measurement_id[:20]}.",
                "Set the property's measurement_id, so that another property's purchases are left out.",
            )
        self._measurement_id = measurement_id
        return True
