"""Every kind of finding. A new one is a module in this folder, and a line here."""

from gapwatch.core.errors import GapwatchError
from gapwatch.core.measure import Grain, Measure
from gapwatch.findings import (
    daily_overdue,
    daily_short,
    dismissed,
    fixed_ceiling,
    fixed_rule,
    missed_purchases,
    platform_down,
    reports_empty,
    segment_drop,
    stale,
    tracking_drop,
    volume_drop,
)
from gapwatch.findings.broken_data import (
    attribution_lost,
    consent_shift,
    duplicated,
    event_gone,
    flood,
    loss_under_flood,
    missing_field,
    personal_data,
    renamed,
    value_shift,
)
from gapwatch.findings.broken_data.base import BrokenData
from gapwatch.findings.case import Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import FindingKind, Words
from gapwatch.findings.observation import Observation

KINDS: list[FindingKind] = [
    volume_drop.VolumeDrop(),
    stale.Stale(),
    platform_down.PlatformDown(),
    segment_drop.SegmentDrop(),
    fixed_rule.BrokenRule(),
    fixed_ceiling.OverCeiling(),
    missed_purchases.MissedPurchases(),
    tracking_drop.TrackingDrop(),
    daily_overdue.DailyOverdue(),
    daily_short.DailyShort(),
    reports_empty.ReportsEmpty(),
    missing_field.MissingField(),
    duplicated.Duplicated(),
    value_shift.ValueShift(),
    renamed.Renamed(),
    event_gone.EventGone(),
    attribution_lost.AttributionLost(),
    consent_shift.ConsentShift(),
    personal_data.PersonalData(),
    flood.Flood(),
    loss_under_flood.LossUnderFlood(),
]
BROKEN_DATA = [kind for kind in KINDS if isinstance(kind, BrokenData)]


def kind_of(finding: Finding) -> FindingKind:
    for kind in KINDS:
        if kind.code == finding.kind:
            return kind
    raise GapwatchError(f"The state holds a kind of finding ({finding.kind}) that is new.", "Upgrade gapwatch here.")


def is_drop_in_stream(finding: Finding) -> bool:
    """Whether it is too few events in a series of the stream, which GA4 Realtime can confirm."""
    return finding.group == volume_drop.VolumeDrop.group and kind_of(finding).is_in_stream


def find_all(seen: Observation) -> list[Finding]:
    return [finding for kind in KINDS for finding in kind.find(seen)]


def measures(*grains: Grain) -> list[Measure]:
    """What all the kinds want added up, each once."""
    return list(dict.fromkeys(measure for kind in KINDS for measure in kind.measures if measure.grain in grains))


def words(telling: Telling) -> Words:
    if telling.case.is_dismissed:
        return dismissed.words(telling)
    return kind_of(telling.case.findings[0]).words(telling)


def headline(telling: Telling, finding: Finding | None = None) -> str:
    """What broke, and when: of one finding, or of the first that is going on."""
    finding = finding or telling.case.current[0]
    return kind_of(finding).headline(finding, telling)


def figures(telling: Telling, finding: Finding) -> str:
    return kind_of(finding).figures(finding, telling)
