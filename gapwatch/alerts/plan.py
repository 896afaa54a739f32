"""From the outbox to the messages that each destination is owed."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

from gapwatch.alerts import outbox
from gapwatch.alerts.alert import Alert
from gapwatch.alerts.destinations.sender import Parcel
from gapwatch.alerts.messages import alerts_message, comment_message, is_alarm, notices_message
from gapwatch.alerts.outbox import OutboxItem
from gapwatch.alerts.routing import Recipient
from gapwatch.config.root import Config
from gapwatch.core.verdict import Severity
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.incident import COMMENTS, ENDINGS, Change, Notice, Transition
from gapwatch.incidents.records import remedies_done
from gapwatch.state.store import Store


@dataclass(frozen=True)
class Owed:
    """A message, and the outbox items that it stands for."""

    parcel: Parcel
    item_ids: tuple[int, ...]


def owed(config: Config, store: Store, recipient: Recipient, items: list[OutboxItem], now: datetime) -> list[Owed]:
    """In the order to send them. Properties that have news together share a message, but not a page."""
    notices: dict[int, Notice] = {}
    comments: list[Owed] = []
    transitions: dict[str, dict[int, Transition]] = defaultdict(dict)
    for item in items:
        if recipient.id in item.delivered_to:
            continue
        if isinstance(item.content, Notice):
            if _wants_notice(recipient, item.content):
                notices[item.id] = item.content
        elif item.content.change not in COMMENTS:
            transitions[item.content.incident.id][item.id] = item.content
        elif recipient.is_team and recipient.listings_for(item.name, item.content.incident.severity):
            comments.append(Owed(Parcel(comment_message(item.content, now), (Alert(item.content),)), (item.id,)))
    # A property's second alert goes in a later message than its first.
    turns: dict[str, int] = defaultdict(int)
    rounds: dict[tuple[int, bool, bool], list[tuple[Alert, list[int]]]] = defaultdict(list)
    for waiting in transitions.values():
        for alert, item_ids in _alerts(store, recipient, waiting):
            turns[alert.incident.name] += 1
            done = remedies_done(alert.incident, incidents.attachments(store, alert.incident.id))
            turn = turns[alert.incident.name], alert.is_ending, alert.is_late
            rounds[turn].append((replace(alert, done=done), item_ids))
    groups = [rounds[key] for key in sorted(rounds)]
    notice_groups = [notices] if notices else []
    if recipient.is_pager:
        groups = [[entry] for group in groups for entry in group]
        notice_groups = [{number: notice} for number, notice in notices.items()]
    return [
        *(_together(config, recipient, group, now) for group in groups),
        *comments,
        *(_notices(recipient, group) for group in notice_groups),
    ]


def _wants_notice(recipient: Recipient, notice: Notice) -> bool:
    """A pager gets only those that come to an end, as any other would leave a page open."""
    is_fit = recipient.is_team or (not recipient.is_client and bool(notice.topic))
    return is_fit and bool(recipient.listings_for(notice.name, notice.severity))


def _wants_change(recipient: Recipient, change: Change) -> bool:
    """Nobody is woken for a partial recovery or for hindsight, and a client is not reminded."""
    if recipient.is_pager and change in (Change.IMPROVED, Change.SETTLED):
        return False
    return not (recipient.is_client and change is Change.REMINDER)


def _notices(recipient: Recipient, notices: dict[int, Notice]) -> Owed:
    told = tuple(notices.values())
    urgent = [(notice.name, notice.severity) for notice in told if is_alarm(notice)]
    return Owed(Parcel(notices_message(told), notices=told, mentions=_mentions(recipient, urgent)), tuple(notices))


def _alerts(store: Store, recipient: Recipient, waiting: dict[int, Transition]) -> list[tuple[Alert, list[int]]]:
    """One incident's alerts: one for all its problems so far or, if it is over, each ending."""
    incident = next(iter(waiting.values())).incident
    audience = outbox.audience(store, incident.id)
    waiting = {number: one for number, one in waiting.items() if _wants_change(recipient, one.change)}
    problems = {
        number: transition
        for number, transition in waiting.items()
        if transition.change not in ENDINGS and recipient.listings_for(incident.name, transition.incident.severity)
    }
    endings = {number: transition for number, transition in waiting.items() if transition.change in ENDINGS}
    is_first = recipient.id not in audience
    if dismissal := next((one for one in endings.values() if one.change is Change.DISMISSED), None):
        # It takes back all that was waiting. A pager may have had a page whose reply was lost, so it is always told.
        is_told = recipient.is_pager if problems and is_first else _may_have_heard(recipient, incident.name, audience)
        return [(Alert(dismissal), list(waiting))] if is_told else []
    if problems and not endings:
        return [(Alert(_summary(list(problems.values()), is_first=is_first)), list(problems))]
    if problems and is_first:
        # It is over before this destination has heard of it, so one message tells the whole of it.
        opening = _summary(list(problems.values()), is_first=True)
        ending = replace(list(endings.values())[-1], change=Change.RESOLVED)
        return [(Alert(ending, missed=opening), [*problems, *endings])]

    if not endings or not (problems or _may_have_heard(recipient, incident.name, audience)):
        return []
    (number, ending), *later = endings.items()
    news = [
        one
        for one in problems.values()
        if one.change in (Change.OPENED, Change.SPREAD, Change.WORSENED, Change.LOCATED)
    ]
    first = Alert(ending, missed=_summary(news, is_first=False) if news else None)
    return [(first, [number, *problems]), *((Alert(transition), [number]) for number, transition in later)]


def _may_have_heard(recipient: Recipient, name: str, audience: dict[str, outbox.Heard]) -> bool:
    """What others were told counts too, as this address may be one of theirs that has been rotated."""
    severities = (Severity.CRITICAL if told.as_critical else Severity.WARNING for told in audience.values())
    return any(recipient.listings_for(name, severity) for severity in severities)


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
