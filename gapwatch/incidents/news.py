"""Deciding what is news: a condition that is new or clearly worse, unless it is a side effect of one already told."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from gapwatch.core.time import HOUR, Window, floor
from gapwatch.core.verdict import Severity
from gapwatch.findings.finding import Finding
from gapwatch.findings.kinds import kind_of
from gapwatch.findings.missing_events.rest import USUAL_ABOVE
from gapwatch.findings.observation import Observation
from gapwatch.incidents.incident import Condition, Incident, Told

# When one part of an incident ends, the others get this long to follow, so that one recovery is one message.
OTHERS_MAY_FOLLOW = HOUR
SIDE_EFFECTS_MAY_FOLLOW = 3 * HOUR
# A loss that is found to take in this many times what was told of it is told again.
GROWN_ABOVE = 1.5
# The loss of this much of a subject can turn its drop critical.
LARGE_PART = 0.25


def as_condition(finding: Finding, seen: Observation, *, has_own_message: bool) -> Condition:
    told = Told(
        first_seen_at=seen.at,
        severity=finding.severity,
        counted_until=finding.counted_until or seen.until,
        size=finding.usual_per_day,
        has_own_message=has_own_message,
    )
    return Condition(**vars(finding), told=told)


def explanation(finding: Finding, conditions: Iterable[Condition], seen: Observation) -> Condition | None:
    """The condition, among those that people have heard of, of which a finding is only a side effect."""
    told = {id(episode): (episode, one) for one in conditions for episode in _told_episodes(one)}
    found = kind_of(finding).explanation(finding, [episode for episode, _ in told.values()], seen) if told else None
    return told[id(found)][1] if found else None


def is_late_side_effect(finding: Finding, seen: Observation) -> bool:
    """Whether a finding is a side effect of one that has recovered. Where apps upload late, these trail behind."""
    latest = finding.ended_at or seen.until
    ended = [one for one in seen.earlier if isinstance(one, Condition) and not one.new_normal]
    recent = [one for one in ended if one.ended_at and latest - one.ended_at <= SIDE_EFFECTS_MAY_FOLLOW]
    cause = explanation(finding, recent, seen) or explanation(finding, ended, seen)
    if cause is None or cause.ended_at is None:
        return False
    # A part that stays down after the whole is back is news.
    ended_with_it = finding.ended_at is not None and finding.ended_at - cause.ended_at <= OTHERS_MAY_FOLLOW
    if ended_with_it or (cause in recent and not cause.subject.contains(finding.subject)):
        return True
    # A shallow dip takes hours to be seen as over.
    if not kind_of(finding).is_in_stream or any(one.started_at >= cause.ended_at for one in finding.relapses):
        return False
    since = kind_of(finding).chart(finding, seen, Window(cause.ended_at, latest))
    return since is not None and since.observed_total > USUAL_ABOVE * since.expected_total and cause not in recent


def worsening(condition: Condition, others: Sequence[Condition], seen: Observation) -> tuple[Condition, Finding | None]:
    """The condition with its record brought up to date, and the episode to tell of if it has become clearly worse."""
    told = condition.told
    relapse = next((one for one in condition.episodes[1:] if one.started_at >= told.counted_until), None)
    turned_critical = condition.severity is Severity.CRITICAL and told.severity is Severity.WARNING
    if condition.key and told.has_own_message and condition.usual_per_day > GROWN_ABOVE * told.size > 0:
        grown = replace(told, size=condition.usual_per_day, severity=min(told.severity, condition.severity))
        return replace(condition, told=grown), condition
    if not relapse and (condition.ended_at or not turned_critical):
        return _if_outgrown(condition, others, seen)

    told = replace(told, severity=Severity.CRITICAL) if turned_critical else told
    heard = replace(told, counted_until=(relapse and relapse.ended_at) or condition.counted_until or seen.until)
    if relapse:
        level = _before_its_relapses(condition)
        cause = explanation(relapse, others, seen) or explanation(relapse, [*others, level], seen)
        is_explained = cause is not None and cause is not level
    else:
        is_explained = any(_may_have_tipped(condition, one) for one in others)
        is_explained = is_explained or explanation(condition, others, seen) is not None
    if is_explained:
        return replace(condition, told=heard if relapse else told), None
    relapse_at = relapse.started_at if relapse and not relapse.ended_at else None
    heard = replace(heard, has_own_message=told.has_own_message or not relapse, relapse_at=relapse_at)
    return replace(condition, told=heard), relapse or condition


def _may_have_tipped(condition: Condition, other: Condition) -> bool:
    """Whether a critical drop accounts for one that turned critical with no step: as a wider one, or a large part."""
    if other.group != condition.group or other.ended_at or other.day or other.told.severity is not Severity.CRITICAL:
        return False
    is_new_part = condition.subject.contains(other.subject) and other.started_at >= condition.told.counted_until
    is_large = other.usual_per_day >= LARGE_PART * condition.usual_per_day
    return other.subject.contains(condition.subject) or (is_new_part and is_large and other.told.has_own_message)


def _if_outgrown(
    condition: Condition, others: Sequence[Condition], seen: Observation
) -> tuple[Condition, Finding | None]:
    """A side effect is judged on little at first, and on no late app, so its cause must go on accounting for it."""
    episode = _open_side_effect(condition)
    if episode is None or seen.at - max(condition.told.first_seen_at, episode.started_at) < OTHERS_MAY_FOLLOW:
        return condition, None
    told = [one for other in (*others, _before_its_relapses(condition)) for one in _told_episodes(other)]
    if not kind_of(condition).has_outgrown(episode, told, seen):
        return condition, None
    heard = replace(condition.told, counted_until=condition.counted_until or seen.until)
    heard = (
        replace(heard, relapse_at=episode.started_at) if condition.relapses else replace(heard, has_own_message=True)
    )
    return replace(condition, told=heard), episode


def _before_its_relapses(condition: Condition) -> Condition:
    """A condition accounts for the level that it has relapsed from, and for no collapse."""
    return replace(condition, relapses=(), severity=Severity.WARNING)


def _open_side_effect(condition: Condition) -> Condition | None:
    """The condition, or its latest relapse, if that goes on and no message has been about it."""
    latest, told = condition.episodes[-1], condition.told
    was_in_the_first_message = told.has_own_message and (
        not condition.relapses or latest.started_at < told.first_seen_at
    )
    return None if condition.ended_at or latest.ended_at or told.relapse_at or was_in_the_first_message else latest


def next_look_at_side_effects(incident: Incident, until: datetime) -> datetime | None:
    """The next whole hour, while a side effect goes on."""
    return floor(until, HOUR) + HOUR if any(map(_open_side_effect, incident.findings)) else None


def without_spent_side_effects(conditions: Sequence[Condition], seen: Observation) -> list[Condition]:
    """End the side effects whose causes are all over, unless they have stayed low by themselves since."""
    going_on = [one for one in conditions if not one.ended_at]
    ends = [one.ended_at for one in conditions if one.ended_at and one.told.has_own_message]
    if (
        any(_told_episodes(one) or one.day or one.key for one in going_on)
        or not ends
        or seen.until - max(ends) < OTHERS_MAY_FOLLOW
    ):
        return list(conditions)

    def ended(condition: Condition) -> Condition:
        end = max(*ends, condition.started_at)
        since = kind_of(condition).follow(replace(condition, started_at=end, counted_until=end, relapses=()), seen)
        is_over = since.counted_until != end and not since.relapses and since.observed >= USUAL_ABOVE * since.expected
        return replace(condition, ended_at=end) if is_over else condition

    return [one if one.ended_at else ended(one) for one in conditions]


def good_news(incident: Incident, until: datetime) -> tuple[Incident, tuple[Finding, ...]]:
    """An open incident with its records brought up to date, and the told episodes that have ended while it goes on."""
    due = [(ended, at) for ended, at in _untold_ends(incident) if at <= until]
    if not due:
        return incident, ()

    def heard(condition: Condition) -> Condition:
        own = [episode for episode, _ in due if episode.identity == condition.identity]
        told = replace(condition.told, relapse_at=None) if own else condition.told
        if condition.ended_at:
            return replace(condition, told=replace(told, is_end_told=told.is_end_told or bool(own)))
        # The message lists what goes on. If nothing that was told does, the rest now stands by itself.
        return replace(condition, told=replace(told, has_own_message=told.has_own_message or is_alone))

    is_alone = not any(condition.told.has_own_message for condition in incident.going_on)
    return replace(incident, findings=tuple(map(heard, incident.findings))), tuple(episode for episode, _ in due)


def next_good_news(incident: Incident, until: datetime) -> datetime | None:
    """The next moment at which the end of a part may end the rest, or be told."""
    moments = (at for one, due in _untold_ends(incident) for at in (due, (one.ended_at or due) + OTHERS_MAY_FOLLOW))
    return min((at for at in moments if at > until), default=None)


def _untold_ends(incident: Incident) -> list[tuple[Finding, datetime]]:
    """Each told episode that has ended, and when to tell of that if the incident is still open."""
    has_told_rest = any(condition.told.has_own_message for condition in incident.going_on)
    wait = OTHERS_MAY_FOLLOW if has_told_rest else SIDE_EFFECTS_MAY_FOLLOW
    ends: list[tuple[Finding, datetime]] = []
    for condition in incident.findings:
        if condition.told.is_end_told:
            continue
        episodes = _told_episodes(condition)[:1] if condition.ended_at else _told_episodes(condition)
        ends += [(one, one.ended_at + wait) for one in episodes if one.ended_at and not one.day]
    return ends


def _told_episodes(condition: Condition) -> list[Condition]:
    """The whole condition, if it has had a message, and the relapse that last had one."""
    whole, *relapses = condition.episodes
    at = condition.told.relapse_at
    # A start may move a little as the history does.
    last = [one for one in relapses if at and abs(one.started_at - at) <= HOUR]
    return [whole] * condition.told.has_own_message + last[-1:]
