"""Standing rules: what is wrong with a set-up as it stands, whether or not it has changed."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from gapwatch.core.subject import Segment
from gapwatch.core.tally import OTHER, Tallies, Tally

MOST_EXAMPLES = 5
# Fewer bad cases than this are at most a warning, unless a rule allows none at all.
FEWEST_TO_FAIL = 3

# For some events, the parameters that they must carry.
Required = Mapping[str, Sequence[str]]


class Grade(StrEnum):
    """Worst first."""

    FAIL = "fail"
    WARN = "warn"
    NOT_CHECKED = "not_checked"
    PASS = "pass"


@dataclass(frozen=True)
class About:
    """Which of a kind's tests, and what it was applied to."""

    test: str
    event: str | None = None
    field: str | None = None
    renamed_to: str | None = None


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A fault in words, for an alert and for an audit alike."""

    # Such as "purchases with no value".
    title: str
    # Between them, as in "9 of 10 purchases had no value".
    cases: str
    state: str
    # Completes "The export has no …", where it could not be checked.
    needs: str
    # Sentences.
    effect: str
    cause: str
    fix: str
    # With no jargon, and no claim that has not been checked. It follows "Since 14:00, ".
    for_client: str = ""
    # Completes `for_client`, so that several fields can share one sentence.
    lacking: str = ""


@dataclass(frozen=True)
class Result:
    """One standing rule's answer: so many bad of so many cases. It holds codes and numbers, and no sentence."""

    kind: str
    about: About
    grade: Grade
    count: int = 0
    cases: int = 0
    # The commonest pages, hostnames or other values among the bad cases, with their counts.
    examples: tuple[tuple[str, int], ...] = ()
    where: tuple[Segment, ...] = ()
    # The rows that show it.
    shown_by: Tally | None = None

    @property
    def share(self) -> float | None:
        return self.count / self.cases if self.cases else None


class StandingRules(ABC):
    """The rules of one kind: what they count, their results, and their words."""

    @property
    @abstractmethod
    def code(self) -> str:
        """A result's `kind`."""

    @property
    @abstractmethod
    def tallies(self) -> Sequence[Tally]:
        """What `audit` reads, beside the events and their parameters."""

    @abstractmethod
    def audit(self, tallies: Tallies, required: Required) -> Iterable[Result]:
        """A result for each rule, including those that pass and those that lack their data."""

    @abstractmethod
    def problem(self, about: About) -> Problem: ...

    def result(
        self,
        about: About,
        bad: int | Counter[str],
        cases: int,
        limits: tuple[float, float],
        shown_by: Tally,
    ) -> Result:
        """Graded by the shares at which it warns and fails. With no cases it is not checked. `bad` may be by value."""
        by_value = +bad if isinstance(bad, Counter) else Counter({"": bad})
        count, (warn_at, fail_at) = min(by_value.total(), cases), limits
        if not cases:
            grade = Grade.NOT_CHECKED
        elif count >= max(fail_at * cases, min(FEWEST_TO_FAIL, cases) if fail_at else 1):
            grade = Grade.FAIL
        else:
            grade = Grade.WARN if count and count >= warn_at * cases else Grade.PASS
        named = sorted((one for one in by_value.items() if one[0] not in ("", OTHER)), key=lambda one: (-one[1], one))
        return Result(self.code, about, grade, count, cases, tuple(named[:MOST_EXAMPLES]), shown_by=shown_by)


# As a limit: no share is as high.
NEVER = 2.0
