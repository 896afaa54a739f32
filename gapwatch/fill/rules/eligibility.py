"""Which kinds of order may be sent, and whose."""

import re
from functools import lru_cache

from gapwatch.config.fill import Fill, Renewals
from gapwatch.fill.reasons import FillReason, Why
from gapwatch.orders.order import Consent, Order

EEA = "AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IS IT LI LT LU LV MT NL NO PL PT RO SE SI SK"
# Åland and overseas France are in the EU under codes of their own. Gibraltar and the Crown Dependencies mirror the UK.
TERRITORIES = "AX GF GP MF MQ RE YT GG GI IM JE"
# EL and UK are not ISO codes, but are what people type for Greece and Britain.
CONSENT_COUNTRIES = frozenset(f"{EEA} GB CH {TERRITORIES} EL UK".split())
COUNTRY_CODE = re.compile("(?!ZZ)[A-Z]{2}")
# Shopify's names for its own checkout; the number is the Online Store's app ID.
ORDINARY_CHANNELS = frozenset({"web", "checkout next", "online store", "580111"})


def consent_refusal(order: Order, settings: Fill) -> Why | None:
    """Why the order may not be sent for want of consent. Either address is enough to need a consent record."""
    if order.consent is not Consent.UNKNOWN:
        return Why(FillReason.DECLINED) if order.consent is Consent.DENIED else None
    countries = [country.upper() for country in (order.country, order.other_country) if country]
    for country in countries:
        if country in CONSENT_COUNTRIES or country in settings.consent_countries:
            return Why(FillReason.NO_CONSENT, (country,))
    is_known = countries and all(map(COUNTRY_CODE.fullmatch, countries))
    return None if is_known else Why(FillReason.NO_CONSENT)


def kind_of(order: Order, settings: Fill) -> Why | None:
    """The reason that goes with sending an order of this kind. None if the kind is turned off."""
    if order.is_renewal:
        return None if settings.renewals is Renewals.OFF else Why(FillReason.RENEWAL_SEPARATE_USER)
    return _channel(order.channel, order.app_name, settings.in_app_channels, settings.channels)


@lru_cache(maxsize=256)
def _channel(source: str | None, app: str | None, in_app: tuple[str, ...], selected: tuple[str, ...]) -> Why | None:
    names = [name for name in (app, source) if name]
    for name in names:
        if any(f" {_words(wanted)} " in f" {_words(name)} " for wanted in in_app):
            return Why(FillReason.IN_APP, (name,))
    if not names or _words(names[-1]) in ORDINARY_CHANNELS:
        return Why()
    if set(map(_words, names)) & set(map(_words, selected)):
        return Why(FillReason.CHANNEL, (names[0],))
    return None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))
