"""Reading `event_params`, which is most of a table's bytes: each day's table once, just after local midnight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, tzinfo

from gapwatch.audit import rules
from gapwatch.audit.results import Audit
from gapwatch.check.entry_record import EntryRecord
from gapwatch.check.history import History
from gapwatch.config.watched import Property, WatchedTable
from gapwatch.core.errors import GapwatchError
from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress
from gapwatch.core.tally import EVENTS, PARAMETERS, DayTallies, Tallies, Tally
from gapwatch.core.time import DAY, Window, midnight
from gapwatch.findings.broken_data.period import DAYS_OF_PARAMETERS
from gapwatch.findings.kinds import BROKEN_DATA
from gapwatch.findings.observation import Observation
from gapwatch.ga4.listing import Shard
from gapwatch.ga4.tallies import TallyReader, from_bytes, to_bytes
from gapwatch.state import entries
from gapwatch.state.documents import decode
from gapwatch.state.store import Store

# A day that was read after its end is read again only if its table has since grown this much, as after a stall.
GROWN_ABOVE = 1.25


@dataclass
class DailyRead:
    """One check's daily read. If it fails, the rest of the check still stands, and the error is kept."""

    entry: Property | WatchedTable
    history: History
    memo: Memo
    filled: Sequence[datetime]
    now: datetime
    progress: Progress
    error: GapwatchError | None = None

    def add_to(self, seen: Observation, record: EntryRecord) -> Observation:
        """The observation with its tallies, if a read is due. The record then gets an audit of the newest days."""
        if not (isinstance(self.entry, Property) and self.entry.read_parameters and self.history.export):
            return seen
        zone = self.history.zone.info
        looks, last_midnight = _midnights(seen, zone), midnight(seen.until.astimezone(zone).date(), zone)
        # A first check, `diagnose`, and a check after a read that failed do not wait for midnight.
        if seen.looks_at_once or not (looks or record.parameters_judged == last_midnight):
            looks.append(seen.until)
        if not looks:
            return seen
        try:
            tallies = self._read(rules.TALLIES, looks)
        except GapwatchError as error:
            self.error = error
            return seen
        record.parameters_judged = last_midnight
        if tallies.days:
            days = rules.newest_days([day for day in self.history.export.listing.days if day <= tallies.days[-1].day])
            audit = rules.audit(tallies, days, self.entry.required, self.now)
            record.audit = replace(audit, results=tuple(replace(one, shown_by=None) for one in audit.results))
        return replace(seen, tallies=tallies, daily_looks=tuple(looks))

    def add_past_to(self, seen: Observation) -> Observation:
        """The observation with the tallies of each of its midnights, less those that only an audit needs."""
        if not (looks := _midnights(seen, self.history.zone.info)):
            return seen
        wanted = (EVENTS, PARAMETERS, *(tally for kind in BROKEN_DATA for tally in kind.daily_tallies))
        return replace(seen, tallies=self._read(wanted, looks), daily_looks=tuple(looks))

    def _read(self, wanted: tuple[Tally, ...], looks: Sequence[datetime]) -> Tallies:
        export, reader = self.history.export, TallyReader(wanted, self.now, self.filled)
        assert export
        window = Window(looks[0] - DAYS_OF_PARAMETERS * DAY, looks[-1])
        days = [day for day in window.days(self.history.zone.info) if day not in self.history.absent_days]
        known: dict[date, DayTallies] = {}
        for day in days:
            stored = self.memo.get(f"tallies:{day}", reader.version)
            if stored and self._is_whole(reading := from_bytes(day, stored)):
                known[day] = reading

        def read(shards: list[Shard]) -> None:
            due = [shard for shard in shards if shard.day not in known]
            for reading in reader.read(export, due, self.entry.max_bytes_billed, self.progress):
                known[reading.day] = reading
                self.memo.put(f"tallies:{reading.day}", reader.version, to_bytes(reading))

        export.read(days, read)
        return Tallies([known[day] for day in sorted(known)])

    def _is_whole(self, reading: DayTallies) -> bool:
        """The daily table and its rewrites add too little to be worth a second read."""
        assert self.history.daily
        was_over = reading.read_at >= Window.of_day(reading.day, self.history.zone.info).end
        return self.history.daily.events.get(reading.day, 0) <= reading.total * (GROWN_ABOVE if was_over else 1)


def stored_audit(store: Store, name: str) -> Audit | None:
    """What the standing rules made of a property's last daily read. None until `check` has made one."""
    stored = entries.load_record(store.db, name)
    return decode(EntryRecord, stored).audit if stored else None


def _midnights(seen: Observation, zone: tzinfo) -> list[datetime]:
    """Those that have passed since the last check."""
    days = Window(seen.since, seen.until + DAY).days(zone)
    return [moment for day in days if seen.since < (moment := midnight(day, zone)) <= seen.until]
