"""What a series of counts, or a finding, is about."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Subject:
    """What a series counts: one event, one platform, or with neither, everything."""

    event: str | None = None
    platform: str | None = None


TOTAL = Subject()
