"""`doctor`'s tests of the orders, sGTM's logs and `fill`."""

from collections.abc import Iterator
from datetime import datetime

from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core.errors import GapwatchError
from gapwatch.core.text import counted
from gapwatch.core.time import DAY, Window, parse_zone
from gapwatch.fill.probe import probe_fill
from gapwatch.orders.matching.status import OrderReason
from gapwatch.orders.matching.visibility import Visibility
from gapwatch.orders.order import NO_CURRENCY, Consent
from gapwatch.orders.read import known_kinds, read_orders
from gapwatch.setup.doctor.result import ProbeResult, Status, attempt
from gapwatch.sgtm.read import probe_logs

RECENT = 3 * DAY
# A file of orders may be from any time.
AGES = 3650 * DAY
FEW_CLIENT_IDS = 0.5


def tests(config: Config, entry: Property, now: datetime) -> Iterator[ProbeResult]:
    if entry.orders:
        try:
            yield _orders(config, entry, now)
        except GapwatchError as error:
            yield ProbeResult("orders", Status.FAIL, str(error))
    if entry.sgtm:
        yield attempt("sGTM", lambda: probe_logs(config, entry, now))
    if entry.fill:
        yield attempt("fill", lambda: probe_fill(config, entry, now))


def _orders(config: Config, entry: Property, now: datetime) -> ProbeResult:
    window = Window(now - (AGES if entry.orders and entry.orders.csv else RECENT), now)
    zone = parse_zone(entry.timezone or "UTC")
    fetched = read_orders(config, entry, window, zone, now, with_details=False, currency=NO_CURRENCY)
    objection = Visibility(known_kinds(entry)).objection
    online = [order for order in fetched.orders if objection(order) in (None, OrderReason.UNKNOWN_KIND)]
    if not online:
        return ProbeResult("orders", Status.WARN, "They can be read, but no recent one came through the online store.")
    with_id = sum(order.client_id is not None for order in online) / len(online)
    with_consent = sum(order.consent is not Consent.UNKNOWN for order in online) / len(online)
    shares = (
        f"Of {counted(len(online), 'recent order')}, {with_id:.0%} carry a client ID "
        f"and {with_consent:.0%} a consent record."
    )
    if online[0].is_shopify and min(with_id, with_consent) < FEW_CLIENT_IDS:
        advice = "The theme snippet in deploy/shopify stores both, for visitors who answer the consent banner."
        return ProbeResult("orders", Status.WARN, f"{shares} {advice}")
    return ProbeResult("orders", Status.OK, shares)
