"""What a check saw, as it is kept with an incident."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from gapwatch.core.series import Trace
from gapwatch.core.verdict import Verdict
from gapwatch.warehouse.table import Table


class Outcome(StrEnum):
    """The answer to one of the three questions."""

    OK = "ok"
    FAILED = "failed"
    NOT_CHECKED = "not_checked"


@dataclass(frozen=True)
class Step:
    """One of the three questions (collection, processing, reporting), its answer, and sentences that back it."""

    mode: Verdict
    outcome: Outcome
    evidence: tuple[str, ...]
    # One for each sentence. Empty in evidence from state format 1.
    codes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Evidence:
    """What was seen, kept with an incident because intraday tables vanish."""

    steps: tuple[Step, ...] = ()
    tables: tuple[Table, ...] = ()
    newest_event: datetime | None = None
    traces: tuple[Trace, ...] = ()
    queries: tuple[str, ...] = ()
    # Counts by event name or day, under the name of the API that gave them.
    api_answers: dict[str, dict[str, int]] = field(default_factory=dict)
