"""The alerts that `check` would have raised over a stretch of the past."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.countries import country_of_zone, parse_country
from gapwatch.core.errors import UsageError
from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.series import BUCKET
from gapwatch.core.subject import TOTAL
from gapwatch.core.text import local_time
from gapwatch.core.time import DAY, Window, parse_time
from gapwatch.detect.lag import USUAL_LAG
from gapwatch.detect.special_days import SpecialDays
from gapwatch.detect.stream import ENOUGH_HISTORY, HISTORY, Stream, Tuning
from gapwatch.findings.kinds import find_all
from gapwatch.findings.observation import Observation
from gapwatch.incidents.incident import Incident, Transition
from gapwatch.incidents.replay import Replay

USUAL_LENGTH = 90 * DAY
LONGEST = 731 * DAY
LEAD_IN = 2 * DAY
DAILY_ONLY = (
    "This export has daily tables only. The times are those that streaming would give; "
    "without it, each alert comes with its day's table."
)


@dataclass(frozen=True)
class ReplayedIncident:
    """An incident as it ended or stands at last, and each message about it."""

    incident: Incident
    transitions: tuple[Transition, ...]


@dataclass(frozen=True)
class Backtest:
    """The incidents that opened in a window, and the counts that they were found in."""

    seen: Observation
    window: Window
    alerts: tuple[ReplayedIncident, ...]
    notes: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.seen.name

    @property
    def stream(self) -> Stream:
        return self.seen.stream


def replay_all(seen: Observation, lag: timedelta, progress: Progress = unreported) -> list[ReplayedIncident]:
    """Judge the counts from their start to `seen.until`, with no state and nobody to accept anything."""
    replay, wait = Replay({}), -(-lag // BUCKET) * BUCKET
    seen = replace(seen, at=seen.until + wait, since=seen.stream.total.start, daily=None)
    last = replay.run(seen, lag, None, progress)
    replay.step(last, find_all(last), last.at)
    told: dict[str, list[Transition]] = {incident_id: [] for incident_id in replay.incidents}
    for transition in replay.transitions:
        told[transition.incident.id].append(transition)
    return [ReplayedIncident(incident, tuple(told[incident.id])) for incident in replay.incidents.values()]


def backtest_counts(
    path: Path, zone: tzinfo, country: str | None, start: str | None, end: str | None, progress: Progress = unreported
) -> Backtest:
    """Judge a CSV of counts as a property's total. `country`, `start` and `end` are as the user typed them."""
    from gapwatch.check.backtest.counts_csv import read_counts

    special_days = SpecialDays(parse_country(country) if country else country_of_zone(zone))
    series = read_counts(path, zone)
    first, last = (parse_time(text, zone) if text else None for text in (start, end))
    _require_order(first, last)
    stream = Stream([series], zone, Tuning(special_days=special_days))
    seen = Observation(name=path.name, at=series.end, until=series.end, since=series.start, stream=stream)
    return _backtest(seen, _window(stream, first, last, series.end + USUAL_LAG), USUAL_LAG, (), progress)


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
    from gapwatch.check.assess import observation_of
    from gapwatch.check.daily_read import DailyRead
    from gapwatch.check.history import load_history
    from gapwatch.check.lags import lags_of
    from gapwatch.check.previous_state import cache_source, previous_state
    from gapwatch.check.segments import with_segments
    from gapwatch.check.special_days import learn_country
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
        previous = replace(previous_state(store, entry, loaded.start), incidents=())
    with open_cache(config, read_only=True) as cache:
        memo = Memo(cache.load(cache_source(entry)))
    record = previous.record()
    history = load_history(config, entry, loaded, now, memo, previous, record, progress)
    lags = lags_of(entry, history, record)
    lag = lags.measured
    # An export that ended long ago is replayed to its last event, not into the silence after it.
    has_ended = history.is_live and history.total.end < last
    last_check = min(last, (has_ended and history.newest and history.newest + lag) or history.total.end + lag)
    seen = observation_of(entry, history, record, lags, history.total.start, last_check)
    # The times are those that streaming would give, even to an export that is daily only.
    seen = replace(seen, stream=seen.stream.retuned(replace(seen.stream.tuning, stale_after=entry.stale_after)))
    window = _window(seen.stream, first or last_check - USUAL_LENGTH, last, last_check)
    # A loss that began a little before the window is known by then, and is no alert in it.
    recent = replace(seen, since=max(window.start - LEAD_IN, seen.since))
    if isinstance(entry, Property) and entry.read_dimensions:
        recent = with_segments(recent, entry, history, memo, previous.filled, now, progress)
    if isinstance(entry, Property) and entry.read_parameters:
        recent = DailyRead(entry, history, memo, previous.filled, now, progress).add_past_to(recent)
    seen = learn_country(replace(recent, since=seen.since), entry, history.zone, record)
    notes = (DAILY_ONLY,) if history.daily and not history.daily.is_streaming else ()
    return _backtest(seen, window, lag, notes, progress)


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
    seen: Observation, window: Window, lag: timedelta, notes: tuple[str, ...], progress: Progress
) -> Backtest:
    total = seen.stream.total
    seen = replace(seen, until=total.time_of(total.index_of(window.end - timedelta.resolution - lag)))
    alerts = replay_all(seen, lag, progress)
    if not seen.stream.has_history(window.start):
        notes += (f"In the first {ENOUGH_HISTORY.days} days of the counts, only a stop can alert.",)
    return Backtest(seen, window, tuple(one for one in alerts if one.incident.opened_at in window), notes)
