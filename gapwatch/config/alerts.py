"""Where alerts go."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from gapwatch.config.section import AnyCase, OneOrMore, Secret, SecretUrl, Section
from gapwatch.core.verdict import Severity


def _mention_target(text: str) -> str:
    """The ID or keyword that a Slack mention names.

    Takes the forms that people copy from Slack too: @here, <!here>, <!subteam^S0123|@team>, <@U0123>.
    """
    match = re.fullmatch(r"<?[@!]?(?:subteam\^)?((?i:here|channel)|[SUW][A-Z0-9]{2,})(?:\|[^>]*)?>?", text)
    if not match:
        raise ValueError("must be `here`, `channel`, or an ID such as S0123ABCD: Slack cannot mention a group by name")
    return match[1].lower() if match[1].lower() in ("here", "channel") else match[1]


def _apprise_url(url: SecretStr) -> SecretStr:
    if not re.match(r"\w+://.", url.get_secret_value()):
        raise ValueError("must be an Apprise URL, such as pagerduty://… or mailtos://…")
    return url


def _sendable(headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
    values = {name: value.get_secret_value().strip() for name, value in headers.items()}
    if not all(re.fullmatch(r"[A-Za-z0-9_-]+", name) and re.fullmatch(r"[ -~]+", values[name]) for name in values):
        raise ValueError("must be `Name: value` pairs, each value one line of ASCII")
    return {name: SecretStr(value) for name, value in values.items()}


class Destination(Section):
    """The settings that every kind of alert destination has."""

    min_severity: Annotated[Severity, AnyCase] = Field(Severity.WARNING, description="`critical` leaves out warnings.")
    digest: bool = Field(True, description="`false` leaves it out of `status --send`.")

    @property
    def is_clients(self) -> bool:
        return False

    @property
    def mentions(self) -> tuple[str, ...]:
        return ()


class Slack(Destination):
    """A Slack channel, reached by a webhook or by a bot."""

    webhook_url: SecretUrl | None = Field(None, description="An incoming webhook.")
    token: Secret | None = Field(None, description="A bot token, which adds threads and charts.")
    channel: str | None = Field(None, min_length=1, description="The channel that the bot posts in: its name or ID.")
    mention: Annotated[str, AfterValidator(_mention_target)] | None = Field(
        None, description="Who to mention when there is a problem: a user group's or user's ID, `here` or `channel`."
    )
    client: bool = Field(False, description="The channel is the client's own, and gets wording fit for a client.")

    @model_validator(mode="after")
    def _one_way_to_post(self) -> Self:
        self.require_one_of("webhook_url", "token")
        if self.has("token") and not self.has("channel"):
            raise ValueError('a token needs a channel. Quote a name that starts with #, as in "#alerts"')
        return self

    @property
    def is_clients(self) -> bool:
        return self.client

    @property
    def mentions(self) -> tuple[str, ...]:
        return (self.mention,) if self.mention else ()


class Webhook(Destination):
    """A URL that receives alerts as JSON."""

    url: SecretUrl = Field(description="Receives each alert as JSON.")
    headers: Annotated[dict[str, SecretStr], AfterValidator(_sendable)] = Field(
        {}, description="Sent with each request, such as `Authorization`."
    )


class Notify(Destination):
    """A service that Apprise reaches, such as PagerDuty, Teams, Google Chat or email."""

    url: Annotated[Secret, AfterValidator(_apprise_url)] = Field(description="An Apprise URL.")
    client: bool = Field(False, description="It is the client's own, and gets wording fit for a client.")
    pager: bool = Field(
        False, description="It wakes somebody, so it gets no notes or digest. PagerDuty and its like need not say so."
    )

    @property
    def is_clients(self) -> bool:
        return self.client


class Destinations(Section):
    """A set of alert destinations. At the top level they hear of every entry, and in an entry, of that one.

    Each key is a kind of destination, and names the module in `alerts/destinations` whose `connect` gives its Sender.
    """

    slack: Annotated[tuple[Slack, ...], OneOrMore] = Field((), description="The Slack channels to tell.")
    webhook: Annotated[tuple[Webhook, ...], OneOrMore] = Field((), description="The webhooks to tell, in JSON.")
    notify: tuple[Notify, ...] = Field((), description="The other services to tell: Apprise URLs, bare or as `url`.")

    @model_validator(mode="before")
    @classmethod
    def _bare_urls(cls, raw: Any) -> Any:
        """Each URL becomes a section before its variable is read, so that an unset one does not take the others."""
        if not isinstance(raw, dict) or (given := raw.get("notify")) is None:
            return raw
        entries = given if isinstance(given, list | tuple) else [given]
        return raw | {"notify": [{"url": one} if isinstance(one, str) else one for one in entries]}

    @property
    def destinations(self) -> dict[str, tuple[Destination, ...]]:
        return {kind: getattr(self, kind) for kind in Destinations.model_fields if getattr(self, kind)}
