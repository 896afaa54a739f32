"""Steps of the shopping funnel that are not sent."""

from collections.abc import Iterator

from gapwatch.core.tally import EVENTS, Tallies
from gapwatch.findings.standing import About, Grade, Problem, Required, Result, StandingRules

STEPS = ("view_item", "add_to_cart", "begin_checkout", "purchase")
# With this many events of another step, one that has none is not sent. For each purchase there are several checkouts.
ENOUGH, ENOUGH_FOR_A_PURCHASE = 10, 50
# Buy-now buttons skip a step, so it is short only under this share of the purchases.
SHORT_BELOW = 0.5


class FunnelHole(StandingRules):
    code = "funnel_hole"
    tallies = ()

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        events, shown_by = tallies.by_event(EVENTS), EVENTS.of("event_name", STEPS)
        examples = tuple((step, events[step]) for step in STEPS)
        grades = {step: _grade(step, events) for step in STEPS}
        holes = [step for step in STEPS if grades[step] in (Grade.FAIL, Grade.WARN)]
        for step in holes:
            about = About("short" if events[step] else "absent", step)
            yield Result(self.code, about, grades[step], 1, len(STEPS), examples, shown_by=shown_by)
        if not holes:
            is_whole = all(grade is Grade.PASS for grade in grades.values())
            grade, cases = (Grade.PASS, len(STEPS)) if is_whole else (Grade.NOT_CHECKED, 0)
            yield Result(self.code, About("steps"), grade, 0, cases, examples * is_whole, shown_by=shown_by)

    def problem(self, about: About) -> Problem:
        states = {
            "absent": f"({about.event}) had no events",
            "short": f"({about.event}) had under half as many events as purchase",
        }
        return Problem(
            title=f"a hole in the shopping funnel at {about.event}" if about.event else "holes in the shopping funnel",
            cases="steps",
            state=states.get(about.test, "had too few events"),
            needs="shopping events to judge",
            effect="Funnel reports show buyers leaving, or appearing, where they do not.",
            cause="Most likely the step was never tagged, or is sent under another name.",
            fix="Send the step under Google's recommended name, with its items.",
        )


def _grade(step: str, events: dict[str, int]) -> Grade:
    if events[step]:
        return Grade.WARN if events[step] < SHORT_BELOW * events["purchase"] >= SHORT_BELOW * ENOUGH else Grade.PASS
    later = STEPS[STEPS.index(step) + 1 :]
    if any(events[other] >= ENOUGH for other in later):
        return Grade.FAIL
    # A catalogue has products to view and no checkout, so only a cart shows that more should follow.
    is_due = max(events["add_to_cart"], events["begin_checkout"]) >= ENOUGH_FOR_A_PURCHASE
    return Grade.FAIL if is_due else Grade.NOT_CHECKED
