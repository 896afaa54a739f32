"""Real visitors go missing during a flood of bots, which keeps the total up."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gapwatch.core.breakdown import ENGAGED
from gapwatch.detect.segments.usual import QUARTERS, around
from gapwatch.detect.shares import Shares, ShareTest, losing
from gapwatch.findings.broken_data.flood import Flood
from gapwatch.findings.broken_data.period import WEB, Period
from gapwatch.findings.broken_data.shortfall import Shortfall
from gapwatch.findings.broken_data.signal import Signal, Stretch
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.findings.standing import About, Problem

# The share of a poor day's active visits that is missing. Some always is, by chance.
USUALLY_MISSING = 0.1
TEST = ShareTest(losing(0.25), (losing(0.75),), needed=14, most_cases=10)
FEWEST_DAYS = 7


class LossUnderFlood(Shortfall):
    code = test = group = "loss_under_flood"
    measures = ()

    def hourly(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        followed = [one for one in known if not one.ended_at]
        starts = [one.started_at for one in (*period.seen.going_on, *followed) if one.kind in (Flood.code, self.code)]
        if not starts:
            return
        active = period.of_visits(ENGAGED)[WEB]
        days = active.reshape(period.days, -1, QUARTERS).mean(axis=-1)[:-1]
        days = days[days.any(axis=1)]
        if not followed and len(days) < FEWEST_DAYS:
            return
        # A poor day's, so that a weekend is no loss.
        by_hour = (
            followed[0].details["by_hour"]
            if followed
            else (around(np.quantile(days, 0.2, axis=0)) / 2).round(2).tolist()
        )
        due = np.array(by_hour)[period.hours] * (np.arange(period.size) >= period.step_of(min(starts)))
        judged, counted = Shares(np.maximum(due - active, 0), due), Shares(active, due)
        details = {"by_hour": by_hour, "usual_ratio": 1}
        yield Signal(About("active"), TEST, judged, counted, usual=USUALLY_MISSING, details=details)

    def examine(self, stretch: Stretch, seen: Observation) -> dict[str, Any] | None:
        is_told = any(one.group == "missing_events" and not one.subject.event for one in seen.going_on)
        return None if is_told or any(not one.subject.event for one in seen.drops) else {}

    def may_be_critical(self, finding: Finding) -> bool:
        return True

    def name(self, finding: Finding) -> str:
        return "visits by real people"

    def problem(self, about: About) -> Problem:
        return Problem(
            title="real visits missing",
            cases="",
            state="",
            needs="",
            effect="Events are being lost, or there are fewer visitors. A flood of bots keeps the total up.",
            cause="The bots may be slowing the site, or a rule against them may be blocking people.",
            fix="Check the site, then the latest tag, firewall or code change.",
            for_client="Google Analytics recorded far fewer visits by real people than usual",
        )
