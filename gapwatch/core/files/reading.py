"""Whether a file is gzipped, and which encoding its text has. Both are told from its bytes, never from its name."""

import codecs
import gzip
import zlib
from collections.abc import Sequence
from io import BufferedReader

import chardet

GZIP_MAGIC = b"\x1f\x8b"
# What reading a damaged or cut-off gzip file raises. One is an OSError, so catch these first.
GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)
# JSON is always one of these, so a damaged byte in it is never a sign of a Windows code page.
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")


def decompressed(file: BufferedReader) -> BufferedReader | gzip.GzipFile:
    """A stream of the file's content, through gzip if it is gzipped."""
    return gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file


def detect_encoding(sample: bytes, among: Sequence[str] | None = None) -> str | None:
    """Python's name for the encoding of a text that holds `sample`, or None if it is not text.

    ASCII is given as UTF-8, since the rest of the file may hold more.
    """
    found = chardet.detect(sample, include_encodings=among, no_match_encoding="utf-8")["encoding"]
    if found is None:
        return None
    return "utf-8" if found == "ascii" else codecs.lookup(found).name
