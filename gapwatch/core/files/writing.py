"""Writing a file so that it changes whole or not at all."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path, *, is_private: bool = False) -> Iterator[Path]:
    """Yield a draft to write, which then takes the place of `path`, with its permissions.

    A private file is born for its owner alone, and is never left open to all.
    If the block raises, or the machine stops, `path` is as it was.
    """
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    is_new = not path.exists()
    try:
        # A config may hold secrets, so the draft of an existing file is private until it is whole.
        draft.touch(0o666 if is_new and not is_private else 0o600)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if not is_new:
            shutil.copymode(path, draft)
        if is_private:
            keep_from_others(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def keep_from_others(path: Path) -> None:
    """Take away what every user of the machine may do with a file, if it is ours to. A group's rights stay."""
    with suppress(PermissionError):
        if (mode := path.stat().st_mode) & stat.S_IRWXO:
            path.chmod(stat.S_IMODE(mode) & ~stat.S_IRWXO)
