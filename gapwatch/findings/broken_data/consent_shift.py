"""The share of events with no consent, or with no user_pseudo_id, jumps."""

from collections.abc import Iterator, Sequence
from typing import Any

from gapwatch.core.breakdown import EVENTS as EVENTS_OF_VISITS
from gapwatch.core.measure import Grain, Measure
from gapwatch.core.subject import Segment
from gapwatch.core.tally import EVENTS, PARAMETERS, Rows, Tallies, Tally
from gapwatch.detect.shares import Shares, ShareTest, losing
from gapwatch.findings.broken_data.base import BrokenData
from gapwatch.findings.broken_data.locate import reader_of
from gapwatch.findings.broken_data.period import APPS, WEB, Period
from gapwatch.findings.broken_data.signal import Reader, Signal, Stretch
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.findings.standing import About, Problem, Required, Result

IS_DENIED = "consent IN ('No', '0')"
UNCONSENTED = Measure("unconsented", f"COUNTIF(user_pseudo_id IS NULL OR {IS_DENIED})", Grain.VISIT)
TEST = ShareTest(losing(0.07), (losing(0.25), losing(0.9)), needed=18, most_cases=12)
# One visitor's answer goes for all of their events.
EVENTS_PER_CASE = 15
# Up to so many events may be one busy visitor's, if this share of them have the same value in each of these.
MOST_OF_ONE_VISITOR, ALIKE = 1500, 0.7
OF_A_VISITOR = ("country", "browser", "operating_system", "device_category")

NO_USER = Tally("no_user", Rows.EVENTS, "user_pseudo_id IS NULL")
ANSWERED = Tally("answered", Rows.EVENTS, "consent IN ('Yes', 'No', '1', '0')")
DENIED = Tally("denied", Rows.EVENTS, IS_DENIED)
WARN_AND_FAIL = 0.4, 0.8


class ConsentShift(BrokenData):
    code = test = "consent_shift"
    measures = (UNCONSENTED,)
    tallies = (NO_USER, ANSWERED, DENIED)

    def hourly(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        def in_segments(read: Reader) -> Shares:
            return Shares(read(UNCONSENTED.name), read(EVENTS_OF_VISITS)).scaled(1 / EVENTS_PER_CASE)

        bad, events = (period.of_visits(name) for name in (UNCONSENTED.name, EVENTS_OF_VISITS))
        for test, layer in (("web", WEB), ("apps", APPS)):
            counted = Shares(bad[layer], events[layer])
            yield Signal(About(test), TEST, counted.scaled(1 / EVENTS_PER_CASE), counted, in_segments=in_segments)

    def examine(self, stretch: Stretch, seen: Observation) -> dict[str, Any] | None:
        """Visitors with no ID cannot be counted, so it takes events from several kinds of them, or very many."""
        assert seen.segments
        bad = stretch.period.of_visits(UNCONSENTED.name)[:, stretch.steps].sum()
        present = seen.segments.breakdown.days_seen(*stretch.period.quarters)
        segments: list[Segment] = [one for one in present if len(one) == 1]
        counts = reader_of(seen, stretch.period, segments)(UNCONSENTED.name)[:, stretch.steps].sum(axis=1)
        alike = {one[0][0] for one, count in zip(segments, counts, strict=True) if count >= ALIKE * bad}
        return None if bad <= MOST_OF_ONE_VISITOR and alike.issuperset(OF_A_VISITOR) else {}

    def may_be_critical(self, finding: Finding) -> bool:
        return True

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        events, no_user, answered = (tallies.total(tally) for tally in (EVENTS, NO_USER, ANSWERED))
        # An export that was cut down to a few columns has no users either.
        is_whole = no_user < events or answered or tallies.total(PARAMETERS)
        yield self.result(About("no_user"), no_user, events if is_whole else 0, WARN_AND_FAIL, NO_USER)
        yield self.result(About("denied"), tallies.total(DENIED), events if answered else 0, WARN_AND_FAIL, DENIED)

    def problem(self, about: About) -> Problem:
        lacking = {"no_user": "user_pseudo_id", "denied": "consent"}.get(about.test, "consent or user")
        return Problem(
            title=f"events with no {lacking}",
            cases={"web": "web events", "apps": "app events"}.get(about.test, "events"),
            state="had analytics consent denied" if about.test == "denied" else f"had no {lacking}",
            needs="consent in privacy_info.analytics_storage" if about.test == "denied" else "user_pseudo_id column",
            effect="GA4's reports leave such events out or model them, so users, sessions and sales look low.",
            cause="Most likely the consent banner no longer passes the visitor's answer to the tag.",
            fix="Accept the banner in a private window, and see in Tag Assistant if analytics_storage is granted.",
            for_client="Google Analytics could not recognise many visitors, so reports look low",
        )
