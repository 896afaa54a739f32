"""Everything that is known of one incident."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal

from gapwatch.core.lazy import lazy
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL, Subject
from gapwatch.core.time import MINUTE, floor
from gapwatch.findings import kinds
from gapwatch.findings.case import Settlement, Telling
from gapwatch.findings.kind import Words
from gapwatch.incidents.evidence import Evidence
from gapwatch.incidents.incident import Change, GoogleStatus, Incident, Transition


@dataclass(frozen=True)
class Reconciled:
    """What `reconcile --incident` found."""

    at: datetime
    final: bool
    orders: int
    missing_orders: int
    missing_revenue: dict[str, Decimal]
    missing_with_client_id: int
    usual_tracking_rate: float | None = None


@dataclass(frozen=True)
class Recovered:
    """What `recover --incident` rebuilt."""

    at: datetime
    table: str
    recovered_purchases: int
    recovered_revenue: dict[str, Decimal]
    by_source: dict[str, int]
    # Those that GA4 has with no value, or a wrong one.
    restored_purchases: int = 0
    restored_revenue: dict[str, Decimal] = field(default_factory=dict)


@dataclass(frozen=True)
class ReportData:
    """An incident, its timeline, and what other commands found out about it."""

    incident: Incident
    at: datetime
    timeline: tuple[Transition, ...]
    latest: Evidence
    reconciled: Reconciled | None = None
    recovered: Recovered | None = None
    is_annotated: bool = False
    # False where the config gives no orders, as for a site that sells nothing.
    has_orders: bool = True
    # The copy to send, which has nothing of the team's own.
    for_client: bool = False

    @property
    def zone(self) -> tzinfo:
        return self.incident.tzinfo

    @property
    def telling(self) -> Telling:
        return Telling(self.incident, self.at, is_dated=True, for_client=self.for_client)

    @lazy
    def words(self) -> Words:
        return kinds.words(self.telling)

    @property
    def deciding(self) -> Transition:
        """The check that gave the incident its present verdict."""
        changes = [one for one in self.timeline if one.change in (Change.OPENED, Change.RECLASSIFIED)]
        return changes[-1] if changes else Transition(Change.OPENED, self.incident.opened_at, self.incident)

    @property
    def google_status(self) -> GoogleStatus | None:
        """The last reading that named Analytics, else the last of all."""
        readings = [one.google_status for one in self.timeline if one.google_status]
        return max(readings, key=lambda status: (bool(status.summaries), status.read_at), default=None)

    @property
    def time_to_alert(self) -> timedelta:
        """In whole minutes, as the timeline shows them."""
        return floor(self.incident.opened_at, MINUTE) - self.incident.started_at

    @property
    def matched(self) -> Reconciled | None:
        """What `reconcile` found, unless the daily table has come since and brought events with it."""
        has_more_come = self.incident.settlement in (Settlement.ARRIVED_LATE, Settlement.PARTLY_LOST)
        return None if self.reconciled and has_more_come and not self.reconciled.final else self.reconciled

    @property
    def is_broken_data(self) -> bool:
        """Whether the events came, but wrong. Any orders that GA4 lacks are then no part of the incident."""
        return self.words.is_loss and not (self.words.fate or self.incident.days)

    @property
    def orders_seen(self) -> int | None:
        """The most orders that the shop was seen to take during the incident. None if it was never asked."""
        counts = [one.orders_since_start for one in self.timeline]
        counts.append(self.reconciled.orders if self.reconciled else None)
        return max((count for count in counts if count is not None), default=None)

    @property
    def recovered_share(self) -> float | None:
        """None as well when more was recovered than was found missing: the two then counted different things."""
        if not (self.matched and self.recovered and self.matched.missing_orders):
            return None
        share = self.recovered.recovered_purchases / self.matched.missing_orders
        return share if share <= 1 else None

    @property
    def traces(self) -> list[Trace]:
        """Of each chart, the counts that reach furthest. What broke comes before the total."""
        seen = [one.evidence for one in self.timeline if one.change is not Change.SETTLED]
        traces: dict[tuple[Subject, str], Trace] = {}
        for evidence in (*seen, self.latest):
            for trace in evidence.traces:
                traces[trace.identity] = max(trace, traces.get(trace.identity, trace), key=lambda one: one.end)
        return sorted(traces.values(), key=lambda trace: trace.identity == (TOTAL, ""))
