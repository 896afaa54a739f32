"""What else a reader of a new alert wants to know: are orders still coming in, and does Google report a fault?"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from gapwatch.check.changes import Update
from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core import fleet
from gapwatch.core.time import Window
from gapwatch.core.verdict import Verdict
from gapwatch.findings.missing_events.base import MissingEvents
from gapwatch.findings.missing_events.fewer_sales import is_fewer_sales, with_orders
from gapwatch.incidents.incident import Change, GoogleStatus

# An alert is waiting, so an answer that takes longer than this is done without.
PATIENCE = timedelta(seconds=3)
NEWS = (Change.OPENED, Change.WORSENED, Change.SPREAD, Change.RECLASSIFIED)


def with_context(config: Config, updates: Sequence[Update], now: datetime) -> Iterator[Update]:
    """The same updates, in order."""
    properties = {entry.name: entry for entry in config.properties}
    has_news = (update for update in updates if any(one.change in NEWS for one in update.told))
    news = [update.incident for update in has_news if update.incident.name in properties]
    in_bigquery = {one.id for one in news if properties[one.name].has("dataset") and not one.resolved_at}
    questions: dict[str, Callable[[], object]] = {"status": partial(_google_status, config, now)} if in_bigquery else {}
    # What was said of fewer sales is put to the orders again before it is repeated at the end.
    ended = [one.incident for one in updates if one.told and one.incident.name in properties]
    seen_kinds = {update.incident.id: update.seen_kinds for update in updates}
    for incident in (*news, *filter(is_fewer_sales, ended)):
        is_loss = incident.verdict is Verdict.COLLECTION and incident.findings[0].group == MissingEvents.group
        if is_loss and properties[incident.name].has("orders"):
            window = Window(incident.started_at, incident.ended_at or now)
            questions[incident.id] = partial(
                _orders, config, properties[incident.name], window, seen_kinds[incident.id]
            )

    answers = dict(zip(questions, fleet.all_of(list(questions.values()), lambda ask: ask(), PATIENCE), strict=True))
    for update in updates:
        count, feed = answers.get(update.incident.id), answers.get("status")
        orders = count if isinstance(count, int) else None
        status = feed if isinstance(feed, GoogleStatus) and update.incident.id in in_bigquery else None
        incident = with_orders(update.incident, orders) if update.incident.id in questions else update.incident
        told = (replace(one, incident=incident, orders_since_start=orders, google_status=status) for one in update.told)
        yield replace(update, incident=incident, told=tuple(told))


def _google_status(config: Config, now: datetime) -> GoogleStatus | None:
    from gapwatch.check.status_feed import google_status

    return google_status(config.endpoints.status_feed, now)


def _orders(config: Config, entry: Property, window: Window, seen_kinds: Sequence[str]) -> int | None:
    from gapwatch.orders.read import count_online_orders

    return count_online_orders(config, entry, window, set(seen_kinds))
