"""What may leave the outbox now, and what a silence holds back or drops.

A silence holds back only what is raised while it is in force. What it held is sent when it ends, unless all of that
trouble fell within silences.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from gapwatch.alerts import outbox, silences
from gapwatch.alerts.outbox import OutboxItem
from gapwatch.alerts.silences import KEPT_AFTER_END, Silence
from gapwatch.findings.finding import Finding
from gapwatch.incidents import storage
from gapwatch.incidents.incident import COMMENTS, ENDINGS, Change, Condition, Incident, Notice, Transition
from gapwatch.state.store import Store


def release(store: Store, names: Collection[str], now: datetime) -> list[OutboxItem]:
    """The items of these properties that may go now, each with its incident's latest figures."""
    known, released = silences.ending_after(store, now - KEPT_AFTER_END), []
    for item in outbox.items(store, names):
        own = [one for one in known if one.name == item.name and (item.was_held or one.added_at <= item.content.at)]
        if isinstance(item.content, Notice):
            released += [] if any(one.is_of_everything for one in _holding(item, own, now)) else [item]
        elif item.content.change in ENDINGS:
            # Only those who heard of an incident hear of its end, and they should not be left waiting for it.
            released.append(item)
        elif item.content.change in COMMENTS:
            # A silence is for gapwatch's alerts, and not for what people say.
            released.append(item)
        else:
            released += _release_problem(store, item, item.content, own, now)
    return released


def _release_problem(
    store: Store, item: OutboxItem, transition: Transition, own: Sequence[Silence], now: datetime
) -> Iterator[OutboxItem]:
    incident = storage.get(store, transition.incident.id)
    holding = _holding(item, own, now)
    audible: dict[int, Condition] = {}
    held = []
    for position in item.part or range(len(transition.findings)):
        for finding in incident.latest_of([transition.findings[position]]):
            if transition.change is Change.IMPROVED:
                # Like an ending, it is for those who heard of the problem.
                if outbox.audience(store, incident.id) and not _is_covered(finding, finding.told.first_seen_at, own):
                    audible[position] = finding
            elif finding.ended_at is None and any(one.is_about(finding) for one in holding):
                held.append(position)
            elif not _is_covered(finding, transition.due_at or transition.at, own):
                audible[position] = finding

    if own and not (audible or held) and _is_last_word(store, item, incident):
        yield from _release_left_overs(store, item, replace(transition, incident=incident), own, now)
        return
    outbox.divide(store, item, list(audible), held)
    if audible:
        about = {finding.identity for finding in audible.values()}
        in_force = [one for one in own if one.is_in_force(now) and not one.is_of_everything]
        shown = (
            one for one in incident.findings if one.identity in about or not any(s.is_about(one) for s in in_force)
        )
        heard = replace(incident, findings=tuple(shown))
        yield replace(item, content=replace(transition, incident=heard, findings=tuple(audible.values())))


def _release_left_overs(
    store: Store, item: OutboxItem, transition: Transition, own: Sequence[Silence], now: datetime
) -> Iterator[OutboxItem]:
    """A side effect that has outlasted a silenced cause has no item of its own, so it takes over the cause's."""
    incident, holding = transition.incident, _holding(item, own, now)
    standing = (one for one in incident.findings if one.told.has_own_message)
    left = [one for one in standing if not _is_covered(one, one.told.first_seen_at, own)]
    audible = tuple(one for one in left if one.ended_at or not any(silence.is_about(one) for silence in holding))
    positions = list(item.part or range(len(transition.findings)))
    outbox.divide(store, item, positions if audible else [], positions if left and not audible else [])
    if audible:
        heard = replace(incident, findings=audible)
        yield replace(item, content=replace(transition, change=Change.OPENED, incident=heard, findings=audible))


def _is_last_word(store: Store, item: OutboxItem, incident: Incident) -> bool:
    """Whether no other item has told of an incident, and none is waiting to."""
    others = (one.content for one in outbox.items(store, [item.name]) if one.id != item.id)
    about_it = (one for one in others if isinstance(one, Transition) and one.incident.id == incident.id)
    is_untold = bool(item.delivered_to) or not outbox.audience(store, incident.id)
    return is_untold and all(one.change in (*ENDINGS, *COMMENTS) for one in about_it)


def _holding(item: OutboxItem, own: Sequence[Silence], now: datetime) -> list[Silence]:
    return [one for one in own if one.is_in_force(now) and (item.was_held or one.starts_at <= item.content.at)]


def _is_covered(finding: Finding, due_at: datetime, own: Sequence[Silence]) -> bool:
    """Whether it is over, and silences ran without a break from when it would have been told to its end."""
    if finding.ended_at is None:
        return False
    reached = min(due_at, finding.ended_at)
    for silence in sorted(own, key=lambda one: one.starts_at):
        if silence.is_about(finding) and silence.is_in_force(reached):
            if silence.ends_at >= finding.ended_at:
                return True
            reached = silence.ends_at
    return False
