"""PagerDuty, Teams, Google Chat, email and the other services that Apprise reaches."""

import hashlib
import json
import re
from functools import partial
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType, OverflowMode

from gapwatch.alerts.destinations.sender import TIMEOUT_SECONDS, Parcel, Sender
from gapwatch.alerts.message_parts import Message, Tone
from gapwatch.config.alerts import Notify
from gapwatch.config.root import Endpoints
from gapwatch.core.errors import GapwatchError
from gapwatch.core.watchdog import within

# What the URL of each pager calls the key of a page. Most say `dedup`.
KEY_OPTIONS = ("dedup", "entity_id", "alias")
TYPES = {
    Tone.CRITICAL: NotifyType.FAILURE,
    Tone.WARNING: NotifyType.WARNING,
    Tone.GOOD: NotifyType.SUCCESS,
    Tone.NEUTRAL: NotifyType.INFO,
}
# The places at which some chat service would start a mention or a disguised link, even in plain text.
MARKUP = re.compile(r"(?<=@)(?=everyone|here|channel|all)|(?<=<)(?=[!@#]|at>|users/|http)|(?<=\])(?=\()", re.IGNORECASE)
ZERO_WIDTH_SPACE = "\u200b"


def connect(settings: Notify, _: Endpoints) -> Sender:
    url = settings.url.get_secret_value()
    options: dict[str, Any] = _load(url).template_args
    can_resolve = "action" in options and "map" in options["action"].get("values", ())
    key_option = next((name for name in KEY_OPTIONS if name in options), None)
    return Pager(url, key_option) if can_resolve and key_option else Channel(url, is_pager=settings.pager)


class Channel(Sender):
    """A service that shows each message as it comes: a chat, an inbox or a phone."""

    def __init__(self, url: str, *, is_pager: bool) -> None:
        self.address, self.is_pager = url, is_pager

    def probe(self) -> str:
        return f"It is a URL of {_load(self.address).service_name}. Only a test message shows that it works."

    def send(self, parcel: Parcel) -> str | None:
        service = _load(self.address)
        if service.overflow_mode is OverflowMode.UPSTREAM:
            service.overflow_mode = OverflowMode.SPLIT
        _notify(service, parcel.message, TYPES[parcel.message.tone])
        return None


class Pager(Channel):
    """A service on which a page is opened, and later resolved, under one key."""

    def __init__(self, url: str, key_option: str) -> None:
        super().__init__(url, is_pager=True)
        self._key_option = key_option

    def send(self, parcel: Parcel) -> str | None:
        """Returns what Apprise must remember to resolve the page. For Opsgenie and Jira, that is its ID."""
        key, types = _page(parcel)
        service = _load(f"{self.address}{'&' if '?' in self.address else '?'}action=map&{self._key_option}={key}")
        service.overflow_mode = OverflowMode.TRUNCATE
        for name, value in json.loads(parcel.thread or "{}").items():
            service.store.set(name, value)
        for notify_type in types:
            _notify(service, parcel.message, notify_type)
        remembered = {name: service.store.get(name) for name in service.store.keys()}  # noqa: SIM118 (not a dict)
        return json.dumps(remembered) if remembered else None


def _page(parcel: Parcel) -> tuple[str, list[NotifyType]]:
    """The key of the page that a parcel is about, and what to send under it. A success resolves the page."""
    if parcel.alerts:
        (alert,) = parcel.alerts
        opening = TYPES[Tone[alert.incident.severity.name]]
        # What was over before the pager heard of it is opened all the same, so that it is in the pager's history.
        types = [opening] * (alert.is_late or not alert.is_ending) + [NotifyType.SUCCESS] * alert.is_ending
        return f"gapwatch-{alert.incident.id}", types
    (notice,) = parcel.notices
    key = f"gapwatch-{hashlib.sha256(f'{notice.name} {notice.topic}'.encode()).hexdigest()[:12]}"
    if not notice.topic:
        # Nothing will follow it, as with a test, so it must not stay open.
        return key, [NotifyType.WARNING, NotifyType.SUCCESS]
    return key, [NotifyType.SUCCESS if notice.is_good_news else NotifyType.FAILURE]


def _load(url: str) -> NotifyBase:
    # No pictures from Apprise's own site, and no redirect, whose page would pass for an acceptance.
    asset = AppriseAsset(
        app_id="gapwatch",
        app_desc="gapwatch",
        image_url_mask="",
        image_url_logo="",
        image_path_mask=False,
        http_redirects=False,
        async_mode=False,
    )
    service = Apprise.instantiate(url, asset)
    if service is None:
        raise GapwatchError(
            "Apprise cannot use this URL.",
            "Compare it with the form for its service at https://appriseit.com/services/.",
        )
    # An optional service reports success when it fails.
    service.optional = False
    return service


def _notify(service: NotifyBase, message: Message, notify_type: NotifyType) -> None:
    text = MARKUP.sub(ZERO_WIDTH_SPACE, str(message))
    title, _, body = text.partition("\n")
    if service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN or not body:
        # Apprise escapes Markdown in a body, but not in a title. Lines with no blank one between would run together.
        title, body = "", text.replace("\n", "\n\n")
    send = partial(Apprise(service, service.asset).notify, body, title, notify_type, body_format=NotifyFormat.TEXT)
    try:
        result = within(2 * TIMEOUT_SECONDS, send)
    except TimeoutError:
        raise GapwatchError(f"{service.service_name} did not answer within {2 * TIMEOUT_SECONDS} s.") from None
    if not result:
        # Apprise's own words may quote the URL, so only the status is taken from them.
        status = re.search(r"error=(\d{3})\b", " ".join(entry.message for entry in result.logs()))
        what = f"answered HTTP {status[1]}" if status else "could not be reached, or refused the message"
        raise GapwatchError(f"{service.service_name} {what}.", "If this goes on, check its URL under notify.")
