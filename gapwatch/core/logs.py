"""Warnings and errors on stderr, as text or as the JSON lines that Cloud Logging reads."""

import json
import logging
import os
import sys
import traceback
from datetime import UTC, datetime
from enum import StrEnum

from gapwatch.core import terminal
from gapwatch.core.text import printable

log = logging.getLogger("gapwatch")


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class _Stderr(logging.Handler):
    def __init__(self, log_format: LogFormat) -> None:
        super().__init__()
        self.log_format = log_format

    def emit(self, record: logging.LogRecord) -> None:
        if self.log_format is LogFormat.JSON:
            time = datetime.fromtimestamp(record.created, UTC).isoformat()
            line = {"severity": record.levelname, "message": printable(record.getMessage()), "time": time}
            terminal.write(json.dumps(line), sys.stderr)
        else:
            terminal.write_prose(record.getMessage(), sys.stderr, "red" if record.levelno >= logging.ERROR else "")


def set_up(log_format: LogFormat) -> None:
    log.handlers = [_Stderr(log_format)]
    log.propagate = False
    log.setLevel(logging.INFO if log_format is LogFormat.JSON else logging.WARNING)
    # Libraries log URLs, and a webhook's URL is its secret.
    logging.lastResort = logging.NullHandler()


def report_bug(error: BaseException) -> None:
    """The places are shown. The message is not, as a library's may quote a URL or a token."""
    if os.environ.get("GAPWATCH_DEBUG"):
        log.error("%s", "".join(traceback.format_exception(error)))
        return
    places = (f"  {frame.filename}:{frame.lineno}\n" for frame in traceback.extract_tb(error.__traceback__)[-8:])
    log.error(
        "Unexpected %s, at:\n%sThis is a bug in gapwatch: please report it. "
        "GAPWATCH_DEBUG=1 shows the message too, which may hold a secret.",
        type(error).__name__,
        "".join(places),
    )
