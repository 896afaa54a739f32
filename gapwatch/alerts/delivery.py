"""Sending what is in the outbox: persist, send, and only then mark. A crash may repeat an alert, but loses none."""

import logging
import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from datetime import datetime

from gapwatch.alerts import outbox
from gapwatch.alerts.alert import Alert
from gapwatch.alerts.destinations.console import Console, Printer
from gapwatch.alerts.destinations.sender import Parcel, Sender
from gapwatch.alerts.plan import Owed, owed
from gapwatch.alerts.release import release
from gapwatch.alerts.routing import Recipient, routes
from gapwatch.config.root import Config
from gapwatch.core.logs import explain
from gapwatch.core.time import Window
from gapwatch.core.verdict import Severity
from gapwatch.findings.case import Telling
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.incident import Change, Incident
from gapwatch.state.store import Store

AT_ONCE = 16
# No message is started after this, so that the state is not held for long.
BUDGET_SECONDS = 60
CHART_BUDGET_SECONDS = 20
KEEP_LEASE_EVERY_SECONDS = 10

log = logging.getLogger("gapwatch")


@dataclass
class _Queue:
    recipient: Recipient
    sender: Sender
    messages: deque[Owed]
    failure: str = "There was no time left in this run."


def deliver(config: Config, store: Store, now: datetime, show: Printer, *, dry_run: bool = False) -> list[str]:
    """Send all that is owed, and return what could not be sent, which stays for the next run.

    `show` prints for the console. A dry run prints every message there, and needs a store that is thrown away.
    """
    items = release(store, {entry.name for entry in config.watched}, now)
    if not items:
        return []
    found = routes(config, show)
    queues = [
        _Queue(
            recipient,
            Console(show, f"Would send to {recipient.label}:\n") if dry_run else recipient.sender,
            deque(owed(config, store, recipient, [item for item in items if item.name in recipient.listings], now)),
        )
        for recipient in found.recipients
    ]
    charts = _send_all(store, [queue for queue in queues if queue.messages], 1 if dry_run else AT_ONCE)
    stuck = [queue for queue in queues if queue.messages]
    unsent = {number for queue in stuck for message in queue.messages for number in message.item_ids}
    outbox.remove(store, (item.id for item in items if item.id not in unsent and item.name not in found.faults))
    store.persist()
    _send_charts(store, charts, now)
    failures = {queue.recipient.label: queue.failure for queue in stuck}
    failures |= {fault.label: str(fault.error) for item in items for fault in found.faults.get(item.name, ())}
    if dry_run:
        for label, reason in failures.items():
            log.warning("A real run could not deliver to %s. %s", label, reason)
        return []
    return [f"Cannot deliver to {label}; the next run tries again. {reason}" for label, reason in failures.items()]


def reason_for(error: Exception) -> str:
    """Only our own errors are known to be free of secrets."""
    return str(explain(error))


def _send_all(store: Store, queues: list[_Queue], at_once: int) -> list[tuple[Sender, Alert, str]]:
    """Destinations side by side, each one's messages in order until one fails. Returns the charts to follow."""
    ready, charts = deque(queues), []
    sending: dict[Future[str | None], _Queue] = {}
    stop_at = time.monotonic() + BUDGET_SECONDS
    with ThreadPoolExecutor(at_once) as pool:
        while sending or (ready and time.monotonic() < stop_at):
            store.persist()
            while ready and len(sending) < at_once and time.monotonic() < stop_at:
                queue = ready.popleft()
                sending[pool.submit(queue.sender.send, _in_thread(store, queue))] = queue
            for future in wait(sending, KEEP_LEASE_EVERY_SECONDS, FIRST_COMPLETED).done:
                queue = sending.pop(future)
                try:
                    thread = future.result()
                except Exception as error:
                    queue.failure = reason_for(error)
                    continue
                message = queue.messages.popleft()
                _mark(store, queue.recipient, message, thread)
                ready += [queue] if queue.messages else []
                match message.parcel.alerts:
                    case [alert] if thread and queue.sender.shows_charts and _is_first_news(alert):
                        charts.append((queue.sender, alert, thread))
    return charts


def _is_first_news(alert: Alert) -> bool:
    return alert.is_late or alert.transition.change is Change.OPENED


def _in_thread(store: Store, queue: _Queue) -> Parcel:
    """The next message, as a reply if all that it follows up were told in one thread."""
    parcel = queue.messages[0].parcel
    told = [outbox.audience(store, alert.incident.id).get(queue.recipient.id) for alert in parcel.alerts]
    threads = {one.thread if one else None for one in told}
    return replace(parcel, thread=threads.pop()) if len(threads) == 1 else parcel


def _mark(store: Store, recipient: Recipient, message: Owed, thread: str | None) -> None:
    outbox.mark_delivered(store, message.item_ids, recipient.id)
    for alert in message.parcel.alerts:
        if not alert.is_comment:
            told = outbox.Heard(alert.incident.severity is Severity.CRITICAL, thread)
            outbox.mark_told(store, alert.incident.id, recipient.id, told)


def _send_charts(store: Store, charts: list[tuple[Sender, Alert, str]], now: datetime) -> None:
    """Last of all, and never tried again: no alert waits for a picture, or fails with it."""
    stop_at = time.monotonic() + CHART_BUDGET_SECONDS
    drawn: dict[str, tuple[bytes, str] | None] = {}
    for sender, alert, thread in charts:
        if time.monotonic() > stop_at:
            return
        store.persist()
        incident = alert.incident
        try:
            if incident.id not in drawn:
                drawn[incident.id] = _draw(store, incident, now)
            if chart := drawn[incident.id]:
                sender.send_chart(*chart, thread)
        except Exception as error:
            log.warning("%s: the alert went without its chart. %s", incident.name, reason_for(error))


def _draw(store: Store, incident: Incident, now: datetime) -> tuple[bytes, str] | None:
    from gapwatch.core.charts.pictures import trace_png

    traces = {trace.subject: trace for trace in reversed(incidents.latest_evidence(store, incident.id).traces)}
    for finding in incident.current:
        if not finding.day and finding.subject in traces:
            title = f"{incident.name}: {traces[finding.subject].title or Telling(incident, now).name(finding.subject)}"
            gap = Window(finding.started_at, finding.ended_at or now)
            return trace_png(traces[finding.subject], incident.tzinfo, title, [gap]), title
    return None
