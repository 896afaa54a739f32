"""Log entries from a file of any size: a JSON array, JSON Lines, or several of either joined together."""

import codecs
import json
import re
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import Any

from gapwatch.core.errors import UsageError
from gapwatch.core.files.reading import GZIP_ERRORS, UNICODE, decompressed, detect_encoding
from gapwatch.core.progress import Progress
from gapwatch.core.text import Caveat, counted
from gapwatch.sgtm.entries import LoggedRequest, request_of

# In characters. Cloud Logging's own limit is 256 KiB.
LARGEST_ENTRY = 2**20
# A file with no entry this far in is something else, and is refused unread.
LONGEST_PREAMBLE = 4 * 2**20
# Python's parser gives up after about this many brackets, none of which can have begun a good entry.
DEEPEST_NESTING = 900
CHUNK_BYTES = 2**17
ENCODING_SAMPLE_BYTES = 1024
DECODER = json.JSONDecoder(strict=False)
BETWEEN_ENTRIES = re.compile(r"[\s,\[\]\ufeff\x1a]*")
NEXT_OBJECT = re.compile(r"(?<=[\n\r,\[}])[ \t]*(?=\{)")
HOW_TO_SAVE = "Save the logs with `gcloud logging read --format=json`, or as JSON from the Logs Explorer."


class LogFile:
    """A log file, which yields every entry that can be read. A JSON library would stop at the first broken one."""

    def __init__(self, path: Path, progress: Progress) -> None:
        self.path = path
        self.progress = progress
        self.entries = 0
        self.broken = 0
        self.first_broken_line = 0
        self.ends_early = False
        # The text in hand, where reading has got to in it, and how much came before it.
        self._text = ""
        self._at = 0
        self._passed = 0
        self._lines_passed = 0
        self._is_in_array = False

    @property
    def warnings(self) -> list[Caveat]:
        warnings = []
        if self.broken:
            text = (
                f"{self.path.name}: skipped {counted(self.broken, 'broken entry', 'broken entries')}, "
                f"the first at line {self.first_broken_line:,}. All the rest were read."
            )
            warnings.append(Caveat("broken_entries", text))
        if self.ends_early:
            text = (
                f"{self.path.name} ends early, so it was probably cut short. "
                f"Its {counted(self.entries, 'whole entry', 'whole entries')} were read."
            )
            warnings.append(Caveat("file_ends_early", text))
        return warnings

    def __iter__(self) -> Iterator[LoggedRequest]:
        try:
            with self.path.open("rb") as file:
                yield from self._requests(self._chunks(file))
        except OSError as error:
            raise UsageError(f"Cannot read {self.path}: {error.strerror}.", "Point sgtm.file at a file.") from None
        if not self.entries and (self.broken or self.ends_early):
            raise self._refusal()

    def _refusal(self) -> UsageError:
        return UsageError(
            f"{self.path} holds no log entry that can be read. An entry is a JSON object with a timestamp, "
            f"of at most 1 MiB and {DEEPEST_NESTING} levels.",
            HOW_TO_SAVE,
        )

    def _chunks(self, file: BufferedReader) -> Iterator[str]:
        size = self.path.stat().st_size
        source = decompressed(file)
        try:
            sample = source.peek(ENCODING_SAMPLE_BYTES)[:ENCODING_SAMPLE_BYTES]
            # Damage near the start can make a log look like no text at all.
            decoder = codecs.getincrementaldecoder(detect_encoding(sample, UNICODE) or "utf-8")(errors="replace")
            # `read` would drop the last of a damaged archive along with the error.
            while data := source.read1(CHUNK_BYTES):
                yield decoder.decode(data)
                if size:
                    self.progress(f"Reading {self.path.name}", file.tell(), size)
        except GZIP_ERRORS:
            self.ends_early = True

    def _requests(self, chunks: Iterator[str]) -> Iterator[LoggedRequest]:
        is_lost = False
        while self._skip_separators(chunks):
            value, end = self._parse(chunks)
            if requests := _requests_in(value):
                self.entries += len(requests)
                self._at, is_lost = end, False
                yield from requests
                continue
            # What parses just after a break is most likely a piece of the broken entry.
            if value is None or not is_lost:
                self.broken += 1
                self.first_broken_line = self.first_broken_line or self._line()
            is_lost = is_lost or value is None
            self._at = min(end, len(self._text))
            if is_lost:
                self._find_next_object(chunks)
        is_closed = self._is_in_array and self._text.rstrip().endswith("]")
        self.ends_early = self.ends_early or ((is_lost or self._is_in_array) and not is_closed)

    def _parse(self, chunks: Iterator[str]) -> tuple[Any, int]:
        """The value that begins here, or None if it is broken, and where to go on from."""
        while True:
            try:
                return DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                return None, self._at + DEEPEST_NESTING
            except ValueError:
                # It may only be unfinished. Doubling what is in hand keeps the repeated parsing linear.
                in_hand = len(self._text) - self._at
                if in_hand > LARGEST_ENTRY or not self._read(chunks, in_hand):
                    return None, self._at + 1

    def _skip_separators(self, chunks: Iterator[str]) -> bool:
        """Move past the space, commas and brackets between entries. False at the end of the file."""
        while match := BETWEEN_ENTRIES.match(self._text, self._at):
            self._at, skipped = match.end(), match[0]
            if "[" in skipped or "]" in skipped:
                self._is_in_array = skipped.rfind("[") > skipped.rfind("]")
            if self._at < len(self._text) or not self._read(chunks):
                break
        return self._at < len(self._text)

    def _find_next_object(self, chunks: Iterator[str]) -> None:
        """Move to the next place where an entry could begin."""
        while not (match := NEXT_OBJECT.search(self._text, self._at)):
            # The chunk may have ended in the indentation before a brace.
            self._at = max(self._at, len(self._text) - 100)
            if not self._read(chunks):
                self._at = len(self._text)
                return
        self._at = match.end()

    def _read(self, chunks: Iterator[str], at_least: int = 1) -> bool:
        """Take more text in hand, and let go of what has been passed. False if there is no more."""
        if not self.entries and self._passed > LONGEST_PREAMBLE:
            raise self._refusal()
        more = ""
        while len(more) < at_least and (chunk := next(chunks, None)) is not None:
            more += chunk
        if more:
            self._passed += self._at
            self._lines_passed = self._line() - 1
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _line(self) -> int:
        return self._lines_passed + self._text.count("\n", 0, self._at) + 1


def _requests_in(value: Any) -> list[LoggedRequest]:
    if not isinstance(value, dict):
        return []
    if request := request_of(value):
        return [request]
    # A page of the API's own reply.
    page = value["entries"] if isinstance(value.get("entries"), list) else ()
    return [request for entry in page if isinstance(entry, dict) and (request := request_of(entry))]
