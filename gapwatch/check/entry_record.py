"""What one check of an entry leaves for the next. It can change a verdict, so it is in the state and not the cache."""

from dataclasses import dataclass, field
from datetime import date, datetime

from gapwatch.audit.results import Audit
from gapwatch.core.text import Remark
from gapwatch.detect.lag import LagRecord
from gapwatch.detect.tracking import TrackedDay
from gapwatch.ga4.api import Exported


@dataclass(frozen=True)
class LastCheck:
    """What the last check made of an entry, for `status`."""

    zone: str
    # False if it would have been `unknown` but for an incident, or was.
    could_tell: bool
    # The IDs of the incidents that gave its verdict.
    incidents: tuple[str, ...]
    remarks: tuple[Remark, ...]


@dataclass
class EntryRecord:
    """A check fills in its own copy, which is saved together with the incidents that it moved on."""

    checked_at: datetime | None = None
    last_check: LastCheck | None = None
    # The end of the counts that have been judged, and the days before it that had no table to judge.
    judged_until: datetime | None = None
    days_passed_over: list[date] = field(default_factory=list)
    # How far the segments have been judged, which is less if a read of them has failed.
    segments_judged: datetime | None = None
    # How far each event has been judged, so that one that was out of the config for a while is caught up on.
    events_judged: dict[str, datetime] = field(default_factory=dict)
    # The last local midnight whose daily read has been judged, and what the standing rules made of that read.
    parameters_judged: datetime | None = None
    audit: Audit | None = None

    is_streaming: bool = False
    # The most events that each recent day's intraday table held, since Google deletes it.
    streamed: dict[date, int] = field(default_factory=dict)
    # For each day that was seen to have no table while the export was streaming: when that was last seen.
    seen_empty: dict[date, datetime] = field(default_factory=dict)
    # By platform, or under "" for a table or an export that names none.
    lags: dict[str, LagRecord] = field(default_factory=dict)
    # Where most of the traffic is from, as the export spells it.
    traffic_country: str | None = None

    # The last three weeks' orders, as matched to the export, oldest first.
    tracking: list[TrackedDay] = field(default_factory=list)
    # The channels and payments that the tag is known to see.
    seen_kinds: list[str] = field(default_factory=list)
    # When the orders were last asked for a day that they could not give.
    orders_lacked_at: datetime | None = None

    # The rest comes from GA4's APIs.
    zone: str | None = None
    exported: Exported | None = None
    link_asked_at: datetime | None = None
    # Realtime's count over the export's, at recent healthy checks, and when the last was taken.
    realtime_ratios: list[float] = field(default_factory=list)
    realtime_sampled_at: datetime | None = None
    # The times of each API's recent server errors.
    server_errors: dict[str, list[datetime]] = field(default_factory=dict)
