"""Steps: sudden falls from the level that a series had just before, which is how a broken tag looks."""

import numpy as np

from gapwatch.core.series import BUCKET, Floats
from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.detect.baseline import CRITICAL_BELOW
from gapwatch.detect.buckets import TINY, Flags, Indices, delayed, deviance, ratio, running
from gapwatch.detect.forecasted import PRIOR_EVENTS, ForecastedSeries
from gapwatch.detect.windows import BEYOND_CHANCE, Windows

# Above this level a series is in a surge, such as a sale.
SURGE_ABOVE = 1.5
# A fall is sudden if this part of it came right at its start.
AT_ONCE = 2 / 3
# Visitors thin out over an hour, and a tag dies in a minute. So the threshold is multiplied by a margin, which falls
# as the minutes on either side of a window's start differ by more standard deviations.
EDGE, SHARPNESS, BY_SHARPNESS = 20 * MINUTE, (0, 4), (1.5, 0.75)
# A day has many short windows and few long ones, so the short ones have more chances of a false alarm.
HOURS, BY_HOURS = (0.5, 3), (1.1, 0.85)
# A holiday has steps of its own, such as the rush hour that does not come. One must be seen this soon.
HOLIDAY_MARGIN, HOLIDAY_WINDOW = 2, 2 * HOUR


def find_steps(series: ForecastedSeries) -> Indices:
    """For each bucket, the length of the shortest window ending with it that began with a step; 0 if none did."""
    sums, grid = series.sums, series.grid
    # Where few events were due, as at night, the level is that of the day before. A holiday must show its own.
    is_ordinary = ~series.calendar.may_be_quiet[series.calendar.day]
    level = sums.level(grid.lead_ins, np.stack([delayed(series.last_day, n, 1) * is_ordinary for n in grid.lengths]))
    rest_before = sums.level_of_rest(grid.lead_ins)
    # An event or a platform must fall further than the rest.
    carried_on = series.usual * level
    if sums.rest is not None:
        carried_on *= np.minimum(ratio(series.rest, rest_before, 1), 1)
    # The newest bucket is the one that late rows could still fill.
    depths = np.where(grid.lengths <= BUCKET // series.calendar.width, CRITICAL_BELOW, series.depth)
    low = grid.where(series.observed < depths[:, None] * carried_on)
    low = low.where(_may_be_beyond_chance(series, low, low.pick(carried_on)))

    # A good spell may end at any time. It is expected to last only while the rest of the total is in a surge too.
    def level_due(windows: Windows) -> Floats:
        rest, before = windows.pick(series.rest), windows.pick(np.broadcast_to(rest_before, level.shape))
        due: Floats = np.minimum(rest, np.maximum(np.minimum(rest, before) / SURGE_ABOVE, 1))
        return due

    low = low.where(series.is_clearly_under(low, low.sum(sums.cautious) * level_due(low)))
    low = low.where(_has_fallen(series, low, level_due(low)) & series.is_more_than_late(low, level_due(low)))
    if sums.rest is None:
        # For a part, the change in the mix is evidence enough.
        low = low.where(_is_sudden(series, low, low.pick(level)))
    before = low.pick(carried_on)
    usual, cautious = (low.sum(forecast) * level_due(low) for forecast in (sums.usual, sums.cautious))
    # A surge ends with a step, so then the only evidence is how far it lands under a quiet day.
    expected = np.where(before > SURGE_ABOVE * cautious, cautious, np.minimum(before, usual))
    margins = series.strictness * _margins(series, low)
    return series.shortest(series.chance(carried_on).exceeded(low, expected, margins))


def find_steps_in_sessions(total: ForecastedSeries, sessions: ForecastedSeries) -> Indices:
    """The same for a total, by its sessions. They come one at a time, so a small site's loss shows in them sooner."""
    lengths = find_steps(sessions)
    low = total.grid.where(total.grid.lengths[:, None] == lengths)
    low = low.where(total.is_clearly_under(low, low.sum(total.sums.cautious)))
    return total.shortest(low.where(_has_fallen(total, low, np.ones(low.starts.size))))


def _may_be_beyond_chance(series: ForecastedSeries, windows: Windows, expected: Floats) -> Flags:
    """A quick test that few windows pass, to spare the rest the slower ones."""
    least = (BEYOND_CHANCE * min(BY_SHARPNESS) * min(BY_HOURS) * series.strictness) ** 2
    clumping = series.clumping[series.calendar.day[windows.stops - 1]]
    return deviance(windows.pick(series.observed), expected) ** 2 > least * clumping


def _around_the_start(series: ForecastedSeries, windows: Windows) -> tuple[Windows, Windows]:
    """The stretches just before and just after each window's start."""
    usual, starts = series.sums.usual, windows.starts
    # A quarter of the window, up to an hour; and on through a quiet night, until there are events to go by.
    reach = np.clip((windows.stops - starts) // 4, 2, max(series.calendar.buckets(HOUR), 2))
    first = np.minimum(starts - reach, np.searchsorted(usual, usual[starts] - PRIOR_EVENTS, "right") - 1)
    last = np.maximum(starts + reach, np.searchsorted(usual, usual[starts] + PRIOR_EVENTS))
    before = Windows(windows.rows, np.maximum(first, 0), starts)
    return before, Windows(windows.rows, starts, np.minimum(last, windows.stops))


def _has_fallen(series: ForecastedSeries, windows: Windows, level_due: Floats) -> Flags:
    """Whether each window is more than a weekly peak that did not come: low for any weekday, or a fall in counts."""
    if not windows.starts.size:
        return np.zeros(0, bool)
    # On a holiday, the working day's peaks do not come either.
    forecast = series.baseline.lowered(series.baseline.any_weekday, 0)
    any_weekday = running(np.where(np.isnan(series.counts), 0, forecast))
    rate_before, rate_after = (
        side.sum(series.sums.observed) / np.maximum(side.stops - side.starts, 1)
        for side in _around_the_start(series, windows)
    )
    # Nor is it low if the last two weeks had no more: the forecast may have another weekday's peak by mistake.
    week = series.calendar.buckets(7 * DAY)
    as_before = np.maximum(*(windows.sum(delayed(series.sums.observed, weeks * week)) for weeks in (1, 2)))
    is_low = series.is_clearly_under(windows, np.minimum(windows.sum(any_weekday), as_before) * level_due)
    has_fallen: Flags = is_low | (rate_after < series.depth * rate_before)
    return has_fallen


def _is_sudden(series: ForecastedSeries, windows: Windows, level: Floats) -> Flags:
    """Whether most of each fall from `level` shows in the buckets on either side of its start."""
    sums, (before, after) = series.sums, _around_the_start(series, windows)
    kept = ratio(windows.sum(sums.observed), level * windows.sum(sums.usual), 1)
    return after.sum(sums.observed) <= kept**AT_ONCE * sums.level(before.sum, level) * after.sum(sums.usual)


def _sharpness(series: ForecastedSeries, windows: Windows) -> Floats:
    """How far the level falls right at each window's start, in standard deviations."""
    reach = series.calendar.buckets(EDGE)
    before = Windows(windows.rows, np.maximum(windows.starts - reach, 0), windows.starts)
    after = Windows(windows.rows, windows.starts, np.minimum(windows.starts + reach, windows.stops))
    return -series.step_between(before, after)


def _margins(series: ForecastedSeries, windows: Windows) -> Floats:
    """A factor on each window's threshold. On a day that may be quiet, only a stop keeps the usual one."""
    sums, hours = series.sums, (windows.stops - windows.starts) * (series.calendar.width / HOUR)
    usual = np.ones(hours.size)
    if sums.rest is None:
        usual = np.interp(_sharpness(series, windows), SHARPNESS, BY_SHARPNESS) * np.interp(hours, HOURS, BY_HOURS)
    is_holiday = windows.sum(sums.least) < windows.sum(sums.cautious) - TINY
    is_soon = windows.stops - windows.starts <= series.calendar.buckets(HOLIDAY_WINDOW)
    has_stopped = windows.sum(sums.observed) == 0
    return np.select(
        [~is_holiday, ~is_soon, has_stopped], [usual, np.inf, usual], HOLIDAY_MARGIN * np.maximum(usual, 1)
    )
