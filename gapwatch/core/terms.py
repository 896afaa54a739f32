"""Pieces of GoogleSQL that several queries share, so that `check` and `audit` mean the same by them."""

import re

from gapwatch.core.breakdown import LANDING_EVENTS

# What a tag sends in place of a value that it could not find.
NO_VALUES = "('', '(not set)', 'undefined', 'null')"
# An event that takes more than loading a page.
IS_ACTION = f"event_name NOT IN {LANDING_EVENTS}"
# A site's name without its subdomains: example.com, or example.co.uk.
DOMAIN = re.compile(r"[^.]+\.(?:(?:co|com|org|net|gov|ac|edu|or|ne)\.[a-z]{2}|[^.]+)$")
# Pages to which a shop sends buyers, and from which they come back.
PAYMENT_PAGE = re.compile(
    r"(?:^|\.)(?:paypal|stripe|klarna|afterpay|clearpay|affirm|adyen|mollie|worldpay|sagepay|opayo|sofort|ideal|"
    r"braintreegateway|razorpay|payu|mercadopago|sezzle|redsys|squareup|cardinalcommerce|arcot|3dsecure|3ds|acs)\.|"
    r"^(?:pay|payments?|checkout)\.(?:google|amazon|shopify)\.|^shop\.app$"
)
# An address, with its @ plain or encoded once or twice.
EMAIL = r"[\w.+%-](?:@|%40|%2540)[a-z0-9-]+(?:(?:\.|%2e|%252e)[a-z0-9-]+)*(?:\.|%2e|%252e)[a-z]{2,}"
# These look like addresses, and are no visitor's: a picture's size, a package's version, a link to write to the site.
NOT_EMAIL = r"(?:@|%40)(?:[\d.]+x\.(?:png|jpe?g|webp|gif|avif|svg)|\d+\.\d+\.[\w.-]*)|^mailto:.*"
MASK = "[email]"


def valid_id(text: str) -> str:
    """A transaction ID, or NULL."""
    return f"IF(TRIM({text}) IN {NO_VALUES} OR {text} = '0', NULL, {text})"


def is_source(text: str) -> str:
    """Whether a traffic source says where a visit came from."""
    return f"({text} NOT IN {NO_VALUES} AND {text} != '(direct)')"


def is_false_referral(source: str, host: str) -> str:
    """Whether a traffic source is a payment page, or the site at `host` itself."""
    is_own = f"ENDS_WITH(CONCAT('.', {host}), CONCAT('.', REGEXP_EXTRACT({source}, r'({DOMAIN.pattern})')))"
    return f"IF(STRPOS({source}, '.') > 0, REGEXP_CONTAINS({source}, r'{PAYMENT_PAGE.pattern}') OR {is_own}, FALSE)"


def may_have_email(text: str) -> str:
    """A quick test that few rows pass, to spare the rest the pattern."""
    is_encoded = f"STRPOS({text}, '%40') > 0 OR STRPOS({text}, '%2540') > 0"
    return f"IF(STRPOS({text}, '%') > 0 AND ({is_encoded}), TRUE, STRPOS({text}, '@') > 0)"


def has_email(text: str) -> str:
    return f"REGEXP_CONTAINS(REGEXP_REPLACE(LOWER({text}), r'{NOT_EMAIL}', ''), r'{EMAIL}')"


def masked(text: str) -> str:
    """Text with each part between slashes that has an @ replaced whole, as an address may have any letters."""
    return f"REGEXP_REPLACE({text}, r'[^/]*(?:@|%40|%2540)[^/]*', '{MASK}')"
