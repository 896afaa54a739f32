"""Where a buyer's identifiers may be used only with a record of consent."""

from collections.abc import Collection

from gapwatch.orders.order import Order

EEA = "AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IS IT LI LT LU LV MT NL NO PL PT RO SE SI SK"
# Åland and overseas France are in the EU under codes of their own. Gibraltar and the Crown Dependencies mirror the UK.
TERRITORIES = "AX GF GP MF MQ RE YT GG GI IM JE"
# EL and UK are not ISO codes, but are what people type for Greece and Britain.
CONSENT_COUNTRIES = frozenset(f"{EEA} GB CH {TERRITORIES} EL UK".split())


def country_needing_consent(order: Order, more: Collection[str] = ()) -> str | None:
    """The order's billing or shipping country, if it is in Europe or among `more`."""
    countries = (country.upper() for country in (order.country, order.other_country) if country)
    return next((country for country in countries if country in CONSENT_COUNTRIES or country in more), None)
