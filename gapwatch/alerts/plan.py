"""From the outbox to the messages that each destination is owed."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

from gapwatch.alerts import outbox
from gapwatch.alerts.alert import Alert
from gapwatch.alerts.destinations.sender import Parcel
from gapwatch.alerts.messages import alerts_message, is_alarm, notices_message
from gapwatch.alerts.outbox import OutboxItem
from gapwatch.alerts.routing import Recipient
from gapwatch.config.root import Config
from gapwatch.core.verdict import Severity
from gapwatch.incidents.incident import ENDINGS, Change, Notice, Transition
from gapwatch.state.store import Store


@dataclass(frozen=True)
class Owed:
    """A message, and the outbox items that it stands for."""

    parcel: Parcel
    item_ids: tuple[int, ...]


def owed(config: Config, store: Store, recipient: Recipient, items: list[OutboxItem], now: datetime) -> list[Owed]:
    """In the order to send them. Properties that have news together share a message."""
    notices: dict[int, Notice] = {}
    transitions: dict[str, dict[int, Transition]] = defaultdict(dict)
    for item in items:
        if recipient.id in item.delivered_to:
            continue
        if isinstance(item.content, Transition):
            transitions[item.content.incident.id][item.id] = item.content
        elif not recipient.is_client and recipient.listings_for(item.name, item.content.severity):
            notices[item.id] = item.content
    # A property's second alert goes in a later message than its first.
    turns: dict[str, int] = defaultdict(int)
    rounds: dict[tuple[int, bool, bool], list[tuple[Alert, list[int]]]] = defaultdict(list)
    for waiting in transitions.values():
        for alert, item_ids in _alerts(store, recipient, waiting):
            turns[alert.incident.name] += 1
            rounds[turns[alert.incident.name], alert.is_ending, alert.is_late].append((alert, item_ids))
    messages = [_together(config, recipient, rounds[key], now) for key in sorted(rounds)]
    if notices:
        told = tuple(notices.values())
        urgent = [(notice.name, notice.severity) for notice in told if is_alarm(notice)]
        parcel = Parcel(notices_message(told), notices=told, mentions=_mentions(recipient, urgent))
        messages.append(Owed(parcel, tuple(notices)))
    return messages


def _alerts(store: Store, recipient: Recipient, waiting: dict[int, Transition]) -> list[tuple[Alert, list[int]]]:
    """One incident's alerts: one for all its problems so far or, if it is over, each ending."""
    incident = next(iter(waiting.values())).incident
    audience = outbox.audience(store, incident.id)
    problems = {
        number: transition
        for number, transition in waiting.items()
        if transition.change not in ENDINGS
        and recipient.listings_for(incident.name, transition.incident.severity)
        and not (recipient.is_client and transition.change is Change.REMINDER)
    }
    endings = {number: transition for number, transition in waiting.items() if transition.change in ENDINGS}
    is_first = recipient.id not in audience
    if problems and not endings:
        return [(Alert(_summary(list(problems.values()), is_first=is_first)), list(problems))]
    if problems and is_first:
        # It is over before this destination has heard of it, so one message tells the whole of it.
        opening = _summary(list(problems.values()), is_first=True)
        ending = replace(list(endings.values())[-1], change=Change.RESOLVED)
        return [(Alert(ending, missed=opening), [*problems, *endings])]

    # What others were told counts too, as this address may be one of theirs that has been rotated.
    severities = [Severity.CRITICAL if told.as_critical else Severity.WARNING for told in audience.values()]
    if not endings or not (problems or any(recipient.listings_for(incident.name, severity) for severity in severities)):
        return []
    (number, ending), *later = endings.items()
    news = [
        one
        for one in problems.values()
        if one.change in (Change.OPENED, Change.SPREAD, Change.WORSENED, Change.LOCATED)
    ]
    first = Alert(ending, missed=_summary(news, is_first=False) if news else None)
    return [(first, [number, *problems]), *((Alert(transition), [number]) for number, transition in later)]


def _summary(transitions: list[Transition], *, is_first: bool) -> Transition:
    """Several problems of one incident as one, with the latest news leading."""
    lesser = (Change.REMINDER, Change.IMPROVED)
    news = [transition for transition in transitions if transition.change not in lesser] or transitions[-1:]
    latest = news[-1]
    # A silence may have held back the opening while a later change went out.
    change = Change.OPENED if is_first else Change.SPREAD if latest.change is Change.OPENED else latest.change
    return replace(
        latest,
        change=change,
        findings=latest.incident.latest_of(finding for one in news[::-1] for finding in one.findings),
        orders_since_start=next((t.orders_since_start for t in news[::-1] if t.orders_since_start is not None), None),
    )


def _together(config: Config, recipient: Recipient, entries: list[tuple[Alert, list[int]]], now: datetime) -> Owed:
    alerts = tuple(sorted((alert for alert, _ in entries), key=lambda one: (one.incident.severity, one.incident.name)))
    problems = (one for one in alerts if not one.is_ending and one.transition.change is not Change.IMPROVED)
    urgent = [(one.incident.name, one.incident.severity) for one in problems]
    message = alerts_message(alerts, now, config=config, for_client=recipient.is_client)
    item_ids = tuple(number for _, numbers in entries for number in numbers)
    return Owed(Parcel(message, alerts, mentions=_mentions(recipient, urgent)), item_ids)


def _mentions(recipient: Recipient, about: list[tuple[str, Severity]]) -> tuple[str, ...]:
    listings = (settings for name, severity in about for settings in recipient.listings_for(name, severity))
    return tuple(dict.fromkeys(mention for settings in listings for mention in settings.mentions))
