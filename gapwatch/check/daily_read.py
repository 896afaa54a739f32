"""Reading `event_params`, which is most of a table's bytes: each day's table once, just after local midnight."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, tzinfo

from gapwatch.audit import rules
from gapwatch.check.entry_record import EntryRecord
from gapwatch.check.history import History
from gapwatch.config.watched import Property
from gapwatch.core.memo import Memo
from gapwatch.core.progress import Progress
from gapwatch.core.tally import EVENTS, PARAMETERS, DayTallies, Tallies
from gapwatch.core.time import DAY, Window, midnight
from gapwatch.findings.broken_data.period import DAYS_OF_PARAMETERS
from gapwatch.findings.kinds import BROKEN_DATA
from gapwatch.findings.observation import Observation
from gapwatch.ga4.listing import Shard
from gapwatch.ga4.tallies import TallyReader, from_bytes, to_bytes

# A day that was read after its end is read again only if its table has since grown this much, as after a stall.
GROWN_ABOVE = 1.25


def with_daily_read(
    seen: Observation,
    entry: Property,
    history: History,
    record: EntryRecord,
    memo: Memo,
    filled: Sequence[datetime],
    now: datetime,
    progress: Progress,
) -> Observation:
    """The observation with its tallies, if a read is due. The record then gets the audit of the newest days."""
    zone = history.zone.info
    looks, last_midnight = _midnights(seen, zone), midnight(seen.until.astimezone(zone).date(), zone)
    # A first check, `diagnose`, and a check after a read that failed do not wait for midnight.
    if seen.looks_at_once or (not looks and (record.parameters_judged or last_midnight - DAY) < last_midnight):
        looks.append(seen.until)
    if not looks:
        return seen
    reader = TallyReader(rules.TALLIES, now, filled)
    tallies = _read(reader, entry, history, Window(looks[0] - DAYS_OF_PARAMETERS * DAY, looks[-1]), memo, progress)
    record.parameters_judged = last_midnight
    if tallies.days:
        assert history.export
        days = rules.newest_days([day for day in history.export.listing.days if day <= tallies.days[-1].day])
        audit = rules.audit(Tallies([day for day in tallies.days if day.day in days]), days, entry.required, now)
        record.audit = replace(audit, results=tuple(replace(one, shown_by=None) for one in audit.results))
    return replace(seen, tallies=tallies, daily_looks=tuple(looks))


def with_past_reads(
    seen: Observation, entry: Property, history: History, filled: Sequence[datetime], now: datetime, progress: Progress
) -> Observation:
    """The observation with the tallies of each of its midnights, and without those that only an audit needs."""
    if not (looks := _midnights(seen, history.zone.info)):
        return seen
    reader = TallyReader(
        (EVENTS, PARAMETERS, *(one for kind in BROKEN_DATA for one in kind.daily_tallies)), now, filled
    )
    tallies = _read(reader, entry, history, Window(looks[0] - DAYS_OF_PARAMETERS * DAY, looks[-1]), Memo(), progress)
    return replace(seen, tallies=tallies, daily_looks=tuple(looks))


def _midnights(seen: Observation, zone: tzinfo) -> list[datetime]:
    """Those that have passed since the last check."""
    days = Window(seen.since, seen.until + DAY).days(zone)
    return [moment for day in days if seen.since < (moment := midnight(day, zone)) <= seen.until]


def _read(
    reader: TallyReader, entry: Property, history: History, window: Window, memo: Memo, progress: Progress
) -> Tallies:
    assert history.export
    export, known = history.export, dict[date, DayTallies]()
    days = [day for day in window.days(history.zone.info) if day not in history.absent_days]
    for day in days:
        stored = memo.get(f"tallies:{day}", reader.version)
        if stored and _is_whole(reading := from_bytes(day, stored), history):
            known[day] = reading

    def read(shards: list[Shard]) -> None:
        due = [shard for shard in shards if shard.day not in known]
        for reading in reader.read(export, due, entry.max_bytes_billed, progress):
            known[reading.day] = reading
            memo.put(f"tallies:{reading.day}", reader.version, to_bytes(reading))

    export.read(days, read)
    return Tallies([known[day] for day in sorted(known)])


def _is_whole(reading: DayTallies, history: History) -> bool:
    """The daily table and its rewrites add too little to be worth a second read."""
    assert history.daily
    was_over = reading.read_at >= Window.of_day(reading.day, history.zone.info).end
    return history.daily.events.get(reading.day, 0) <= reading.total * (GROWN_ABOVE if was_over else 1)
