"""The alerts that `check` would have raised over a stretch of the past."""

from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import UsageError
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.series import BUCKET
from gapwatch.core.subject import TOTAL
from gapwatch.core.text import local_time
from gapwatch.core.time import DAY, Window, parse_time
from gapwatch.detect import lag as delivery
from gapwatch.detect.stream import ENOUGH_HISTORY, HISTORY, Stream, Tuning
from gapwatch.incidents.replay import Backtest, replay
from gapwatch.state.memo import Memo

USUAL_LENGTH = 90 * DAY
LONGEST = 731 * DAY
DAILY_ONLY = (
    "This export has daily tables only. The times are those that streaming would give; "
    "without it, each alert comes with its day's table."
)


def backtest_counts(
    path: Path, zone: tzinfo, start: str | None, end: str | None, progress: Progress = unreported
) -> Backtest:
    """Judge a CSV of counts as a property's total. `start` and `end` are as the user typed them."""
    from gapwatch.check.backtest.counts_csv import read_counts

    series = read_counts(path, zone)
    first, last = (parse_time(text, zone) if text else None for text in (start, end))
    _require_order(first, last)
    stream, lag = Stream([series], zone, Tuning()), delivery.USUAL_LAG
    return _backtest(path.name, stream, _window(stream, first, last, series.end + lag), lag, True, (), progress)


def backtest_entry(
    config: Config,
    entry: Property | WatchedTable,
    now: datetime,
    start: str | None,
    end: str | None,
    progress: Progress = unreported,
) -> Backtest:
    """Judge a property or a table with its own settings. It reads the cache, and writes nothing."""
    # These load the warehouse's libraries, which a CSV does without.
    from gapwatch.check.assess import stream_of
    from gapwatch.check.history import load_history
    from gapwatch.check.previous_state import Recalled, cache_source, recall
    from gapwatch.ga4.connect import moment_of
    from gapwatch.state.cache import open_cache
    from gapwatch.state.store import read_store

    first, last = (moment_of(config, entry, text, now) if text else None for text in (start, end))
    _require_order(first, last)
    last = min(last or now, now)
    if first and first >= last:
        raise UsageError(f"--from {start} is in the future.", "Give a time in the past.")
    if first and last - first > LONGEST:
        raise UsageError(f"--from {start} makes over two years to replay.", "Give a later --from, or an earlier --to.")
    loaded = Window((first or last - USUAL_LENGTH) - HISTORY, last)
    with read_store(config) as store:
        filled = recall(store, entry, loaded.start).filled
    with open_cache(config, read_only=True) as cache:
        memo = Memo(cache.load(cache_source(entry)))
    history = load_history(config, entry, loaded, now, memo, filled, progress)
    measured = memo.get("lag", delivery.FORMAT)
    lag = entry.export_lag or max(
        history.usual_lag, delivery.LagRecord.from_bytes(measured).lag if measured else BUCKET
    )
    # An export that ended long ago is replayed to its last event, not into the silence after it.
    has_ended = history.is_live and history.total.end < last
    last_check = min(last, (has_ended and history.newest and history.newest + lag) or history.total.end + lag)
    stream = stream_of(entry, history, Recalled())
    window = _window(stream, first or last_check - USUAL_LENGTH, last, last_check)
    notes = (DAILY_ONLY,) if history.daily and not history.daily.is_streaming else ()
    return _backtest(entry.name, stream, window, lag, isinstance(entry, Property), notes, progress)


def _require_order(first: datetime | None, last: datetime | None) -> None:
    if first and last and first >= last:
        raise UsageError("--from is not before --to.", "--to is exclusive: for one day, give the next date.")


def _window(stream: Stream, first: datetime | None, last: datetime | None, last_check: datetime) -> Window:
    """The times of the checks to report on, kept to those that there are counts for."""
    begins, after = stream.series[TOTAL].start, last_check + timedelta.resolution
    window = Window(max(first or begins, begins), min(last or after, after))
    if window.start >= window.end:
        since, until = (f"{local_time(t, stream.zone)} {t.astimezone(stream.zone).year}" for t in (begins, last_check))
        raise UsageError("There are no counts between --from and --to.", f"Those read run from {since} to {until}.")
    return window


def _backtest(
    name: str, stream: Stream, window: Window, lag: timedelta, is_ga4: bool, notes: tuple[str, ...], progress: Progress
) -> Backtest:
    alerts = replay(name, stream, window.end - timedelta.resolution - lag, lag, is_ga4=is_ga4, progress=progress)
    if not stream.has_history(window.start):
        notes += (f"In the first {ENOUGH_HISTORY.days} days of the counts, only a silence can alert.",)
    return Backtest(name, stream, window, tuple(one for one in alerts if one.incident.opened_at in window), notes)
