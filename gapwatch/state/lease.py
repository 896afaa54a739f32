"""A lock in Cloud Storage that runs out, so that a killed run does not keep it.

Clocks only decide when to take a lease over. Safety rests on generations: every write names the one that it replaces.
"""

import json
import time
import uuid
from contextlib import suppress

from gapwatch.core.errors import GapwatchError
from gapwatch.state.cloud_storage import Folder, StoredObject
from gapwatch.state.errors import taken_over

LEASE_OBJECT = "state.lock"
LEASE_SECONDS = 45
RENEW_AFTER_SECONDS = 10
POLL_SECONDS = 0.5


class Lease:
    """One run's hold on a state in Cloud Storage."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._generation = 0
        self._written_at = 0.0

    def acquire(self, wait_seconds: float) -> bool:
        give_up_at = time.monotonic() + wait_seconds
        first_seen: dict[int, float] = {}
        while time.monotonic() < give_up_at:
            theirs = self._folder.read(LEASE_OBJECT)
            # Watching it go unrenewed works even when its holder's clock was far ahead.
            watched = time.monotonic() - first_seen.setdefault(theirs.generation, time.monotonic())
            if (_has_run_out(theirs) or watched > LEASE_SECONDS) and self._write(theirs.generation):
                return True
            time.sleep(POLL_SECONDS)
        return False

    def confirm(self) -> None:
        """Raises unless the lease is still ours, with most of its time left."""
        # Cloud Storage allows about one write a second to an object, so a fresh lease is only read.
        if time.time() - self._written_at < RENEW_AFTER_SECONDS:
            is_ours = self._folder.read(LEASE_OBJECT).generation == self._generation
        else:
            is_ours = self._write(self._generation)
        if not is_ours:
            raise taken_over(self._folder.url)

    def close(self) -> None:
        # One that cannot be given back runs out by itself.
        with suppress(GapwatchError):
            self._folder.delete(LEASE_OBJECT, self._generation)

    def _write(self, replacing: int) -> bool:
        now = time.time()
        content = json.dumps({"holder": uuid.uuid4().hex, "expires_at": now + LEASE_SECONDS})
        if written := self._folder.write(LEASE_OBJECT, content.encode(), replacing):
            self._generation, self._written_at = written.generation, now
        return written is not None


def _has_run_out(lease: StoredObject) -> bool:
    try:
        return float(json.loads(lease.content or b"")["expires_at"]) < time.time()
    except (ValueError, LookupError, TypeError):
        return True
