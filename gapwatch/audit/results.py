"""An audit of one property."""

from dataclasses import dataclass
from datetime import date, datetime

from gapwatch.findings.standing import Grade, Result


@dataclass(frozen=True)
class Audit:
    """The standing rules' results for some days, worst first. `rules.problem_of` has the words for each."""

    made_at: datetime
    first_day: date
    last_day: date
    events: int
    results: tuple[Result, ...]

    def graded(self, *grades: Grade) -> list[Result]:
        return [result for result in self.results if result.grade in grades]
