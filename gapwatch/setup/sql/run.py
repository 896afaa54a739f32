"""Print, price and run the queries of the catalogue."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from difflib import get_close_matches
from enum import StrEnum
from functools import partial

from gapwatch.config.root import Config, select_one
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.fleet import all_of
from gapwatch.core.progress import Progress
from gapwatch.core.text import size
from gapwatch.core.time import parse_zone
from gapwatch.setup.sql.queries import PROPERTY_QUERIES, TABLE_QUERIES
from gapwatch.setup.sql.target import OfflineTarget, RoutedQuery, TableTarget, Target
from gapwatch.warehouse.protocol import InvalidQueryError, Query, Row, Usage

Entry = Property | WatchedTable

logger = logging.getLogger("gapwatch")


class Validity(StrEnum):
    """Whether the warehouse accepts a query."""

    VALID = "valid"
    FAILED = "failed"
    # The warehouse could not be asked.
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class PricedQuery:
    """The result of one query's dry run."""

    entry: str
    # None when the entry as a whole could not be reached.
    query: str | None
    validity: Validity
    usage: Usage = field(default_factory=Usage)
    error: str | None = None


@dataclass(frozen=True)
class QueryResult:
    """The rows of a query that was run, and what it cost."""

    rows: list[Row]
    # Of the times in the rows.
    zone: tzinfo
    usage: Usage


def choose_entry(config: Config, name: str | None, query: str | None) -> Entry:
    """The named entry, else the first of the kind that the query is for."""
    known = {*PROPERTY_QUERIES, *TABLE_QUERIES}
    if query is not None and query not in known:
        nearest = get_close_matches(query, known, 1, cutoff=0)[0]
        raise UsageError(f"There is no query {query!r}. Did you mean {nearest!r}?", f"All: {', '.join(sorted(known))}.")
    if name:
        return select_one(config.watched, name)
    fitting: Sequence[Entry] = (config.tables if query in TABLE_QUERIES else config.properties) or config.watched
    if len(fitting) > 1:
        logger.warning("Using %s, the first in the config. Choose another with --property.", fitting[0].name)
    return fitting[0]


def render_queries(config: Config, entry: Entry, name: str | None, now: datetime) -> list[Query]:
    """The named query, or all that apply. With BigQuery out of reach, the usual table names are assumed."""
    target = _target(config, entry, now)
    if isinstance(target, Target):
        try:
            target.list_tables()
        except GapwatchError as error:
            if not target.entry.dataset:
                raise
            logger.warning("%s\nThe SQL assumes an intraday table for today, and daily ones before it.", error)
            target = OfflineTarget(config, target.entry, now)
    if name:
        return [_one(target, name).query]
    queries = []
    for each, build in _builders(target).items():
        try:
            queries += [routed.query] if (routed := build()) else []
        except GapwatchError as error:
            logger.warning("%s is left out. %s", each, error)
    return queries


def run_query(config: Config, entry: Entry, name: str, now: datetime) -> QueryResult:
    target = _target(config, entry, now)
    routed = _one(target, name)
    if not routed.query.is_read_only:
        raise UsageError(f"{name} writes, and `sql run` only reads.", f"`gapwatch sql render {name}` prints it.")
    zone = target.zone if isinstance(target, Target) else parse_zone(entry.timezone or "UTC")

    def local(value: object) -> object:
        return value.astimezone(zone) if isinstance(value, datetime) and value.tzinfo else value

    rows = [{column: local(value) for column, value in row.items()} for row in routed.warehouse.query(routed.query)]
    return QueryResult(rows, zone, routed.warehouse.usage)


def price_queries(config: Config, entries: Sequence[Entry], now: datetime, progress: Progress) -> list[PricedQuery]:
    """Have the warehouse validate each query of each entry. One entry's failure does not stop the others."""
    results = all_of(entries, lambda entry: list(_price_entry(_target(config, entry, now))), config.deadline, progress)
    priced = []
    for entry, result in zip(entries, results, strict=True):
        priced += (
            result if isinstance(result, list) else [PricedQuery(entry.name, None, Validity.UNKNOWN, error=str(result))]
        )
    return priced


def _price_entry(target: Target | TableTarget) -> Iterator[PricedQuery]:
    entry = target.entry
    if isinstance(target, Target):
        target.list_tables()
    for name, build in _builders(target).items():
        try:
            if routed := build():
                yield _price(entry, name, routed)
        except GapwatchError as error:
            validity = Validity.FAILED if isinstance(error, InvalidQueryError) else Validity.UNKNOWN
            yield PricedQuery(entry.name, name, validity, error=str(error))


def _price(entry: Entry, name: str, routed: RoutedQuery) -> PricedQuery:
    usage = routed.warehouse.dry_run(routed.query)
    if usage.bytes_billed > entry.max_bytes_billed:
        why = f"It would bill {size(usage.bytes_billed)}, which is over max_bytes_billed."
        return PricedQuery(entry.name, name, Validity.FAILED, usage, why)
    return PricedQuery(entry.name, name, Validity.VALID, usage)


def _target(config: Config, entry: Entry, now: datetime) -> Target | TableTarget:
    return Target(config, entry, now) if isinstance(entry, Property) else TableTarget(config, entry, now)


def _builders(target: Target | TableTarget) -> dict[str, Callable[[], RoutedQuery | None]]:
    if isinstance(target, TableTarget):
        return {name: partial(build, target) for name, build in TABLE_QUERIES.items()}
    return {name: partial(target.route, build) for name, build in PROPERTY_QUERIES.items()}


def _one(target: Target | TableTarget, name: str) -> RoutedQuery:
    build = _builders(target).get(name)
    if not (routed := build and build()):
        raise UsageError(
            f"{name} does not apply to {target.entry.name}, as it is configured.",
            "`gapwatch sql render` prints the queries that do.",
        )
    return routed
