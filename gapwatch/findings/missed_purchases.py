"""Purchases fall from a sale's level, as if the sale had ended, but the shop's orders go on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from gapwatch.core.time import DAY, HOUR, Window
from gapwatch.detect.deviation import Deviation
from gapwatch.detect.drops import DROP_LEVELS, RECOVERED_ABOVE
from gapwatch.detect.surge_ends import SURGE_SPAN
from gapwatch.findings.case import Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.missing_events import words
from gapwatch.findings.missing_events.base import MissingEvents, updated
from gapwatch.findings.missing_events.facts import PURCHASES
from gapwatch.findings.missing_events.rest import is_short
from gapwatch.findings.observation import Observation
from gapwatch.findings.volume_drop import VolumeDrop

# It takes a stretch with this many purchases due, by the orders, to show that they are back.
DUE_TO_RECOVER = 20


class MissedPurchases(MissingEvents):
    """Orders are counted only as things stand, so a replay of the past neither finds one nor ends it."""

    code = test = "missed_purchases"

    def public_code(self, finding: Finding) -> str:
        return VolumeDrop.code

    def drops(self, seen: Observation) -> Iterator[Finding]:
        windows = _around_the_fall(seen) if seen.orders else ()
        if not (windows and all(seen.orders.get(window) for window in windows)):
            return
        before, after = windows
        tracked = _purchases(before, seen) / seen.orders[before]
        observed, expected = _purchases(after, seen), tracked * seen.orders[after]
        if is_short(observed, expected):
            drop = Deviation(
                subject=PURCHASES,
                started_at=after.start,
                counted_until=after.end,
                expected=round(expected, 1),
                observed=observed,
                share=observed / expected,
            )
            yield self.name(drop, seen, tracked=tracked, stretch=[0, 0])

    def follow(self, finding: Finding, seen: Observation) -> Finding:
        window = _since_last_counted(finding, seen)
        if window not in seen.orders:
            return finding
        observed, expected = _purchases(window, seen), finding.details["tracked"] * seen.orders[window]
        # The purchases and those due since the share was last worked out.
        stretch = [finding.details["stretch"][0] + observed, finding.details["stretch"][1] + expected]
        latest = replace(
            finding,
            observed=finding.observed + observed,
            expected=round(finding.expected + expected, 1),
            counted_until=window.end,
        )
        if stretch[1] >= DUE_TO_RECOVER:
            share, stretch = stretch[0] / stretch[1], [0, 0]
            is_back = share >= np.interp(finding.observed / finding.expected, DROP_LEVELS, RECOVERED_ABOVE)
            latest = replace(latest, share=share, ended_at=window.end if is_back else None)
        return updated(finding, replace(latest, details=finding.details | {"stretch": stretch}))

    def next_change(self, followed: Sequence[Finding], seen: Observation) -> datetime | None:
        return None

    def headline(self, finding: Finding, telling: Telling) -> str:
        return f"{words.headline(finding, telling)}, while orders {'went' if finding.ended_at else 'go'} on"


def orders_wanted(going_on: Sequence[Finding], seen: Observation) -> Sequence[Window]:
    """The stretches whose orders this check should count. Usually there are none."""
    if followed := [one for one in going_on if one.kind == MissedPurchases.code]:
        windows = (_since_last_counted(one, seen) for one in followed)
        return [window for window in windows if window.start < window.end]
    is_told = any(one.group == MissedPurchases.group and one.subject.contains(PURCHASES) for one in going_on)
    return () if is_told else _around_the_fall(seen)


def _around_the_fall(seen: Observation) -> tuple[Window, ...]:
    """The stretch before purchases fell from a surge, and the one since. Empty if they have not, or that is told."""
    start = seen.stream.surge_end(PURCHASES, _delivered(seen))
    told = (one for one in seen.earlier if one.subject.contains(PURCHASES) and one.group == MissedPurchases.group)
    if start is None or any(one.ended_at and one.ended_at > start - HOUR for one in told):
        return ()
    return Window(start - SURGE_SPAN, start), Window(start, _delivered(seen))


def _since_last_counted(finding: Finding, seen: Observation) -> Window:
    """At most a day, so that the count stays quick after a stopped schedule."""
    return Window(max(finding.counted_until or finding.started_at, _delivered(seen) - DAY), _delivered(seen))


def _delivered(seen: Observation) -> datetime:
    return seen.until - seen.stream.wait_for(PURCHASES, seen.until)


def _purchases(window: Window, seen: Observation) -> int:
    series = seen.stream.series[PURCHASES]
    return int(np.nansum(series.counts[series.index_of(window.start) : series.index_of(window.end)]))
