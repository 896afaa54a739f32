"""What is wrong now, or was at some moment, with the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gapwatch.check.assess import Assessed, assess
from gapwatch.check.assessment import Assessment
from gapwatch.check.previous_state import PreviousState, cache_source, previous_state
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core import fleet
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import DAY, HOUR, MINUTE, Window
from gapwatch.core.verdict import Verdict
from gapwatch.detect.segments.comparison import Compared, before_and_after
from gapwatch.detect.stream import HISTORY
from gapwatch.findings.kinds import kind_of
from gapwatch.findings.missing_events.base import MissingEvents
from gapwatch.findings.standing import Grade, Result
from gapwatch.ga4.connect import moment_of
from gapwatch.incidents.evidence import Outcome, Step
from gapwatch.incidents.incident import Incident
from gapwatch.state.cache import open_cache
from gapwatch.state.store import read_store

DAYS_CHARTED = 14


@dataclass(frozen=True)
class Diagnosis:
    """An assessment, with the counts to show beside it."""

    assessment: Assessment
    # The series that broke, or else the total: its last 24 hours, or for a table of dates its last days.
    chart: Trace | None = None
    # The last full hour of all events, and of each watched event and platform.
    last_hour: tuple[Trace, ...] = ()
    # The IDs of the incidents that are in the state. Any other has been found only now.
    saved: frozenset[str] = frozenset()
    # What has come and gone since the last check.
    missed: tuple[Incident, ...] = ()
    # The segments since the first finding began.
    segments: tuple[Compared, ...] = ()
    # The standing rules that the newest days fail. Empty for a moment in the past.
    standing: tuple[Result, ...] = ()


def diagnose(
    config: Config,
    entries: Sequence[Property | WatchedTable],
    now: datetime,
    *,
    at: str | None = None,
    reports_empty: bool = False,
    progress: Progress = unreported,
) -> list[Diagnosis]:
    """`at` is as the user typed it, since without an offset it means something else for each entry."""
    with read_store(config) as store:
        previous = {entry.name: previous_state(store, entry, now - 2 * HISTORY) for entry in entries}
    with open_cache(config) as cache:

        def work(entry: Property | WatchedTable) -> Diagnosis:
            moment = moment_of(config, entry, at, now) if at else now
            if moment > now + MINUTE:
                raise UsageError(f"--at {at} is in the future.", "Leave it out to ask about now.")
            memo = Memo(cache.load(cache_source(entry)))
            own_progress = progress if len(entries) == 1 else unreported
            assessed = assess(
                config, entry, now, previous[entry.name], memo, min(moment, now), own_progress, thorough=True
            )
            cache.save(cache_source(entry), memo.changed)
            audit = None if at else assessed.record.audit
            standing = tuple(audit.graded(Grade.FAIL)) if audit else ()
            return replace(_diagnosis(assessed, previous[entry.name], reports_empty), standing=standing)

        results = fleet.all_of(entries, work, config.deadline, progress)
    if all(isinstance(result, UsageError) for result in results):
        raise next(result for result in results if isinstance(result, UsageError))
    return [
        Diagnosis(Assessment.unknown(entry, now, result)) if isinstance(result, GapwatchError) else result
        for entry, result in zip(entries, results, strict=True)
    ]


def _diagnosis(assessed: Assessed, previous: PreviousState, reports_empty: bool) -> Diagnosis:
    assessment, stream, until = assessed.assessment, assessed.seen.stream, assessed.seen.until
    if reports_empty and assessment.is_ga4:
        assessment = _on_users_word(assessment)
    width = stream.series[TOTAL].width
    charted = Window(until - max(DAY, DAYS_CHARTED * width), until)
    lead = assessment.incidents[0].current[0] if assessment.incidents else None
    chart = (lead and kind_of(lead).chart(lead, assessed.seen, charted)) or stream.trace(TOTAL, charted)
    watch, segments = assessed.seen.segments, []
    if watch and lead and lead.group == MissingEvents.group and not lead.ended_at:
        segments = before_and_after(watch, lead, lead.where, until)
    local = until.astimezone(stream.zone)
    hour_end = until - local.minute * MINUTE
    last_hour = (stream.trace(subject, Window(hour_end - HOUR, hour_end)) for subject in stream.watched)
    known = frozenset(incident.id for incident in previous.incidents)
    missed = (
        one for one in assessed.replay.incidents.values() if one.id not in known and one not in assessment.incidents
    )
    return Diagnosis(
        assessment, chart, tuple(last_hour) if assessment.is_ga4 else (), known, tuple(missed), tuple(segments)
    )


def _on_users_word(assessment: Assessment) -> Assessment:
    """Empty reports mean reporting lag only if the export is known to be sound."""
    *earlier, asked = assessment.evidence.steps
    heard = asked if asked.outcome is not Outcome.NOT_CHECKED else replace(asked, evidence=(), codes=())
    evidence, codes = ("You say that the reports are empty.", *heard.evidence), ("users_word", *heard.codes)
    step = Step(Verdict.REPORTING, Outcome.FAILED, evidence, codes)
    is_sound = earlier[0].outcome is Outcome.OK and not assessment.verdict.is_incident
    return replace(
        assessment,
        verdict=Verdict.REPORTING if is_sound else assessment.verdict,
        evidence=replace(assessment.evidence, steps=(*earlier, step)),
    )
