"""What a series usually counts: a volume for the weekday, times a shape for the time of day.

Each day is forecast from the four weeks before it, by medians and capped means, so that outages and spikes are not
learned. Holidays and sales are left out.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gapwatch.core.lazy import lazy
from gapwatch.core.series import Floats
from gapwatch.core.time import HOUR
from gapwatch.detect.buckets import Calendar, Flags, Indices, earlier, latest, mean, quantile, ratio, with_neighbours

WEEKS = 4
MONTH = range(1, 7 * WEEKS + 1)
SAME_WEEKDAYS = MONTH[6::7]
CRITICAL_BELOW = 0.3
# A stretch with less than this share of its forecast was an outage, however often that happens.
EMPTY_BELOW = 0.01
# A day with fewer of its buckets known says nothing of volume.
WHOLE_DAY = 0.8
# A weekday this much quieter than the busiest is too noisy to show the week's level.
QUIET_WEEKDAY = 0.1
# The cautious forecast is what this share of the month's days fell short of, in the three hours around each hour.
CAUTIOUS_QUANTILE = 0.25
# Those hours lean on the whole day's figure until they have this many events due.
HOURS_PRIOR_EVENTS = 30
# A day is a good one above this many times a quiet day, and the month's level counts as no more.
TIMES_QUIET = 1.25
# A holiday may have as little as this share of the quietest weekday.
HOLIDAY_SHARE = 0.5
# The busiest past value for a time of day counts as at most this many times the others.
SPIKE_CAP = 3
# A weekday's own shape has to outweigh this many events an hour of the common one.
PRIOR_EVENTS = 3


@dataclass(frozen=True, eq=False)
class Baseline:
    calendar: Calendar
    # The best forecast of each bucket, and that for a quiet day, which no sale, flood or doubled tag has raised.
    usual: Floats
    cautious: Floats
    # For each day: how many of the month's days before it are known, and whether its own weekday is among them.
    days_known: Indices
    is_seasoned: Flags
    # Its shape, the mean count forecast for it and the six days after, and the last week's level within that forecast.
    shapes: Floats
    week_ahead: Floats
    week_level: Floats
    # For each time of day: what the month's quieter days had, as a share of the usual forecast.
    quiet_share: Floats

    @classmethod
    def of(cls, counts: Floats, calendar: Calendar) -> "Baseline":
        grid = _without(calendar.by_day(counts), calendar.is_special)
        volumes = np.where(_is_whole(grid), mean(grid), np.nan)
        norms, recent = _weekdays(volumes)
        level = np.nan_to_num(quantile(recent, 0.5), nan=1)
        week_ahead = norms * level[:, None]
        past_days = _against_today(volumes, week_ahead)
        quiet_day = np.nan_to_num(quantile(past_days, CAUTIOUS_QUANTILE), nan=1)
        # A sale or a flood keeps other hours, so it is left out of the shapes.
        calm = _without(grid, volumes > TIMES_QUIET * quiet_day * week_ahead[:, 0])
        calm_volumes = np.where(_is_whole(calm), volumes, np.nan)
        shapes = _by_weekday(_common_shapes(calm, calm_volumes, week_ahead[:, 0]), calm, calm_volumes, calendar)
        usual = shapes[calendar.day, calendar.slot] * week_ahead[calendar.day, 0]
        first_days = np.flatnonzero(np.isnan(usual))
        usual[first_days] = _last_hour_rate(counts[: first_days[-1] + 1], calendar)[first_days]
        quiet_share = _quiet_share(grid, past_days, quiet_day, shapes, week_ahead, calendar)
        cautious = usual * np.minimum(quiet_share, 1)[calendar.day, calendar.slot]
        days_known, weekdays_known = ((~np.isnan(earlier(volumes, ago))).sum(axis=1) for ago in (MONTH, SAME_WEEKDAYS))
        return cls(calendar, usual, cautious, days_known, weekdays_known > 0, shapes, week_ahead, level, quiet_share)

    @lazy
    def least(self) -> Floats:
        """The cautious forecast, lowered on the days that may be quiet."""
        return self.lowered(self.cautious, 0)

    @property
    def monthly(self) -> Floats:
        """The month's level, which a poor week does not lower, nor two good ones raise. Holidays do lower it."""
        shares = np.minimum(1 / np.minimum(self.week_level, 1)[:, None], TIMES_QUIET * self.quiet_share)
        return self.lowered(self.usual * shares[self.calendar.day, self.calendar.slot], 0)

    def lowered(self, forecast: Floats, start: int) -> Floats:
        """A forecast from `start`, lowered on the days that may be quiet."""
        day, slot = (each[start : start + forecast.size] for each in (self.calendar.day, self.calendar.slot))
        return forecast * self._holiday_shares[day, slot]

    @lazy
    def any_weekday(self) -> Floats:
        """The cautious forecast without the peaks that only its own weekday has, such as a newsletter's."""
        shares = np.fmin(ratio(quantile(self._every_weekday, 0.5), self._every_weekday[..., 0]), 1)
        forecast: Floats = self.cautious * shares[self.calendar.day, self.calendar.slot]
        return forecast

    @lazy
    def _holiday_shares(self) -> Floats:
        """For each day and time of day, the share of its forecast that is left if the day is a quiet one."""
        quietest = ratio(np.fmin.reduce(self._every_weekday, axis=-1), self._every_weekday[..., 0], 1)
        return np.where(self.calendar.may_be_quiet[:, None], HOLIDAY_SHARE * quietest, 1)

    @lazy
    def _every_weekday(self) -> Floats:
        """For each day and time of day, the forecasts for its own weekday and the six before it."""
        weekdays: Floats = earlier(self.shapes, range(7)) * self.week_ahead[:, None, -np.arange(7) % 7]
        return weekdays

    def frozen(self, start: int, stop: int) -> Floats:
        """The forecast as it stood at `start`, which a drop that begins there cannot pull down."""
        day, slot = self.calendar.day[start:stop], self.calendar.slot[start:stop]
        ahead = (day - day[0]) % 7
        forecast: Floats = self.shapes[day[0] + ahead, slot] * self.week_ahead[day[0], ahead]
        return np.nan_to_num(forecast, nan=self.usual[start])

    def frozen_cautious(self, start: int, stop: int) -> Floats:
        """The cautious forecast as it stood at `start`."""
        share = np.minimum(self.quiet_share[self.calendar.day[start]], 1)[self.calendar.slot[start:stop]]
        cautious: Floats = self.frozen(start, stop) * share
        return cautious

    def per_day(self, start: int) -> float:
        """The mean day of the week that was forecast at `start`."""
        week = np.nan_to_num(self.week_ahead[self.calendar.day[start]], nan=self.usual[start])
        return float(week.mean()) * self.calendar.per_day


def _is_whole(grid: Floats) -> Flags:
    is_whole: Flags = (~np.isnan(grid)).mean(axis=1) >= WHOLE_DAY
    return is_whole


def _without(grid: Floats, is_odd: Flags) -> Floats:
    """The days, with NaN for the odd ones. One is kept if there is no ordinary one of its weekday to go by."""
    is_ordinary = (_is_whole(grid) & ~is_odd).astype(float)
    has_stand_in = np.nansum(earlier(is_ordinary, SAME_WEEKDAYS[:-1]), axis=1) > 0
    return np.where((is_odd & has_stand_in)[:, None], np.nan, grid)


def _against_today(volumes: Floats, week_ahead: Floats) -> Floats:
    """For each day, the month's days as shares of today's forecast for their weekdays. NaN for an outage."""
    days = ratio(earlier(volumes, MONTH), week_ahead[:, -np.array(MONTH) % 7])
    days[days <= EMPTY_BELOW] = np.nan
    # Not against the forecast alone: under a long flood, the ordinary days are a small share of it.
    return np.where(days < CRITICAL_BELOW * np.fmin(quantile(days, CAUTIOUS_QUANTILE), 1)[:, None], np.nan, days)


def _quiet_share(
    grid: Floats, days: Floats, quiet_day: Floats, shapes: Floats, week_ahead: Floats, calendar: Calendar
) -> Floats:
    """For each day and time of day: the share of today's forecast for them that the month's quieter days had."""
    hour, ago = calendar.buckets(HOUR), np.array(MONTH)
    forecasts = week_ahead[:, -ago % 7]
    seen, shaped = (with_neighbours(rows.reshape(len(rows), -1, hour).sum(axis=-1)) for rows in (grid, shapes))
    newest_of_the_weekday = np.maximum(np.arange(len(grid))[:, None] - ago % 7, 0)
    due = shaped[newest_of_the_weekday].swapaxes(1, 2) * np.where(np.isnan(days), np.nan, forecasts)[:, None]
    seen, quiet_day = earlier(seen, MONTH), quiet_day[:, None, None]
    hours = (seen + HOURS_PRIOR_EVENTS * quiet_day) / (due + HOURS_PRIOR_EVENTS)
    hours[(seen <= EMPTY_BELOW * quiet_day * due) & (due > HOURS_PRIOR_EVENTS)] = np.nan
    # A flood may have raised this weekday's forecast more than the others'. Its lowest week may be an outage.
    second_lowest = np.sort(hours[..., 6::7], axis=-1)[..., 1]
    return np.repeat(np.nan_to_num(np.fmin(quantile(hours, CAUTIOUS_QUANTILE), second_lowest), nan=1), hour, axis=1)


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
