"""What a series of counts, or a finding, is about."""

from collections.abc import Mapping
from dataclasses import dataclass

from gapwatch.core.errors import UsageError
from gapwatch.core.text import joined

# Pairs of a dimension and its value, all of which hold: (("browser", "Chrome"), ("device_category", "mobile")).
Segment = tuple[tuple[str, str], ...]
DIMENSIONS = (
    "hostname",
    "browser",
    "operating_system",
    "device_category",
    "country",
    "continent",
    "platform",
    "app_version",
)
# The dimensions that are counted together, each in the order that is spoken. A country is kept with its continent.
GROUPINGS = (
    (),
    *((dimension,) for dimension in DIMENSIONS),
    ("country", "continent"),
    ("browser", "device_category"),
    ("browser", "operating_system"),
    ("hostname", "device_category"),
    ("hostname", "browser"),
    ("app_version", "platform"),
)
PURCHASE = "purchase"
WEB = "WEB"
PLATFORM_NAMES = {WEB: "web", "IOS": "iOS", "ANDROID": "Android"}


@dataclass(frozen=True)
class Subject:
    """One event or all of them, in any of some segments or everywhere."""

    event: str | None = None
    where: tuple[Segment, ...] = ()

    @classmethod
    def on_platform(cls, platform: str, event: str | None = None) -> "Subject":
        return cls(event, ((("platform", platform),),))

    @property
    def platform(self) -> str | None:
        """The platform, if the subject is confined by that and nothing else."""
        match self.where:
            case [[("platform", str(platform))]]:
                return platform
        return None

    @property
    def is_in_segment(self) -> bool:
        """Whether it is confined by more than a platform."""
        return bool(self.where) and not self.platform

    def contains(self, other: "Subject") -> bool:
        """Whether every event of `other` is also one of this subject's."""
        if self.event not in (None, other.event):
            return False
        if not (self.where and other.where):
            return not self.where
        return all(any(set(mine) <= set(theirs) for mine in self.where) for theirs in other.where)

    @property
    def place(self) -> str:
        """The segments in words, such as "iOS" or "India and Canada". Empty if it is everywhere."""
        return joined([" on ".join(_value_name(*pair) for pair in segment) for segment in self.where])

    def name(self, noun: str = "events") -> str:
        """Such as "purchase events", "iOS events" or "events from Safari"."""
        if self.platform or not self.where:
            return " ".join(filter(None, (self.place, self.event, noun)))
        return " ".join(filter(None, (self.event, noun, "from", self.place)))

    @property
    def label(self) -> str:
        """The shortest name, for a table's cell: "total", "purchase" or "iOS"."""
        return " ".join(filter(None, (self.place, self.event))) or "total"


TOTAL = Subject()


def segment_of(typed: Mapping[str, str]) -> Segment:
    """From dimensions and values as a user has typed them."""
    values = {name.strip().lower(): value.strip() for name, value in typed.items()}
    for name, value in values.items():
        if name not in DIMENSIONS:
            raise UsageError(f"There is no dimension named {name!r}.", f"Choose from {', '.join(DIMENSIONS)}.")
        if not value:
            raise UsageError(f"{name} has no value.", "Give it as an alert spells it, such as Safari for browser.")
    return tuple(
        (name, values[name].upper() if name == "platform" else values[name]) for name in DIMENSIONS if name in values
    )


def _value_name(dimension: str, value: str) -> str:
    if dimension == "app_version":
        return f"app version {value}"
    return PLATFORM_NAMES.get(value, value) if dimension == "platform" else value
