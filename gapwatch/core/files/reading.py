"""Whether a file is gzipped, and which encoding its text has. Both are told from its bytes, never from its name."""

import codecs
import gzip
import zlib
from collections.abc import Sequence
from io import BufferedReader
from pathlib import Path

import chardet

from gapwatch.core.errors import UsageError

GZIP_MAGIC = b"\x1f\x8b"
# What reading a damaged or cut-off gzip file raises. One is an OSError, so catch these first.
GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)
# Events and logs shrink 10 to 50 times, and blanks 200 to 1,000 times.
MOST_SHRUNK, UNPACKED_FREELY = 300, 64 * 2**20
SAMPLE_BYTES = 2**16
# JSON is always one of these, so a damaged byte in it is never a sign of a Windows code page.
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")


class _Unpacking(gzip.GzipFile):
    """Refuses a file that unpacks to far more than real data does, before that has taken minutes or filled a disk."""

    _blank_bytes = 0

    def read(self, size: int | None = -1) -> bytes:
        return self._checked(super().read(size))

    def read1(self, size: int = -1) -> bytes:
        return self._checked(super().read1(size))

    def _checked(self, data: bytes) -> bytes:
        assert isinstance(self.fileobj, BufferedReader)
        self._blank_bytes = self._blank_bytes + len(data) if data.isspace() else 0
        if self.tell() > max(UNPACKED_FREELY, MOST_SHRUNK * self.fileobj.tell()) or self._blank_bytes > UNPACKED_FREELY:
            raise UsageError(
                f"{self.name} is too large: it unpacks to over {MOST_SHRUNK} times its size, or to endless blanks.",
                "Real data does not. Export it again, or unpack it yourself.",
            )
        return data


def is_packed_from_repeats(path: Path) -> bool:
    """Whether the middle of a gzip file can be packed again, which that of real data cannot."""
    with path.open("rb") as file:
        file.seek(path.stat().st_size // 2)
        sample = file.read(SAMPLE_BYTES)
    return len(zlib.compress(sample)) < len(sample) / 2


def decompressed(file: BufferedReader) -> BufferedReader | gzip.GzipFile:
    """A stream of the file's content, through gzip if it is gzipped."""
    return _Unpacking(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file


def detect_encoding(sample: bytes, among: Sequence[str] | None = None) -> str | None:
    """Python's name for the encoding of a text that holds `sample`, or None if it is not text.

    ASCII is given as UTF-8, since the rest of the file may hold more.
    """
    found = chardet.detect(sample, include_encodings=among, no_match_encoding="utf-8")["encoding"]
    if found is None:
        return None
    return "utf-8" if found == "ascii" else codecs.lookup(found).name
