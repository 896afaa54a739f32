"""The `/g/collect` wire format. URLs can hold a buyer's email and address, so only the keys listed here are read."""

import re
from base64 import urlsafe_b64decode
from decimal import Decimal
from functools import lru_cache
from urllib.parse import unquote, unquote_plus

from gapwatch.orders.order import Campaign, Consent, Item, amount_of
from gapwatch.sgtm.event import Junk, LoggedEvent

TEXT_PARAMS = (
    "transaction_id",
    "currency",
    "coupon",
    "affiliation",
    "payment_type",
    "shipping_tier",
    "item_list_id",
    "item_list_name",
)
NUMBER_PARAMS = ("value", "tax", "shipping", "percent_scrolled")
# These mark a developer's or the staff's hit, and are not kept.
FLAG_PARAMS = ("debug_mode", "traffic_type")
# The page's title is left out, as a thank-you page has the buyer's name in it; and `uid`, as it is often an email.
PAGE_KEYS = {"dl": "page_location", "dr": "page_referrer"}
ALLOWED = re.compile(
    r"&(v|tid|cid|sid|gc[sd]|en|c[usmn]|d[lr]|tt|_dbg|pr\d{1,3}|"
    rf"epn?\.(?:{'|'.join(TEXT_PARAMS + NUMBER_PARAMS + FLAG_PARAMS)}))=([^&]*)"
)
# Some loaders hide the whole path and query as the base64 value of a random parameter.
DISGUISED = re.compile(r"=([\w%+/-]{24,})", re.ASCII)
UTM = re.compile(r"[?&]utm_(source|medium|campaign)=([^&]*)")
QUERY_START = re.compile(r"%3[Ff]|%23|[?#]")
ITEM_FIELD = re.compile(r"(?:[^~]+|~~)++")
LARGEST_NUMBER = 10**15
LONGEST_TEXT = 1000
LONGEST_ITEM = 8000
MOST_EVENTS_IN_A_BODY = 100
# A site may name any kind of traffic, its visitors' too.
STAFF_TRAFFIC = re.compile("internal|intern$|develop|staff|employee|office|test|debug", re.IGNORECASE)
# Letters of `gcd`. Others occur, and prove nothing.
DETAILED_CONSENT = dict.fromkeys("pqmu", Consent.DENIED) | dict.fromkeys("trnv", Consent.GRANTED)
SIMPLE_CONSENT = {"0": Consent.DENIED, "1": Consent.GRANTED}

# Allow-listed keys, with their values still URL-encoded.
Fields = dict[str, str]


def _fields(query: str) -> Fields:
    return dict(ALLOWED.findall("&" + query))


def _is_hit(fields: Fields) -> bool:
    return fields.get("v") == "2" and "tid" in fields


def find_hit(url: str) -> tuple[str, Fields] | None:
    """The query and fields of the GA4 hit in this URL. Paths vary, so a hit is known by its `v` and `tid`."""
    query = url.partition("?")[2]
    if _is_hit(fields := _fields(query)):
        return query, fields
    for value in DISGUISED.findall(query):
        try:
            revealed = urlsafe_b64decode(unquote(value) + "==").decode().partition("?")[2]
        except ValueError:
            continue
        if _is_hit(fields := _fields(revealed)):
            return revealed, fields
    return None


def split_events(shared: Fields, body: str | None) -> list[Fields]:
    """The fields of each event in a hit.

    Each line of a body is an event, and overrides the query. None are found if the log left out the body.
    """
    if not body:
        return [shared] if shared.get("en") else []
    lines = filter(None, map(str.strip, body.split("\n", MOST_EVENTS_IN_A_BODY)[:MOST_EVENTS_IN_A_BODY]))
    return [fields for line in lines if (fields := shared | _fields(line)).get("en")]


def decode(fields: Fields, micros: int, key: int, *, is_refused: bool = False) -> LoggedEvent:
    params: dict[str, str | Decimal] = {}
    items = []
    for name, raw in fields.items():
        if name in PAGE_KEYS:
            params[PAGE_KEYS[name]] = _page(raw)
        elif name[:2] == "pr":
            items.append(_item(raw[:LONGEST_ITEM]))
        elif name[:2] == "ep" and not name.endswith(FLAG_PARAMS):
            # The prefix follows the JavaScript type, which shops get wrong both ways.
            param = name.partition(".")[2]
            if (value := _number(_text(raw)) if param in NUMBER_PARAMS else _text(raw)) is not None:
                params[param] = value
    if currency := fields.get("cu"):
        params["currency"] = _text(currency)
    name, consent = _text(fields["en"]), _consent(fields)
    junk = Junk.REFUSED if is_refused else _junk(fields)
    if consent is Consent.DENIED:
        return LoggedEvent(micros, name, key, consent, None, None, None, params, tuple(items), junk)
    client_id, session_id = _text(fields.get("cid", "")) or None, _text(fields.get("sid", "")) or None
    return LoggedEvent(micros, name, key, consent, client_id, session_id, _campaign(fields), params, tuple(items), junk)


def _junk(fields: Fields) -> Junk | None:
    # Some sites send debug_mode=false with every visitor's hits.
    debug = fields.get("ep.debug_mode") or fields.get("epn.debug_mode") or fields.get("_dbg")
    if debug and debug.lower() not in ("false", "0", "undefined", "null"):
        return Junk.DEBUG
    traffic_type = fields.get("tt") or fields.get("ep.traffic_type")
    return Junk.INTERNAL if traffic_type and STAFF_TRAFFIC.search(traffic_type) else None


def _text(raw: str) -> str:
    return (unquote_plus(raw) if "%" in raw or "+" in raw else raw).strip()[:LONGEST_TEXT]


@lru_cache(maxsize=4096)
def _number(text: str) -> Decimal | None:
    number = amount_of(text)
    return number if number is not None and abs(number) < LARGEST_NUMBER else None


def _consent(fields: Fields) -> Consent:
    simple = SIMPLE_CONSENT.get(fields.get("gcs", "")[3:4])
    return simple or DETAILED_CONSENT.get(fields.get("gcd", "")[4:5], Consent.UNKNOWN)


def _page(raw: str) -> str:
    """The address without its query and fragment, where forms and email links leave personal details."""
    return _unquoted_page(QUERY_START.split(raw, maxsplit=1)[0][: 3 * LONGEST_TEXT])


_unquoted_page = lru_cache(maxsize=4096)(_text)


def may_show_campaign(fields: Fields) -> bool:
    return "cs" in fields or "utm_" in fields.get("dl", "")


def _campaign(fields: Fields) -> Campaign | None:
    """The campaign that the tag was told of, else the one in the page's UTM parameters."""
    if not may_show_campaign(fields):
        return None
    if "cs" in fields:
        return Campaign(*(_text(fields.get(key, "")) or None for key in ("cs", "cm", "cn")))
    return _campaign_in(tuple(UTM.findall(unquote(fields["dl"]).partition("#")[0])))


@lru_cache(maxsize=1024)
def _campaign_in(pairs: tuple[tuple[str, str], ...]) -> Campaign | None:
    """The campaign in these UTM parameters. Cached, so that its many sessions share one object."""
    utm = dict(pairs)
    parts = [_text(utm.get(name, "")) or None for name in ("source", "medium", "campaign")]
    return Campaign(*parts) if any(parts) else None


@lru_cache(maxsize=4096)
def _item(raw: str) -> Item:
    """Decode one item.

    Pieces are split at `~`, each a two-character key and its value. `~~` is a literal tilde.
    """
    pieces = {piece[:2]: piece[2:LONGEST_TEXT].replace("~~", "~") for piece in ITEM_FIELD.findall(unquote_plus(raw))}
    quantity = _number(pieces.get("qt", ""))
    return Item(
        id=pieces.get("id"),
        name=pieces.get("nm"),
        quantity=1 if quantity is None else int(quantity),
        price=_number(pieces.get("pr", "")),
        variant=pieces.get("va"),
        brand=pieces.get("br"),
        category=pieces.get("ca"),
    )
