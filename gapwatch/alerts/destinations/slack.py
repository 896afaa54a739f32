"""Slack, through an incoming webhook or a bot token."""

import re
from collections.abc import Callable
from http.client import HTTPException
from typing import TYPE_CHECKING, Any, TypeVar

from gapwatch.alerts.destinations.sender import TIMEOUT_SECONDS, Parcel, Sender
from gapwatch.alerts.destinations.slack_layout import payload
from gapwatch.config.alerts import Slack
from gapwatch.config.root import Endpoints
from gapwatch.config.section import is_loopback
from gapwatch.core.errors import GapwatchError
from gapwatch.core.watchdog import within

if TYPE_CHECKING:
    from slack_sdk import WebClient, WebhookClient

C = TypeVar("C", "WebClient", "WebhookClient")
T = TypeVar("T")

BAD_BLOCKS = {"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "invalid_payload"}
BAD_THREAD = {
    "message_not_found",
    "thread_not_found",
    "cannot_reply_to_message",
    "restricted_action_thread_locked",
    "restricted_action_non_threadable_channel",
}
FIXES = {
    "not_in_channel": "Invite the bot to the channel.",
    "channel_not_found": "Check the channel's name, and that the app may post in it.",
    "missing_scope": "Give the Slack app the scopes chat:write and files:write.",
    **dict.fromkeys(("is_archived", "channel_is_archived"), "Unarchive the channel, or choose another."),
    **dict.fromkeys(("ratelimited", "rate_limited", "service_unavailable", "request_timeout", "fatal_error"), ""),
}


class RefusedError(GapwatchError):
    def __init__(self, status: int, answer: object) -> None:
        # Anything longer than an error word is some proxy's page, which may quote the URL.
        self.word = answer if isinstance(answer, str) and re.fullmatch(r"[a-z_]{1,50}", answer) else ""
        may_pass = status == 429 or status >= 500
        super().__init__(
            f"Slack answered {self.word if status == 200 and self.word else f'HTTP {status} {self.word}'.strip()}.",
            "" if may_pass else FIXES.get(self.word, "Check the webhook URL or token: it may have been revoked."),
        )


def connect(settings: Slack, endpoints: Endpoints) -> Sender:
    if settings.webhook_url:
        return IncomingWebhook(settings.webhook_url.get_secret_value())
    assert settings.token
    assert settings.channel
    return Bot(settings.token.get_secret_value(), settings.channel, endpoints.slack)


class IncomingWebhook(Sender):
    def __init__(self, url: str) -> None:
        self.address = url

    def send(self, parcel: Parcel) -> None:
        _post_somehow(self._post, payload(parcel))

    def _post(self, body: dict[str, Any]) -> None:
        from slack_sdk import WebhookClient

        client = _direct(WebhookClient(self.address, timeout=TIMEOUT_SECONDS, retry_handlers=[]), self.address)
        response = _ask(lambda: client.send_dict(body))
        # A wrong URL is redirected to a page of Slack's documentation, which is a 200 too.
        if response.status_code not in range(200, 300) or response.body.lstrip().startswith("<"):
            raise RefusedError(response.status_code, response.body)


class Bot(Sender):
    shows_charts = True

    def __init__(self, token: str, channel: str, endpoint: str) -> None:
        self.address = f"{token} {channel.removeprefix('#').lower()}"
        self._token, self._channel, self._endpoint = token, channel, endpoint

    def send(self, parcel: Parcel) -> str:
        body = payload(parcel) | {"channel": self._channel}
        if parcel.thread:
            # News is broadcast, as a reply alone is seen only by those who follow the thread.
            is_news = not all(alert.is_comment for alert in parcel.alerts)
            body |= {"thread_ts": parcel.thread.split()[1], "reply_broadcast": is_news}
        return _post_somehow(self._post, body)

    def probe(self) -> str:
        team = _ask(self._client().auth_test).get("team")
        return f"The token works, in {team}. Only a test message shows that the bot may post in {self._channel}."

    def send_chart(self, png: bytes, title: str, thread: str) -> None:
        channel_id, parent = thread.split()
        upload = self._client().files_upload_v2
        _ask(lambda: upload(file=png, filename="chart.png", title=title, channel=channel_id, thread_ts=parent))

    def _post(self, body: dict[str, Any]) -> str:
        response = _ask(lambda: self._client().chat_postMessage(**body))
        return f"{response['channel']} {body.get('thread_ts') or response['ts']}"

    def _client(self) -> "WebClient":
        from slack_sdk import WebClient

        client = WebClient(self._token, f"{self._endpoint}/", timeout=TIMEOUT_SECONDS, retry_handlers=[])
        return _direct(client, self._endpoint)


def _direct(client: C, url: str) -> C:
    # The SDK would send even plain HTTP for this machine through HTTPS_PROXY.
    if is_loopback(url):
        client.proxy = None
    return client


def _post_somehow(post: Callable[[dict[str, Any]], T], body: dict[str, Any]) -> T:
    """A message that Slack will never take as it is goes without its blocks, or outside its thread."""
    try:
        return post(body)
    except RefusedError as error:
        if error.word in BAD_BLOCKS and "blocks" in body:
            return _post_somehow(post, {key: value for key, value in body.items() if key != "blocks"})
        if error.word in BAD_THREAD and body.get("thread_ts"):
            return _post_somehow(post, body | {"thread_ts": None, "reply_broadcast": None})
        raise


def _ask(call: Callable[[], T]) -> T:
    """The SDK's own errors can quote the URL or the token."""
    from slack_sdk.errors import SlackApiError, SlackClientError

    try:
        return within(2 * TIMEOUT_SECONDS, call)
    except SlackApiError as error:
        if isinstance(error.response, dict):
            raise RefusedError(error.response.get("status", 500), None) from None
        raise RefusedError(error.response.status_code, error.response.get("error")) from None
    except (SlackClientError, OSError, HTTPException, ValueError):
        raise GapwatchError("Slack could not be reached, or gave no proper answer.") from None
