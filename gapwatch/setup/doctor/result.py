"""One test's result."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from gapwatch.core.errors import GapwatchError


class Status(StrEnum):
    """How a test of the set-up went."""

    OK = "ok"
    WARN = "warn"
    FAIL = "fail"


@dataclass(frozen=True)
class ProbeResult:
    """One test of the set-up, and what it found."""

    test: str
    status: Status
    detail: str


def attempt(test: str, probe: Callable[[], str]) -> ProbeResult:
    """Run one test. `probe` says what it found, or raises the cause and the fix."""
    try:
        return ProbeResult(test, Status.OK, probe())
    except GapwatchError as error:
        return ProbeResult(test, Status.FAIL, str(error))
