"""The settings that tune the detector."""

from datetime import date
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gapwatch.config.section import Section
from gapwatch.core.errors import UsageError
from gapwatch.core.subject import Subject, segment_of

LONGEST_SPECIAL_RUN_DAYS = 31


class Sensitivity(StrEnum):
    """How readily the detector alerts."""

    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"


def _known_dimensions(where: dict[str, str]) -> dict[str, str]:
    try:
        return dict(segment_of(where))
    except UsageError as error:
        raise ValueError(f"{error.cause} {error.fix}") from None


class FixedRule(Section):
    """A user's own limit on an hour's or a day's events."""

    event: str | None = Field(None, description="The event that the rule is about; all events if left out.")
    where: Annotated[dict[str, str], AfterValidator(_known_dimensions)] | None = Field(
        None,
        description="The segment that it is about, such as `{browser: Safari}`. Every check then reads that column.",
    )
    min_per_hour: int | None = Field(None, gt=0, description="Alert when an hour has fewer.")
    min_percent_of_median: float | None = Field(
        None, gt=0, le=100, description="Alert when an hour is under this share of its 7-day median."
    )
    min_per_day: int | None = Field(None, gt=0, description="Alert when the last 24 hours have fewer.")
    max_per_hour: int | None = Field(None, ge=0, description="Alert when an hour has more.")

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        self.require_one_of("min_per_hour", "min_percent_of_median", "min_per_day", "max_per_hour")
        return self

    @property
    def subject(self) -> Subject:
        return Subject(self.event, (tuple(self.where.items()),) if self.where else ())

    def __hash__(self) -> int:
        return hash((self.subject, self.min_per_hour, self.min_percent_of_median, self.min_per_day, self.max_per_hour))


def _country(text: str) -> str:
    from gapwatch.core.countries import parse_country

    try:
        return parse_country(text)
    except UsageError as error:
        raise ValueError(f"{error.cause} {error.fix}") from None


def _run_of_days(value: Any) -> tuple[date, date]:
    first, _, last = str(value).partition("..")
    try:
        days = date.fromisoformat(first.strip()), date.fromisoformat((last or first).strip())
    except ValueError:
        raise ValueError("write a day as 2026-08-03, or several as 2026-08-03..2026-08-14") from None
    # Special days are not learned, so a longer run would leave nothing to go by.
    if not 0 <= (days[1] - days[0]).days < LONGEST_SPECIAL_RUN_DAYS:
        raise ValueError(f"the last day must be from the first to {LONGEST_SPECIAL_RUN_DAYS - 1} days after it")
    return days


Country = Annotated[str, AfterValidator(_country)]
# The first day and the last.
RunOfDays = Annotated[tuple[date, date], BeforeValidator(_run_of_days)]
