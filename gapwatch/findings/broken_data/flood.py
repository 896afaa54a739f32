"""A surge from one segment that does not behave like visitors: they load a page and leave, or never stop."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from gapwatch.core.breakdown import ENGAGED, EVENTS, VISITS
from gapwatch.core.measure import Grain, Measure
from gapwatch.core.tally import OTHER, Rows, Tallies, Tally
from gapwatch.detect.shares import Shares, ShareTest, losing
from gapwatch.findings.broken_data.base import BrokenData
from gapwatch.findings.broken_data.locate import reader_of
from gapwatch.findings.broken_data.period import WEB, Period
from gapwatch.findings.broken_data.signal import Reader, Signal, Stretch
from gapwatch.findings.broken_data.visits import VISITORS
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.findings.standing import NEVER, About, Problem, Required, Result

# No person sends this many events in a quarter of an hour.
TIRELESS = 300
CRAWLED = Measure("crawled", f"IF(COUNT(user_pseudo_id) > {TIRELESS}, COUNT(*), 0)", Grain.VISIT)
IDLE_TEST = ShareTest(losing(0.1), (losing(0.3), losing(0.7)), needed=16, most_cases=40)
CRAWL_TEST = ShareTest(losing(0.08), (losing(0.3),), needed=16, most_cases=5)
EVENTS_PER_CASE = 30
# The segment has this many times its usual, and this share of it is not like a visitor's.
SURGE, MOSTLY = 2.0, 0.7

DIMENSIONS = ("country", "browser")
BY_DIMENSION = {
    name: (Tally(f"by_{name}", Rows.VISITORS, by=name), Tally(f"idle_by_{name}", Rows.VISITORS, "NOT is_engaged", name))
    for name in DIMENSIONS
}
# As a standing rule: a segment's visitors act under a quarter as often as the others do, who are not too few.
ACTS_BELOW, FEWEST_VISITORS, FEWEST_ACTIVE = 0.25, 50, 30


def _idle(read: Reader) -> Shares:
    return Shares(read(VISITS) - read(ENGAGED), read(VISITS))


def _crawled(read: Reader) -> Shares:
    return Shares(read(CRAWLED.name), read(EVENTS)).scaled(1 / EVENTS_PER_CASE)


class Flood(BrokenData):
    code = test = group = "flood"
    measures = (CRAWLED,)
    tallies = (VISITORS, *(tally for pair in BY_DIMENSION.values() for tally in pair))

    def hourly(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        def on_the_web(measure: str) -> Any:
            return period.of_visits(measure)[WEB]

        yield Signal(About("idle"), IDLE_TEST, _idle(on_the_web), in_segments=_idle)
        crawled = _crawled(on_the_web)
        yield Signal(About("crawled"), CRAWL_TEST, crawled, crawled.scaled(EVENTS_PER_CASE), in_segments=_crawled)

    def examine(self, stretch: Stretch, seen: Observation) -> dict[str, Any] | None:
        if not (stretch.where and stretch.signal.in_segments):
            return None
        inside = stretch.signal.in_segments(reader_of(seen, stretch.period, list(stretch.where)))
        bad, cases = inside.bad.sum(axis=0), inside.cases.sum(axis=0)
        is_mostly_bad = bad[stretch.steps].sum() >= MOSTLY * cases[stretch.steps].sum()
        return {} if is_mostly_bad and stretch.against_usual(cases) >= SURGE else None

    def follow(self, finding: Finding, seen: Observation) -> Finding:
        """It keeps its place through a look that finds none, as a flood is always from somewhere."""
        followed = super().follow(finding, seen)
        return followed if followed.where else replace(followed, confined_to=finding.confined_to)

    def chart_title(self, finding: Finding) -> str:
        return "visits that only loaded a page" if finding.details["signal"] == "idle" else "events from crawlers"

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        visitors, suspects, can_tell = tallies.total(VISITORS), [], False
        for dimension, (of_all, of_idle) in BY_DIMENSION.items():
            counts, idle = tallies.by_label(of_all), tallies.by_label(of_idle)
            active = counts - idle
            can_tell |= len(counts) > 1 and active.total() >= FEWEST_ACTIVE
            for value, count in counts.items():
                others, others_active = counts.total() - count, active.total() - active[value]
                is_judged = value != OTHER and count >= FEWEST_VISITORS and others_active >= FEWEST_ACTIVE
                if is_judged and active[value] / count < ACTS_BELOW * others_active / others:
                    suspects.append((idle[value], dimension, value))
        count, dimension, value = max(suspects, default=(0, DIMENSIONS[0], ""))
        shown_by = BY_DIMENSION[dimension][1].of(dimension, [value] * bool(value))
        result = self.result(About("standing"), count, visitors * can_tell, (0.05, NEVER), shown_by)
        yield replace(result, where=(((dimension, value),),), examples=((value, count),)) if value else result

    def problem(self, about: About) -> Problem:
        cases, state = {
            "crawled": ("web events", f"came from visitors who sent over {TIRELESS} in a quarter of an hour"),
            "standing": ("daily web visitors", "only loaded a page, in a country or browser where almost all do"),
        }.get(about.test, ("web visits", "only loaded a page"))
        return Problem(
            title="a flood of bots",
            cases=cases,
            state=state,
            needs="active web visitors from several countries or browsers",
            effect="Users, sessions and page views are too high, and conversion rates too low.",
            cause="Most likely a scraper or a monitoring service runs the site's scripts.",
            fix="Block it at the CDN or in the tag, and leave its segment out of reports.",
            for_client="Google Analytics counted many visits that look automated, so traffic looks too high",
        )
