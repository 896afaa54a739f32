"""Which part of GA4 has failed, and how badly."""

from enum import StrEnum


class Verdict(StrEnum):
    HEALTHY = "healthy"
    COLLECTION = "collection"
    PROCESSING = "processing"
    REPORTING = "reporting"
    UNKNOWN = "unknown"

    @property
    def is_incident(self) -> bool:
        return self not in (Verdict.HEALTHY, Verdict.UNKNOWN)


class Severity(StrEnum):
    WARNING = "warning"
    CRITICAL = "critical"
