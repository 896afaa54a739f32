"""Which days an export covers, going by the tables that it has."""

from datetime import date

from gapwatch.core.time import DAY
from gapwatch.ga4.listing import Listing

# How late a daily table may still come.
DAILY_LATEST = 3 * DAY


class Coverage:
    """Tells whether a day's data should be in the export by now, and whether it is final."""

    def __init__(self, listing: Listing, today: date) -> None:
        self._listing = listing
        self._today = today
        self.first, self.last = listing.days[0], listing.days[-1]

    def covers(self, day: date) -> bool:
        """Whether the day's purchases would be there by now.

        A day on which nothing was collected gets no table. A stream shows that at once; a daily export may be late.
        """
        if day > self.last:
            return self.last in self._listing.intraday and self._today - self.last <= DAILY_LATEST
        return day >= self.first and bool(self._listing.intraday or self._listing.shard(day) or self.is_settled(day))

    def is_settled(self, day: date) -> bool:
        """Whether the day's daily table has come, or never will."""
        is_streaming_only = not self._listing.daily and self.last - self.first > DAILY_LATEST
        # Local files may be an old copy, so the calendar alone settles only a day that the export has passed over.
        is_passed_over = self.first < day < self.last and not self._listing.shard(day)
        waited = (self._today if is_passed_over else self.last) - day
        return day in self._listing.daily or waited > DAILY_LATEST or (is_streaming_only and day < self._today)
