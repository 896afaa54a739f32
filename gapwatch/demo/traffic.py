"""Made-up traffic, with a shop's daily and weekly rhythms."""

from dataclasses import dataclass, field
from datetime import date, tzinfo

import numpy as np
from numpy.typing import NDArray

from gapwatch.core.series import BUCKET
from gapwatch.core.time import Window

EVENT_SHARES = {
    "page_view": 0.45,
    "user_engagement": 0.25,
    "view_item": 0.14,
    "session_start": 0.09,
    "add_to_cart": 0.05,
    "login": 0.008,
    "purchase": 0.012,
}
# From midnight: a quiet night, a bump at lunch and an evening peak.
HOURLY_LEVELS = (6, 4, 3, 2, 2, 4, 8, 14, 20, 24, 26, 28, 30, 29, 27, 26, 26, 28, 31, 34, 35, 30, 20, 11)
WEEKDAY_LEVELS = (1.08, 1.05, 1.02, 1.0, 0.93, 0.88, 1.04)
# Real traffic strays from its rhythm by the day, by the hour and by the bucket.
DAY_NOISE, HOUR_NOISE, BUCKET_NOISE = 0.06, 0.05, 0.07


@dataclass(frozen=True)
class Traffic:
    """A generator of event counts for any day."""

    zone: tzinfo
    events_per_day: float = 20_000
    seed: int = 0
    events: dict[str, float] = field(default_factory=EVENT_SHARES.copy)
    platforms: dict[str, float] = field(default_factory=lambda: {"WEB": 1.0})

    def counts(self, day: date) -> NDArray[np.int64]:
        """The day's counts by event, platform and bucket from local midnight. A day always gives the same."""
        random = np.random.default_rng([self.seed, day.toordinal()])
        window = Window.of_day(day, self.zone)
        starts = (window.start + BUCKET * index for index in range((window.end - window.start) // BUCKET))
        hours = np.array([(local := start.astimezone(self.zone)).hour + local.minute / 60 for start in starts])
        level = np.interp(hours, range(24), HOURLY_LEVELS, period=24) / np.mean(HOURLY_LEVELS)
        level *= WEEKDAY_LEVELS[day.weekday()] * random.lognormal(0, DAY_NOISE)
        level *= np.interp(hours, range(25), random.lognormal(0, HOUR_NOISE, 25))
        level *= random.lognormal(0, BUCKET_NOISE, len(hours))
        shares = np.outer(list(self.events.values()), list(self.platforms.values()))
        return np.asarray(random.poisson(shares[:, :, None] * level * self.events_per_day / 288))
