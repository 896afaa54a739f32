"""What else a reader of a new alert wants to know: are orders still coming in, and does Google report a fault?"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core import fleet
from gapwatch.core.time import Window
from gapwatch.core.verdict import Verdict
from gapwatch.incidents.incident import Change, GoogleStatus, Transition

# An alert is waiting, so an answer that takes longer than this is done without.
PATIENCE = timedelta(seconds=3)
NEWS = (Change.OPENED, Change.WORSENED, Change.SPREAD, Change.RECLASSIFIED)


def with_context(config: Config, transitions: Sequence[Transition], now: datetime) -> Iterator[Transition]:
    """The same transitions, in order."""
    properties = {entry.name: entry for entry in config.properties}
    news = [one.incident for one in transitions if one.change in NEWS and one.incident.name in properties]
    in_bigquery = {incident.id for incident in news if properties[incident.name].has("dataset")}
    questions: dict[str, Callable[[], object]] = {"status": partial(_google_status, config, now)} if in_bigquery else {}
    for incident in news:
        if incident.verdict is Verdict.COLLECTION and properties[incident.name].has("orders"):
            questions[incident.id] = partial(
                _orders, config, properties[incident.name], Window(incident.started_at, now)
            )
    answers = dict(zip(questions, fleet.all_of(list(questions.values()), lambda ask: ask(), PATIENCE), strict=True))
    status = answers.get("status")
    for transition in transitions:
        orders = answers.get(transition.incident.id)
        yield replace(
            transition,
            orders_since_start=orders if isinstance(orders, int) else None,
            google_status=status
            if isinstance(status, GoogleStatus) and transition.incident.id in in_bigquery
            else None,
        )


def _google_status(config: Config, now: datetime) -> GoogleStatus | None:
    from gapwatch.check.status_feed import google_status

    return google_status(config.endpoints.status_feed, now)


def _orders(config: Config, entry: Property, window: Window) -> int | None:
    from gapwatch.orders.read import count_online_orders

    return count_online_orders(config, entry, window)
