"""One thing that is wrong with a property."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from datetime import date
from typing import Any, Self

from gapwatch.core.subject import Segment
from gapwatch.core.verdict import Severity
from gapwatch.detect.baseline import CRITICAL_BELOW
from gapwatch.detect.deviation import Deviation


@dataclass(frozen=True, kw_only=True)
class Finding(Deviation):
    """A deviation that a kind has named. With `day`, its figures are that whole day's."""

    # Its kind's `code`, `test` and `group`.
    kind: str
    test: str
    group: str
    severity: Severity
    day: date | None = None
    # Set by a kind whose subject may change as more is seen. It then stands for the subject in the identity.
    key: str = ""
    # The segments that a finding about a whole has turned out to be confined to.
    confined_to: tuple[Segment, ...] = ()
    # The parameter or column that is broken, and the name under which an event now comes.
    field: str | None = None
    renamed_to: str | None = None
    # Facts that only its kind knows how to read. They are stored, so they are plain JSON values.
    details: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def identity(self) -> tuple[object, ...]:
        """What makes two findings the same trouble, whenever each happened."""
        return self.test, self.key or self.subject, self.day

    @property
    def where(self) -> tuple[Segment, ...]:
        """Empty if it is everywhere, or if that is not known."""
        return self.confined_to or self.subject.where

    def is_within(self, segment: Mapping[str, str]) -> bool:
        """Whether it is known to be confined to a segment, whatever the letter case."""
        continents = self.details.get("continents", {})
        wholes = ({"continent": continents.get(dict(one).get("country"), "")} | dict(one) for one in self.where)
        return bool(self.where) and all(
            whole.get(name, "").casefold() == value.casefold() for whole in wholes for name, value in segment.items()
        )

    def is_same_as(self, other: "Finding") -> bool:
        """Whether the two are the same trouble at the same time."""
        return self.identity == other.identity and self.overlaps(other)

    def with_values_of(self, other: Deviation, **changes: Any) -> Self:
        """This one, with all that it has in common with `other` taken from that."""
        shared = Finding if isinstance(other, Finding) else Deviation
        return replace(self, **{one.name: getattr(other, one.name) for one in fields(shared)} | changes)

    @property
    def episodes(self) -> tuple[Self, ...]:
        """Itself, then each relapse as if it were a finding of its own."""
        relapses = []
        for relapse in self.relapses:
            share = relapse.observed / max(relapse.expected, 1)
            severity = Severity.CRITICAL if share < CRITICAL_BELOW else Severity.WARNING
            relapses.append(replace(self, **vars(relapse), share=share, severity=severity, relapses=()))
        return self, *relapses
