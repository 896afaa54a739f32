"""The public JSON of `check` and `diagnose`."""

from typing import Any

from gapwatch.incidents.assessment import Assessment
from gapwatch.incidents.public_json import finding_json


def assessment_json(assessment: Assessment) -> dict[str, Any]:
    return {
        "name": assessment.name,
        "verdict": assessment.verdict,
        "error": assessment.error,
        "findings": [finding_json(finding) for finding in assessment.findings],
        "confirmed": assessment.confirmed,
        "timezone": assessment.zone if assessment.zone_source else None,
        "timezone_source": assessment.zone_source,
        "newest_event": assessment.evidence.newest_event,
        "steps": [
            {"mode": step.mode, "outcome": step.outcome, "evidence": step.evidence}
            for step in assessment.evidence.steps
        ],
        "notes": [*assessment.notes, *assessment.doubts],
        "bytes_processed": assessment.bytes_processed,
        "bytes_billed": assessment.bytes_billed,
    }
