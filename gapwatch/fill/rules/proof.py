"""Whether GA4's data is complete enough for the absence of an event to mean anything."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo

from gapwatch.core.series import Series
from gapwatch.core.time import HOUR, MINUTE, Window, parse_zone
from gapwatch.core.verdict import Verdict
from gapwatch.fill.entry import OUTAGE_PATIENCE, PATIENCE
from gapwatch.fill.reasons import FillReason, Why
from gapwatch.fill.rules.holes import is_in_hole
from gapwatch.findings.kinds import kind_of
from gapwatch.incidents.incident import Incident
from gapwatch.orders.matching.identity import spellings
from gapwatch.orders.matching.match import Match
from gapwatch.orders.matching.timing import NEAR, TAG_DELAY
from gapwatch.orders.order import NO_TRANSACTION_ID, Order, Purchase

# The tag can fire a moment before the shop stamps the order.
EARLY = MINUTE


@dataclass(frozen=True)
class ExportDay:
    """A day's table that holds events, and is not far smaller than the day's stream was."""

    is_daily: bool
    newest: datetime


@dataclass(frozen=True)
class ReportedPurchases:
    """What the Data API holds. It can show that GA4 has an order even when it cannot show that GA4 lacks one."""

    transaction_ids: Mapping[str, int] = field(default_factory=dict)
    # The start of the last hour with any event.
    newest_hour: datetime | None = None
    is_partial: bool = False

    def has(self, order: Order) -> bool:
        return bool(self.transaction_ids) and any(text in self.transaction_ids for text in spellings(order).values())

    def trusted_days(self, matches: Iterable[Match], purchases: Iterable[Purchase], zone: tzinfo) -> frozenset[date]:
        """The days for which a missing ID is a missing purchase. Both arguments are of the days that were asked for."""
        without_id = sum(self.transaction_ids.get(text, 0) for text in NO_TRANSACTION_ID)
        explained = sum(not (purchase.transaction_ids or purchase.is_refund) for purchase in purchases)
        if self.is_partial or self.newest_hour is None or without_id > explained:
            return frozenset()
        # Reports that lack most of what the export holds are themselves broken.
        balance: dict[date, int] = defaultdict(int)
        for each in matches:
            vote = (1 if self.has(each.order) else -1) if each.is_tagged else 0
            balance[each.order.created_at.astimezone(zone).date()] += vote
        return frozenset(day for day, votes in balance.items() if votes >= 0)


@dataclass(frozen=True)
class Proof:
    """What shows how complete GA4's data is: the export's days, the incidents and the Data API."""

    now: datetime
    zone: tzinfo
    days: Mapping[date, ExportDay]
    is_streaming_only: bool
    # The export's events of every kind.
    events: Series
    incidents: Sequence[Incident] = ()
    reported: ReportedPurchases = ReportedPurchases()
    api_days: frozenset[date] = frozenset()

    def lacking(self, at: datetime, *, is_purchase: bool = True) -> Why | None:
        """What stands in the way of calling an event of this time missing, if anything does."""
        if why := self._incomplete(at, is_purchase):
            return why
        is_outage = self._incidents(Verdict.COLLECTION, Window(at, at + TAG_DELAY)) or is_in_hole(self.events, at)
        return Why(FillReason.IN_OUTAGE) if is_outage and self.now - at < OUTAGE_PATIENCE else None

    def _incomplete(self, at: datetime, is_purchase: bool) -> Why | None:
        hour_end = at.astimezone(self.zone).replace(minute=0, second=0, microsecond=0).astimezone(UTC) + HOUR
        span = Window(at - EARLY, max(hour_end, at + NEAR) + timedelta.resolution)
        stalls = self._incidents(Verdict.PROCESSING, span)
        if any(incident.resolved_at is None for incident in stalls):
            return Why(FillReason.PROCESSING_INCIDENT)
        tables = {day: self.days.get(day) for day in span.days(self.zone)}
        if all(table and table.is_daily for table in tables.values()) and self._goes_on_after(span):
            return None
        if stalls:
            # The stream has come back, but only the daily table can say what it dropped meanwhile.
            return Why(FillReason.AWAITING_DAILY_TABLE)
        is_overdue = self.now - at >= PATIENCE
        if (is_overdue or self.is_streaming_only) and self._stream_covers(span, tables):
            return None
        if is_purchase and self._api_covers(span, at) and (is_overdue or self._api_has_hour_from(hour_end)):
            return None
        if not all(tables.values()) and self._goes_on_after(span):
            # A paused export looks just like a day on which nothing was collected.
            return Why(FillReason.NO_WHOLE_TABLE)
        return Why(FillReason.NO_LATER_DATA)

    def _goes_on_after(self, span: Window) -> bool:
        return any(table.newest >= span.end - timedelta.resolution for table in self.days.values())

    def _stream_covers(self, span: Window, tables: Mapping[date, ExportDay | None]) -> bool:
        """Whether the intraday tables have data from after the span.

        A stream that stopped before the order and came back another day has a hole, not an answer.
        """
        return self._goes_on_after(span) and all(
            table and (table.is_daily or table.newest >= min(span.end, Window.of_day(day, self.zone).end - HOUR))
            for day, table in tables.items()
        )

    def _api_covers(self, span: Window, at: datetime) -> bool:
        return at.astimezone(self.zone).date() in self.api_days and not any(
            incident.resolved_at is None for incident in self._incidents(Verdict.REPORTING, span)
        )

    def _api_has_hour_from(self, moment: datetime) -> bool:
        return self.reported.newest_hour is not None and self.reported.newest_hour >= moment

    def _incidents(self, verdict: Verdict, span: Window) -> list[Incident]:
        return [
            incident
            for incident in self.incidents
            if any(during.start < span.end and span.start < during.end for during in self._spans(incident, verdict))
        ]

    def _spans(self, incident: Incident, verdict: Verdict) -> list[Window]:
        """The hours that the incident puts under this failure mode. A finding about a day puts all of that day."""
        zone = parse_zone(incident.zone)
        days = [one.day for one in incident.findings if one.day and kind_of(one).verdict is verdict]
        spans = [Window.of_day(day, zone) for day in days]
        is_about_days_only = bool(days) and all(finding.day for finding in incident.findings)
        if incident.verdict is verdict and not is_about_days_only:
            spans.append(Window(incident.started_at, incident.ended_at or incident.resolved_at or self.now))
        return spans
