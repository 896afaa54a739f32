"""An entry's past as series of counts, ready for the detector. `check`, `diagnose` and `backtest` all start here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta, tzinfo

import numpy as np

from gapwatch.check.entry_record import EntryRecord
from gapwatch.check.previous_state import PreviousState
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.core.measure import Grain
from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.series import BUCKET, Series
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.text import length
from gapwatch.core.time import DAY, HOUR, MINUTE, Window, floor, midnight, parse_zone
from gapwatch.detect.daily_tables import DailyTables, cut_out_days
from gapwatch.detect.lag import USUAL_LAG
from gapwatch.findings import kinds
from gapwatch.ga4.cached_counts import CachedCounts, Day
from gapwatch.ga4.connect import Zone, ZoneOrigin, find_zone, open_export, open_table
from gapwatch.ga4.counts import CountPlan, DayCounts, count_of, measured_series, platforms_of, reach, to_series
from gapwatch.ga4.export import Export
from gapwatch.ga4.listing import Listing
from gapwatch.ga4.zone import better_zone, rival_zone
from gapwatch.warehouse.protocol import Usage
from gapwatch.warehouse.table import Table

# Once an export has had no table for this long, its last days are judged rather than an ever longer gap.
LONGEST_GAP = 7 * DAY
TABLES_AS_EVIDENCE = 8
DAYS_REMEMBERED = 75 * DAY
# A few devices always have a wrong clock. Ours is wrong if rows from its future fill this many buckets, and are this
# share of a day's events.
CLOCK_SLACK, FUTURE_BUCKETS, FUTURE_SHARE = 10 * MINUTE, 9, 0.01


class ClockError(GapwatchError):
    """This machine's clock is behind the export's."""

    code = "clock_behind"


@dataclass(frozen=True)
class History:
    """An entry's counts, and what its tables say of how it is delivered."""

    # All events first, then each watched event; then, if there are several platforms, the same on each.
    series: list[Series]
    zone: Zone
    # False for an export that comes once a day: its series end with its newest table, and it is never stale.
    is_live: bool
    # How long rows take to land, until it has been measured.
    usual_lag: timedelta
    newest: datetime | None
    tables: tuple[Table, ...]
    usage: Usage
    # The rest is for GA4 exports only.
    export: Export | None = None
    daily: DailyTables | None = None
    platforms: Sequence[str] = ()
    measured: Mapping[str, Series] = field(default_factory=dict)
    # The days within the series whose counts are not known.
    absent_days: Sequence[date] = ()
    # What the data shows, when it contradicts the configured zone.
    true_zone: tzinfo | None = None
    # What the zone may just as well be, when only its offset is known.
    rival_zone: tzinfo | None = None
    # The days that were counted from intraday tables.
    intraday: tuple[Window, ...] = ()

    @property
    def total(self) -> Series:
        return self.series[0]


def count_plan(entry: Property, followed: Collection[Subject] = ()) -> CountPlan:
    """An event stays counted while it has an open finding, so that an edit of the config cannot end one."""
    events = dict.fromkeys([*entry.watched_events, *(subject.event for subject in followed if subject.event)])
    return CountPlan(tuple(events), [*kinds.measures(Grain.BUCKET), *map(count_of, _ruled_segments(entry, followed))])


def _ruled_segments(entry: Property, followed: Collection[Subject]) -> list[Subject]:
    subjects = {rule.subject for rule in entry.rules if rule.where} | {one for one in followed if one.is_in_segment}
    return sorted(subjects, key=repr)


def load_history(
    config: Config,
    entry: Property | WatchedTable,
    window: Window,
    now: datetime,
    memo: Memo,
    previous: PreviousState,
    record: EntryRecord,
    progress: Progress = unreported,
) -> History:
    """The counts up to the bucket that holds the window's end. If the export ended earlier, the window moves back.

    What the listing shows now, and will not show later, is noted in `record`.
    """
    if isinstance(entry, WatchedTable):
        return _table_history(config, entry, window, memo)

    followed = {
        finding.subject
        for incident in previous.open
        for finding in incident.findings
        if kinds.kind_of(finding).is_in_stream
    }
    plan, export = count_plan(entry, followed), open_export(config, entry)
    counter = CachedCounts(export, plan, now, entry.max_bytes_billed, memo, previous.filled, progress, record.streamed)
    days = counter.days(_days_to_count(export.listing, window))
    listing = export.listing
    if not days:
        raise GapwatchError(f"The export begins on {listing.days[0]}.", "Ask about a later time.")
    counts = [day.counts for day in days]
    _refuse_a_slow_clock(counts, now)
    zone = _zone(config, entry, counts, memo, record, now)
    _note_streaming(record, listing, days, now, zone.info)

    # A past moment is judged from that day's daily table, as if it were still filling.
    is_live = record.is_streaming or listing.days[-1] >= window.end.astimezone(zone.info).date()
    last_table_end = Window.of_day(days[-1].shard.day, zone.info).end
    end = min(window.end + BUCKET, last_table_end + LONGEST_GAP * is_live)
    start = min(midnight(days[0].shard.day, zone.info), end - BUCKET)
    span = Window(floor(start, BUCKET), floor(end, BUCKET))
    platforms = sorted({*platforms_of(counts), *(subject.platform for subject in followed if subject.platform)})
    series = to_series(counts, plan.events, platforms if len(platforms) > 1 else (), span)
    measured = measured_series(counts, [measure.name for measure in plan.measures], span)
    for subject in _ruled_segments(entry, followed):
        if all(one.subject != subject for one in series):
            series.append(replace(measured[count_of(subject).name], subject=subject))

    daily = _daily_tables(listing, days, series[0], zone.info, record)
    absent_days = _absent_days(days, daily)
    _mark_absent([*series, *measured.values()], absent_days, daily)
    return History(
        series,
        zone,
        is_live,
        USUAL_LAG,
        _newest(series[0], [day.newest for day in counts], window.end),
        _recent_tables(listing, export.described, days[-1].shard.day),
        export.warehouse.usage,
        export,
        daily,
        platforms,
        measured,
        absent_days,
        better_zone(counts, zone.info) if entry.timezone else None,
        None if zone.is_named else rival_zone(counts, zone.info),
        tuple(Window.of_day(day.shard.day, zone.info) for day in days if not day.shard.is_daily),
    )


def _days_to_count(listing: Listing, window: Window) -> list[date]:
    begun = [day for day in listing.days if reach(day).start < window.end]
    last = min(window.end, midnight(begun[-1], UTC) + DAY) if begun else window.end
    return [day for day in begun if reach(day).end > last - (window.end - window.start)]


def _refuse_a_slow_clock(counts: Sequence[DayCounts], now: datetime) -> None:
    """Judged by a slow clock, the export would be healthy whatever had happened since."""
    start = floor(now + CLOCK_SLACK, BUCKET) + BUCKET
    (future,) = to_series(counts[-3:], (), (), Window(start, start + 3 * DAY))
    filled = np.flatnonzero(future.counts)
    if filled.size >= FUTURE_BUCKETS and future.counts.sum() >= FUTURE_SHARE * max(day.total for day in counts[-3:]):
        ahead = future.time_of(int(np.searchsorted(future.counts.cumsum(), 0.99 * future.counts.sum()))) - now
        raise ClockError(
            f"This machine's clock is behind: the export has events from at least {length(ahead)} after its time.",
            "Set the clock, for example by turning on NTP.",
        )


def _zone(
    config: Config, entry: Property, counts: Sequence[DayCounts], memo: Memo, record: EntryRecord, now: datetime
) -> Zone:
    """While the Admin API cannot be asked, its last answer stands."""
    zone = find_zone(config, entry, lambda: counts, memo, now)
    if zone.origin is ZoneOrigin.ADMIN_API:
        record.zone = str(zone.info)
    elif zone.origin is ZoneOrigin.EXPORT and entry.ga4_api and record.zone:
        return Zone(parse_zone(record.zone), ZoneOrigin.ADMIN_API)
    return zone


def _note_streaming(record: EntryRecord, listing: Listing, days: Sequence[Day], now: datetime, zone: tzinfo) -> None:
    """In an outage the last intraday table gives way to a daily one, so only memory tells it from a daily export."""
    today = now.astimezone(zone).date()
    if listing.intraday and max(listing.intraday) >= max(listing.daily, default=date.min):
        record.is_streaming = True
    elif any(_had_events_unstreamed(day, record) for day in days[-1:]):
        record.is_streaming = False
    if record.is_streaming and today not in listing.days:
        record.seen_empty[today] = now
    record.seen_empty = {
        day: at for day, at in record.seen_empty.items() if day not in record.streamed and today - day < DAYS_REMEMBERED
    }
    record.streamed = {day: events for day, events in record.streamed.items() if today - day < DAYS_REMEMBERED}


def _had_events_unstreamed(day: Day, record: EntryRecord) -> bool:
    """Whether a daily table has events from a time at which the day was seen to have no intraday table."""
    empty_at = record.seen_empty.get(day.shard.day)
    return bool(empty_at and day.counts.counts[TOTAL][: (empty_at - HOUR - day.counts.start) // BUCKET].any())


def _daily_tables(
    listing: Listing, days: Sequence[Day], total: Series, zone: tzinfo, record: EntryRecord
) -> DailyTables:
    events = {day.shard.day: record.streamed[day.shard.day] if day.is_short else day.counts.total for day in days}
    cut_out = set()
    if record.is_streaming:
        empty = {day for day, at in record.seen_empty.items() if at - midnight(day, zone) >= HOUR}
        deleted = {day for day in record.streamed if min(events) < day < max(events) and day not in events}
        cut_out = (set(cut_out_days(events, total, zone, empty)) - record.streamed.keys()) | deleted
    return DailyTables(
        zone,
        arrivals={day: table.created_at for day, table in listing.daily.items()},
        events=events,
        short={day.shard.day: day.counts.total for day in days if day.is_short},
        is_streaming=record.is_streaming,
        cut_out=cut_out,
    )


def _absent_days(days: Sequence[Day], daily: DailyTables) -> list[date]:
    """A stream makes no table on a day with no events, so there only a day that was cut out is not a day of zeros."""
    first, last = days[0].shard.day, days[-1].shard.day
    tableless = [day for day in (first + n * DAY for n in range((last - first).days)) if day not in daily.events]
    return sorted({*daily.short, *(day for day in tableless if day in daily.cut_out or not daily.is_streaming)})


def _mark_absent(series: Sequence[Series], absent_days: Sequence[date], daily: DailyTables) -> None:
    """Absent days, and the time before the first event, are not zeros."""
    total = series[0]
    absent = np.arange(len(total.counts)) < np.argmax(total.counts > 0)
    for day in absent_days:
        whole = Window.of_day(day, daily.zone)
        span = slice(total.index_of(whole.start), total.index_of(whole.end))
        absent[span] = (day in daily.short) | (total.counts[span] == 0)
    for one in series:
        one.counts[absent] = np.nan


def _newest(total: Series, exact: Sequence[datetime | None], end: datetime) -> datetime | None:
    """The newest event up to `end`: exactly if it is a table's last, else to the end of its bucket."""
    known = max((moment for moment in exact if moment and moment <= end), default=None)
    filled = np.flatnonzero(total.counts[: total.index_of(end)] > 0)
    if not filled.size or (known and known >= total.time_of(int(filled[-1]))):
        return known
    return total.time_of(int(filled[-1]) + 1)


def _recent_tables(listing: Listing, described: dict[str, Table], last: date) -> tuple[Table, ...]:
    kinds = (listing.daily, listing.fresh, listing.intraday)
    tables = [kind[day] for day in listing.days if day <= last for kind in kinds if day in kind]
    return tuple(described.get(table.name, table) for table in tables[-TABLES_AS_EVIDENCE:])


def _table_history(config: Config, entry: WatchedTable, window: Window, memo: Memo) -> History:
    rows = open_table(config, entry)
    series = rows.series(window, memo)
    if not series.counts.any():
        raise GapwatchError(
            f"The table has no rows in the {(window.end - window.start).days} days to {window.end:%Y-%m-%d}.",
            f"Check its loader, and that {entry.time_column} is the right time_column.",
        )
    zone = Zone(rows.judging_zone(series), ZoneOrigin.CONFIG if entry.timezone else ZoneOrigin.DEFAULT)
    # A day's rows are usually loaded in the course of the next.
    usual_lag = max(USUAL_LAG, series.width)
    newest = _newest(series, [], series.end)
    table = replace(rows.table, columns=())
    return History([series], zone, True, usual_lag, newest and min(newest, window.end), (table,), rows.warehouse.usage)
