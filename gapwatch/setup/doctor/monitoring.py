"""Can `check` watch this entry, how well, and at what cost?"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from gapwatch.audit.rules import TALLIES
from gapwatch.check import remarks
from gapwatch.check.assess import observation_of
from gapwatch.check.history import History, count_plan, load_history
from gapwatch.check.lags import lags_of
from gapwatch.check.previous_state import PreviousState
from gapwatch.check.segments import segment_reader
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.core.memo import Memo
from gapwatch.core.subject import TOTAL
from gapwatch.core.text import counted, length, size
from gapwatch.core.time import DAY, HOUR, MINUTE, Window
from gapwatch.detect.daily_tables import NEAR_THE_LIMIT, DailyTables
from gapwatch.detect.stream import ENOUGH_HISTORY, HISTORY, Stream
from gapwatch.findings.segment_losses import look_period
from gapwatch.ga4.api import Analytics
from gapwatch.ga4.connect import open_export, open_table
from gapwatch.ga4.counts import counts_query
from gapwatch.ga4.tallies import TallyReader
from gapwatch.setup.doctor.result import ProbeResult, Status, attempt
from gapwatch.warehouse import pricing

QUICK_ALERT = HOUR
SCHEDULE = 5 * MINUTE
MONTH = 30 * DAY
# A daily table is read when it comes and after each of three rewrites.
DAILY_TABLE_READS = 4


def tests(
    config: Config, entry: Property | WatchedTable, now: datetime, memo: Memo, previous: PreviousState
) -> Iterator[ProbeResult]:
    record = previous.record()
    try:
        history = load_history(config, entry, Window(now - HISTORY, now), now, memo, previous, record)
    except GapwatchError as error:
        yield ProbeResult("access", Status.FAIL, str(error))
        return
    yield ProbeResult("access", Status.OK, "The files can be read." if entry.path else "It can be listed and queried.")
    stream = observation_of(entry, history, record, lags_of(entry, history, record), now, now).stream
    if history.daily:
        yield _exports(history.daily)
    yield _history(history, stream, now)
    yield _zone(history)
    if stream.has_history(history.total.end):
        yield from _speed(stream, history)
    if history.daily and (busiest := max(history.daily.events.values())) > NEAR_THE_LIMIT:
        yield ProbeResult(
            "export limit", Status.WARN, f"The busiest day had {busiest:,} events. {remarks.LIMIT_ADVICE}"
        )
    if not entry.path:
        yield attempt("cost", lambda: _cost(config, entry, history, now))


def _exports(daily: DailyTables) -> ProbeResult:
    if daily.is_streaming:
        both = "Streaming and daily." if daily.arrivals else "Streaming only: no daily table will settle an incident."
        return ProbeResult("exports", Status.OK, both)
    return ProbeResult("exports", Status.WARN, remarks.DAILY_ONLY)


def _history(history: History, stream: Stream, now: datetime) -> ProbeResult:
    found = counted((history.total.end - history.total.start) // DAY, "day")
    if not stream.has_history(history.total.end):
        needed = f"Judging volume needs {ENOUGH_HISTORY.days}; until then only a stop raises an alert."
        return ProbeResult("history", Status.WARN, f"{found}. {needed}")
    if history.newest and now - history.newest > 3 * DAY:
        last = history.newest.astimezone(history.zone.info)
        return ProbeResult(
            "history", Status.WARN, f"{found} read, but the newest data is from {last.day} {last:%b %Y}."
        )
    return ProbeResult("history", Status.OK, f"{found} read.")


def _zone(history: History) -> ProbeResult:
    zone = history.zone
    if history.true_zone:
        return ProbeResult("time zone", Status.FAIL, remarks.wrong_zone(zone.info, history.true_zone).remark.text)
    if history.daily and not zone.is_named:
        advice = "Set timezone, or the first day after a clock change may be misjudged."
        return ProbeResult("time zone", Status.WARN, f"{zone.info}, {zone.source}. {advice}")
    return ProbeResult("time zone", Status.OK, f"{zone.info}, {zone.source}.")


def _speed(stream: Stream, history: History) -> Iterator[ProbeResult]:
    for warning in remarks.never_seen(stream.never_seen):
        yield ProbeResult("events", Status.WARN, warning.remark.text)
    if not history.is_live:
        return
    quick: list[str] = []
    slow: list[str] = []
    for subject in stream.watched:
        if subject not in stream.never_seen:
            wait = stream.time_to_notice(subject)
            name = "everything" if subject == TOTAL else subject.event or subject.platform
            told = f"{name} in about {length(wait)}" if wait else f"{name} perhaps never"
            (quick if wait and (wait <= QUICK_ALERT or not history.daily) else slow).append(told)
    if quick:
        yield ProbeResult("speed", Status.OK, f"A stop would be noticed: {', '.join(quick)}.")
    if slow:
        yield ProbeResult(
            "rare events", Status.WARN, f"Too rare for a quick alert. A stop would be noticed: {', '.join(slow)}."
        )


def _cost(config: Config, entry: Property | WatchedTable, history: History, now: datetime) -> str:
    """Priced by a dry run, which also proves the right to run queries when the cache had spared us any."""
    runs = MONTH // SCHEDULE
    if isinstance(entry, WatchedTable):
        rows = open_table(config, entry)
        return _monthly("At most", runs * rows.warehouse.dry_run(rows.warm_query(now)).bytes_billed)
    assert history.daily
    export = open_export(config, entry)
    by_size = sorted(history.daily.events, key=history.daily.events.__getitem__)
    shards = export.listing.shards([by_size[len(by_size) // 2]])
    reads = [(counts_query(export, shards, count_plan(entry), now), SCHEDULE)]
    if entry.read_dimensions:
        reads.append((segment_reader(entry, now).query(export, shards), look_period(history.total, history.total.end)))
    a_day = sum(
        _billed_in_a_day(export.warehouse.dry_run(query).bytes_processed, every if history.is_live else None)
        for query, every in reads
    )
    if entry.read_parameters:
        a_day += export.warehouse.dry_run(TallyReader(TALLIES, now).query(export, shards)).bytes_billed
    return _monthly("About", a_day * MONTH.days)


def _billed_in_a_day(day_bytes: int, every: timedelta | None) -> int:
    """Today's table grows through the day, and is still read for an hour past midnight."""
    runs, late_runs = (DAY // every, HOUR // every) if every else (0, 0)
    growing = sum(pricing.bytes_billed(day_bytes * (run + 1) // runs, 1) for run in range(runs))
    return growing + (DAILY_TABLE_READS + late_runs) * pricing.bytes_billed(day_bytes, 1)


def _monthly(roughly: str, billed: int) -> str:
    price = f"${pricing.cost_usd(billed):,.2f}"
    return f"{roughly} {size(billed)} a month at a check every {length(SCHEDULE)}: {price} before the free tier."


def api_tests(config: Config, entry: Property, now: datetime) -> Iterator[ProbeResult]:
    def api() -> Analytics:
        return Analytics(config.endpoints, entry)

    def reports() -> str:
        events = api().hourly_counts(now.date() - timedelta(days=2), now.date()).counts.total()
        return f"Reports show {counted(events, 'event')} in three days."

    def link() -> str:
        links = api().export_links()
        if not links:
            raise GapwatchError("The property has no BigQuery link.", "Check property_id, or link it in GA4's admin.")
        if excluded := set(entry.watched_events).intersection(*(link.excluded_events for link in links)):
            raise GapwatchError(
                f"The BigQuery link excludes {', '.join(sorted(excluded))}.", "Export it, or take it out of events."
            )
        on = [kind for kind in ("daily", "streaming") if any(getattr(link, kind) for link in links)]
        return f"The BigQuery link has {' and '.join(on) or 'no'} export on."

    yield attempt("Data API", reports)
    yield attempt(
        "Realtime API", lambda: f"{counted(api().realtime_counts('eventName', 29, 0).total(), 'event')} in 30 minutes."
    )
    yield attempt("Admin API", link)
