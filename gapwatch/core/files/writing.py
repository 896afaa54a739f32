"""Writing a file so that it changes whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which then takes the place of `path`, with its permissions.

    If the block raises, or the machine stops, `path` is as it was.
    """
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    is_new = not path.exists()
    try:
        # A config may hold secrets, so the draft of an existing file is private until it is whole.
        draft.touch(0o666 if is_new else 0o600)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if not is_new:
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
