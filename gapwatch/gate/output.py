"""What `gate` prints."""

from collections.abc import Sequence
from datetime import date

from gapwatch.core import output
from gapwatch.core.text import day_name
from gapwatch.gate.result import DayStatus, GateResult
from gapwatch.incidents.public_json import finding_json

STYLES = {DayStatus.COMPLETE: "green", DayStatus.DAMAGED: "red", DayStatus.PENDING: "yellow"}


def document(results: Sequence[GateResult], day: date | None) -> dict[str, object]:
    return {
        "date": day,
        "properties": [
            {
                "name": one.name,
                "date": one.day,
                "status": one.status,
                "reasons": [reason.text for reason in one.reasons],
                "reason_codes": [reason.code for reason in one.reasons],
                "findings": [finding_json(finding) for finding in one.findings],
                "incidents": one.incidents,
                "error": one.error and str(one.error),
                "error_code": one.error and one.error.code,
            }
            for one in results
        ],
    }


def print_results(results: Sequence[GateResult]) -> None:
    for one in results:
        output.say(f"{one.name}: {day_name(one.day) if one.day else 'yesterday'} is {one.status}", STYLES[one.status])
        output.say(f"  {' '.join(reason.text for reason in one.reasons)}")
        for incident_id in one.incidents:
            output.say(f"  See `gapwatch incidents show {incident_id}`.")
