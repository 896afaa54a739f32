"""Which kinds of order may be sent, and whose."""

import re
from functools import lru_cache

from gapwatch.config.fill import Fill, Renewals
from gapwatch.fill.reasons import FillReason, Why
from gapwatch.orders.consent import country_needing_consent
from gapwatch.orders.matching.visibility import Visibility, channel_kind, payment_kind, words_of
from gapwatch.orders.order import Consent, Order, Payment

COUNTRY_CODE = re.compile("(?!ZZ)[A-Z]{2}")
REFUSALS = {Consent.DENIED: FillReason.DECLINED, Consent.UNCLEAR: FillReason.UNCLEAR_CONSENT}


def consent_refusal(order: Order, settings: Fill) -> Why | None:
    """Why the order may not be sent for want of consent. Either address is enough to need a consent record."""
    if order.consent is not Consent.UNKNOWN:
        return Why(REFUSALS[order.consent]) if order.consent in REFUSALS else None
    if country := country_needing_consent(order, settings.consent_countries):
        return Why(FillReason.NO_CONSENT, (country,))
    countries = [country.upper() for country in (order.country, order.other_country) if country]
    is_known = countries and all(map(COUNTRY_CODE.fullmatch, countries))
    return None if is_known else Why(FillReason.NO_CONSENT)


def not_a_sale(order: Order, visibility: Visibility) -> FillReason | None:
    """Why the order is never sent, whatever its kind. Money that has not come, or has gone back, is no revenue."""
    if order.is_test:
        return FillReason.TEST_ORDER
    if order.is_cancelled:
        return FillReason.CANCELLED
    if order.payment in (Payment.PENDING, Payment.FAILED) or (payment_kind(order) and visibility.of_payment(order)):
        return FillReason.UNPAID
    return FillReason.REFUNDED if order.is_fully_refunded else None


def kind_of(order: Order, settings: Fill, visibility: Visibility) -> Why | None:
    """The reason that goes with sending an order of this kind. None if no tag sees it and it is not turned on."""
    if order.is_renewal:
        return None if settings.renewals is Renewals.OFF else Why(FillReason.RENEWAL_SEPARATE_USER)
    if why := _turned_on(order.channel, order.app_name, settings.in_app_channels, settings.channels):
        return why
    if visibility.of_channel(order) or (not payment_kind(order) and visibility.of_payment(order)):
        return None
    return Why(FillReason.CHANNEL, (order.app_name or str(order.channel),)) if channel_kind(order) else Why()


@lru_cache(maxsize=256)
def _turned_on(source: str | None, app: str | None, in_app: tuple[str, ...], selected: tuple[str, ...]) -> Why | None:
    names = [name for name in (app, source) if name]
    for name in names:
        if any(f" {words_of(wanted)} " in f" {words_of(name)} " for wanted in in_app):
            return Why(FillReason.IN_APP, (name,))
    if set(map(words_of, names)) & set(map(words_of, selected)):
        return Why(FillReason.CHANNEL, (names[0],))
    return None
