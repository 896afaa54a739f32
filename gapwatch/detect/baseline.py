"""What a series usually counts: a volume for the weekday, times a shape for the time of day.

Each day is forecast from the four weeks before it, by medians and capped means, so that outages and spikes are not
learned.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gapwatch.core.series import Floats
from gapwatch.core.time import HOUR
from gapwatch.detect.buckets import Calendar, Flags, Indices, earlier, latest, mean, quantile, ratio

WEEKS = 4
MONTH = range(1, 7 * WEEKS + 1)
SAME_WEEKDAYS = MONTH[6::7]
CRITICAL_BELOW = 0.3
# A day with fewer of its buckets known says nothing of volume.
WHOLE_DAY = 0.8
# A weekday this much quieter than the busiest is too noisy to show the week's level.
QUIET_WEEKDAY = 0.1
# The cautious forecast takes this quantile of the last week's days, and at most this much growth on the month.
CAUTIOUS_QUANTILE = 0.25
CAUTIOUS_GROWTH = 1.15
# The busiest past value for a time of day counts as at most this many times the others.
SPIKE_CAP = 3
# A weekday's own shape has to outweigh this many events an hour of the common one.
PRIOR_EVENTS = 3


@dataclass(frozen=True, eq=False)
class Baseline:
    calendar: Calendar
    # The best forecast of each bucket, and one that a good week has not raised.
    usual: Floats
    cautious: Floats
    # For each day: how many of the month's days before it are known, and whether its own weekday is among them.
    days_known: Indices
    is_seasoned: Flags
    # Its shape, and the mean count forecast for it and the six days after.
    shapes: Floats
    week_ahead: Floats

    @classmethod
    def of(cls, counts: Floats, calendar: Calendar) -> "Baseline":
        grid = calendar.by_day(counts)
        volumes = np.where((~np.isnan(grid)).mean(axis=1) >= WHOLE_DAY, mean(grid), np.nan)
        norms, recent = _weekdays(volumes)
        level = np.nan_to_num(quantile(recent, 0.5), nan=1)
        low_level = np.minimum(np.nan_to_num(quantile(recent, CAUTIOUS_QUANTILE), nan=1), CAUTIOUS_GROWTH)
        week_ahead = norms * level[:, None]
        shapes = _by_weekday(_common_shapes(grid, volumes, week_ahead[:, 0]), grid, volumes, calendar)
        usual = shapes[calendar.day, calendar.slot] * week_ahead[calendar.day, 0]
        first_days = np.flatnonzero(np.isnan(usual))
        usual[first_days] = _last_hour_rate(counts[: first_days[-1] + 1], calendar)[first_days]
        cautious = usual * (low_level / level)[calendar.day]
        days_known, weekdays_known = ((~np.isnan(earlier(volumes, ago))).sum(axis=1) for ago in (MONTH, SAME_WEEKDAYS))
        return cls(calendar, usual, cautious, days_known, weekdays_known > 0, shapes, week_ahead)

    def frozen(self, start: int, stop: int) -> Floats:
        """The forecast as it stood at `start`, which a drop that begins there cannot pull down."""
        day, slot = self.calendar.day[start:stop], self.calendar.slot[start:stop]
        ahead = (day - day[0]) % 7
        forecast: Floats = self.shapes[day[0] + ahead, slot] * self.week_ahead[day[0], ahead]
        return np.nan_to_num(forecast, nan=self.usual[start])

    def per_day(self, start: int) -> float:
        """The mean day of the week that was forecast at `start`."""
        week = np.nan_to_num(self.week_ahead[self.calendar.day[start]], nan=self.usual[start])
        return float(week.mean()) * self.calendar.per_day


def _middle(samples: Floats, prior: Floats | float) -> Floats:
    """The median along the last axis. The prior chooses between two middle values, and caps a lone one."""
    ordered, known = np.sort(samples, axis=-1), (~np.isnan(samples)).sum(axis=-1, keepdims=True)
    low, high = (np.take_along_axis(ordered, rank // 2, -1)[..., 0] for rank in (np.maximum(known - 1, 0), known))
    return np.fmin(np.maximum(prior, np.where(known[..., 0] > 1, low, 0)), high)


def _weekdays(volumes: Floats) -> tuple[Floats, Floats]:
    """For each day: the month's norm for it and the six days after, and the last seven days as shares of theirs."""
    past = earlier(volumes, MONTH)
    weeks, any_day = past.reshape(-1, WEEKS, 7)[..., ::-1], quantile(past, 0.5)[:, None]
    rough = _middle(weeks.swapaxes(1, 2), any_day)
    shares = ratio(weeks, np.where(rough > QUIET_WEEKDAY * rough.max(axis=1, keepdims=True), rough, 0)[:, None])
    # A day that was an outage is taken to have been an ordinary one.
    shares[shares < CRITICAL_BELOW] = 1
    levelled = weeks / np.nan_to_num(quantile(shares, 0.5), nan=1)[..., None]
    return _middle(levelled.swapaxes(1, 2), any_day), shares[:, 0]


def _common_shapes(grid: Floats, volumes: Floats, forecast: Floats) -> Floats:
    """For each day, the mean of the days before it. A busy day weighs no more than a usual one."""
    weights = ratio(np.ones(len(grid)), np.fmax(volumes, forecast), 0)[:, None]

    def month(rows: Floats) -> Floats:
        return sliding_window_view(np.pad(rows, ((7 * WEEKS, 0), (0, 0)))[:-1], 7 * WEEKS, axis=0)

    scaled = month(np.nan_to_num(grid) * weights)
    total, highest = scaled.sum(axis=-1), scaled.max(axis=-1)
    days = month(np.where(np.isnan(grid), 0, np.sign(weights))).sum(axis=-1)
    one_event = np.nan_to_num(quantile(earlier(weights, MONTH), 0.5))
    cap = SPIKE_CAP * ratio(total - highest, days - 1, np.inf) + one_event
    return _normalised(ratio(total - highest + np.minimum(highest, cap), days, 0))


def _by_weekday(shapes: Floats, grid: Floats, volumes: Floats, calendar: Calendar) -> Floats:
    """Each shape, corrected hour by hour to how the same weekday has differed from it."""
    hour = calendar.buckets(HOUR)
    seen, shaped = (rows.reshape(len(rows), -1, hour).sum(axis=-1) for rows in (grid, shapes))
    due = shaped[..., None] * earlier(volumes, SAME_WEEKDAYS)[:, None]
    shares = (earlier(seen, SAME_WEEKDAYS) + PRIOR_EVENTS) / (due + PRIOR_EVENTS)
    # Against the day's median hour, since a spike or a hole moves its volume.
    shares /= quantile(shares.swapaxes(1, 2), 0.5)[:, None]
    # A silent hour is an outage until a second week has shown it.
    is_lone = (~np.isnan(shares)).sum(axis=-1, keepdims=True) == 1
    shares[is_lone & (earlier(seen, SAME_WEEKDAYS) == 0)] = 1
    hourly = _middle(shares, 1)
    steps = np.pad(np.repeat(hourly, hour, axis=1), ((0, 0), (hour // 2, hour // 2)), "edge")
    return _normalised(shapes * sliding_window_view(steps, hour // 2 * 2 + 1, axis=1).mean(axis=-1))


def _normalised(shapes: Floats) -> Floats:
    return ratio(shapes, shapes.mean(axis=1, keepdims=True), 0)


def _last_hour_rate(counts: Floats, calendar: Calendar) -> Floats:
    """With no whole day to go by: the median of the hour before the latest event."""
    rates = np.median(np.nan_to_num(earlier(counts, range(1, calendar.buckets(HOUR) + 1))), axis=-1)
    held: Floats = rates[np.maximum(latest(counts > 0), 0)]
    return held
