"""An event stops as another name begins."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from gapwatch.core.breakdown import VISITS
from gapwatch.core.series import Floats
from gapwatch.core.tally import EVENTS, Tallies
from gapwatch.detect.shares import Shares, ShareTest, losing
from gapwatch.findings.broken_data import wording
from gapwatch.findings.broken_data.base import BrokenData
from gapwatch.findings.broken_data.period import Period
from gapwatch.findings.broken_data.signal import Signal, Stretch
from gapwatch.findings.case import Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.findings.standing import About, Grade, Problem, Required, Result

# The new name's share of the two, against their being sent side by side. Names that are alike need less evidence.
SIDE_BY_SIDE = 0.5
TESTS = {
    is_alike: ShareTest(losing(0), (losing(0.96),), needed, most_cases=20)
    for is_alike, needed in ((True, 3), (False, 9))
}
# A name is new if it had no more than a developer's tests in the first half of the history.
TESTS_BEFORE, FEWEST_VISITS, FEWEST_A_DAY = 5, 5, 3
# The old name has stopped under this share of its usual, and the new has taken its place within this factor of it.
STOPPED_BELOW, SAME_WITHIN = 0.2, 2.0
FEWEST_EVENTS_A_DAY = 10


def spelling(name: str) -> str:
    """A name without its letter case, separators and plural."""
    return re.sub(r"[\W_]", "", name.casefold()).removesuffix("s")


def are_alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, spelling(one), spelling(other)).ratio() >= 0.75


class Renamed(BrokenData):
    code = "renamed"
    test = "event_name"
    measures = tallies = ()

    def hourly(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        visits = {name: layers.sum(axis=0) for name, layers in period.by_event(VISITS).items()}
        first = int(sum(visits.values(), np.zeros(period.size)).astype(bool).argmax())
        half = (first + period.size - period.per_day) // 2
        days = (half - first) / period.per_day
        news = [name for name, own in visits.items() if own[:half].sum() <= TESTS_BEFORE <= own[half:].sum()]
        olds = [
            name for name, own in visits.items() if days >= 1 and own[:half].sum() > FEWEST_A_DAY * days + TESTS_BEFORE
        ]
        pairs = {(old, new) for old in olds if old not in period.stand_ins for new in news}
        pairs |= {(one.subject.event or "", one.renamed_to or "") for one in known}
        for old, new in sorted(pairs):
            if old in visits:
                taken = visits.get(new, np.zeros(period.size))
                shares, about = Shares(taken, taken + visits[old]), About("renamed", old, renamed_to=new)
                yield Signal(about, TESTS[are_alike(old, new)], shares, usual=SIDE_BY_SIDE)

    def examine(self, stretch: Stretch, seen: Observation) -> dict[str, Any] | None:
        about, shares, steps = stretch.signal.about, stretch.signal.judged, stretch.steps
        old: Floats = shares.cases - shares.bad
        # Against the commonest other name, which a sale or a flood of bots moves less than it does a count.
        others = {name: own.sum(axis=0) for name, own in stretch.period.by_event(VISITS).items()}
        rest = sum((own for name, own in others.items() if name not in (about.event, about.renamed_to)), 0 * old)
        due = old[: steps.start].sum() / max(rest[: steps.start].sum(), 1) * rest[steps].sum()
        taken, is_alike = shares.bad[steps].sum(), are_alike(about.event or "", about.renamed_to or "")
        spread = 2 * max(due, 1) ** 0.5
        is_as_many = due / SAME_WITHIN - spread <= taken <= due * SAME_WITHIN + spread
        if old[steps].sum() > STOPPED_BELOW * due or not (due >= 2 if is_alike else is_as_many and due >= 10):
            return None
        return {"misfit": round(abs(float(np.log(taken / due))) - 10 * is_alike, 3)}

    def find(self, seen: Observation) -> Iterable[Finding]:
        """Where several names change at once, each old one takes the new one that fits it best."""
        taken = {one.renamed_to for one in seen.going_on if one.kind == self.code}
        found: dict[str, Finding] = {}
        for finding in sorted(self.candidates(seen), key=lambda one: one.details["misfit"]):
            is_alike = finding.details["misfit"] < 0
            if finding.key not in found and (is_alike or finding.renamed_to not in taken):
                found[finding.key] = finding
                taken.add(finding.renamed_to)
        return found.values()

    def figures(self, finding: Finding, telling: Telling) -> str:
        old = finding.details["cases"] - finding.observed
        counts = f"{finding.observed:,} visits {wording.span(finding, telling)} had {finding.renamed_to}"
        return f"{counts}, which is new, and {f'only {old:,}' if old else 'none'} had {finding.subject.event}."

    def brief_figures(self, finding: Finding) -> str:
        return f"{finding.observed:,} visits with the new name."

    def chart_title(self, finding: Finding) -> str:
        return f"visits with {finding.renamed_to}"

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        days = [Tallies([day]).by_event(EVENTS) for day in tallies.days]
        events, results = tallies.by_event(EVENTS), []
        first, last = (days[0], days[-1]) if len(days) >= 3 else ({}, {})
        scale = sum(last.values()) / max(sum(first.values()), 1)
        olds = [name for name, count in first.items() if name not in last and count * scale >= FEWEST_EVENTS_A_DAY]
        for old in olds:
            news = [name for name in last if name not in first]
            as_many = [new for new in news if 1 / SAME_WITHIN <= last[new] / (first[old] * scale) <= SAME_WITHIN]
            for new in ([new for new in news if are_alike(old, new)] or as_many)[:1]:
                shown_by = EVENTS.of("event_name", [old, new])
                about, counts = About("renamed", old, renamed_to=new), (events[new], events[old] + events[new])
                results.append(self.result(about, *counts, (0, 0 if are_alike(old, new) else 2), shown_by))
        yield from results or [
            Result(
                self.code, About("renamed"), Grade.PASS if first else Grade.NOT_CHECKED, 0, len(first), shown_by=EVENTS
            )
        ]

    def problem(self, about: About) -> Problem:
        old, new = about.event, about.renamed_to
        return Problem(
            title=f"{old} renamed to {new}" if old else "renamed events",
            cases=f"{old} and {new} events" if old else "event names",
            state="had the new name" if old else "stopped as another began",
            needs="three days of events",
            effect="Key events, audiences and funnels that use the old name get nothing. The events are not lost.",
            cause="Most likely a tag or the data layer was edited.",
            fix="Send the old name again. If the new one is meant, change the reports that use the old.",
            for_client=f"{old} reached Google Analytics under another name, which reports do not count",
        )
