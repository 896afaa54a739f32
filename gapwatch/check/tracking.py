"""The daily test of the tracking rate: which days' orders are due to be matched, and keeping what they showed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from time import monotonic

from gapwatch.check.assessment import SetupWarning
from gapwatch.check.entry_record import EntryRecord
from gapwatch.check.history import History
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.core.time import DAY, HOUR, Window
from gapwatch.findings.observation import Observation
from gapwatch.incidents.incident import Incident

DAYS_KEPT = 21
DAYS_CAUGHT_UP = 7
# Where there are only intraday tables, a day is taken to be whole this long after its end.
STREAM_SETTLES = 3 * HOUR
ASKED_AGAIN_AFTER = 6 * HOUR
# Of the check's deadline: for the shop's answer on one day, and for starting on further days.
SHARE_OF_DEADLINE = 0.25


@dataclass
class TrackingRead:
    """One check's matching of orders. If it fails, the rest of the check stands, and there is a warning."""

    config: Config
    entry: Property | WatchedTable
    history: History
    incidents: Sequence[Incident]
    now: datetime
    warnings: tuple[SetupWarning, ...] = ()

    def add_to(self, seen: Observation, record: EntryRecord) -> Observation:
        """The observation with the tracked days, if there are new ones. The record keeps them."""
        if not (due := self._due(record)):
            return seen
        newest_before = record.tracking[-1].day if record.tracking else None
        try:
            self._match(due, record)
        except TimeoutError:
            self._warn(record, "The shop took too long to answer. Raise deadline in the config.")
        except GapwatchError as error:
            self._warn(record, str(error))
        record.tracking = record.tracking[-DAYS_KEPT:]
        days = [day.day for day in record.tracking]
        # What came and went before gapwatch began to look is no news.
        new = [day for day in days if day > newest_before] if newest_before else days[-1:]
        return replace(seen, tracked_days=tuple(record.tracking), newly_tracked=tuple(new))

    def _due(self, record: EntryRecord) -> list[date]:
        """The recent days with a whole table that an earlier check has judged, so that their incidents are known."""
        export, zone = self.history.export, self.history.zone.info
        if not (export and self.entry.has("orders") and record.judged_until):
            return []
        if record.orders_lacked_at and self.now - record.orders_lacked_at < ASKED_AGAIN_AFTER:
            return []
        today = self.now.astimezone(zone).date()
        has_daily, newest = "daily" in export.listing.kinds, record.tracking[-1].day if record.tracking else date.min
        return [
            shard.day
            for shard in export.listing.shards(today - back * DAY for back in range(DAYS_CAUGHT_UP, 0, -1))
            if shard.day > newest and (end := Window.of_day(shard.day, zone).end) <= record.judged_until
            if shard.is_daily or (not has_daily and end + STREAM_SETTLES <= self.now)
        ]

    def _match(self, due: Sequence[date], record: EntryRecord) -> None:
        from gapwatch.reconcile.one_day import DayTracker

        assert isinstance(self.entry, Property) and self.history.export
        patience, started = SHARE_OF_DEADLINE * self.config.deadline, monotonic()
        zone, kinds = self.history.zone.info, set(record.seen_kinds)
        tracker = DayTracker(self.config, self.entry, self.history.export, zone, self.now, kinds, patience)
        told = [span for incident in self.incidents for span in incident.purchase_losses(self.now)]
        for day in due:
            if tracked := tracker.track(day, told):
                record.tracking.append(tracked)
                record.seen_kinds = sorted(tracker.seen_kinds)
            # An older day that the orders lack is no reason to put off the next one.
            record.orders_lacked_at = None if tracked else self.now
            if monotonic() - started > patience.total_seconds():
                return

    def _warn(self, record: EntryRecord, advice: str) -> None:
        record.orders_lacked_at = self.now
        headline = "the orders could not be matched to GA4, so the tracking rate is not being tested"
        since = record.tracking[-1].day.isoformat() if record.tracking else ""
        self.warnings = (SetupWarning("orders_unread", (since,), headline, advice),)
