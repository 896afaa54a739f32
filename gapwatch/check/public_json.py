"""The public JSON of `check` and `diagnose`."""

from typing import Any

from gapwatch.check.assessment import Assessment
from gapwatch.incidents.public_json import finding_json, step_json


def assessment_json(assessment: Assessment) -> dict[str, Any]:
    zone, error = assessment.zone, assessment.error
    return {
        "name": assessment.name,
        "verdict": assessment.verdict,
        "error": error and str(error),
        "error_code": error and error.code,
        "findings": [finding_json(finding) for finding in assessment.findings],
        "confirmed": any(incident.confirmed for incident in assessment.incidents[:1]),
        "timezone": zone and str(zone.info),
        "timezone_source": zone and zone.source,
        "timezone_source_code": zone and zone.origin,
        "newest_event": assessment.evidence.newest_event,
        "steps": [step_json(step) for step in assessment.evidence.steps],
        "notes": [remark.text for remark in assessment.remarks],
        "note_codes": [remark.code for remark in assessment.remarks],
        "bytes_processed": assessment.bytes_processed,
        "bytes_billed": assessment.bytes_billed,
    }
