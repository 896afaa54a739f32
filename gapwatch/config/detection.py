"""The settings that tune the detector."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from gapwatch.config.section import Section
from gapwatch.core.errors import UsageError
from gapwatch.core.subject import Subject, segment_of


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
    """A user's own lower limit on an hour's events."""

    event: str | None = Field(None, description="The event that the rule is about; all events if left out.")
    where: Annotated[dict[str, str], AfterValidator(_known_dimensions)] | None = Field(
        None,
        description="The segment that it is about, such as `{browser: Safari}`. Every check then reads that column.",
    )
    min_per_hour: int | None = Field(None, gt=0, description="Alert when an hour has fewer.")
    min_percent_of_median: float | None = Field(
        None, gt=0, le=100, description="Alert when an hour is under this share of its 7-day median."
    )

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        self.require_one_of("min_per_hour", "min_percent_of_median")
        return self

    @property
    def subject(self) -> Subject:
        return Subject(self.event, (tuple(self.where.items()),) if self.where else ())

    def __hash__(self) -> int:
        return hash((self.subject, self.min_per_hour, self.min_percent_of_median))
