"""`gapwatch silence`: setting, listing and ending silences."""

from collections.abc import Sequence
from datetime import datetime

from gapwatch.alerts import silences
from gapwatch.alerts.message_parts import one_line
from gapwatch.alerts.silences import Silence
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, Watched
from gapwatch.core.errors import UsageError
from gapwatch.core.subject import Subject, segment_of
from gapwatch.core.time import Window
from gapwatch.state.store import open_store, read_store


def start(config: Config, entry: Watched, about: Subject, window: Window, reason: str, now: datetime) -> Silence:
    event, watched = about.event, entry.watched_events if isinstance(entry, Property) else ()
    if about.where and not isinstance(entry, Property):
        raise UsageError(f"{entry.name} is a table, and has no segments.", "Leave out --where.")
    if event is not None and event not in watched:
        raise UsageError(
            f"{entry.name} does not watch an event named {event!r}.",
            f"Choose from {', '.join(sorted(watched))}." if watched else "Leave out --event.",
        )
    with open_store(config) as store:
        return silences.add(store, entry.name, about, window, one_line(reason), now)


def subject_of(event: str | None, where: Sequence[str]) -> Subject:
    """From `--event`, and each `--where DIMENSION=VALUE`."""
    pairs = [text.partition("=") for text in where]
    segment = segment_of({name: value for name, _, value in pairs})
    if len(segment) < len(pairs):
        raise UsageError("--where names one dimension twice.", "Add a silence for each of its values.")
    return Subject(event, (segment,) if segment else ())


def planned(config: Config, now: datetime) -> list[Silence]:
    with read_store(config) as store:
        return silences.ending_after(store, now)


def end(config: Config, which: str, now: datetime) -> list[Silence]:
    """End all the silences of the property with this name, or the one with this ID."""
    with open_store(config) as store:
        known = silences.ending_after(store, now)
        chosen = [one for one in known if one.name == which] or [one for one in known if str(one.id) == which]
        if not chosen:
            raise UsageError(f"There is no silence {which!r}.", "`gapwatch silence list` shows them.")
        for silence in chosen:
            silences.end(store, silence, now)
        return chosen
