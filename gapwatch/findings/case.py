"""Findings that are told together, and what is known of them as a whole."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from enum import StrEnum

from gapwatch.core.subject import Subject
from gapwatch.core.text import day_name, joined, length, local_time
from gapwatch.core.time import DAY, Window, parse_zone
from gapwatch.core.verdict import Severity, Verdict
from gapwatch.findings.finding import Finding

MOST_DAYS_LISTED = 3


class Ending(StrEnum):
    RECOVERED = "recovered"
    NEW_NORMAL = "new_normal"
    DISMISSED = "dismissed"


class Settlement(StrEnum):
    """What the daily table showed of a hole in the stream."""

    LOST = "lost"
    PARTLY_LOST = "partly_lost"
    ARRIVED_LATE = "arrived_late"


@dataclass(frozen=True, kw_only=True)
class Case:
    """All that a kind needs of an incident. The first finding leads it, and its kind speaks for the whole."""

    # Short and fixed, since people type it.
    id: str
    name: str
    # As `parse_zone` reads it.
    zone: str
    verdict: Verdict
    severity: Severity
    started_at: datetime
    opened_at: datetime
    findings: tuple[Finding, ...]
    # GA4 Realtime lacks the events too.
    confirmed: bool = False
    # False for an entry of `tables`, which holds rows and has nothing to do with GA4.
    is_ga4: bool = True
    # An estimate: expected less observed, with no event counted twice.
    events_lost: int = 0
    # Online orders placed since it started, when they were last counted.
    orders: int | None = None
    # When the data came back, and when gapwatch saw that it had.
    ended_at: datetime | None = None
    resolved_at: datetime | None = None
    ending: Ending | None = None
    settlement: Settlement | None = None
    # What events_lost was before a daily table corrected it.
    stream_lacked: int | None = None

    @property
    def tzinfo(self) -> tzinfo:
        return parse_zone(self.zone)

    @property
    def is_dismissed(self) -> bool:
        return self.ending is Ending.DISMISSED

    @property
    def has_new_normal(self) -> bool:
        """Whether some of it came to count as usual, as it does when it is accepted, or dismissed while open."""
        return any(finding.new_normal for finding in self.findings)

    @property
    def own(self) -> tuple[Finding, ...]:
        """The findings of the first one's group. Only an incident from state format 1 can have others."""
        return tuple(finding for finding in self.findings if finding.group == self.findings[0].group)

    @property
    def current(self) -> tuple[Finding, ...]:
        """The findings that are still going on or, when all have ended, all of them."""
        return tuple(finding for finding in self.own if not finding.ended_at) or self.own

    @property
    def days(self) -> list[date]:
        """The whole days that it is about. Empty if it is about a stretch of time."""
        return sorted({finding.day for finding in self.own if finding.day})

    @property
    def began(self) -> datetime:
        """A late table or an empty report is about a whole day, but has been a problem only since it was noticed."""
        return self.opened_at if self.days else self.started_at

    def affected(self, now: datetime) -> list[Window]:
        """The spans whose data was touched."""
        until = max(self.ended_at or now, self.started_at + timedelta.resolution)
        return [Window.of_day(day, self.tzinfo) for day in self.days] or [Window(self.started_at, until)]

    def duration(self, now: datetime) -> str:
        return length((self.ended_at or now) - self.began)


@dataclass(frozen=True)
class Telling:
    """A case at the moment of putting it into words."""

    case: Case
    now: datetime
    # In a message, a time on the same day needs no date. In a report it does.
    is_dated: bool = False
    # The commands for lost revenue that the property is set up for, and their option for this case's period.
    commands: Collection[str] = ("reconcile", "recover")
    period_option: str = ""
    # Those of the commands that have been run for the whole case, and need not be again.
    done: Collection[str] = ()
    # The news is what the daily table has shown of a case that was already closed.
    is_settling: bool = False
    # The reader has not heard of it before, though it may be over.
    is_first_news: bool = False
    # The reader is the client, who knows purchases and has never heard of purchase events.
    for_client: bool = False

    @property
    def unit(self) -> str:
        """What `events_lost` counts."""
        if self.for_client and all(finding.subject.event == "purchase" for finding in self.case.own):
            return "purchase"
        return "event" if self.case.is_ga4 else "row"

    def name(self, subject: Subject, count: float = 0) -> str:
        """Such as "purchase events", "iOS events", or for everything "events" or "rows". Singular for a count of 1."""
        plural = "" if count == 1 else "s"
        if self.for_client and subject.event == "purchase":
            return Subject(where=subject.where).name(f"purchase{plural}")
        return subject.name(f"{'event' if self.case.is_ga4 else 'row'}{plural}")

    def command(self, name: str) -> str:
        """A command for this case's period, in backticks."""
        return f"`gapwatch {name} {self.period_option or f'--incident {self.case.id}'}`"

    def when(self, moment: datetime) -> str:
        return local_time(moment, self.case.tzinfo, None if self.is_dated else self.now)

    def span(self, start: datetime, end: datetime | None) -> str:
        """Such as "since 14:00 EDT", or "from Tue 1 Sep 14:00 to 17:30 EDT"."""
        return "from {} to {}".format(*self._both(start, end)) if end else f"since {self.when(start)}"

    def between(self, start: datetime, end: datetime) -> str:
        """Such as "between Tue 1 Sep 14:00 and 17:30 EDT"."""
        return "between {} and {}".format(*self._both(start, end))

    def _both(self, start: datetime, end: datetime) -> tuple[str, str]:
        last = local_time(end, self.case.tzinfo, start)
        return self.when(start).removesuffix(last[last.rindex(" ") :]), last


def days_in_words(days: Sequence[date]) -> str:
    """Such as "Mon 7 Sep and Tue 8 Sep", or for a longer run "Mon 7 Sep to Tue 15 Sep"."""
    if len(days) > MOST_DAYS_LISTED and days[-1] - days[0] == (len(days) - 1) * DAY:
        return f"{day_name(days[0])} to {day_name(days[-1])}"
    return joined([day_name(day) for day in days])
