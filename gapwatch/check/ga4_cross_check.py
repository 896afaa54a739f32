"""What GA4's own APIs say, beside the export."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.core.lazy import lazy
from gapwatch.core.series import Series
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import DAY, HOUR
from gapwatch.detect.stream import Stream
from gapwatch.findings import reports_empty as reporting
from gapwatch.findings.finding import Finding
from gapwatch.findings.sightings import Sighting, witness_minutes
from gapwatch.ga4.api import Analytics, ServerError
from gapwatch.state.memo import Memo

SERVER_ERRORS_AN_HOUR = 4


@dataclass
class Witnesses:
    """An API that fails leaves its error here, since the export's own evidence still stands."""

    config: Config
    entry: Property | WatchedTable
    zone: tzinfo
    at: datetime
    memo: Memo
    answers: dict[str, dict[str, int]] = field(default_factory=dict)
    realtime_error: str | None = None
    reports_error: str | None = None

    def realtime(self, stream: Stream, drops: Sequence[Finding], until: datetime) -> list[Sighting]:
        """Asked only about a drop: low Realtime beside a normal stream says nothing of collection."""
        if not drops:
            return []
        window, first, last = witness_minutes(max(drop.started_at for drop in drops), until, self.at)
        subjects = dict.fromkeys(drop.subject for drop in drops)
        try:
            if self._api is None:
                return []
            with self._sparing("Realtime"):
                events = self._api.realtime_counts("eventName", first, last)
                needs_platforms = any(subject.platform for subject in subjects)
                named = self._api.realtime_counts("platform", first, last) if needs_platforms else {}
        except GapwatchError as error:
            self.realtime_error = error.cause
            return []
        # The API writes "iOS" and "web".
        platforms = Counter({name.upper(): count for name, count in named.items()})
        self.answers[f"Realtime, {first} to {last} minutes ago"] = dict(events.most_common(20)) | platforms

        def sighting(subject: Subject) -> Sighting:
            trace = stream.trace(subject, window)
            realtime = events[subject.event] if subject.event else events.total()
            if subject.platform:
                realtime = platforms[subject.platform.upper()]
            return Sighting(subject, trace.expected_total, trace.observed_total, realtime)

        sightings = {subject: sighting(subject) for subject in subjects}
        if TOTAL in sightings and sightings[TOTAL].is_shown:
            # A stalled export would hide a tag that has died too.
            watched = (sighting(subject) for subject in stream.series if subject.event)
            sightings |= {one.subject: one for one in watched if one.is_dead}
        return list(sightings.values())

    def reports(self, total: Series) -> tuple[list[reporting.ReportedDay] | None, list[Finding]]:
        """The days compared, which is None if the Data API was not asked, and those whose reports are empty."""
        today = self.at.astimezone(self.zone).date()
        try:
            if self._api is None:
                return None, []
            with self._sparing("Data"):
                report = self._api.hourly_counts(today - reporting.DAYS_COMPARED * DAY, today)
        except GapwatchError as error:
            self.reports_error = str(error)
            return None, []
        days = reporting.compare(total, report.by_hour(), self.zone, self.at)
        self.answers["Data API"] = {str(day.day): day.reported for day in days}
        return days, reporting.empty_reports(days, report.counts["(other)"], self.zone)

    @contextmanager
    def _sparing(self, api: str) -> Iterator[None]:
        """A check every 5 minutes would otherwise earn the ten server errors an hour that lock the project out."""
        key, now = f"{api} API errors", time.time()
        recent = [at for at in json.loads(self.memo.get(key, "1") or "[]") if now - at < HOUR.total_seconds()]
        if len(recent) >= SERVER_ERRORS_AN_HOUR:
            raise GapwatchError(f"GA4's {api} API keeps failing.", "It is asked again within the hour.")
        try:
            yield
        except ServerError:
            self.memo.put(key, "1", json.dumps([*recent, now]).encode())
            raise

    @lazy
    def _api(self) -> Analytics | None:
        entry = self.entry
        return Analytics(self.config.endpoints, entry) if isinstance(entry, Property) and entry.ga4_api else None
