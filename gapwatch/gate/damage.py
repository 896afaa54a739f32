"""What has gone wrong with a day's data: what a replay of it finds, and what `check` stored. Any kind counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from gapwatch.core.time import HOUR, Window
from gapwatch.core.verdict import Verdict
from gapwatch.findings import kinds
from gapwatch.findings.case import Telling
from gapwatch.findings.observation import Observation
from gapwatch.incidents.incident import Condition, Incident

# Two judgements of one trouble may put its start and its end this far apart.
TIMES_AGREE_WITHIN = HOUR
# A finding that only reaches this far into a day must differ from usual there by this many standard deviations.
EDGE, BEYOND_CHANCE = 3 * HOUR, 3


@dataclass(frozen=True)
class DayFault:
    """A finding that touches the day."""

    finding: Condition
    incident: Incident
    is_stored: bool

    @property
    def may_be_late(self) -> bool:
        """Whether it is a hole in the stream that the daily table could still fill."""
        return kinds.kind_of(self.finding).is_in_stream and not (self.incident.confirmed or self.incident.settlement)


def damage_to(
    day: date, seen: Observation, replayed: Sequence[Incident], stored: Sequence[Incident], since: datetime
) -> list[DayFault]:
    """`replayed` are the incidents of a replay that began at `since`. What the two share is there twice."""
    harmless = [incident for incident in stored if is_harmless(incident, seen.at)]
    found = [
        damage
        for incident in replayed
        for damage in _touching(day, incident, seen, is_stored=False)
        if not any(_is_excused(damage.finding, one, day, seen) for one in harmless)
    ]
    for incident in stored:
        if incident.resolved_at and not incident.is_dismissed:
            incident = kinds.kind_of(incident.findings[0]).settle(incident, incident, seen)
        for damage in _touching(day, incident, seen, is_stored=True):
            # The replay has seen all of such a hole, in tables that may have filled it since `check` looked.
            is_outdated = damage.may_be_late and damage.finding.started_at >= since and not incident.has_new_normal
            found += [] if is_outdated else [damage]
    return found


def is_harmless(incident: Incident, now: datetime) -> bool:
    """Whether it is known to have done nothing to the data, as when it was dismissed."""
    words = kinds.words(Telling(incident, now))
    return not words.is_loss and words.fate is None


def _touching(day: date, incident: Incident, seen: Observation, *, is_stored: bool) -> Iterator[DayFault]:
    words = kinds.words(Telling(incident, seen.at))
    # Events that are only delayed are missing from the day all the same.
    if words.is_loss or (words.fate and incident.events_lost):
        yield from (DayFault(one, incident, is_stored) for one in incident.findings if _touches(one, day, seen))


def _touches(finding: Condition, day: date, seen: Observation) -> bool:
    kind = kinds.kind_of(finding)
    if finding.day:
        # A late table is judged by what has come by now, and GA4's own reports do not touch the export.
        return finding.day == day and kind.verdict is Verdict.COLLECTION
    whole, part = Window.of_day(day, seen.stream.zone), _within(finding, day, seen)
    if part.start >= part.end:
        return False
    is_inside = whole.start <= finding.started_at and (finding.ended_at or seen.until) <= whole.end
    if is_inside or part.end - part.start > EDGE or not (trace := kind.chart(finding, seen, part)):
        return True
    # A rare event's stop is dated from its last sighting, which may be the evening before.
    gap = abs(trace.observed_total - trace.expected_total)
    return not trace.observed or gap > BEYOND_CHANCE * max(trace.expected_total, 1) ** 0.5


def _within(finding: Condition, day: date, seen: Observation) -> Window:
    """The part of a finding's time that is in the day. It ends before it starts if there is none."""
    whole = Window.of_day(day, seen.stream.zone)
    return Window(max(finding.started_at, whole.start), min(finding.ended_at or whole.end, whole.end))


def _is_excused(finding: Condition, harmless: Incident, day: date, seen: Observation) -> bool:
    """Whether, in this day, a finding is nothing but a harmless incident found again."""
    if finding.day:
        return any(one.identity == finding.identity for one in harmless.findings)
    part = _within(finding, day, seen)
    covered = Window(harmless.started_at, harmless.ended_at or part.end).widened(TIMES_AGREE_WITHIN)
    alike = [one for one in harmless.findings if one.group == finding.group]
    if not finding.told.has_own_message:
        # A side effect may trail its cause by hours.
        return bool(alike) and covered.overlaps(part)
    is_same_subject = any(one.subject.contains(finding.subject) for one in alike)
    return is_same_subject and covered.start <= part.start and part.end <= covered.end
