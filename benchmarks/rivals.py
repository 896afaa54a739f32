"""Alert rules in common use, restated from their published definitions. They are not the rivals' own programs.

Each takes whole days of 5-minute counts, and says for each bucket whether it fires once that bucket is visible.
Only drops fire, which spares every rule its alerts on spikes.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gapwatch.detect.buckets import earlier, running, trailing

HOUR, DAY, WEEK = 12, 288, 2016


def _by_the_hour(is_low):
    """A rule about completed hours. Its verdict stands from an hour's last bucket until the next verdict."""

    def rule(counts):
        verdicts = is_low(counts.reshape(-1, HOUR).sum(axis=1).astype(float))
        return np.pad(np.repeat(verdicts, HOUR), (HOUR - 1, 0))[: counts.size]

    return rule


def _or_stale(rule):
    """No event for 30 minutes, five of which are the export's lag."""
    return lambda counts: rule(counts) | (trailing(running(counts), 5) == 0)


@_by_the_hour
def under_20th_percentile(hours):
    return hours < np.sort(earlier(hours, range(24, 24 * 9, 24)))[:, 1]


@_by_the_hour
def under_half_the_median(hours):
    return hours < 0.5 * np.median(earlier(hours, range(24, 24 * 8, 24)), axis=1)


@_by_the_hour
def elementary(hours):
    """`volume_anomalies` on hourly buckets: 3 deviations under the mean of 14 days."""
    past = earlier(hours, range(24 * 14))
    return hours < past.mean(axis=1) - 3 * past.std(axis=1, ddof=1)


@_by_the_hour
def elementary_tuned(hours):
    """With hour-of-week seasonality and `fail_on_zero`, and the tested hour left out of the training."""
    past = np.ma.masked_invalid(earlier(hours, range(168, 168 * 15, 168)))
    return np.ma.filled(hours < past.mean(axis=1) - 3 * past.std(axis=1, ddof=1), False) | (hours == 0)


def grafana(counts):
    """Grafana's adaptive PromQL bands, on 5-minute samples, with zeros and sparse series kept."""
    hour = sliding_window_view(np.pad(counts.astype(float), (HOUR - 1, 0), "edge"), HOUR)
    mean, spread = hour.mean(axis=1), hour.std(axis=1)
    is_noisy = spread > 0.5 * mean
    total, seen = (trailing(running(values), 26 * HOUR) for values in (spread * is_noisy, is_noisy))
    short_term = np.where(seen > 0.5, mean - 2 * total / np.maximum(seen, 1), np.inf)
    seasonal = earlier(mean - 2 * spread, range(DAY - 6, WEEK, WEEK - DAY)).min(axis=1)
    is_below = counts < np.minimum(np.minimum(short_term, 0.5 * mean), seasonal)
    return is_below & np.roll(is_below, 1)


RULES = {
    "20th percentile, or stale": _or_stale(under_20th_percentile),
    "half the median, or stale": _or_stale(under_half_the_median),
    "half the median": under_half_the_median,
    "Elementary": elementary,
    "Elementary, tuned": elementary_tuned,
    "Grafana": grafana,
}
