"""What GA4's own APIs say of the events that its BigQuery link exports."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from statistics import median

from gapwatch.check.entry_record import EntryRecord
from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.core.lazy import lazy
from gapwatch.core.subject import TOTAL, WEB, Subject
from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.detect.reported_days import DAYS_COMPARED, ReportComparison, compare
from gapwatch.detect.sightings import Sighting, minutes_to_compare
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.ga4.api import EVERYTHING, Analytics, Exported, ServerError

SERVER_ERRORS_AN_HOUR = 4
# Realtime's usual ratio is the median of this many samples, an hour apart once there are a few, of this many events.
RATIOS_KEPT, FIRST_RATIOS, EVENTS_FOR_A_RATIO = 24, 3, 30
MINUTES_SAMPLED = 20 * MINUTE


@dataclass
class CrossCheck:
    """Asks GA4's APIs about one property. An API that fails leaves its error here, as the export's evidence stands."""

    config: Config
    entry: Property
    record: EntryRecord
    now: datetime
    answers: dict[str, dict[str, int]] = field(default_factory=dict)
    realtime_error: str | None = None
    reports_error: GapwatchError | None = None

    @property
    def is_sample_due(self) -> bool:
        """Whether Realtime's usual ratio to the export should be looked at again."""
        is_fresh = _is_recent(self.record.realtime_sampled_at, self.now - HOUR, self.now)
        return len(self.record.realtime_ratios) < FIRST_RATIOS or not is_fresh

    def reports(self, seen: Observation) -> ReportComparison | None:
        """The Data API's recent days beside the export's. None if it could not be asked."""
        zone = seen.stream.zone
        today = seen.at.astimezone(zone).date()
        try:
            only = self._exported(self.now - DAY)
            with self._sparing("Data"):
                report = self._api.hourly_counts(today - DAYS_COMPARED * DAY, today, only)
        except GapwatchError as error:
            self.reports_error = error
            return None
        days = compare(seen.stream.total, report.by_hour(), zone, seen.at)
        self.answers["Data API"] = {str(day.day): day.reported for day in days}
        return ReportComparison(tuple(days), report.counts["(other)"])

    def realtime(self, drops: Sequence[Finding], seen: Observation) -> tuple[Sighting, ...]:
        """Realtime's word on each drop. With none, it is asked in order to learn its usual ratio."""
        try:
            if drops:
                return self._sightings(drops, seen)
            self._sample_ratio(seen)
        except GapwatchError as error:
            self.realtime_error = error.cause
        return ()

    def _sightings(self, drops: Sequence[Finding], seen: Observation) -> tuple[Sighting, ...]:
        began = max(drop.episodes[-1].started_at for drop in drops)
        window, first, last = minutes_to_compare(began, seen.until, seen.at)
        # An edit of the link may be the very cause of the drop.
        only = self._exported(began)
        events = self._ask("eventName", first, last, only)
        platforms = self._ask("platform", first, last, only) if any(one.subject.where for one in drops) else Counter()
        self.answers[f"Realtime, {first} to {last} minutes ago"] = dict(events.most_common(20)) | platforms
        usual_ratio = self._usual_ratio(seen)

        def sighting(subject: Subject, share: float = 0) -> Sighting:
            trace = seen.stream.trace(subject, window)
            realtime = events[subject.event] if subject.event else events.total()
            exported = trace.observed_total
            if seen.stream.wait_for(subject, seen.until):
                # The apps' part of these minutes has yet to land.
                exported = max(exported, share * trace.expected_total)
            realtime = platforms[subject.platform] if subject.platform else realtime
            return Sighting(subject, trace.expected_total, exported, realtime, usual_ratio)

        askable = (drop for drop in drops if drop.subject in seen.stream.watched)
        sightings = {drop.subject: sighting(drop.subject, drop.share) for drop in askable}
        if TOTAL in sightings and sightings[TOTAL].is_shown:
            # A stalled export would hide a tag that has died too.
            others = (sighting(one) for one in seen.stream.watched if one.event and one not in sightings)
            sightings |= {one.subject: replace(one, is_extra=True) for one in others if one.is_dead}
        return tuple(sightings.values())

    def _usual_ratio(self, seen: Observation) -> float | None:
        if self.record.realtime_ratios:
            return median(self.record.realtime_ratios)
        # With the link unread, the reports show whether GA4 has more than it exports.
        return max(seen.reports.usual_ratio, 1) if seen.reports and self.record.exported is None else None

    def _sample_ratio(self, seen: Observation) -> None:
        record = self.record
        window, first, last = minutes_to_compare(seen.until - MINUTES_SAMPLED, seen.until, seen.at)
        # Apps upload late, so only the web's minutes can be compared.
        subject = Subject.on_platform(WEB) if seen.stream.wait_for(TOTAL, seen.until) else TOTAL
        exported = seen.stream.trace(subject, window).observed_total
        if exported >= EVENTS_FOR_A_RATIO and not self.reports_error:
            counts = self._ask(
                "platform" if subject.where else "eventName", first, last, self._exported(self.now - DAY)
            )
            ratio = (counts[WEB] if subject.where else counts.total()) / exported
            record.realtime_ratios = [*record.realtime_ratios, round(ratio, 3)][-RATIOS_KEPT:]
            record.realtime_sampled_at = self.now

    def _ask(self, dimension: str, first: int, last: int, only: Exported) -> Counter[str]:
        with self._sparing("Realtime"):
            counts = self._api.realtime_counts(dimension, first, last, only)
        # The API writes "iOS" and "web".
        return Counter({name.upper(): count for name, count in counts.items()}) if dimension == "platform" else counts

    def _exported(self, fresh_since: datetime) -> Exported:
        """What the link lets through. While the Admin API cannot be asked, its last answer stands."""
        record = self.record
        if not _is_recent(record.link_asked_at, fresh_since if record.exported else self.now - HOUR, self.now):
            record.link_asked_at = self.now
            with suppress(GapwatchError):
                exported = Exported.by(links) if (links := self._api.export_links()) else None
                if exported != record.exported:
                    record.exported, record.realtime_ratios = exported, []
        return record.exported or EVERYTHING

    @contextmanager
    def _sparing(self, api: str) -> Iterator[None]:
        """A check every 5 minutes would otherwise earn the ten server errors an hour that lock the project out."""
        recent = [at for at in self.record.server_errors.get(api, ()) if self.now - at < HOUR]
        if len(recent) >= SERVER_ERRORS_AN_HOUR:
            raise GapwatchError(f"GA4's {api} API keeps failing.", "It is asked again within the hour.")
        try:
            yield
        except ServerError:
            self.record.server_errors[api] = [*recent, self.now]
            raise

    @lazy
    def _api(self) -> Analytics:
        return Analytics(self.config.endpoints, self.entry)


def _is_recent(moment: datetime | None, since: datetime, now: datetime) -> bool:
    return moment is not None and since < moment <= now
