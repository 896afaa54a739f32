"""`gapwatch silence`: setting, listing and ending silences."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from gapwatch.alerts import silences
from gapwatch.alerts.message_parts import one_line
from gapwatch.alerts.silences import Silence
from gapwatch.config.root import Config, select
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import UsageError
from gapwatch.core.subject import Subject, segment_of
from gapwatch.core.time import Window
from gapwatch.state.store import open_store, read_store


def start(config: Config, windows: Mapping[str, Window], about: Subject, reason: str, now: datetime) -> list[Silence]:
    """A silence for each name, in that entry's own window."""
    with open_store(config) as store:
        return [silences.add(store, name, about, window, one_line(reason), now) for name, window in windows.items()]


def entries_for(config: Config, names: Sequence[str] | None, about: Subject) -> list[Property | WatchedTable]:
    """The named entries, which must all have the subject. With no names, all that have it."""
    entries = select(config.watched, names)
    refusals = {entry.name: refusal for entry in entries if (refusal := _refusal(entry, about))}
    if refusals and (names or len(refusals) == len(entries)):
        raise next(iter(refusals.values()))
    return [entry for entry in entries if entry.name not in refusals]


def _refusal(entry: Property | WatchedTable, about: Subject) -> UsageError | None:
    event, watched = about.event, entry.watched_events if isinstance(entry, Property) else ()
    if about.where and not isinstance(entry, Property):
        return UsageError(f"{entry.name} is a table, and has no segments.", "Leave out --where.")
    if event is not None and event not in watched:
        return UsageError(
            f"{entry.name} does not watch an event named {event!r}.",
            f"Choose from {', '.join(sorted(watched))}." if watched else "Leave out --event.",
        )
    return None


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


def end(config: Config, which: str | None, now: datetime) -> list[Silence]:
    """End all the silences of the property with this name, or the one with this ID. None ends every one."""
    with open_store(config) as store:
        known = silences.ending_after(store, now)
        chosen = [one for one in known if which in (None, one.name)] or [one for one in known if str(one.id) == which]
        if not chosen:
            raise UsageError(
                f"There is no silence{f' {which!r}' if which else ''}.", "`gapwatch silence list` shows them."
            )
        for silence in chosen:
            silences.end(store, silence, now)
        return chosen
