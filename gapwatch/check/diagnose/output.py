"""`diagnose` on a terminal: the verdict first, then the evidence, then what to do."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from gapwatch.check.diagnose.run import Diagnosis
from gapwatch.check.output import verdict_style
from gapwatch.check.public_json import assessment_json
from gapwatch.config.root import Config
from gapwatch.core import output, terminal
from gapwatch.core.charts.blocks import terminal_chart
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL
from gapwatch.core.text import local_time, printable
from gapwatch.core.time import parse_zone
from gapwatch.core.verdict import Verdict
from gapwatch.incidents import advice, wording
from gapwatch.incidents.assessment import Assessment, Outcome

OUTCOMES = {
    Outcome.OK: Text("ok", "green"),
    Outcome.FAILED: Text("FAILED", "bold red"),
    Outcome.NOT_CHECKED: Text("unknown", "yellow"),
}
IF_REPORTS_ARE_EMPTY = (
    "Nothing: the export holds the data. If GA4's reports look empty, that is reporting lag, which usually clears "
    "within hours. Add --reports-empty to get that verdict."
)
# Under this many, a percentage says more about chance than about the site.
ENOUGH_FOR_A_SHARE = 10


def document(results: Sequence[Diagnosis]) -> dict[str, object]:
    return {
        "at": min(one.assessment.at for one in results).replace(microsecond=0),
        "properties": [assessment_json(one.assessment) | {"last_hour": _last_hour_json(one)} for one in results],
    }


def _last_hour_json(result: Diagnosis) -> list[dict[str, object]]:
    return [
        {
            "event": trace.subject.event,
            "platform": trace.subject.platform,
            "start": trace.start,
            "observed": round(trace.observed_total),
            "expected": round(trace.expected_total, 1),
        }
        for trace in result.last_hour
    ]


def print_diagnosis(config: Config, result: Diagnosis) -> None:
    case, width = result.assessment, terminal.prose_width()
    zone = parse_zone(case.zone)

    def say(text: str, style: str = "") -> None:
        """Wrapped in a pipe too, like the chart and tables around it."""
        output.say(terminal.wrapped(text, width), style)

    trouble = f", {wording.trouble(case, case.at)}" if case.findings else ""
    say(f"{case.name}: {case.verdict.upper()}{trouble}", f"bold {verdict_style(case.verdict)}")
    if result.chart is None:
        return
    for finding in case.findings:
        say(wording.finding_sentence(finding, case, case.at))
    if case.verdict.is_incident:
        say(wording.data_status(case))
    say(f"As of {local_time(case.at, zone)}. The zone is {case.zone}, {case.zone_source}.\n", "dim")
    output.draw(
        _steps(case), "", terminal_chart(result.chart, zone, f"All {wording.unit(case)}s", width), "", width=width
    )
    if result.last_hour:
        output.draw(_last_hour(case, result.last_hour), "", width=width)
    for note in (*case.notes, *case.doubts):
        say(f"Note: {note}")
    is_sound = case.verdict is Verdict.HEALTHY and case.is_ga4
    step = IF_REPORTS_ARE_EMPTY if is_sound else advice.next_step(case, advice.remedies(config, case.name))
    say(f"What to do: {step}", "bold")


def _steps(case: Assessment) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for number, step in enumerate(case.evidence.steps, 1):
        name = f"{number}. {step.mode.capitalize()}" if case.is_ga4 else "Rows"
        table.add_row(name, OUTCOMES[step.outcome], Text(printable(" ".join(step.evidence))))
    return table


def _last_hour(case: Assessment, traces: Sequence[Trace]) -> Table:
    zone = parse_zone(case.zone)
    table = Table(box=None, pad_edge=False)
    table.add_column(
        f"{traces[0].start.astimezone(zone):%H:%M} to {traces[0].end.astimezone(zone):%H:%M}", overflow="fold"
    )
    for heading in ("Seen", "Usual", "Share"):
        table.add_column(heading, justify="right")
    for trace in traces:
        name = (
            "all events"
            if trace.subject == TOTAL
            else wording.subject_name(trace.subject, case).removesuffix(" events")
        )
        seen, usual = trace.observed_total, trace.expected_total
        share = f"{seen / usual:.0%}" if usual >= ENOUGH_FOR_A_SHARE else "too few"
        table.add_row(Text(printable(name)), f"{seen:,.0f}", f"{usual:,.0f}", share)
    return table
