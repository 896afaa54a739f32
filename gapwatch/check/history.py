"""An entry's past as series of counts, ready for the detector. `check`, `diagnose` and `backtest` all start here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta, tzinfo

import numpy as np

from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.series import BUCKET, Series
from gapwatch.core.time import DAY, Window, floor, midnight
from gapwatch.detect.lag import USUAL_LAG
from gapwatch.findings.daily_tables import DailyTables, cut_out_days
from gapwatch.ga4.cached_counts import Day, Tally
from gapwatch.ga4.connect import Zone, find_zone, open_export, open_table
from gapwatch.ga4.counts import reach, to_series
from gapwatch.ga4.listing import Listing
from gapwatch.ga4.zone import better_zone, rival_zone
from gapwatch.state.memo import Memo
from gapwatch.warehouse.protocol import Usage
from gapwatch.warehouse.table import Table

# Once an export has had no table for this long, its last days are judged rather than an ever longer silence.
LONGEST_SILENCE = 7 * DAY
TABLES_AS_EVIDENCE = 8


@dataclass(frozen=True)
class History:
    # All events first, then each watched event, then each platform if there are several.
    series: list[Series]
    zone: Zone
    # False for an export that comes once a day: its series end with its newest table, and it is never stale.
    is_live: bool
    # How long rows take to land, until it has been measured.
    usual_lag: timedelta
    newest: datetime | None
    tables: tuple[Table, ...]
    usage: Usage
    # None for an entry of `tables`.
    daily: DailyTables | None = None
    # What the data shows, when it contradicts the configured zone.
    true_zone: tzinfo | None = None
    # What the zone may just as well be, when only its offset is known.
    rival_zone: tzinfo | None = None

    @property
    def total(self) -> Series:
        return self.series[0]


def load_history(
    config: Config,
    entry: Property | WatchedTable,
    window: Window,
    now: datetime,
    memo: Memo | None = None,
    filled: Sequence[datetime] = (),
    progress: Progress = unreported,
) -> History:
    """The counts up to the bucket that holds the window's end. If the export ended earlier, the window moves back.

    `filled` holds the times of the events that `fill` sent.
    """
    memo = memo or Memo()
    if isinstance(entry, WatchedTable):
        return _table_history(config, entry, window, memo)
    tally = Tally(open_export(config, entry), entry.watched_events, now, entry.max_bytes_billed, memo, filled, progress)
    days = tally.days(_days_to_count(tally.export.listing, window))
    listing = tally.export.listing
    if not days:
        raise GapwatchError(f"The export begins on {listing.days[0]}.", "Ask about a later time.")
    counts = [day.counts for day in days]
    zone = find_zone(config, entry, lambda: counts, memo, now)
    is_streaming = _is_streaming(listing, memo)
    # A past moment is judged from that day's daily table, as if it were still filling.
    is_live = is_streaming or listing.days[-1] >= window.end.astimezone(zone.info).date()
    last_table_end = Window.of_day(days[-1].shard.day, zone.info).end
    end = min(window.end + BUCKET, last_table_end + LONGEST_SILENCE * is_live)
    start = min(midnight(days[0].shard.day, zone.info), end - BUCKET)
    series = to_series(counts, entry.watched_events, Window(floor(start, BUCKET), floor(end, BUCKET)))
    _mark_absent(series, days, zone.info)
    return History(
        series,
        zone,
        is_live,
        USUAL_LAG,
        _newest(series[0], [day.newest for day in counts], window.end),
        _recent_tables(listing, tally.described, days[-1].shard.day),
        tally.export.warehouse.usage,
        _daily_tables(listing, days, series[0], zone.info, is_streaming),
        better_zone(counts, zone.info) if entry.timezone else None,
        None if zone.is_named else rival_zone(counts, zone.info),
    )


def _daily_tables(
    listing: Listing, days: Sequence[Day], total: Series, zone: tzinfo, is_streaming: bool
) -> DailyTables:
    events = {day.shard.day: day.counts.total for day in days}
    streamed = {day.shard.day for day in days if day.has_twin or not day.shard.is_daily}
    return DailyTables(
        zone,
        arrivals={day: table.created_at for day, table in listing.daily.items()},
        events=events,
        short={day.shard.day: day.short_daily_events for day in days if day.short_daily_events is not None},
        is_streaming=is_streaming,
        cut_out=set(cut_out_days(events, total, zone)) - streamed if is_streaming else (),
    )


def _days_to_count(listing: Listing, window: Window) -> list[date]:
    begun = [day for day in listing.days if reach(day).start < window.end]
    last = min(window.end, midnight(begun[-1], UTC) + DAY) if begun else window.end
    return [day for day in begun if reach(day).end > last - (window.end - window.start)]


def _is_streaming(listing: Listing, memo: Memo) -> bool:
    """In an outage the last intraday table gives way to a daily one, so only memory tells it from a daily export."""
    remembered = memo.get("streamed", "1")
    streamed = max([*listing.intraday, date.fromisoformat(remembered.decode()) if remembered else date.min])
    if listing.intraday:
        memo.put("streamed", "1", str(streamed).encode())
    return streamed >= max(listing.daily, default=date.min + DAY)


def _mark_absent(series: Sequence[Series], days: Sequence[Day], zone: tzinfo) -> None:
    """Days with no table between two that have one, and the time before the first event, are not zeros."""
    total, have = series[0], {day.shard.day for day in days}
    absent = np.arange(len(total.counts)) < np.argmax(total.counts > 0)
    for day in Window(total.start, max(midnight(max(have), zone), total.start + BUCKET)).days(zone):
        if day not in have:
            gap = Window.of_day(day, zone)
            absent[total.index_of(gap.start) : total.index_of(gap.end)] = True
    absent &= total.counts == 0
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
    zone = Zone(rows.judging_zone(series), "as configured" if entry.timezone else "by default")
    # A day's rows are usually loaded in the course of the next.
    usual_lag = max(USUAL_LAG, series.width)
    newest = _newest(series, [], series.end)
    table = replace(rows.table, columns=())
    return History([series], zone, True, usual_lag, newest and min(newest, window.end), (table,), rows.warehouse.usage)
