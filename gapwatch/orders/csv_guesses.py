"""What an orders file leaves unsaid, its currency and its time zone, as GA4's purchases of the same orders show it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from statistics import median_low

from gapwatch.core.time import HOUR, MINUTE
from gapwatch.orders.matching.identity import bare
from gapwatch.orders.matching.timing import TAG_DELAY
from gapwatch.orders.order import Purchase

# A dollar, a yen or a crown could be any of several.
SYMBOLS = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₪": "ILS", "₺": "TRY", "zł": "PLN", "R$": "BRL"}
NAMED_CURRENCY = re.compile(rf"(?<![A-Za-z])({'|'.join(map(re.escape, SYMBOLS))}|[A-Z]{{3}}(?![A-Za-z]))")
# Every zone is a whole number of these from every other.
ZONE_STEP = 15 * MINUTE
WIDEST_SHIFT = 26 * HOUR
FEWEST_TO_SHIFT = 3


def currency_in(price: str) -> str | None:
    """The currency that a price such as €45.00 names, if it names just one."""
    found = NAMED_CURRENCY.search(price)
    return found and SYMBOLS.get(found[1], found[1])


def currency_of(amounts: Iterable[Decimal | None], purchases: Sequence[Purchase]) -> str | None:
    """The usual currency of the purchases that have one of these amounts, or failing those, of all."""
    known = set(amounts)
    priced = [purchase for purchase in purchases if purchase.currency]
    counts = Counter(each.currency for each in [each for each in priced if each.value in known] or priced)
    return counts.most_common(1)[0][0] if counts else None


def zone_shift(orders: Iterable[tuple[str, datetime]], purchases: Sequence[Purchase]) -> timedelta:
    """What to add to the times of the named orders, if their purchases show them to be in another zone."""
    first_seen = {bare(text): each.at for each in reversed(purchases) for text in each.transaction_ids}
    delays = [seen - placed for name, placed in orders if (seen := first_seen.get(bare(name)))]
    if len(delays) < FEWEST_TO_SHIFT:
        return timedelta()
    shift = round(median_low(delays) / ZONE_STEP) * ZONE_STEP
    agreeing = sum(abs(delay - shift) <= TAG_DELAY for delay in delays)
    # A slow payment page can take a quarter of an hour too.
    is_plain = 2 * agreeing > len(delays) and ZONE_STEP < abs(shift) <= WIDEST_SHIFT
    return shift if is_plain else timedelta()
