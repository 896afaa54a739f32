"""Silences: setting them, and what they let out of the outbox."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from gapwatch.alerts import outbox, silences
from gapwatch.alerts.alert import Silence
from gapwatch.alerts.message_parts import one_line
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, Watched
from gapwatch.core.errors import UsageError
from gapwatch.core.time import Window
from gapwatch.findings.finding import Finding
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.incident import ENDINGS, Incident, Notice, Transition
from gapwatch.state.store import Store, open_store, read_store

# The total dips when an event stops. It is news only if it lacks this many times what the silenced events do.
EXPLAINED_UP_TO = 1.5

# The silenced events of one property. None stands for all of it.
Quiet = Collection[str | None]


def start(config: Config, entry: Watched, event: str | None, window: Window, reason: str) -> Silence:
    watched = entry.watched_events if isinstance(entry, Property) else ()
    if event is not None and event not in watched:
        raise UsageError(
            f"{entry.name} does not watch an event named {event!r}.",
            f"Choose from {', '.join(sorted(watched))}." if watched else "Leave out --event.",
        )
    with open_store(config) as store:
        return silences.add(store, entry.name, event, window, one_line(reason))


def planned(config: Config, now: datetime) -> list[Silence]:
    with read_store(config) as store:
        return silences.unexpired(store, now)


def end(config: Config, which: str, now: datetime) -> list[Silence]:
    """End all the silences of the property with this name, or the one with this ID."""
    with open_store(config) as store:
        known = silences.unexpired(store, now)
        chosen = [one for one in known if one.name == which] or [one for one in known if str(one.id) == which]
        if not chosen:
            raise UsageError(f"There is no silence {which!r}.", "`gapwatch silence list` shows them.")
        for silence in chosen:
            silences.remove(store, silence)
        return chosen


def release(store: Store, names: Collection[str], now: datetime) -> list[outbox.Item]:
    """The items of these properties that may go now. What a silence held back, and is over since, is dropped."""
    in_force, still_open = silences.in_force(store, now), incidents.open_incidents(store)
    items, released = outbox.items(store, names), []
    latest = {item.name: item for item in items if isinstance(item.content, Transition)}
    for item in items:
        content, quiet, current = item.content, in_force.get(item.name, ()), still_open.get(item.name)
        if isinstance(content, Notice):
            released += [] if None in quiet else [item]
        elif content.change in ENDINGS:
            # Only those who heard of an incident hear of its end, and they should not be left waiting for it.
            released.append(item)
        elif not (current and current.id == content.incident.id):
            if item.was_held or (quiet and not _audible(content.incident, quiet)):
                outbox.remove(store, [item.id])
            else:
                released.append(item)
        else:
            # Until somebody has heard of the incident, any part of it is news.
            is_untold = item is latest[item.name] and not outbox.audience(store, current.id)
            heard = _as_of_now(content, replace(current, findings=_audible(current, quiet)), any_part=is_untold)
            if heard.findings or not (quiet or item.was_held):
                released.append(replace(item, content=heard))
            elif quiet:
                outbox.hold(store, item)
            else:
                outbox.remove(store, [item.id])
    return released


def _audible(incident: Incident, quiet: Quiet) -> tuple[Finding, ...]:
    if None in quiet:
        return ()
    hushed = [finding for finding in incident.findings if finding.subject.event in quiet]
    explained = EXPLAINED_UP_TO * sum(one.expected - one.observed for one in hushed if not one.ended_at)

    def is_echo(finding: Finding) -> bool:
        is_wider = finding.kind.is_about_stream and finding.subject.event is None
        return is_wider and finding.observed > 0 and finding.expected - finding.observed < explained

    return tuple(finding for finding in incident.findings if finding not in hushed and not is_echo(finding))


def _as_of_now(transition: Transition, incident: Incident, *, any_part: bool) -> Transition:
    """With the latest figures, and about those of its findings that are still going on."""
    going_on = tuple(finding for finding in incident.findings if not finding.ended_at)
    about = {(finding.subject, finding.day) for finding in transition.findings}
    own = tuple(finding for finding in going_on if (finding.subject, finding.day) in about)
    return replace(transition, incident=incident, findings=own or (going_on if any_part else ()))
