"""A user's fixed rules, judged on the trailing hour."""

from collections.abc import Iterator, Sequence

import numpy as np

from gapwatch.config.detection import FixedRule
from gapwatch.core.series import Floats
from gapwatch.core.time import HOUR
from gapwatch.detect.baseline import Baseline
from gapwatch.detect.buckets import Calendar, earlier, latest, quantile, running, trailing
from gapwatch.detect.drops import Drop, recent_shares

MEDIAN_OF_DAYS = range(1, 8)


def breaches(rules: Sequence[FixedRule], counts: Floats, baseline: Baseline) -> Iterator[Drop]:
    """A breach ends once the rules have been kept for an hour, so a count that hovers at the limit is one breach."""
    calendar, hour = baseline.calendar, baseline.calendar.buckets(HOUR)
    is_whole = trailing(running((~np.isnan(counts)).astype(float)), hour) == hour
    hours = np.where(is_whole, trailing(running(np.nan_to_num(counts)), hour), np.nan)
    limits = np.fmax.reduce([_limits(rule, hours, calendar) for rule in rules])
    closed = 0
    while (broken := np.flatnonzero(hours[closed:] < limits[closed:])).size:
        first = closed + int(broken[0])
        start = first + 1 - hour
        # The first day's limits stand, so that a long outage does not become the median.
        standing = np.resize(limits[first : first + calendar.per_day], counts.size - first)
        last_broken = latest(~(hours[first:] >= standing))
        kept = np.flatnonzero(np.arange(standing.size) - last_broken >= hour)
        closed = first + int(kept[0]) + 1 if kept.size else counts.size
        least = np.pad(standing, (hour - 1, 0), "edge")[: closed - start] / hour
        due = np.where(np.isnan(counts[start:closed]), 0, np.fmax(baseline.frozen(start, closed), least))
        observed, expected = running(np.nan_to_num(counts[start:closed])), running(due)
        end, seen_at = (closed - hour, closed) if kept.size else (None, None)
        shares = recent_shares(observed, expected, calendar)
        yield Drop(start, first + 1, end, seen_at, False, observed, expected, shares)


def _limits(rule: FixedRule, hours: Floats, calendar: Calendar) -> Floats:
    if rule.min_percent_of_median is None:
        return np.full(hours.size, (rule.min_per_hour or 0) * max(calendar.width / HOUR, 1))
    medians = quantile(earlier(calendar.by_day(hours), MEDIAN_OF_DAYS), 0.5)
    limits: Floats = medians[calendar.day, calendar.slot] * rule.min_percent_of_median / 100
    return limits
