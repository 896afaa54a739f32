"""A user's fixed rules, judged on the trailing hour or day."""

from collections.abc import Iterator, Sequence

import numpy as np

from gapwatch.config.detection import FixedRule
from gapwatch.core.series import Floats
from gapwatch.core.time import DAY, HOUR
from gapwatch.detect.baseline import Baseline
from gapwatch.detect.buckets import Calendar, earlier, latest, quantile, running, trailing
from gapwatch.detect.drops import Drop, recent_shares

MEDIAN_OF_DAYS = range(1, 8)


def breaches(rules: Sequence[FixedRule], counts: Floats, baseline: Baseline) -> Iterator[Drop]:
    """A breach ends once the rules have been kept for an hour, so a count that hovers at the limit is one breach."""
    calendar, hour = baseline.calendar, baseline.calendar.buckets(HOUR)
    # One row a rule. A ceiling is a floor under the negated counts.
    spans = np.array([calendar.buckets(DAY if rule.min_per_day else HOUR) for rule in rules])
    signs = np.array([[1 if rule.max_per_hour is None else -1] for rule in rules])
    sums = signs * np.stack([_whole_sums(counts, span) for span in spans])
    limits = signs * np.stack([_limits(rule, own, calendar) for rule, own in zip(rules, sums, strict=True)])
    earliest = closed = 0
    while (broken := np.flatnonzero((sums[:, closed:] < limits[:, closed:]).any(axis=0))).size:
        first = closed + int(broken[0])
        start = max(first + 1 - int(spans[sums[:, first] < limits[:, first]].min()), earliest)
        # The first day's limits stand, so that a long outage does not become the median.
        standing = np.stack([np.resize(row[first : first + calendar.per_day], counts.size - first) for row in limits])
        is_kept = ~(sums[:, first:] < standing).any(axis=0) & (sums[:, first:] >= standing).any(axis=0)
        kept = np.flatnonzero(np.arange(is_kept.size) - latest(~is_kept) >= hour)
        closed = first + int(kept[0]) + 1 if kept.size else counts.size
        earliest = closed - hour

        floors = np.pad(np.fmax.reduce(standing / spans[:, None]), (first - start, 0), "edge")[: closed - start]
        due = np.where(np.isnan(counts[start:closed]), 0, np.fmax(baseline.frozen(start, closed), floors))
        observed, expected = running(np.nan_to_num(counts[start:closed])), running(due)
        end, seen_at = (earliest, closed) if kept.size else (None, None)
        shares = recent_shares(observed, expected, calendar)
        yield Drop(start, first + 1, end, seen_at, False, observed, expected, shares)


def _whole_sums(counts: Floats, span: int) -> Floats:
    """The sum of the `span` buckets that end with each one; NaN unless all are known."""
    is_whole = trailing(running((~np.isnan(counts)).astype(float)), span) == span
    return np.where(is_whole, trailing(running(np.nan_to_num(counts)), span), np.nan)


def _limits(rule: FixedRule, sums: Floats, calendar: Calendar) -> Floats:
    if rule.min_percent_of_median is None:
        per_hour = rule.min_per_hour or rule.max_per_hour or 0
        return np.full(sums.size, float(rule.min_per_day or per_hour * max(calendar.width / HOUR, 1)))
    medians = quantile(earlier(calendar.by_day(sums), MEDIAN_OF_DAYS), 0.5)
    limits: Floats = medians[calendar.day, calendar.slot] * rule.min_percent_of_median / 100
    return limits
