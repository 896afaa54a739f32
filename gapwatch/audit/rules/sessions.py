"""Events that have a user, but no session."""

from collections.abc import Iterator

from gapwatch.core.tally import PARAMETERS, Rows, Tallies, Tally
from gapwatch.findings.standing import About, Problem, Required, Result, StandingRules

# Without consent an event has neither, which is another rule's. An app sends some events from the background.
_IS_JUDGED = "user_pseudo_id IS NOT NULL AND IFNULL(platform, 'WEB') = 'WEB'"
JUDGED = Tally("web_with_user", Rows.EVENTS, _IS_JUDGED)
NO_SESSION = Tally("no_session", Rows.EVENTS, f"{_IS_JUDGED} AND NOT has_session", is_by_event=True)


class NoSession(StandingRules):
    code = "no_session"
    tallies = (JUDGED, NO_SESSION)

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        events = tallies.total(JUDGED) if tallies.total(PARAMETERS) else 0
        yield self.result(About("session"), tallies.by_event(NO_SESSION), events, (0.002, 0.1), NO_SESSION)

    def problem(self, about: About) -> Problem:
        return Problem(
            title="events with no session",
            cases="web events with a user",
            state="had no ga_session_id",
            needs="web events with a user and parameters",
            effect="They have no source or landing page, so reports show them as Unassigned or (not set).",
            cause="Most likely a server sends them through the Measurement Protocol without session_id.",
            fix="Pass the browser's session ID to the server, and send it with each event.",
        )
