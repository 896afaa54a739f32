"""Making one user's runs of `recover` on a machine take turns."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock, Timeout

from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.core.progress import Progress

# Long enough for an ordinary run to end, and short enough that runs do not pile up behind one that hangs.
LOCK_WAIT_SECONDS = 600


@contextmanager
def one_at_a_time(entry: Property, progress: Progress) -> Iterator[str]:
    """Hold a lock for the property's export, and yield the name by which the warehouse knows those who share it."""
    whose = ascii((os.environ.get("HOME"), entry.place))
    path = Path(gettempdir(), f"gapwatch-recover-{sha256(whose.encode()).hexdigest()[:16]}.lock")
    progress("Waiting for any other run", 0, None)
    with _explained(entry):
        held = FileLock(path).acquire(timeout=LOCK_WAIT_SECONDS)
    with held:
        with _explained(entry):
            if not (name := path.with_suffix(".name")).exists():
                name.write_bytes(uuid.uuid4().bytes)
            writer = sha256(name.read_bytes()).hexdigest()[:16]
        yield writer


@contextmanager
def _explained(entry: Property) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise GapwatchError(
            f"Another `recover` of {entry.name} is still running after {LOCK_WAIT_SECONDS:g} s, so nothing was done.",
            "Run this again when it has ended.",
        ) from None
    except OSError as error:
        raise GapwatchError(f"Cannot make a lock file: {error.strerror}.", "Set TMPDIR to a writable folder.") from None
