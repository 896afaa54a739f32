"""The settings that tune the detector."""

from enum import StrEnum
from typing import Self

from pydantic import Field, model_validator

from gapwatch.config.section import Section


class Sensitivity(StrEnum):
    """How readily the detector alerts."""

    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"


class FixedRule(Section):
    """A user's own lower limit on an hour's events."""

    event: str | None = Field(None, description="The event that the rule is about; all events if left out.")
    min_per_hour: int | None = Field(None, gt=0, description="Alert when an hour has fewer.")
    min_percent_of_median: float | None = Field(
        None, gt=0, le=100, description="Alert when an hour is under this share of its 7-day median."
    )

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        self.require_one_of("min_per_hour", "min_percent_of_median")
        return self
