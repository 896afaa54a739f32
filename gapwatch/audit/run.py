"""Auditing properties: price the read, make it, and apply the rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from gapwatch.audit import rules
from gapwatch.audit.results import Audit
from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core import fleet
from gapwatch.core.errors import GapwatchError
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.tally import Tallies, Tally
from gapwatch.core.time import DAY, midnight
from gapwatch.ga4.connect import open_export
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Shard
from gapwatch.ga4.table_cache import batches
from gapwatch.ga4.tallies import TallyReader
from gapwatch.state.fill_sends import filled_events
from gapwatch.state.store import read_store

# A person is waiting, and not a schedule, so the config's deadline is for each day that is read.
LEAST_DEADLINE = timedelta(minutes=10)


@dataclass(frozen=True)
class Plan:
    """What an audit of one property would read, and what that would bill. Local files bill nothing."""

    entry: Property
    export: Export
    reader: TallyReader
    days: Sequence[date]
    bytes_billed: int | None


@dataclass(frozen=True)
class Audited:
    """One property's audit, or why there is none."""

    name: str
    audit: Audit | None = None
    error: GapwatchError | None = None
    bytes_billed: int | None = None
    # The query that shows each result's rows.
    sql: dict[Tally, str] = field(default_factory=dict)


def audit_all(
    config: Config,
    entries: Sequence[Property],
    days: int,
    now: datetime,
    tell_price: Callable[[Sequence[Plan]], None],
    *,
    dry_run: bool = False,
    progress: Progress = unreported,
) -> list[Audited]:
    """`tell_price` is called before anything is billed. A dry run stops there."""
    deadline = max(config.deadline * days, LEAST_DEADLINE)
    plans = fleet.all_of(entries, lambda entry: _plan(config, entry, days, now), deadline)
    tell_price([plan for plan in plans if isinstance(plan, Plan)])

    def work(plan: Plan | GapwatchError) -> Audited:
        if isinstance(plan, GapwatchError):
            raise plan
        if dry_run:
            return Audited(plan.entry.name, bytes_billed=plan.bytes_billed)
        return _audit(plan, now, progress if len(entries) == 1 else unreported)

    results = fleet.all_of(plans, work, deadline, progress)
    return [
        result if isinstance(result, Audited) else Audited(entry.name, error=result)
        for entry, result in zip(entries, results, strict=True)
    ]


def _plan(config: Config, entry: Property, count: int, now: datetime) -> Plan:
    export = open_export(config, entry)
    days = rules.newest_days(export.listing.days, count)
    with read_store(config) as store:
        filled = filled_events(store.db, entry, midnight(days[0], UTC) - DAY)
    reader = TallyReader(rules.TALLIES, now, filled)

    def price(shards: list[Shard]) -> int:
        queries = (reader.query(export, batch) for batch in batches(export, shards, reader, entry.max_bytes_billed))
        return sum(export.warehouse.dry_run(query).bytes_billed for query in queries)

    return Plan(entry, export, reader, days, None if entry.path else export.read(days, price))


def _audit(plan: Plan, now: datetime, progress: Progress) -> Audited:
    entry, export, reader = plan.entry, plan.export, plan.reader

    def read(shards: list[Shard]) -> Audited:
        tallies = Tallies(list(reader.read(export, shards, entry.max_bytes_billed, progress)))
        audit = rules.audit(tallies, plan.days, entry.required, now)
        shown = filter(None, (result.shown_by for result in audit.results))
        sql = {tally: reader.rows_query(tally, export, shards).sql for tally in shown}
        return Audited(entry.name, audit, None, None if entry.path else export.warehouse.usage.bytes_billed, sql)

    return export.read(plan.days, read)
