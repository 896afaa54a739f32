"""Whether all of a day's data that is going to come has come."""

from datetime import date, datetime, timedelta

from gapwatch.core.text import Remark, length, local_time
from gapwatch.core.time import Window
from gapwatch.detect.daily_tables import LATE_AT_MOST, DailyTables
from gapwatch.findings.observation import Observation
from gapwatch.gate.result import DayStatus


def delivery_of(day: date, seen: Observation, now: datetime, *, is_excused: bool) -> tuple[DayStatus, Remark]:
    """What the day's tables say, whatever is in them. `is_excused`: an incident about its table was dismissed."""
    window, daily = Window.of_day(day, seen.stream.zone), seen.daily
    if now < window.end:
        text = f"The day is not over until {local_time(window.end, seen.stream.zone, now)}."
        return DayStatus.PENDING, Remark("day_not_over", text)
    has_daily_table = daily is not None and day in daily.whole_days
    if daily and _is_table_due(day, daily, now) and not daily.are_final([day]):
        if is_excused:
            return DayStatus.COMPLETE, Remark("table_dismissed", "The incident about its daily table was dismissed.")
        return _without_a_whole_table(day, daily, now - window.end)
    if seen.until - max(seen.stream.tuning.waits.values(), default=timedelta()) < window.end:
        return DayStatus.PENDING, Remark("still_landing", "The day's last rows have not had time to land.")
    if has_daily_table:
        return DayStatus.COMPLETE, Remark("daily_table", "Its daily table is in.")
    if daily:
        return DayStatus.COMPLETE, Remark("streamed", "No daily table is due, and the stream has had time to deliver.")
    return DayStatus.COMPLETE, Remark("loaded", "Its rows have had time to land.")


def _is_table_due(day: date, daily: DailyTables, now: datetime) -> bool:
    """Not where the export only streams, as it may have before the daily one was turned on, or since it went off."""
    if not daily.arrivals:
        return False
    if day < min(daily.arrivals):
        return day not in daily.events
    return not (day > max(daily.arrivals) and day in daily.events and daily.has_stopped(now))


def _without_a_whole_table(day: date, daily: DailyTables, waited: timedelta) -> tuple[DayStatus, Remark]:
    """Google adds to a day for 72 hours. After that, what it lacks is missing."""
    is_late = waited > LATE_AT_MOST
    if (events := daily.too_small().get(day)) is not None:
        text = f"Its daily table has {events:,} events, of about {daily.expected(day):,} expected."
        if is_late:
            return DayStatus.DAMAGED, Remark("daily_short", text)
        return DayStatus.PENDING, Remark("daily_short", f"{text} Google may yet rewrite it.")
    # The daily export may have been turned off, which shows only after a week.
    may_be_off = day > max(daily.arrivals) and day in daily.events
    if is_late and not may_be_off:
        streamed = " Only its intraday table is there." if day in daily.events else ""
        return DayStatus.DAMAGED, Remark("daily_missing", f"It has no daily table, {length(waited)} later.{streamed}")
    usually = (
        f" They usually come within {length(daily.usual_arrival)} of the day's end." if daily.usual_arrival else ""
    )
    return DayStatus.PENDING, Remark("daily_awaited", f"Its daily table has not come yet.{usually}")
