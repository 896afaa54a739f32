"""Warnings and errors on stderr, as text or as the JSON lines that Cloud Logging reads."""

import json
import logging
import os
import sys
import traceback
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

from gapwatch.core import terminal
from gapwatch.core.errors import GapwatchError
from gapwatch.core.text import printable

PLACES_SHOWN = 8

log = logging.getLogger("gapwatch")


class LogFormat(StrEnum):
    """How lines on stderr are written."""

    TEXT = "text"
    JSON = "json"


class _Stderr(logging.Handler):
    """A logging handler that writes to stderr, above any progress bar. It gives each warning once."""

    def __init__(self, log_format: LogFormat) -> None:
        super().__init__()
        self.log_format = log_format
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:
            if record.getMessage() in self._warned:
                return
            self._warned.add(record.getMessage())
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


def explain(error: BaseException) -> GapwatchError:
    """Any exception as an error that is safe to show, store and send: our own as it is, and any other as a bug.

    A bug is given by its place, since a library's message may quote a URL or a token. GAPWATCH_DEBUG puts the whole
    traceback on stderr, and never in the error, which may go on to Slack.
    """
    if isinstance(error, GapwatchError):
        return error
    if os.environ.get("GAPWATCH_DEBUG"):
        log.error("%s", "".join(traceback.format_exception(error)).rstrip())
    innermost_first = reversed(traceback.extract_tb(error.__traceback__)[-PLACES_SHOWN:])
    places = ", from ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in innermost_first)
    return GapwatchError(
        f"Unexpected {type(error).__name__} at {places or 'an unknown place'}.",
        "This is a bug in gapwatch: please report it. GAPWATCH_DEBUG=1 shows the message too, which may hold a secret.",
    )


def report_bug(error: BaseException) -> None:
    """Log an exception that nothing caught."""
    log.error("%s", explain(error))
