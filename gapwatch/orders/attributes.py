"""The GA identifiers, consent and campaign that a theme or an app left in an order's attributes.

Visitors can write any attribute, so a value counts only if it has the right shape.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from gapwatch.orders.order import NO_ID, Campaign, Consent

DEFAULT_CONSENT_NAME = "analytics_consent"
# In lower case, with no leading underscore. `ga` is the cookie itself, as Analyzify's lists have it.
CLIENT_NAMES = ("ga_client_id", "elevar__ga", "google-clientid", "ga")
SESSION_NAMES = ("ga_session_id", "ga4session-clientid")
SESSION_COOKIE_NAME = re.compile(r"(?:elevar__)?ga_([a-z0-9]{4,16})")
ANALYZIFY_LISTS = ("azfy_cookies", "azfy_cookies_atr")
ANALYZIFY_COOKIE = re.compile(r"""\b_?(ga(?:_[A-Za-z0-9]+)?)["']? ?(?::|=>) ?["']?([\w.$%-]+)""")
CLIENT_COOKIE = re.compile(r"GA\d\.[\d-]+\.(.+)", re.ASCII)
# Two numbers and a dot, or what server-managed cookies hold.
CLIENT_ID = re.compile(r"(?=.*\d)[\w.+/=-]{3,100}", re.ASCII)
SESSION_ID = re.compile(
    r"(\d{1,13})|GS1\.[\d-]+\.(\d{1,13})(?:\..*)?|GS2\.[\d-]+\.(?:.*\$)?s(\d{1,13})(?:\$.*)?", re.ASCII
)
GRANTS = frozenset({"granted", "true", "yes", "1"})
REFUSAL = re.compile(r"den(y|ied)|declined?|reject(ed)?|refused?|revoked|withdrawn|opt(ed)?[-_ ]?out|false|no|0")
UTM_NAMES = ("utm_source", "utm_medium", "utm_campaign")
LONGEST_VALUE = 10_000


@dataclass(frozen=True, slots=True)
class Visitor:
    """What an order's attributes say of the buyer's visit."""

    client_id: str | None = None
    session_id: str | None = None
    consent: Consent = Consent.UNKNOWN
    campaign: Campaign | None = None


ANONYMOUS = Visitor()


@lru_cache(1024)
def _key(name: str) -> str:
    return name.strip().strip('"').lower().lstrip("_")


def _json(text: str) -> Any:
    try:
        return json.loads(text.replace("&quot;", '"'))
    except (ValueError, RecursionError):
        return None


def _unquoted(value: str) -> str:
    """The value without the quotes of a JSON string, which Fivetran can keep."""
    value = value.strip()
    if value.startswith('"'):
        return text if isinstance(text := _json(value), str) else value.strip('"')
    return value


class AttributeReader:
    """Finds the visit's details under the configured attribute names, and under those of common apps."""

    def __init__(
        self,
        client_names: Sequence[str] = (),
        session_names: Sequence[str] = (),
        consent_name: str = DEFAULT_CONSENT_NAME,
        measurement_id: str | None = None,
    ) -> None:
        self.client_names = (*map(_key, client_names), *CLIENT_NAMES)
        self.session_names = (*map(_key, session_names), *SESSION_NAMES)
        self.consent_name = _key(consent_name)
        self._stream = measurement_id and measurement_id.removeprefix("G-").lower()

    @property
    def column_names(self) -> dict[str, str]:
        """The attribute that each of a table's own columns stands for."""
        return {"client_id": self.client_names[0], "session_id": self.session_names[0], "consent": self.consent_name}

    def read(self, attributes: Iterable[tuple[str, str]], campaign: Campaign | None = None) -> Visitor:
        """Read one order's attributes.

        `campaign` is what the source itself knows. A buyer who declined analytics, or may have, keeps nothing else.
        """
        pairs = [(_key(name), _unquoted(value)) for name, value in attributes if len(value) <= LONGEST_VALUE]
        if not pairs:
            return Visitor(campaign=campaign) if campaign else ANONYMOUS
        values = {name: value for name, value in reversed(pairs) if value}
        for name in values.keys() & ANALYZIFY_LISTS:
            cookies = ANALYZIFY_COOKIE.findall(values[name].replace("&quot;", '"'))
            values = {cookie.lower(): value for cookie, value in cookies} | values
        elevar = _json(values["elevar_visitor_info"]) if "elevar_visitor_info" in values else None
        consents = {*self._consents(pairs), _elevar_consent(elevar)}
        for consent in (Consent.DENIED, Consent.UNCLEAR):
            if consent in consents:
                return Visitor(consent=consent)
        client_id = next(filter(None, (_client_id(values[name]) for name in self.client_names if name in values)), None)
        return Visitor(
            client_id,
            next(filter(None, map(_session_id, self._session_values(values))), None),
            Consent.GRANTED if Consent.GRANTED in consents else Consent.UNKNOWN,
            campaign or campaign_in(values) or campaign_in(elevar if isinstance(elevar, dict) else {}),
        )

    def _consents(self, pairs: Iterable[tuple[str, str]]) -> Iterator[Consent]:
        """Each consent that the attributes record.

        A refusal counts wherever it is. Analyzify says true even where nobody was asked, which proves nothing.
        """
        for name, value in pairs:
            if value and name in (self.consent_name, DEFAULT_CONSENT_NAME, "azfy_consent"):
                if value.lower() not in GRANTS:
                    yield Consent.DENIED if REFUSAL.fullmatch(value.lower()) else Consent.UNCLEAR
                elif name == self.consent_name:
                    yield Consent.GRANTED

    def _session_values(self, values: Mapping[str, str]) -> Iterator[str]:
        yield from (values[name] for name in self.session_names if name in values)
        # Each GA4 property has a session cookie of its own, and another's would name a session that never was.
        cookies = {name: value for name, value in values.items() if value.startswith("GS")}
        by_stream = {
            found[1]: value for name, value in cookies.items() if (found := SESSION_COOKIE_NAME.fullmatch(name))
        }
        if self._stream:
            yield by_stream.get(self._stream, "")
        elif len(by_stream) == 1:
            yield from by_stream.values()


def _client_id(value: str) -> str | None:
    cookie = CLIENT_COOKIE.fullmatch(value)
    client_id = cookie[1] if cookie else value
    return client_id if CLIENT_ID.fullmatch(client_id) else None


def _session_id(value: str) -> str | None:
    found = SESSION_ID.fullmatch(unquote(value[:200]))
    return found and (found[1] or found[2] or found[3])


def _elevar_consent(info: object) -> Consent | None:
    """The consent in Elevar's attribute. A default of true is the shop's choice, not the buyer's."""
    match info:
        case {"consent_v2": {"analytics_storage": {"update": bool(granted)}}}:
            return Consent.GRANTED if granted else Consent.DENIED
        case {"consent_v2": {"analytics_storage": {"default": False}}}:
            return Consent.DENIED
    return None


def campaign_in(parameters: Mapping[str, object], names: Sequence[str] = UTM_NAMES) -> Campaign | None:
    if parameters.keys().isdisjoint(names):
        return None
    values = map(parameters.get, names)
    parts = [value[:100] if isinstance(value, str) and value not in NO_ID else None for value in values]
    return Campaign(*parts) if any(parts) else None
