"""What every kind of finding must say for itself. Nothing here has a default, so a kind cannot forget a part."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from gapwatch.core.measure import Measure
from gapwatch.core.series import Trace
from gapwatch.core.time import Window
from gapwatch.core.verdict import Verdict
from gapwatch.findings.case import Case, Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation

C = TypeVar("C", bound=Case)


@dataclass(frozen=True)
class Judgement:
    """Which part of GA4 has failed."""

    verdict: Verdict
    # GA4 Realtime lacks the events too.
    confirmed: bool = False
    # A guess opens an incident, but does not change the verdict of one that is open.
    is_guess: bool = False


@dataclass(frozen=True)
class FollowUp:
    """The checklist's tasks for a case that calls for no recovery of revenue."""

    first: str
    how: str
    last: str
    is_done: bool


@dataclass(frozen=True)
class Words:
    """A case in words. Sentences end in a full stop, and the parts of a first line do not."""

    # Such as "collection failure".
    kind_name: str
    # For a note on GA4's charts, such as "Data gap: purchase events".
    title: str
    # For the team: how it ended, for the first line; what has become of the data; and what to do.
    outcome: str
    data: str
    next_step: str
    # For the client: no commands, no jargon, and no claim that has not been checked.
    client_headline: str
    client_line: str
    # For the report: what happened and when, its start on the timeline if it has one, and why, as far as that is known.
    summary: str
    beginning: str | None
    cause: str
    # What became of `events_lost`, such as "lost" or "delayed". None if the kind loses no events.
    fate: str | None
    # Whether data is, or may be, gone for good.
    is_loss: bool
    # Whether an end of it is good news, and not merely the end of waiting.
    is_mended: bool
    # None if the checklist is that for recovering revenue.
    follow_up: FollowUp | None


class FindingKind(ABC):
    """A kind of finding: what it counts, when it holds and ends, its verdict, its cost and its words."""

    @property
    @abstractmethod
    def code(self) -> str:
        """Its name in the state."""

    @property
    @abstractmethod
    def test(self) -> str:
        """The name of what finds it. Kinds that share a test are stages of one trouble, as a drop may turn stale."""

    @property
    @abstractmethod
    def group(self) -> str:
        """Findings share an incident only with those of the same group."""

    @property
    @abstractmethod
    def verdict(self) -> Verdict:
        """The part of GA4 that it points to, unless `judge` finds otherwise."""

    @property
    @abstractmethod
    def measures(self) -> Sequence[Measure]:
        """What it needs added up in the export, besides what is always counted."""

    @property
    @abstractmethod
    def is_in_stream(self) -> bool:
        """Whether its subjects are series of the stream. Those stay counted, and GA4 Realtime is asked about them."""

    @abstractmethod
    def public_code(self, finding: Finding) -> str:
        """A finding's `kind` in JSON."""

    @abstractmethod
    def find(self, seen: Observation) -> Iterable[Finding]:
        """What is wrong, or has been since the last check, leaving out what `seen.earlier` has dealt with."""

    @abstractmethod
    def follow(self, finding: Finding, seen: Observation) -> Finding:
        """An open finding's latest figures. It gets an `ended_at` only if it is seen to end."""

    @abstractmethod
    def next_change(self, followed: Sequence[Finding], seen: Observation) -> datetime | None:
        """The next `until` at which a finding may appear, or one of those `followed` change. A replay skips to it."""

    @abstractmethod
    def judge(self, findings: Sequence[Finding], seen: Observation) -> Judgement:
        """The verdict on the findings of a case that this kind leads."""

    @abstractmethod
    def explanation(self, finding: Finding, told: Sequence[Finding], seen: Observation) -> Finding | None:
        """The one among those already `told` of which this is only a side effect, if there is one."""

    def has_outgrown(self, finding: Finding, told: Sequence[Finding], seen: Observation) -> bool:
        """Whether what was taken for a side effect of those `told` has turned out to be more than they can cause."""
        return False

    @abstractmethod
    def events_lost(self, findings: Sequence[Finding]) -> int:
        """What the findings of a case that this kind leads have cost."""

    @abstractmethod
    def settle(self, before: Case, case: C, seen: Observation) -> C:
        """A closed case, corrected by data that has come since. `before` is how the last check left it."""

    @abstractmethod
    def chart(self, finding: Finding, seen: Observation, window: Window) -> Trace | None:
        """The series that shows it, if there is one."""

    @abstractmethod
    def label(self, finding: Finding) -> str:
        """For a table's cell, such as "purchase -90%"."""

    @abstractmethod
    def headline(self, finding: Finding, telling: Telling) -> str:
        """What broke, and when, for a first line."""

    @abstractmethod
    def figures(self, finding: Finding, telling: Telling) -> str:
        """A sentence with observed against expected."""

    @abstractmethod
    def brief_figures(self, finding: Finding) -> str:
        """The same in a few words, for a message about many properties."""

    @abstractmethod
    def words(self, telling: Telling) -> Words:
        """The words for a case that this kind leads, whether it is open or over."""

    def finding(self, **values: Any) -> Finding:
        """A new finding of this kind."""
        return Finding(kind=self.code, test=self.test, group=self.group, **values)
