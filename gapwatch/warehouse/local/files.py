"""What a file holds, told by its content, since names mislead: `bq extract` calls Parquet whatever it is told to."""

import codecs
import glob
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from io import BufferedIOBase
from pathlib import Path

import ijson

from gapwatch.core.errors import UsageError
from gapwatch.core.files.reading import GZIP_ERRORS, UNICODE, decompressed, detect_encoding, is_packed_from_repeats
from gapwatch.warehouse.local.database import scratch_folder, string

HEAD_BYTES = 2**20
ENCODING_SAMPLE_BYTES = 1024
EXPORT_AGAIN = "Export or download it again, or move it away."


class FileFormat(Enum):
    """The format of a file's content."""

    PARQUET = auto()
    JSON_LINES = auto()
    JSON_ARRAY = auto()
    # CSV, if it is anything.
    OTHER = auto()
    EMPTY = auto()


FORMAT_BY_START = {"": FileFormat.EMPTY, "{": FileFormat.JSON_LINES, "[": FileFormat.JSON_ARRAY}


@dataclass(frozen=True)
class FileContent:
    """A file's format, and how DuckDB can read it."""

    kind: FileFormat
    is_gzipped: bool
    # The file itself, or a copy in a form that DuckDB reads.
    readable: Path
    # Of the first JSON object, if there is one.
    keys: frozenset[str] | None = None

    @property
    def sql_path(self) -> str:
        return string(glob.escape(str(self.readable.absolute())))


@dataclass(frozen=True)
class FileVersion:
    """One version of a file: its path, size and times."""

    path: Path
    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def at(cls, path: Path) -> "FileVersion":
        with reading(path):
            status = path.stat()
        return cls(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    @property
    def content(self) -> FileContent:
        return _content(self)


def unreadable(path: object, why: str, fix: str = EXPORT_AGAIN) -> UsageError:
    return UsageError(f"Cannot read {path}: {why}.", fix)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (*GZIP_ERRORS, UnicodeError):
        raise unreadable(path, "it is damaged or cut short") from None
    except OSError as error:
        raise unreadable(path, str(error.strerror).lower(), "Check the path and its permissions.") from None


@lru_cache(maxsize=4096)
def _content(file: FileVersion) -> FileContent:
    with reading(file.path):
        return _sniff(file.path, file.path)


def _sniff(path: Path, shown_as: Path) -> FileContent:
    with path.open("rb") as raw:
        stream = decompressed(raw)
        is_gzipped = stream is not raw
        head = stream.read(HEAD_BYTES)
        stream.seek(0)
        if head.startswith(b"PAR1"):
            return FileContent(FileFormat.PARQUET, False, _plain_copy(stream) if is_gzipped else path)
        encoding = detect_encoding(head[:ENCODING_SAMPLE_BYTES], UNICODE) or "utf-8"
        start = head.decode(encoding, "replace").lstrip()[:1]
        kind = FORMAT_BY_START.get(start, FileFormat.OTHER)
        if kind in (FileFormat.EMPTY, FileFormat.OTHER):
            return FileContent(kind, is_gzipped, path)
        # DuckDB reads JSON in UTF-8 only.
        if not encoding.startswith("utf-8"):
            return _sniff(_plain_copy(codecs.EncodedFile(stream, "utf-8", encoding)), shown_as)
        # DuckDB takes an array that was cut after a comma for a whole one.
        if kind is FileFormat.JSON_ARRAY and not _tail(stream).rstrip().endswith(b"]"):
            raise unreadable(shown_as, "it is cut short")
        # DuckDB would unpack it with no limit, so one that looks odd is read through here first.
        if kind is FileFormat.JSON_LINES and is_gzipped and is_packed_from_repeats(path):
            _tail(stream)
        return FileContent(kind, is_gzipped, path, _first_keys(head.removeprefix(codecs.BOM_UTF8)))


def _plain_copy(stream: BufferedIOBase | codecs.StreamRecoder) -> Path:
    with tempfile.NamedTemporaryFile(dir=scratch_folder(), delete=False) as copy:
        shutil.copyfileobj(stream, copy)
    return Path(copy.name)


def _tail(stream: BufferedIOBase) -> bytes:
    return b"".join(deque(iter(lambda: stream.read(HEAD_BYTES), b""), maxlen=2))


def _first_keys(head: bytes) -> frozenset[str] | None:
    keys = set()
    depth = 0
    try:
        for event, value in ijson.basic_parse(head, multiple_values=True, use_float=True, buf_size=256):
            depth += (event == "start_map") - (event == "end_map")
            if depth == 1 and event == "map_key":
                keys.add(value)
            elif depth == 0 and event == "end_map":
                return frozenset(keys)
    except (ijson.JSONError, UnicodeError):
        # DuckDB will say on which line.
        pass
    return None
