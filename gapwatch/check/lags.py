"""How much of the recent past to leave unjudged, for each platform."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from gapwatch.check.entry_record import EntryRecord
from gapwatch.check.history import History
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.series import BUCKET, Series
from gapwatch.core.subject import WEB, Subject
from gapwatch.core.time import DAY
from gapwatch.detect.lag import USUAL_LAG, LagRecord, observe, observe_app

# A table that is loaded in batches may lag by days.
LONGEST_TABLE_LAG = 4 * DAY


@dataclass(frozen=True)
class Lags:
    """The lag of the quickest platform, and how much longer each slower one takes."""

    allowance: timedelta
    # Less than the allowance while a short gap cannot yet be told from lag.
    measured: timedelta
    waits: dict[str, timedelta] = field(default_factory=dict)


def learn(entry: Property | WatchedTable, history: History, record: EntryRecord, now: datetime) -> None:
    """Compare the newest counts with those that earlier checks saw."""
    longest = max(entry.stale_after - USUAL_LAG, USUAL_LAG) if history.daily else LONGEST_TABLE_LAG
    age, lags = now - (history.newest or history.total.start), {}
    for platform in history.platforms or [""]:
        known, series = record.lags.get(platform, LagRecord()), _series_of(history, platform)
        lags[platform] = (
            observe_app(known, series, now) if _is_app(platform) else observe(known, series, now, age, longest)
        )
    record.lags = lags


def lags_of(entry: Property | WatchedTable, history: History, record: EntryRecord) -> Lags:
    """`export_lag` stands for the web's lag. Apps are waited for all the same, as they upload on their own clock."""
    least = entry.export_lag or history.usual_lag
    apps = {
        platform: max(least, record.lags.get(platform, LagRecord()).app_allowance)
        for platform in history.platforms
        if _is_app(platform)
    }
    if history.platforms and WEB not in history.platforms:
        return Lags(max(apps.values()), max(apps.values()))
    prompt = record.lags.get(WEB if history.platforms else "", LagRecord())
    allowance = entry.export_lag or max(least, prompt.allowance(entry.stale_after))
    waits = {
        platform: -((allowance - lag) // BUCKET) * BUCKET
        for platform, lag in apps.items()
        if lag > allowance + BUCKET / 2
    }
    return Lags(allowance, entry.export_lag or max(least, prompt.lag), waits)


def _is_app(platform: str) -> bool:
    return platform not in ("", WEB)


def _series_of(history: History, platform: str) -> Series:
    return next((one for one in history.series if one.subject == Subject.on_platform(platform)), history.total)
