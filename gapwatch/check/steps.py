"""The three questions behind a verdict, each with the sentences that show the evidence. Nothing is decided here."""

from collections.abc import Iterator, Sequence

from gapwatch.check.ga4_cross_check import CrossCheck
from gapwatch.check.history import History
from gapwatch.core.subject import TOTAL
from gapwatch.core.text import Remark, counted, day_name, length, local_time
from gapwatch.core.time import HOUR, Window
from gapwatch.core.verdict import Verdict
from gapwatch.detect.daily_tables import DAILY_EXPORT_LIMIT, DailyTables
from gapwatch.detect.sightings import Sighting
from gapwatch.findings import kinds
from gapwatch.findings.case import Telling
from gapwatch.findings.observation import Observation
from gapwatch.incidents.evidence import Outcome, Step
from gapwatch.incidents.incident import Incident


def three_questions(
    shown: Sequence[Incident], seen: Observation, history: History, cross_check: CrossCheck | None, *, may_be_lag: bool
) -> tuple[Step, ...]:
    """Collection and, for a GA4 export, processing and reporting."""

    def step(mode: Verdict, could_tell: bool, remarks: Iterator[Remark]) -> Step:
        has_failed = any(incident.verdict is mode for incident in shown)
        outcome = Outcome.FAILED if has_failed else Outcome.OK if could_tell else Outcome.NOT_CHECKED
        said = [*_findings(mode, shown, seen), *remarks]
        return Step(mode, outcome, tuple(one.text for one in said), tuple(one.code for one in said))

    is_collected = (seen.stream.has_history(seen.until) and not may_be_lag) or bool(seen.sightings)
    steps = [step(Verdict.COLLECTION, is_collected, _collection(shown, seen, history, cross_check))]
    if daily := history.daily:
        steps.append(step(Verdict.PROCESSING, not daily.has_stopped(seen.at), _processing(shown, seen, daily)))
        steps.append(step(Verdict.REPORTING, bool(seen.reports and seen.reports.days), _reporting(seen, cross_check)))
    return tuple(steps)


def _findings(mode: Verdict, shown: Sequence[Incident], seen: Observation) -> Iterator[Remark]:
    for incident in shown:
        for finding in incident.going_on or incident.findings:
            if kinds.kind_of(finding).verdict is mode:
                yield Remark(finding.kind, kinds.figures(Telling(incident, seen.at), finding))


def _collection(
    shown: Sequence[Incident], seen: Observation, history: History, cross_check: CrossCheck | None
) -> Iterator[Remark]:
    stream, noun = seen.stream, "event" if seen.is_ga4 else "row"
    drops = [one for incident in shown for one in incident.going_on if kinds.is_drop_in_stream(one)]
    has_history, is_by_day = stream.has_history(seen.until), stream.total.width > HOUR

    if all(drop.subject != TOTAL for drop in drops):
        last = stream.trace(TOTAL, Window(seen.until - max(HOUR, stream.total.width), seen.until))
        events = counted(last.observed_total, noun) + " in all" * bool(drops)
        usually = f", against about {last.expected_total:,.0f} expected" if has_history else ""
        end = local_time(last.end, stream.zone, seen.at)
        yield Remark("last_period", f"The {'day' if is_by_day else 'hour'} to {end} has {events}{usually}.")
    if history.newest and history.is_live and not is_by_day:
        newest = local_time(history.newest, stream.zone, seen.at)
        yield Remark("newest", f"The newest is from {newest}, {length(seen.at - history.newest)} earlier.")
    if wait := max(stream.tuning.waits.values(), default=None):
        judged = local_time(seen.until - wait, stream.zone, seen.at)
        yield Remark("apps_upload_late", f"Apps upload late, so their events are judged up to {judged}.")
    yield from map(_sighting, seen.sightings)
    if drops and seen.is_ga4 and history.is_live and not seen.sightings:
        reason = (cross_check and cross_check.realtime_error) or "GA4 Realtime was not asked."
        yield Remark("unconfirmed", f"{reason} So the loss is unconfirmed, until the daily table settles it.")
    if not (has_history or drops):
        yield Remark("short_history", "There is too little history to say whether that is normal.")


def _sighting(one: Sighting) -> Remark:
    events = one.subject.name("event" if one.realtime == 1 else "events")
    usually = "" if one.usual_ratio is None else f" It usually shows {one.usual_ratio:.0%} of the export."
    return Remark(
        "realtime",
        f"GA4 Realtime shows {one.realtime:,} {events} in minutes for which "
        f"the export has {one.exported:,.0f} of about {one.expected:,.0f} expected.{usually}",
    )


def _processing(shown: Sequence[Incident], seen: Observation, daily: DailyTables) -> Iterator[Remark]:
    delays = [incident for incident in shown if incident.verdict is Verdict.PROCESSING]
    if any(not incident.days for incident in delays):
        yield Remark("stalled", "GA4 has the events, so it is the streaming export that has stalled.")
    if any(incident.days for incident in delays) and daily.busiest_day > DAILY_EXPORT_LIMIT:
        text = "The property is over the export limit of 1M events a day, which may have paused the daily export."
        yield Remark("over_export_limit", text)
    if not daily.arrivals:
        yield Remark("streaming_only", "The export is streaming only, so no daily table is due.")
        return
    yield Remark("newest_daily_table", f"The newest daily table is for {day_name(daily.newest_by(seen.at))}.")
    if daily.usual_arrival:
        yield Remark("usual_arrival", f"They usually come within {length(daily.usual_arrival)} of the day's end.")
    if daily.has_stopped(seen.at) and not delays:
        yield Remark("daily_export_off", "The daily export seems to be turned off.")


def _reporting(seen: Observation, cross_check: CrossCheck | None) -> Iterator[Remark]:
    if cross_check is None:
        yield Remark("not_asked", "GA4's reports were not asked: ga4_api is off.")
    elif seen.reports is None:
        yield Remark("api_failed", str(cross_check.reports_error))
    elif not seen.reports.days:
        yield Remark("too_few_events", "No recent day has enough events to compare.")
    else:
        day = seen.reports.days[-1]
        exported = counted(day.exported, "event")
        yield Remark("reported", f"For {day_name(day.day)}, reports show {day.reported:,} of the export's {exported}.")
