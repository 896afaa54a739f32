"""The result of looking at one entry once."""

from dataclasses import dataclass, field
from datetime import datetime

from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.core.text import Remark, capitalised
from gapwatch.core.verdict import Verdict
from gapwatch.findings.finding import Finding
from gapwatch.ga4.connect import Zone
from gapwatch.incidents.evidence import Evidence
from gapwatch.incidents.incident import Incident


@dataclass(frozen=True)
class SetupWarning:
    """Something that the user should put right, which is told once."""

    code: str
    # What it is about. With the code, it tells one warning from another.
    about: tuple[str, ...]
    headline: str
    advice: str

    @property
    def key(self) -> str:
        return ":".join((self.code, *self.about))

    @property
    def remark(self) -> Remark:
        return Remark(self.code, f"{capitalised(self.headline)}. {self.advice}")


@dataclass(frozen=True)
class Assessment:
    """An entry's verdict at one moment, and what is behind it."""

    name: str
    at: datetime
    verdict: Verdict
    # False for an entry of `tables`, which holds rows and has nothing to do with GA4.
    is_ga4: bool = True
    zone: Zone | None = None
    # Worst first: those that are open and, for an export that comes once a day, those of its newest tables.
    incidents: tuple[Incident, ...] = ()
    evidence: Evidence = field(default_factory=Evidence)
    notes: tuple[Remark, ...] = ()
    warnings: tuple[SetupWarning, ...] = ()
    error: GapwatchError | None = None
    bytes_processed: int = 0
    bytes_billed: int = 0

    @classmethod
    def unknown(cls, entry: Property | WatchedTable, at: datetime, error: GapwatchError) -> "Assessment":
        return cls(entry.name, at, Verdict.UNKNOWN, isinstance(entry, Property), error=error.with_traceback(None))

    @property
    def findings(self) -> list[Finding]:
        return [finding for incident in self.incidents for finding in incident.going_on or incident.findings]

    @property
    def remarks(self) -> tuple[Remark, ...]:
        return *self.notes, *(warning.remark for warning in self.warnings)
