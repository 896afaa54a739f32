"""The result of looking at one property once."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from gapwatch.core.series import Trace
from gapwatch.core.verdict import Verdict
from gapwatch.findings.finding import Finding
from gapwatch.warehouse.table import Table


class Outcome(StrEnum):
    OK = "ok"
    FAILED = "failed"
    NOT_CHECKED = "not_checked"


@dataclass(frozen=True)
class Step:
    """One of the three questions (collection, processing, reporting), its answer, and sentences that back it."""

    mode: Verdict
    outcome: Outcome
    evidence: tuple[str, ...]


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


@dataclass(frozen=True)
class Assessment:
    name: str
    at: datetime
    verdict: Verdict
    # As `parse_zone` reads it.
    zone: str = "UTC"
    findings: tuple[Finding, ...] = ()
    # For collection: GA4 Realtime lacks the events too.
    confirmed: bool = False
    # False for an entry of `tables`, which holds rows and has nothing to do with GA4.
    is_ga4: bool = True
    evidence: Evidence = field(default_factory=Evidence)
    # Completes "The zone is Europe/Paris, …".
    zone_source: str | None = None
    notes: tuple[str, ...] = ()
    # Signs of a mistake in the set-up. Each keeps its words from run to run, and is sent once.
    doubts: tuple[str, ...] = ()
    error: str | None = None
    bytes_processed: int = 0
    bytes_billed: int = 0
