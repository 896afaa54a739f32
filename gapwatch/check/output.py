"""What `check` prints."""

from collections.abc import Sequence
from datetime import datetime

from gapwatch.check.public_json import assessment_json
from gapwatch.check.remarks import SPECIAL_DAY
from gapwatch.check.run import Checked
from gapwatch.core import output
from gapwatch.core.verdict import Verdict
from gapwatch.findings import kinds
from gapwatch.findings.case import Telling
from gapwatch.ga4.connect import ZoneOrigin


def document(results: Sequence[Checked], now: datetime) -> dict[str, object]:
    return {
        "at": now.replace(microsecond=0),
        "bytes_processed": sum(one.assessment.bytes_processed for one in results),
        "properties": [assessment_json(one.assessment) | _incident_ids(one) for one in results],
    }


def print_summary(results: Sequence[Checked]) -> None:
    """Print a line for each entry, and under it whatever the user should know."""
    for checked in results:
        assessment, zone = checked.assessment, checked.assessment.zone
        troubles = [
            f"{kinds.headline(Telling(one, assessment.at))} (incident {one.id})" for one in assessment.incidents
        ]
        line = ", ".join([f"{assessment.name}: {assessment.verdict}", *troubles[:1]])
        if not troubles and checked.incidents:
            line += f" (incident {checked.incidents[0].id})"
        if zone and zone.origin is not ZoneOrigin.CONFIG:
            line += f" [{zone.info}, {zone.source}]"
        output.say(line, verdict_style(assessment.verdict))
        for trouble in troubles[1:]:
            output.say(f"  Also: {trouble}")
        for remark in assessment.remarks:
            # A holiday would be repeated for every property. `diagnose` and JSON have it.
            if remark.code != SPECIAL_DAY:
                output.say(f"  {remark.text}")


def verdict_style(verdict: Verdict) -> str:
    return {Verdict.HEALTHY: "green", Verdict.COLLECTION: "red"}.get(verdict, "yellow")


def _incident_ids(checked: Checked) -> dict[str, object]:
    ids = [incident.id for incident in checked.incidents]
    return {"incident": ids[0] if ids else None, "incidents": ids}
