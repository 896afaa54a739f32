"""Visits lose their source, or are credited to a payment page or to the site itself."""

from collections.abc import Iterator, Sequence
from typing import Any

from gapwatch.core import terms
from gapwatch.core.measure import Grain, Measure
from gapwatch.core.tally import Rows, Tallies, Tally
from gapwatch.detect.shares import Shares, ShareTest, losing, times
from gapwatch.findings.broken_data.base import BrokenData
from gapwatch.findings.broken_data.period import WEB, Period
from gapwatch.findings.broken_data.signal import Reader, Signal, Stretch
from gapwatch.findings.broken_data.visits import ACTIVE, IS_ACTIVE, VISITORS
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.findings.standing import About, Problem, Required, Result

# A source comes with a session's first page. Bots have none, so only the visits that did something count.
_ARRIVES = f"{IS_ACTIVE} AND COUNTIF(event_name = 'session_start' AND IFNULL(platform, 'WEB') = 'WEB') > 0"
ARRIVED = Measure("arrived", f"IF({_ARRIVES}, 1, 0)", Grain.VISIT)
DIRECT = Measure("direct", f"IF({_ARRIVES} AND COUNTIF({terms.is_source('traffic_from')}) = 0, 1, 0)", Grain.VISIT)
_IS_REFERRED = f"COUNTIF({terms.is_false_referral('traffic_from', 'hostname')}) > 0"
REFERRED = Measure("referred", f"IF({IS_ACTIVE} AND {_IS_REFERRED}, 1, 0)", Grain.VISIT)
DIRECT_TEST = ShareTest(losing(0.2), (losing(0.6), losing(0.97)), needed=14, most_cases=25)
REFERRED_TEST = ShareTest(times(1.6, 0.002), (times(4, 0.02), times(10, 0.2)), needed=16, most_cases=40)
# Visits have only moved to direct if it has risen and the rest has fallen, unless next to nothing is left.
RISEN_ABOVE, FALLEN_BELOW, NOTHING_LEFT = 1.25, 0.75, 0.2

# `traffic_source` is the user's first source ever, so it cannot stand in.
NEEDS = "collected_traffic_source.manual_source, or source parameter, for any web visitor"
NO_SOURCE = Tally("no_source", Rows.VISITORS, "NOT has_source")
FALSE_REFERRERS = Tally("false_referrers", Rows.VISITORS, "false_referrer IS NOT NULL", "false_referrer")


class AttributionLost(BrokenData):
    code = test = "attribution_lost"
    measures = (ACTIVE, ARRIVED, DIRECT, REFERRED)
    tallies = (VISITORS, NO_SOURCE, FALSE_REFERRERS)

    def hourly(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        def on_the_web(measure: str) -> Any:
            return period.of_visits(measure)[WEB]

        def direct(read: Reader) -> Shares:
            return Shares(read(DIRECT.name), read(ARRIVED.name))

        def referred(read: Reader) -> Shares:
            return Shares(read(REFERRED.name), read(ACTIVE.name))

        yield Signal(About("direct"), DIRECT_TEST, period.where_streamed(direct(on_the_web)), in_segments=direct)
        yield Signal(About("referred"), REFERRED_TEST, referred(on_the_web), in_segments=referred)

    def examine(self, stretch: Stretch, seen: Observation) -> dict[str, Any] | None:
        shares = stretch.signal.judged
        with_source = shares.cases - shares.bad
        if stretch.signal.about.test == "referred":
            # Before the export had the column, no visit was referred.
            arrived, direct = (stretch.period.of_visits(one.name)[WEB] for one in (ARRIVED, DIRECT))
            return {} if stretch.usual_ratio(direct, arrived) < 1 or not arrived.any() else None
        usual = stretch.usual_ratio(with_source, shares.cases) * shares.cases[stretch.steps].sum()
        has_moved = (
            stretch.against_usual(shares.bad) > RISEN_ABOVE and stretch.against_usual(with_source) < FALLEN_BELOW
        )
        is_nothing_left = with_source[stretch.steps].sum() < NOTHING_LEFT * usual
        has_risen = stretch.against_usual(shares.bad) > RISEN_ABOVE or not with_source[stretch.steps].any()
        return (
            {}
            if has_moved or (is_nothing_left and has_risen and stretch.against_usual(with_source) < FALLEN_BELOW)
            else None
        )

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        visitors, direct = tallies.total(VISITORS), tallies.total(NO_SOURCE)
        # No source at all means that the export lacks the columns.
        visitors *= direct < visitors
        yield self.result(About("no_source"), direct, visitors, (0.6, 0.85), NO_SOURCE)
        referrers = tallies.by_label(FALSE_REFERRERS)
        yield self.result(About("false_referrer"), referrers, visitors, (0.005, 0.1), FALSE_REFERRERS)

    def problem(self, about: About) -> Problem:
        cases = {"direct": "new web sessions", "referred": "web visits"}.get(about.test, "daily web visitors")
        if about.test in ("referred", "false_referrer"):
            return Problem(
                title="referrals from a payment page or the site itself",
                cases=cases,
                state="were credited to a payment page or to the site itself",
                needs=NEEDS,
                effect="These referrals take the credit for sales from the campaigns that brought the buyers.",
                cause="Most likely a payment page or a domain of the site is new, or has lost its linking.",
                fix="In the data stream's tag settings, list the unwanted referrals, and configure your domains.",
                for_client="Google Analytics credited some visits to the wrong source",
            )
        return Problem(
            title="visits with no source",
            cases=cases,
            state="had no source, and count as direct",
            needs=NEEDS,
            effect="Campaigns get too little credit, and Direct too much.",
            cause="Most likely a redirect drops the query string, or the tag now fires only after the landing page.",
            fix="Open a link with utm_source, and see if the first hit's page address still has it.",
            for_client="Google Analytics could not tell where many visits came from",
        )
