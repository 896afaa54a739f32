"""Events that are sent in debug mode."""

from collections.abc import Iterator

from gapwatch.core.tally import EVENTS, PARAMETERS, Tallies
from gapwatch.findings.standing import About, Problem, Required, Result, StandingRules

# The web's, and the apps'. GA4 goes by whether it is there: debug_mode: false is debug mode too.
KEYS = ("debug_mode", "debug_event")


class DebugTraffic(StandingRules):
    code = "debug_traffic"
    tallies = ()

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        carrying = tallies.by_label(PARAMETERS)
        events = tallies.total(EVENTS) if carrying else 0
        debugged = sum(carrying[key] for key in KEYS)
        yield self.result(About("debug_mode"), debugged, events, (0.005, 0.2), PARAMETERS.of("parameter", KEYS))

    def problem(self, about: About) -> Problem:
        return Problem(
            title="events in debug mode",
            cases="events",
            state="were sent in debug mode",
            needs="event parameters",
            effect="Tests count as real visits. If it is on for everyone, a developer filter would drop them all.",
            cause="The live tag sets debug_mode, or no filter keeps developers' traffic out.",
            fix="Remove debug_mode from the live tag. Only then turn on GA4's developer traffic filter.",
        )
