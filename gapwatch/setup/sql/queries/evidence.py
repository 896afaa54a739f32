"""Queries that show the evidence by themselves, for whoever would rather not take gapwatch's word."""

from gapwatch.core.time import DAY, Window
from gapwatch.setup.sql.queries import Builder, Target
from gapwatch.warehouse.protocol import Query
from gapwatch.warehouse.templates import render

HISTORY_DAYS = 7


def _hourly(name: str, target: Target) -> Query:
    """An export with no stream has nothing to say after its newest day, so the hours end there."""
    listing = target.export.listing
    if not listing.intraday:
        target = target.at(min(target.now, Window.of_day(listing.days[-1], target.zone).end))
    days_judged = (target.today - target.at(target.now - DAY).today).days + 1
    shards = target.shards(days_judged + HISTORY_DAYS)
    return render(name, shards=shards, zone=target.zone, until=target.now, watched=target.entry.watched_events)


def _staleness(target: Target) -> Query:
    return render(
        "intraday_staleness",
        shards=target.shards(2),
        now=target.now,
        is_streaming=bool(target.export.listing.intraday),
        stale_seconds=int(target.entry.stale_after.total_seconds()),
    )


QUERIES: dict[str, Builder] = {
    "hourly_volume": lambda target: _hourly("hourly_volume", target),
    "event_volume": lambda target: _hourly("event_volume", target),
    "intraday_staleness": _staleness,
}
