"""Deciding whether missing events were lost or late. Late rows, or else the daily table, settle it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gapwatch.core.time import DAY, Window
from gapwatch.findings.case import Case, Ending, Settlement
from gapwatch.findings.finding import Finding
from gapwatch.findings.kind import C
from gapwatch.findings.observation import Observation

# Daily tables are rewritten for three days, and may come three days late.
SETTLES_WITHIN = 10 * DAY
# Daily tables always hold a little that the stream lacked.
STILL_LOST_ABOVE = 0.85
# A hole smaller than this share of what was expected may be no more than the baseline's own error.
BASELINE_ERROR = 0.2


def caught_up(before: Case, after: C, seen: Observation) -> C:
    """A case that has just closed. If that is because the rows that it lacked have landed, it lasted until now."""
    has_shrunk = after.ended_at and after.ended_at < before.opened_at
    if not (has_shrunk and after.ending is Ending.RECOVERED and after.events_lost < before.events_lost / 4):
        return after

    def filled(hole: Finding) -> Finding:
        if hole.day or hole.subject not in seen.stream.series:
            return replace(hole, ended_at=hole.ended_at or seen.until)
        trace = seen.stream.trace(hole.subject, Window(hole.started_at, seen.until))
        observed = round(trace.observed_total)
        return replace(hole, ended_at=seen.until, expected=trace.expected_total, observed=observed, relapses=())

    return replace(
        after,
        findings=tuple(map(filled, before.findings)),
        started_at=before.started_at,
        ended_at=after.resolved_at,
        events_lost=0,
        stream_lacked=before.events_lost,
        settlement=Settlement.ARRIVED_LATE,
    )


def by_daily_tables(case: C, seen: Observation, events_lost: Callable[[Sequence[Finding]], int]) -> C:
    """A closed case with the daily tables' figures, or as it is if they are not all there."""
    series = seen.stream.series
    if not (seen.daily and case.ending is Ending.RECOVERED and case.ended_at and case.ended_at > case.started_at):
        return case
    if seen.at - (case.resolved_at or seen.at) > SETTLES_WITHIN or case.started_at < seen.stream.total.start:
        return case
    days = Window(case.started_at, case.ended_at).days(case.tzinfo)
    if not seen.daily.are_final(days) or any(hole.subject not in series for hole in case.own):
        return case

    def recounted(hole: Finding) -> Finding:
        counts = series[hole.subject]
        span = slice(counts.index_of(hole.started_at), counts.index_of(hole.ended_at or counts.end))
        return replace(hole, observed=int(np.nansum(counts.counts[span])))

    case = replace(case, findings=tuple(recounted(one) if one in case.own else one for one in case.findings))
    lost = events_lost(case.own)
    lacked = case.events_lost if case.stream_lacked is None else case.stream_lacked
    expected = max(hole.expected for hole in case.own)
    error = min(BASELINE_ERROR * expected + 2 * expected**0.5, max(lacked, expected / 2) / 2)
    # "Arrived late" is said only if something did arrive.
    has_come = lost <= lacked / 2 or not lacked
    if lost <= error and has_come:
        return replace(case, stream_lacked=lacked, events_lost=0, settlement=Settlement.ARRIVED_LATE)
    settlement = Settlement.LOST if lost > STILL_LOST_ABOVE * lacked else Settlement.PARTLY_LOST
    return replace(case, stream_lacked=lacked, events_lost=lost, settlement=settlement)
