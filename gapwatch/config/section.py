"""The base of every config model, and the value types that they share."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar
from urllib.parse import urlsplit

import expandvars
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.core.time import parse_duration, parse_zone

T = TypeVar("T")
LOOPBACK_HOST = re.compile(r"localhost|127(\.\d{1,3}){3}|::1")
# How alike two keys must be, from 0 to 1, for one to be a slip for the other.
CLOSE_KEY = 0.65
NOTIFY_SERVICES = "mail|smtp|pager|teams|chat|opsgenie|discord|telegram|apprise"


@dataclass(frozen=True)
class Unusable:
    """Stands for a value whose `${VAR}` is unset or wrong, so that only the code that reads it fails."""

    cause: str


def _expand(value: Any) -> Any:
    if isinstance(value, list):
        return [_expand(item) for item in value]
    if isinstance(value, str) and "${" in value:
        return expandvars.expand(value, nounset=True, surrounded_vars_only=True, escape_char="")
    return value


class Section(BaseModel):
    """A mapping in the config. It refuses unknown keys, and reading a key whose variable is unset raises."""

    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True, hide_input_in_errors=True, defer_build=True
    )

    @classmethod
    def refuse_unknown_keys(cls, raw: dict[Any, Any], where: str = "") -> None:
        for key in raw:
            if key not in cls.model_fields:
                # A missing space after the colon turns "token:xoxb-…" into a key, secret and all.
                shown = re.sub(r"([:=]|xox[a-z]|shp[a-z]+_|^.{30}).*", r"\1…", str(key), flags=re.DOTALL)
                raise ValueError(f"{where}unknown key {shown!r}. {cls._hint_for(str(key).lower())}")

    @classmethod
    def _hint_for(cls, key: str) -> str:
        if "notify" in cls.model_fields and re.search(NOTIFY_SERVICES, key):
            return "Give that service's Apprise URL under 'notify'."
        # A key may be the start or the end of the right one, as `url` is of `webhook_url`.
        longer = [name for name in cls.model_fields if key in name.split("_")]
        if nearest := get_close_matches(key, cls.model_fields, 1, cutoff=CLOSE_KEY) or longer:
            return f"Did you mean {nearest[0]!r}?"
        return "The reference lists the keys that can go here."

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        cls.refuse_unknown_keys(raw)
        # A key with nothing after it is as good as absent.
        return {key: value for key, value in raw.items() if value is not None}

    @field_validator("*", mode="wrap")
    @classmethod
    def _variables(cls, raw: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            is_mapping = isinstance(raw, dict) and info.field_name == "headers"
            expanded = {key: _expand(value) for key, value in raw.items()} if is_mapping else _expand(raw)
        except expandvars.ExpandvarsException as error:
            return Unusable(f"{info.field_name} needs an environment variable: {error.args[0]}.")
        if expanded == raw:
            return validate(raw)
        try:
            return validate(expanded)
        except ValueError:
            variables = ", ".join(re.findall(r"\$\{(\w+)", str(raw)))
            return Unusable(f"The environment variable {variables} is empty or not a valid {info.field_name}.")

    if not TYPE_CHECKING:

        def __getattribute__(self, name):
            value = super().__getattribute__(name)
            if type(value) is Unusable:
                raise GapwatchError(value.cause, "Set it where gapwatch runs; cron does not read your shell's profile.")
            return value

    def has(self, key: str) -> bool:
        """Whether the key was given, without reading its variable."""
        return key in self.model_fields_set

    def require_one_of(self, *keys: str) -> None:
        if sum(map(self.has, keys)) != 1:
            raise ValueError(f"give exactly one of {', '.join(keys[:-1])} or {keys[-1]}")


def _as_validator(parse: Callable[[str], T]) -> Callable[[Any], T]:
    def validate(value: Any) -> T:
        try:
            return parse(str(value))
        except UsageError as error:
            raise ValueError(f"{error.cause} {error.fix}") from None

    return validate


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def is_loopback(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "http" and bool(LOOPBACK_HOST.fullmatch(parts.hostname or ""))


def _safe_url(url: str) -> str:
    if not (is_loopback(url) or (urlsplit(url).scheme == "https" and urlsplit(url).hostname)):
        raise ValueError("must be an https:// URL (http:// is allowed for loopback addresses only)")
    return url


def _filled(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]+", text):
        raise ValueError("is empty, or holds a space or a character that is not ASCII")
    return SecretStr(text)


def _dotted(*parts: str) -> AfterValidator:
    # Projects may be domain-scoped (example.com:name). The console's copy button writes project:dataset.
    pattern = re.compile(r"((?:[a-z0-9.-]+\.[a-z]+:)?[\w-]+)[.:](\w+(?:\.[\w-]+){%d})" % (len(parts) - 2))  # noqa: UP031

    def validate(text: str) -> str:
        if not (match := pattern.fullmatch(text.strip("`"))):
            raise ValueError(f"must be written as {'.'.join(parts)}")
        return ".".join(match.groups())

    return AfterValidator(validate)


def _one_name(name: str) -> str:
    if "," in name:
        raise ValueError(f"put a list in brackets: [{name}]")
    return name


EventName = Annotated[str, AfterValidator(_one_name)]
Duration = Annotated[timedelta, BeforeValidator(_as_validator(parse_duration))]
ZoneName = Annotated[str, AfterValidator(_as_validator(lambda name: str(parse_zone(name))))]
FilePath = Annotated[Path, AfterValidator(_beside_config)]
BaseUrl = Annotated[str, AfterValidator(lambda url: _safe_url(url).rstrip("/"))]
Secret = Annotated[SecretStr, AfterValidator(_filled)]
SecretUrl = Annotated[Secret, AfterValidator(lambda url: SecretStr(_safe_url(url.get_secret_value())))]
DatasetId = Annotated[str, _dotted("PROJECT", "DATASET")]
TableId = Annotated[str, _dotted("PROJECT", "DATASET", "TABLE")]
# Lets `events: purchase` stand for `events: [purchase]`.
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
