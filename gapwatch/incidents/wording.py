"""Setting an incident up for its kind to put into words."""

import shlex
from collections.abc import Collection
from datetime import datetime

from gapwatch.config.root import Config
from gapwatch.findings import kinds
from gapwatch.findings.case import Case, Ending, Telling
from gapwatch.findings.finding import Finding
from gapwatch.incidents.incident import ENDINGS, Change, Transition

# Each command for lost revenue, and the config keys of which it needs one.
REMEDIES = {"reconcile": ("orders",), "recover": ("orders", "sgtm")}


def remedies(config: Config | None, name: str) -> Collection[str]:
    """The commands for lost revenue that a property is set up for. With no config, all of them."""
    if config is None:
        return list(REMEDIES)
    entry = next((entry for entry in config.properties if entry.name == name), None)
    return [command for command, keys in REMEDIES.items() if entry and any(map(entry.has, keys))]


def period_option(case: Case, now: datetime) -> str:
    """The arguments that name a case's period, for one that is not saved and so has no ID to give."""
    start, end = (_typed(moment.astimezone(case.tzinfo)) for moment in (case.started_at, case.ended_at or now))
    return f"{shlex.quote(case.name)} --from {start} --to {end}"


def story(transition: Transition, telling: Telling) -> str:
    """A transition's first line, without the name."""
    if transition.change in ENDINGS and not telling.is_first_news:
        return kinds.words(telling).outcome
    return kinds.headline(telling, lead(transition))


def lead(transition: Transition) -> Finding:
    """The finding or relapse that a transition's first line is about."""
    if transition.findings and transition.change in (Change.OPENED, Change.SPREAD, Change.WORSENED, Change.LOCATED):
        return min(transition.findings, key=lambda finding: finding.ended_at is not None)
    return transition.incident.current[0]


def as_it_was(transition: Transition, *, for_client: bool = False) -> str:
    """A transition's first line as it read at the time, for a timeline."""
    is_settling = transition.change is Change.SETTLED
    return story(
        transition, Telling(transition.incident, transition.at, is_settling=is_settling, for_client=for_client)
    )


def how_it_ended(case: Case) -> str | None:
    """In a word or two, for a list. None while it is open. "Recovered" would read as if `recover` had run."""
    ending = case.settlement or case.ending
    return "ended" if ending is Ending.RECOVERED else ending and ending.replace("_", " ")


def by_hand(transition: Transition) -> str | None:
    """Who made a change and what they wrote, such as "Dismissed by on-call: planned work". For the team only."""
    if not (comment := transition.comment):
        return None
    deed = {
        Change.ACKNOWLEDGED: "Taken on",
        Change.NOTED: "Cause noted" if comment.is_cause else "Note",
        Change.DISMISSED: "Dismissed",
    }.get(transition.change, "Accepted")
    return f"{deed} by {comment.by}: {comment.text}" if comment.text else f"{deed} by {comment.by}."


def _typed(local: datetime) -> str:
    """With its offset only in the hour that the clocks repeat."""
    is_repeated = local.utcoffset() != local.replace(fold=1 - local.fold).utcoffset()
    return (local if is_repeated else local.replace(tzinfo=None)).isoformat(timespec="minutes")
