"""An event is sent more than once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gapwatch.core.breakdown import events_named, visits_with
from gapwatch.core.measure import Grain, Measure
from gapwatch.core.subject import PURCHASE
from gapwatch.core.tally import Rows, Tallies, Tally
from gapwatch.detect.shares import Shares, ShareTest, losing, times
from gapwatch.findings.broken_data import purchases, wording
from gapwatch.findings.broken_data.base import BrokenData
from gapwatch.findings.broken_data.period import Period
from gapwatch.findings.broken_data.signal import Reader, Signal, Stretch, about_of
from gapwatch.findings.broken_data.visits import HAS_USER, WITH_USER
from gapwatch.findings.case import Telling
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.findings.standing import NEVER, About, Grade, Problem, Required, Result

SECONDS = 2
# The web tag sends what it has every 5 seconds, so a second tag's page view comes that much later.
SAME_PAGE_SECONDS = 8
_MOMENTS = f"COUNT(DISTINCT IF(user_pseudo_id IS NULL, NULL, DIV(event_timestamp, {SECONDS}000000)))"
REPEATING = Measure("repeating", f"LEAST(COUNT(user_pseudo_id) - {_MOMENTS}, 1)", Grain.VISIT_AND_EVENT)
# Whatever the delay of the copies, a visit then has an even number.
EVEN = Measure("even", f"IF({HAS_USER}, 1 - MOD(COUNT(*), 2), 0)", Grain.VISIT_AND_EVENT)
# Capped, so that one crawler cannot raise the average.
SENT = Measure("sent", "LEAST(COUNT(user_pseudo_id), 40)", Grain.VISIT_AND_EVENT)
REPEATS_TEST = ShareTest(losing(0.08), (losing(0.35), losing(0.8)), needed=16, most_cases=6)
EVEN_TEST = ShareTest(losing(0.5), (losing(0.95),), needed=12, most_cases=15)
RATIO_TEST = ShareTest(times(1.3), (times(2),), needed=12, most_cases=150)
# Sent twice, an event also rises by this much against all the others.
RATIO_TO_THE_REST = 1.5
# The signals that see no repeat, but only too many events.
BY_THEIR_COUNT = ("pairs", "ratio")

WITH_ID = Tally("with_id", Rows.PURCHASES, "order_id IS NOT NULL")
REPEATED_IDS = Tally("repeated_ids", Rows.PURCHASES, "order_id IS NOT NULL AND times_sent > 1")
IDENTIFIED = Tally("identified", Rows.REPEATS, is_by_event=True)
IS_REPEAT = f"(seconds_since <= {SECONDS} OR (is_same_page AND seconds_since <= {SAME_PAGE_SECONDS}))"
REPEATED = Tally("repeated", Rows.REPEATS, IS_REPEAT, is_by_event=True)
# A page sends one of these for each list, banner or metric that it has.
SENT_IN_BUNCHES = ("view_item_list", "view_promotion", "user_engagement", "experiment_impression", "ad_impression")
# Any other that comes in bunches may be meant to, so only these can fail.
SENT_ONCE = ("page_view", "session_start", "view_item", "generate_lead", "sign_up")
FEWEST_EVENTS = 20


class Duplicated(BrokenData):
    code = test = "duplicated"
    measures = (*purchases.MEASURES, WITH_USER, REPEATING, EVEN, SENT)
    daily_tallies = (WITH_ID, REPEATED_IDS)
    tallies = (*daily_tallies, IDENTIFIED, REPEATED)

    def at_every_check(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        def shares(read: Reader) -> Shares:
            return _by_order(read("repeated_ids"), read("purchases") - read("no_id"))

        counted = Shares(period.measured("repeated_ids"), period.measured("purchases"))
        yield Signal(About("ids", PURCHASE), purchases.TEST, shares(period.measured), counted, in_segments=shares)

    def hourly(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        measured = [period.by_event(one.name) for one in (WITH_USER, REPEATING, EVEN, SENT)]
        assert period.seen.segments
        for event in period.event_names:
            own, again, even, events = (one[event].sum(axis=0) for one in measured)

            def per_visit(read: Reader, event: str = event) -> Shares:
                return _per_visit(read(events_named(event)), read(visits_with(event)))

            split = per_visit if period.seen.segments.breakdown.has(visits_with(event)) else None
            yield Signal(About("seconds", event), REPEATS_TEST, Shares(again, own), in_segments=split)
            counted = Shares(events, own)
            yield Signal(About("pairs", event), EVEN_TEST, Shares(even, own), counted, in_segments=split)
            yield Signal(About("ratio", event), RATIO_TEST, _per_visit(events, own), counted, in_segments=split)

    def daily(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        """A server's copy of a purchase may come too long after the browser's to share a bucket with it."""
        repeats, with_id = (period.tallied(tally)["", ""] for tally in (REPEATED_IDS, WITH_ID))
        test = replace(purchases.TEST, broken=purchases.TEST.broken[1:], tolerated=times(1.5, 0.05))
        yield Signal(About("ids_in_a_day", PURCHASE), test, _by_order(repeats, with_id), Shares(repeats, with_id))

    def examine(self, stretch: Stretch, seen: Observation) -> dict[str, Any] | None:
        about, period = stretch.signal.about, stretch.period
        if about.test in BY_THEIR_COUNT:
            sent = {event: layers.sum(axis=0) for event, layers in period.by_event(SENT.name).items()}
            own, visits = sent[about.event or ""], period.of_visits("visits").sum(axis=0)
            # If all events are doubled there is no rest, and the visits stand in.
            for rest in (sum(sent.values()) - own, visits):
                if (
                    own[stretch.steps].sum()
                    > RATIO_TO_THE_REST * stretch.usual_ratio(own, rest) * rest[stretch.steps].sum()
                ):
                    return {}
            return None
        return purchases.usual_value(stretch)

    def may_be_critical(self, finding: Finding) -> bool:
        return finding.subject.event == PURCHASE

    def facts(self, finding: Finding) -> str:
        return purchases.worth(finding, "adds")

    def figures(self, finding: Finding, telling: Telling) -> str:
        if about_of(finding).test not in BY_THEIR_COUNT:
            return super().figures(finding, telling)
        counts = f"{finding.observed:,} {telling.name(finding.subject)} {wording.span(finding, telling)}"
        usual = f"about {finding.expected:,.0f} is usual for {finding.details['cases']:,} visits"
        return f"{counts}; {usual}. {wording.where(finding)}".strip()

    def chart_title(self, finding: Finding) -> str:
        test = about_of(finding).test
        if test in BY_THEIR_COUNT:
            return finding.subject.name()
        return f"visits that repeat {finding.subject.event}" if test == "seconds" else "repeated purchases"

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        repeats, with_id = tallies.total(REPEATED_IDS), tallies.total(WITH_ID)
        yield self.result(About("ids_in_a_day", PURCHASE), repeats, with_id, (0.03, 0.15), REPEATED_IDS)

        events, repeated = tallies.by_event(IDENTIFIED), tallies.by_event(REPEATED)
        judged = [
            name for name, count in events.items() if count >= FEWEST_EVENTS and name not in ("", *SENT_IN_BUNCHES)
        ]
        sound = []
        for event in sorted(judged):
            limits = (0.15, 0.3) if event in SENT_ONCE else (0.4, NEVER)
            result = self.result(About("repeats", event), repeated[event], events[event], limits, _repeats_of([event]))
            if result.grade is Grade.PASS:
                sound.append(event)
            else:
                yield result
        if sound or not judged:
            counts = sum(repeated[event] for event in sound), sum(events[event] for event in sound)
            yield self.result(
                About("repeats" if sound == sorted(judged) else "other_repeats"),
                *counts,
                (NEVER, NEVER),
                _repeats_of(sound),
            )

    def problem(self, about: About) -> Problem:
        is_purchase = about.event == PURCHASE
        events = (
            "purchases" if is_purchase else f"{about.event or 'other' * (about.test == 'other_repeats')} events".strip()
        )
        cases, state = {
            "ids": (events, "repeated an earlier one's transaction ID"),
            "ids_in_a_day": ("purchases with an ID", "repeated one of the same day"),
            "seconds": (f"visits with {about.event}", f"sent it twice within {SECONDS} seconds"),
        }.get(about.test, (events, "came within seconds of the same event from the same visitor"))
        return Problem(
            title=f"{events} sent twice",
            cases=cases,
            state=state,
            needs="purchases with a transaction ID" if is_purchase else "events with a user_pseudo_id to judge",
            effect=(
                "Revenue in BigQuery is too high, as it is in GA4 wherever the copies differ in their user or ID."
                if is_purchase
                else "The event's count is too high, and so is every rate that is built on it."
            ),
            cause="Most likely two tags send it, such as a plugin and Tag Manager, or one trigger fires twice.",
            fix="Find both hits in Tag Assistant or the browser's network tab, and remove one.",
            for_client=f"some {events} reached Google Analytics twice",
        )


def _by_order(repeats: np.typing.NDArray[np.float64], with_id: np.typing.NDArray[np.float64]) -> Shares:
    """The orders that were sent again, of all orders."""
    orders = np.maximum(with_id - repeats, np.minimum(repeats, 1))
    return Shares(np.minimum(repeats, orders), orders)


def _per_visit(events: np.typing.NDArray[np.float64], visits: np.typing.NDArray[np.float64]) -> Shares:
    """A share whose odds are the events in a visit. A visit's events come together, so it counts as two cases."""
    return Shares(events, events + visits).scaled(2 * visits / np.maximum(events + visits, 1))


def _repeats_of(events: list[str]) -> Tally:
    return REPEATED.of("event_name", events)
