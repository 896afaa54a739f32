"""A property's sGTM logs, from whichever source its config names."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import TYPE_CHECKING

from gapwatch.config.recovery import Sgtm
from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.core.progress import Progress, unreported
from gapwatch.core.text import Caveat, counted
from gapwatch.core.time import DAY, EPOCH, HOUR, Window
from gapwatch.sgtm import warnings
from gapwatch.sgtm.entries import LoggedRequest, request_of
from gapwatch.sgtm.event import LoggedEvent
from gapwatch.sgtm.hit_reader import HitReader, LoggedTraffic
from gapwatch.sgtm.log_file import LogFile
from gapwatch.sgtm.sink import read_sink, sink_query, sink_tables
from gapwatch.warehouse.connect import connect_bigquery

if TYPE_CHECKING:
    from gapwatch.sgtm.cloud_logging import CloudLogging

# Just under a minute's quota. Counting is not worth a longer wait; recovering is, and has no such limit.
MOST_API_ENTRIES_COUNTED = 50_000
ENTRIES_PROBED = 1000


class SgtmLogs:
    """One reading of a window's logs. `traffic` is complete after `count`, or after the last of `events`."""

    def __init__(
        self,
        config: Config,
        entry: Property,
        window: Window,
        now: datetime,
        progress: Progress,
        margin: timedelta = timedelta(),
    ) -> None:
        """Prepare to read `window`. Events within `margin` of it are read too, but are not counted."""
        assert entry.sgtm
        self._config, self._entry, self._source = config, entry, entry.sgtm
        self._window, self._now, self._progress = window, now, progress
        self._file = LogFile(entry.sgtm.file, progress) if entry.sgtm.file else None
        self._reader = HitReader(window, entry.measurement_id, margin)
        self._span = window.widened(margin)
        self.traffic = self._reader.traffic

    def events(self, only: str | None = None) -> Iterator[LoggedEvent]:
        """The window's events.

        `only` keeps the events of one name, and those that show a campaign. A server may then count no others.
        """
        yield from self._reader.read(self._requests(only), only)
        self._warn(only if only and not self._file else "GA4")
        self.traffic.warnings += warnings.unseen_events(self.traffic)

    def count(self) -> None:
        limit = MOST_API_ENTRIES_COUNTED if self._source.project else None
        self._reader.count(islice(self._requests(None), limit))
        self._warn("GA4", is_stopped=self.traffic.entries == limit)

    def _warn(self, sought: str, *, is_stopped: bool = False) -> None:
        traffic = self.traffic
        if self._file:
            traffic.warnings += self._file.warnings
        if not self._source.table:
            traffic.warnings += warnings.past_retention(traffic, self._window, self._now)
        if is_stopped:
            text = f"Only the window's first {traffic.entries:,} log entries were counted."
            traffic.warnings.append(Caveat("partly_counted", text))
        else:
            traffic.warnings += warnings.cut_short(traffic, self._window, self._now, is_file=bool(self._file))
        traffic.warnings += warnings.no_hits(traffic, sought)

    def _requests(self, only: str | None) -> Iterator[LoggedRequest]:
        if self._file:
            yield from self._file
        for table_id in self._source.table:
            warehouse = connect_bigquery(self._entry, self._config.endpoints.bigquery, table_id)
            yield from read_sink(warehouse, table_id, self._span, only, self._progress)
        if self._source.service:
            from gapwatch.sgtm.cloud_logging import read_api

            client = _cloud_logging(self._config, self._entry, self._source)
            yield from read_api(client, self._source.service, self._span, only, self._progress)


def _cloud_logging(config: Config, entry: Property, source: Sgtm) -> "CloudLogging":
    from gapwatch.sgtm.cloud_logging import CloudLogging

    assert source.project
    return CloudLogging(config.endpoints.logging, entry.credentials, source.project)


def hit_volume(
    config: Config, entry: Property, window: Window, now: datetime, progress: Progress = unreported
) -> LoggedTraffic:
    """Count the window's hits and 5xx answers. The caller shows the warnings."""
    logs = SgtmLogs(config, entry, window, now, progress)
    logs.count()
    return logs.traffic


def probe_logs(config: Config, entry: Property, now: datetime) -> str:
    """Test access to the logs, for free and in a moment, and say what was found."""
    source = entry.sgtm
    assert source
    if source.table:
        return ", ".join(_probe_sink(config, entry, table_id, now) for table_id in source.table)
    if source.file:
        place, requests = source.file.name, list(islice(LogFile(source.file, unreported), ENTRIES_PROBED))
    else:
        from gapwatch.sgtm.cloud_logging import log_filter

        pages = _cloud_logging(config, entry, source).pages(log_filter(str(source.service), Window(now - DAY, now)))
        entries = next(filter(None, islice(pages, 5)), [])
        place, requests = f"{source.service} in the last day", list(filter(None, map(request_of, entries)))
    reader = HitReader(Window(EPOCH, now + HOUR), entry.measurement_id)
    reader.count(requests)
    if not (found := reader.traffic.hits or reader.traffic.unlinked):
        raise GapwatchError(
            f"Found none of this property's hits in {counted(len(requests), 'entry', 'entries')} of {place}.",
            "Check sgtm and measurement_id, and that request logs are not excluded from the _Default sink.",
        )
    return f"{counted(found, 'hit')} in a sample of {place}"


def _probe_sink(config: Config, entry: Property, table_id: str, now: datetime) -> str:
    warehouse = connect_bigquery(entry, config.endpoints.bigquery, table_id)
    window = Window(now - DAY, now)
    tables = sink_tables(warehouse, table_id, window)
    if not tables:
        raise GapwatchError(f"{table_id} has no table for the last day.", "Check that the log sink is still running.")
    warehouse.dry_run(sink_query(tables[-1], window))
    return f"{table_id} can be read"
