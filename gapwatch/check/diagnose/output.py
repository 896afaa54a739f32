"""`diagnose` on a terminal: the verdict first, then the evidence, then what to do."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo

from rich.table import Table
from rich.text import Text

from gapwatch.alerts.message_parts import some_of
from gapwatch.audit.rules import problem_of
from gapwatch.check.assessment import Assessment
from gapwatch.check.diagnose.run import Diagnosis
from gapwatch.check.output import verdict_style
from gapwatch.check.public_json import assessment_json
from gapwatch.config.root import Config
from gapwatch.core import output, terminal
from gapwatch.core.charts.blocks import terminal_chart
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.text import local_time, printable
from gapwatch.core.verdict import Verdict
from gapwatch.detect.segments.comparison import Compared
from gapwatch.findings import kinds, reports_empty
from gapwatch.findings.case import Telling
from gapwatch.incidents.evidence import Outcome
from gapwatch.incidents.incident import Incident
from gapwatch.incidents.wording import period_option, remedies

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
        "properties": [
            assessment_json(one.assessment) | {"last_hour": _last_hour_json(one), "segments": _segments_json(one)}
            for one in results
        ],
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


def _segments_json(result: Diagnosis) -> list[dict[str, object]]:
    return [
        {
            "where": dict(one.segment),
            "share_before": round(one.share_before, 3),
            "share_after": round(one.share_after, 3),
            "usual_visits": round(one.usual, 1),
            "visits": one.seen,
        }
        for one in result.segments
    ]


def print_diagnosis(config: Config, result: Diagnosis) -> None:
    case, width = result.assessment, terminal.prose_width()

    def say(text: str, style: str = "") -> None:
        """Wrapped in a pipe too, like the chart and tables around it."""
        output.say(terminal.wrapped(text, width), style)

    def telling(incident: Incident) -> Telling:
        period = "" if incident.id in result.saved else period_option(incident, case.at)
        return Telling(incident, case.at, commands=remedies(config, case.name), period_option=period)

    tellings = [telling(incident) for incident in case.incidents]
    troubles = [kinds.headline(one) for one in tellings]
    say(", ".join([f"{case.name}: {case.verdict.upper()}", *troubles[:1]]), f"bold {verdict_style(case.verdict)}")
    if result.chart is None or case.zone is None:
        return
    for number, one in enumerate(tellings):
        if number:
            say(f"Also: {troubles[number]}", "bold")
        for finding in one.case.current:
            for episode in finding.episodes:
                say(kinds.figures(one, episode))
        say(kinds.words(one).data)
    if case.verdict is Verdict.REPORTING and not tellings:
        say(reports_empty.SAFE)
    zone = case.zone.info
    say(f"As of {local_time(case.at, zone)}. The zone is {zone}, {case.zone.source}.\n", "dim")

    output.draw(
        _steps(case), "", terminal_chart(result.chart, zone, _title(result.chart, case), width), "", width=width
    )
    for table in _tables(result, tellings, zone):
        output.draw(table, "", width=width)
    missed = (kinds.headline(telling(incident)) for incident in result.missed)
    for note in _notes(result, missed):
        say(f"Note: {note}")
    steps = dict.fromkeys(kinds.words(one).next_step for one in tellings) or [_step_with_no_finding(case)]
    say(f"What to do: {' '.join(steps)}", "bold")


def _notes(result: Diagnosis, missed: Iterable[str]) -> Iterator[str]:
    yield from (f"since the last check there was a loss that is now over: {headline}." for headline in missed)
    yield from (remark.text for remark in result.assessment.remarks)
    if result.standing and not result.assessment.incidents:
        faults = some_of([problem_of(one).title for one in result.standing])
        yield f"nothing has changed, but `gapwatch audit` finds {faults}."


def _step_with_no_finding(case: Assessment) -> str:
    if case.verdict is Verdict.REPORTING:
        return reports_empty.WAIT
    if case.verdict is Verdict.HEALTHY:
        return IF_REPORTS_ARE_EMPTY if case.is_ga4 else "Nothing."
    if any(remark.code == "may_be_lag" for remark in case.notes):
        return "Look again in 15 minutes."
    return f"Run `gapwatch doctor {shlex.quote(case.name)}`."


def _title(chart: Trace, case: Assessment) -> str:
    subject = chart.subject
    if chart.title:
        return chart.title
    if subject == TOTAL:
        return "All events" if case.is_ga4 else "All rows"
    return subject.name("events" if subject.event or subject.platform else "Events")


def _steps(case: Assessment) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for number, step in enumerate(case.evidence.steps, 1):
        name = f"{number}. {step.mode.capitalize()}" if case.is_ga4 else "Rows"
        table.add_row(name, OUTCOMES[step.outcome], Text(printable(" ".join(step.evidence))))
    return table


def _tables(result: Diagnosis, tellings: Sequence[Telling], zone: tzinfo) -> Iterator[Table]:
    if result.segments:
        yield _segments(result.segments, tellings[0])
    if result.last_hour:
        yield _last_hour(result.last_hour, zone)


def _segments(compared: Sequence[Compared], telling: Telling) -> Table:
    lead = telling.case.current[0]
    heading = (
        f"Visits {f'with {lead.subject.event} ' if lead.subject.event else ''}{telling.span(lead.started_at, None)}"
    )
    table = Table(box=None, pad_edge=False)
    table.add_column(Text(printable(heading)), overflow="fold")
    for name in ("Seen", "Usual", "Share before", "Share after"):
        table.add_column(name, justify="right", no_wrap=True)
    for one in compared:
        figures = f"{one.seen:,}", f"{one.usual:,.0f}", f"{one.share_before:.0%}", f"{one.share_after:.0%}"
        table.add_row(Text(printable(Subject(where=(one.segment,)).place)), *figures)
    return table


def _last_hour(traces: Sequence[Trace], zone: tzinfo) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column(
        f"{traces[0].start.astimezone(zone):%H:%M} to {traces[0].end.astimezone(zone):%H:%M}", overflow="fold"
    )
    for heading in ("Seen", "Usual", "Share"):
        table.add_column(heading, justify="right")
    for trace in traces:
        name = "all events" if trace.subject == TOTAL else trace.subject.label
        seen, usual = trace.observed_total, trace.expected_total
        share = f"{seen / usual:.0%}" if usual >= ENOUGH_FOR_A_SHARE else "too few"
        table.add_row(Text(printable(name)), f"{seen:,.0f}", f"{usual:,.0f}", share)
    return table
