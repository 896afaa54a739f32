"""Reading the HTTP request out of a Cloud Logging entry, in any of its shapes."""

import json
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from gapwatch.core.time import YEARS, to_micros
from gapwatch.sgtm.wire import FLAG_PARAMS, NUMBER_PARAMS, TEXT_PARAMS

# A logger tag's parsed event, and the wire key of each part. A sink writes `_` for `-`.
EVENT_DATA_KEYS = {
    "event_name": "en",
    "x_ga_measurement_id": "tid",
    "client_id": "cid",
    "ga_session_id": "sid",
    "x_ga_gcs": "gcs",
    "x_ga_gcd": "gcd",
    "page_location": "dl",
    "page_referrer": "dr",
} | {name: f"ep.{name}" for name in TEXT_PARAMS + NUMBER_PARAMS + FLAG_PARAMS}
# A 404 or a timeout may be the outage itself, which loses real buyers' hits.
REFUSALS = ("400", "401", "403")
ITEM_KEYS = {
    "item_id": "id",
    "item_name": "nm",
    "item_brand": "br",
    "item_variant": "va",
    "item_category": "ca",
    "price": "pr",
    "quantity": "qt",
}


class LoggedRequest(NamedTuple):
    """One request to the tagging server, as a log entry shows it."""

    micros: int
    # Empty when the entry is about something else, or a logger tag kept only the event.
    url: str = ""
    # The server could not take the hit: it answered with a 5xx, or with Cloud Run's 429 for no free instance.
    is_failed: bool = False
    # The server, or a firewall before it, would not take the hit.
    is_refused: bool = False
    body: str | None = None
    # The one event that a logger tag ran for, as a query in the wire format.
    event: str | None = None


def request_of(entry: dict[str, Any]) -> LoggedRequest | None:
    """The request in a log entry. None if this is no log entry: every one has a time."""
    if (micros := _micros(entry.get("timestamp"))) is None:
        return None
    if logged := _logger_line(entry.get("jsonPayload") or entry.get("textPayload")):
        url, body = _text(logged.get("requesturl")), _body(logged.get("requestbody"))
        return LoggedRequest(micros, url, body=body, event=_as_query(_object(logged.get("eventdata"))))
    http = _object(entry.get("httpRequest"))
    method, url, status = http.get("requestMethod"), _text(http.get("requestUrl")), http.get("status")
    if not url:
        app_engine = _object(entry.get("protoPayload"))
        method, url, status = app_engine.get("method"), _text(app_engine.get("resource")), app_engine.get("status")
    if method == "OPTIONS":
        return LoggedRequest(micros)
    # Some tools save the status as text, or as 503.0.
    code = str(status)[:3] if isinstance(status, int | float | str) else ""
    return LoggedRequest(micros, url, is_failed=code.startswith("5") or code == "429", is_refused=code in REFUSALS)


def _micros(time: object) -> int | None:
    if isinstance(time, str):
        try:
            # The suffix is BigQuery's, in a sink's rows saved as JSON.
            time = datetime.fromisoformat(time.removesuffix(" UTC"))
        except ValueError:
            return None
    if not isinstance(time, datetime) or time.year not in YEARS:
        return None
    return to_micros(time if time.tzinfo else time.replace(tzinfo=UTC))


def _text(value: object) -> str:
    if not isinstance(value, str):
        return ""
    # JSON can spell half a character, which could not be stored.
    return value if value.isascii() else value.encode(errors="replace").decode()


def _body(value: object) -> str:
    """A request's body. Stape's Logger writes it to BigQuery as a JSON string, with its quotes and escapes."""
    while isinstance(value, str) and value.startswith('"'):
        try:
            value = json.loads(value)
        except ValueError:
            break
    return _text(value)


def _object(value: object) -> dict[str, Any]:
    """A JSON object, or the one in a line of text."""
    if isinstance(value, str):
        try:
            value = json.loads(value[value.index("{") :])
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def _logger_line(payload: object) -> dict[str, Any] | None:
    """What a logger tag printed, with its keys as a sink spells them."""
    if not payload:
        return None
    line = {key.lower().replace("_", ""): value for key, value in _object(payload).items()}
    # Other tags print their own outgoing calls in the same form.
    if line.get("type") in ("Request", "Response") or not (line.get("requesturl") or line.get("eventdata")):
        return None
    return line


def _scalars(record: dict[str, Any], wire_keys: dict[str, str]) -> dict[str, str]:
    found = {}
    for key, value in record.items():
        if (wire_key := wire_keys.get(key.replace("-", "_"))) and isinstance(value, str | int | float):
            # A sink stores every number as a float, IDs included.
            found[wire_key] = _text(str(value).removesuffix(".0") if isinstance(value, float) else str(value))
    return found


def _as_query(event: dict[str, Any]) -> str | None:
    """A logger tag's event in the wire format, so that one decoder and one allow-list serve both."""
    fields = _scalars(event, EVENT_DATA_KEYS)
    if "en" not in fields:
        return None
    items = event.get("items")
    for number, item in enumerate(items[:200] if isinstance(items, list) else (), 1):
        pieces = _scalars(_object(item), ITEM_KEYS).items()
        fields[f"pr{number}"] = "~".join(key + value.replace("~", "~~") for key, value in pieces)
    return urlencode({"v": "2"} | fields, quote_via=quote)
