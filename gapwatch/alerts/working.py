"""`incidents ack`, `note`, `accept` and `dismiss`: recording what a person has done, and telling of it."""

import getpass
from collections.abc import Callable
from datetime import datetime

from gapwatch.alerts import alerting, outbox
from gapwatch.alerts.destinations.console import Printer
from gapwatch.alerts.message_parts import one_line
from gapwatch.config.root import Config
from gapwatch.core.errors import UsageError
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.incident import Comment, Incident, Transition
from gapwatch.incidents.lifecycle import worst_first
from gapwatch.state.store import Store, open_store

LONGEST_NAME = 80
LONGEST_TEXT = 2000

# One of the functions of `incidents.by_hand`.
Action = Callable[[Incident, Comment, datetime], Transition]


def comment_of(by: str | None, text: str | None = None, *, is_cause: bool = False) -> Comment:
    """From what the user typed. With no `by`, it is their login name."""
    name = _checked("--by", _login_name() if by is None else by, LONGEST_NAME)
    return Comment(name, "" if text is None else _checked("The text", text, LONGEST_TEXT), is_cause)


def work_on(
    config: Config, which: str, action: Action, comment: Comment, now: datetime, show: Printer, *, by_name: bool = False
) -> tuple[list[Transition], list[str]]:
    """Apply an action to an incident or, `by_name`, to all of an entry's open ones.

    Also returns what could not be sent, which the next check sends.
    """
    with open_store(config) as store:
        chosen = (by_name and _open_incidents_of(config, store, which)) or [incidents.get(store, which)]
        transitions = [action(incident, comment, now) for incident in chosen]
        for transition in transitions:
            if transition.incident.owner:
                outbox.drop_reminders(store, transition.incident)
            alerting.announce(store, transition)
        return transitions, alerting.flush(config, store, now, show)


def _open_incidents_of(config: Config, store: Store, name: str) -> list[Incident]:
    """Empty if that is no entry's name."""
    found = worst_first([incident for incident in incidents.open_incidents(store) if incident.name == name])
    if not found and any(entry.name == name for entry in config.watched):
        raise UsageError(f"{name} has no open incident.", "`gapwatch incidents list` shows the history.")
    return found


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise UsageError("This account has no login name.", "Give --by NAME, or set GAPWATCH_USER.") from None


def _checked(what: str, typed: str, longest: int) -> str:
    text = one_line(typed)
    if not text:
        raise UsageError(f"{what} is empty.", "Give a word or more, in quotes.")
    if len(text) > longest:
        raise UsageError(f"{what} has {len(text):,} characters.", f"Keep it to {longest:,}.")
    return text
