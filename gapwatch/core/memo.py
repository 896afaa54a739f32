"""One data source's part of the cache. Losing it costs time and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Entries = Mapping[str, tuple[str, bytes]]


@dataclass
class Memo:
    """A source's entries from the cache. A worker thread fills `changed`, and the main thread saves it."""

    loaded: Entries = field(default_factory=dict)
    changed: dict[str, tuple[str, bytes]] = field(default_factory=dict)

    def get(self, key: str, version: str) -> bytes | None:
        stored_version, content = self.changed.get(key) or self.loaded.get(key) or (None, None)
        return content if stored_version == version else None

    def put(self, key: str, version: str, content: bytes) -> None:
        if self.get(key, version) != content:
            self.changed[key] = (version, content)
