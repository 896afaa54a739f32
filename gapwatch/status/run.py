"""Reading the review from the state and the cache. No export is read, and nothing is changed."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from gapwatch.alerts import repeats, silences
from gapwatch.alerts.alerting import MONITOR
from gapwatch.check import hourly_totals
from gapwatch.check.entry_record import EntryRecord
from gapwatch.config.root import Config
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.core.text import Remark, counted, length
from gapwatch.core.time import DAY, HOUR, Window
from gapwatch.core.verdict import Verdict
from gapwatch.findings.case import Ending
from gapwatch.incidents import storage
from gapwatch.incidents.incident import Incident
from gapwatch.incidents.lifecycle import worst_first
from gapwatch.state import entries as stored_entries
from gapwatch.state.cache import open_cache
from gapwatch.state.documents import decode
from gapwatch.state.store import Store, read_store
from gapwatch.status.review import Review, Standing
from gapwatch.status.volume import Volume

# An hourly schedule may be late once. An export that comes once a day may be checked once a day.
CHECKED_WITHIN, DAILY_CHECKED_WITHIN = 2 * HOUR, 26 * HOUR
# The remarks that say why a check could not tell.
COULD_NOT_TELL = ("short_history", "may_be_lag")


def review(
    config: Config,
    entries: Sequence[Property | WatchedTable],
    days: int,
    now: datetime,
    checked_within: timedelta | None = None,
) -> Review:
    """An entry whose last check is older than `checked_within` is not healthy."""
    period, standings = Window(now - days * DAY, now), []
    with read_store(config) as store, open_cache(config, read_only=True) as cache:
        incidents = _incidents_by_name(store, period)
        in_force = [one for one in silences.ending_after(store, now) if one.is_in_force(now)]
        failures = repeats.failures_of(store, MONITOR)
        for entry in entries:
            try:
                record, volume = _record(store, entry), Volume.of(hourly_totals.load(cache, entry), period)
                doubt = _doubt(record, failures.get(entry.name), now, checked_within)
            except GapwatchError as error:
                record, volume, doubt = EntryRecord(), None, Remark(error.code, error.cause)
            own = tuple(incidents[entry.name])
            quiet = tuple(one for one in in_force if one.name == entry.name)
            verdict, is_ga4 = _verdict(record, own, doubt), isinstance(entry, Property)
            standings.append(Standing(entry.name, is_ga4, verdict, record, doubt, own, quiet, volume, period))
    return Review(period, sorted(standings, key=lambda standing: standing.order))


def _incidents_by_name(store: Store, period: Window) -> dict[str, list[Incident]]:
    found = defaultdict(list)
    by_severity = sorted(worst_first(storage.open_incidents(store)), key=lambda one: one.severity)
    for incident in (*by_severity, *storage.closed_since(store, period.start)):
        found[incident.name].append(incident)
    return found


def _record(store: Store, entry: Property | WatchedTable) -> EntryRecord:
    """A check of other data under the same name says nothing of this entry."""
    stored = stored_entries.load_own_record(store.db, entry)
    return decode(EntryRecord, stored) if stored else EntryRecord()


def _doubt(
    record: EntryRecord, failure: repeats.Failure | None, now: datetime, within: timedelta | None
) -> Remark | None:
    if failure:
        checks = "check" if failure.runs == 1 else counted(failure.runs, "check")
        return Remark("check_failing", f"The last {checks} failed. {failure.error.partition(chr(10))[0]}".strip())
    if not (record.checked_at and record.last_check):
        return Remark("never_checked", "It has not been checked yet.")
    remarks = {remark.code: remark for remark in record.last_check.remarks}
    if now - record.checked_at > (within or (DAILY_CHECKED_WITHIN if "daily_only" in remarks else CHECKED_WITHIN)):
        return Remark("not_checked_lately", f"It has not been checked for {length(now - record.checked_at)}.")
    if record.last_check.could_tell:
        return None
    reasons = (remarks[code] for code in COULD_NOT_TELL if code in remarks)
    return next(reasons, Remark("could_not_tell", "The last check could not read all that it needed."))


def _verdict(record: EntryRecord, incidents: Sequence[Incident], doubt: Remark | None) -> Verdict:
    """That of the last check, allowing for what has been accepted or dismissed since."""
    if going_on := [incident for incident in incidents if not incident.resolved_at]:
        return worst_first(going_on)[0].verdict
    if doubt or not record.last_check:
        return Verdict.UNKNOWN
    # A daily export shows a loss only when it is over, and that still gives the verdict.
    ended = [one for one in incidents if one.id in record.last_check.incidents and one.ending is Ending.RECOVERED]
    return worst_first(ended)[0].verdict if ended else Verdict.HEALTHY
