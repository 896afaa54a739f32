"""What `check` prints."""

from collections.abc import Sequence
from datetime import datetime

from gapwatch.check.public_json import assessment_json
from gapwatch.check.run import Checked
from gapwatch.core import output
from gapwatch.core.verdict import Verdict
from gapwatch.incidents import wording


def document(results: Sequence[Checked], now: datetime) -> dict[str, object]:
    return {
        "at": now.replace(microsecond=0),
        "bytes_processed": sum(one.assessment.bytes_processed for one in results),
        "properties": [
            assessment_json(one.assessment) | {"incident": one.incident and one.incident.id} for one in results
        ],
    }


def print_summary(results: Sequence[Checked]) -> None:
    """A line for each entry, and under it whatever the user should know."""
    for checked in results:
        assessment = checked.assessment
        line = f"{assessment.name}: {assessment.verdict}"
        if assessment.verdict.is_incident:
            line += f", {wording.trouble(assessment, assessment.at)}"
        if checked.incident:
            line += f" (incident {checked.incident.id})"
        if assessment.zone_source not in (None, "as configured"):
            line += f" [{assessment.zone}, {assessment.zone_source}]"
        output.say(line, verdict_style(assessment.verdict))
        for note in (*assessment.notes, *assessment.doubts):
            output.say(f"  {note}")


def verdict_style(verdict: Verdict) -> str:
    return {Verdict.HEALTHY: "green", Verdict.COLLECTION: "red"}.get(verdict, "yellow")
