"""How far apart in time an order and its purchases may be. The view's SQL is given the same figures."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from operator import attrgetter

from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.orders.order import Purchase

# Two tags on one page fire within this long.
SAME_MOMENT = timedelta(seconds=30)
# A tag on the thank-you page fires within this long of the order, even by a file that has lost its seconds.
AT_ONCE = 2 * MINUTE
# How long after its order the tag's purchase usually comes, at the most.
TAG_DELAY = 10 * MINUTE
# How far from its order a purchase may be when no ID ties the two.
NEAR = 30 * MINUTE
# A buyer's purchase with no ID is a reload of one with the same value within this long.
RELOAD = 12 * HOUR
# A purchase that only its value ties to an order may still be that order's this long after it.
LATEST = 3 * DAY
# After this long, another shop may have reached the same order number.
ID_LIFETIME = 30 * DAY

time_of = attrgetter("at")


def between(purchases: Sequence[Purchase], start: datetime, end: datetime) -> Sequence[Purchase]:
    """Those of the purchases, which are oldest first, from `start` up to and including `end`."""
    return purchases[bisect_left(purchases, start, key=time_of) : bisect_right(purchases, end, key=time_of)]
