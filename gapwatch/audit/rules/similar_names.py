"""Event names that differ only in letter case, separators or a plural."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from gapwatch.audit.rules.funnel import STEPS
from gapwatch.core.tally import EVENTS, Tallies
from gapwatch.findings.broken_data.renamed import spelling
from gapwatch.findings.standing import NEVER, About, Problem, Required, Result, StandingRules

# GA4's reports know these by name, so another spelling is wrong even where it is the only one.
RECOMMENDED = (*STEPS, "page_view", "add_shipping_info", "add_payment_info", "view_cart", "generate_lead", "sign_up")


class SimilarNames(StandingRules):
    code = "similar_names"
    tallies = ()

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        events, spellings = tallies.by_event(EVENTS), defaultdict(list)
        for name in dict.fromkeys([*RECOMMENDED, *sorted(events, key=lambda name: (-events[name], name))]):
            spellings[spelling(name)].append(name)
        others = Counter({name: events[name] for _, *rest in spellings.values() for name in rest})
        yield self.result(About("spelling"), others, events.total(), (0, NEVER), EVENTS.of("event_name", others))

    def problem(self, about: About) -> Problem:
        return Problem(
            title="near-duplicate event names",
            cases="events",
            state="had another spelling of a commoner or a recommended name",
            needs="events",
            effect="GA4 counts each spelling apart, so a report or a key event on one of them misses the rest.",
            cause="Two tags, or two developers, name the same action differently.",
            fix="Send one name, in lower case with underscores.",
        )
