"""The top level of the config file."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from gapwatch.config.alerts import Destinations
from gapwatch.config.section import BaseUrl, Duration, SecretUrl, Section
from gapwatch.config.watched import Property, Watched, WatchedTable
from gapwatch.core.errors import UsageError
from gapwatch.core.time import MINUTE

W = TypeVar("W", bound=Watched)
NO_STATE = ":memory:"


class Endpoints(Section):
    """The base URL of each outside service."""

    bigquery: BaseUrl = Field("https://bigquery.googleapis.com", description="BigQuery.")
    analytics_data: BaseUrl = Field("https://analyticsdata.googleapis.com", description="GA4's Data and Realtime APIs.")
    analytics_admin: BaseUrl = Field("https://analyticsadmin.googleapis.com", description="GA4's Admin API.")
    logging: BaseUrl = Field("https://logging.googleapis.com", description="Cloud Logging.")
    storage: BaseUrl = Field("https://storage.googleapis.com", description="Cloud Storage.")
    measurement_protocol: BaseUrl = Field(
        "https://www.google-analytics.com", description="In the EU, `https://region1.google-analytics.com`."
    )
    shopify: BaseUrl | None = Field(None, description="In place of the shop's own address.")
    slack: BaseUrl = Field("https://slack.com/api", description="Slack's Web API, for a bot token.")
    status_feed: BaseUrl = Field(
        "https://ads.google.com/status/publisher", description="The folder of Google's `incidents.json`."
    )


def _state_location(state: str, info: ValidationInfo) -> str:
    if state.startswith("gs://"):
        return state
    if "://" in state or not state:
        raise ValueError("must be a file's path, or gs://bucket/prefix")
    return str((info.context or {}).get("folder", Path()) / Path(state).expanduser())


class Config(Destinations):
    """The whole config file."""

    state: Annotated[str, AfterValidator(_state_location)] = Field(
        "gapwatch.db", validate_default=True, description="A SQLite file, or `gs://bucket/prefix`."
    )
    heartbeat_url: SecretUrl | None = Field(None, description="Told of each `check`'s success or failure.")
    remind_after: Duration | None = Field(None, description="Repeat an open CRITICAL incident this often.")
    deadline: Duration = Field(2 * MINUTE, description="A property not checked by then is `unknown`.")
    defaults: dict[str, Any] = Field({}, repr=False, description="Any property key; a property's own value wins.")
    properties: tuple[Property, ...] = Field((), description="The GA4 properties.")
    tables: tuple[WatchedTable, ...] = Field((), description="Any other tables that should keep filling.")
    endpoints: Endpoints = Field(default_factory=Endpoints, description="Base URLs of the services.")

    @model_validator(mode="before")
    @classmethod
    def _apply_defaults(cls, raw: Any) -> Any:
        if not isinstance(raw, dict) or not isinstance(defaults := raw.get("defaults"), dict):
            return raw
        Property.refuse_unknown_keys(defaults, "defaults: ")
        merged = dict(raw)
        for key, model in (("properties", Property), ("tables", WatchedTable)):
            if isinstance(entries := raw.get(key), list):
                shared = {name: value for name, value in defaults.items() if name in model.model_fields}
                if model is WatchedTable:
                    shared.pop("rules", None)
                merged[key] = [shared | entry if isinstance(entry, dict) else entry for entry in entries]
        return merged

    @model_validator(mode="after")
    def _unique_names(self) -> Self:
        if not self.watched:
            raise ValueError("there is nothing to watch. Add an entry under properties, or run `gapwatch init`")
        name, uses = Counter(entry.name for entry in self.watched).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"the name {name!r} is used {uses} times. Give each entry its own")
        return self

    def without_state(self) -> Self:
        """A copy that keeps no state, for a run with no config file, which must leave nothing behind."""
        return self.model_copy(update={"state": NO_STATE})

    @property
    def watched(self) -> tuple[Property | WatchedTable, ...]:
        return self.properties + self.tables


def select(entries: Sequence[W], names: Sequence[str] | None) -> list[W]:
    """The entries with these names, or all of them when no name is given."""
    by_name = {entry.name: entry for entry in entries}
    for name in names or ():
        if name not in by_name:
            nearest = get_close_matches(name, by_name, 1, cutoff=0)
            raise UsageError(
                f"The config has nothing named {name!r} for this command.",
                f"Did you mean {nearest[0]!r}?" if nearest else "Add it under properties.",
            )
    return [by_name[name] for name in dict.fromkeys(names)] if names else list(entries)


def select_one(entries: Sequence[W], name: str | None) -> W:
    """The entry with this name, which may be left out when there is only one."""
    chosen = select(entries, [name] if name else None)
    if len(chosen) != 1:
        examples = f", such as {' or '.join(repr(one.name) for one in chosen[:5])}" if chosen else " from the config"
        raise UsageError(f"The config has {len(chosen)} entries for this command.", f"Name one{examples}.")
    return chosen[0]
