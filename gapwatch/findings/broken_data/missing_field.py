"""Purchases lose their value, ID, currency or items; or any event loses a parameter."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gapwatch.core.subject import PURCHASE
from gapwatch.core.tally import EVENTS, OTHER, PARAMETERS, Rows, Tallies, Tally
from gapwatch.detect.shares import Shares, ShareTest, losing
from gapwatch.findings.broken_data import purchases
from gapwatch.findings.broken_data.base import BrokenData
from gapwatch.findings.broken_data.period import Period
from gapwatch.findings.broken_data.signal import Reader, Signal, Stretch, about_of
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.findings.standing import About, Problem, Required, Result

MEASURE_OF = {"value": "no_value", "transaction_id": "no_id", "currency": "no_currency", "items": "no_items"}
LACKING = {
    field: Tally(f"no_{field}", Rows.PURCHASES, where)
    for field, where in {
        "value": f"NOT {purchases.HAS_VALUE}",
        "transaction_id": "order_id IS NULL",
        "currency": f"{purchases.HAS_VALUE} AND NOT REGEXP_CONTAINS(IFNULL(currency, ''), r'^[A-Za-z]{{3}}$')",
        "items": f"NOT {purchases.HAS_ITEMS} AND items_total IS NULL",
    }.items()
}
# Items are no parameter, but are judged as one.
ITEMS = Tally("items", Rows.EVENTS, purchases.HAS_ITEMS, "'items'", is_by_event=True)
WARN_AND_FAIL = 0.02, 0.2
PARAMETER_TEST = ShareTest(losing(0.12), (losing(0.6), losing(0.97)), needed=11, most_cases=2)
# An event has always had a parameter if this share of it did, on the period's first days.
ALWAYS, FIRST_DAYS = 0.9, 3
# GA4 sets these itself, and they come and go with consent, campaigns and its own releases.
NOT_THE_TAGS = re.compile(
    r"(ga|batch|firebase|engaged|engagement|debug|campaign|gtm)(_.*)?|_.*|session_engaged|entrances|ignore_referrer|"
    r"page_referrer|source|medium|term|content|[gd]clid|gclsrc|gad_.*|srsltid|traffic_type"
)
EFFECTS = {
    "value": "Revenue and return on ad spend are too low, and bidding learns from them.",
    "transaction_id": "GA4 cannot drop repeated purchases, and orders cannot be matched to them.",
    "currency": "GA4 cannot convert these values, so revenue is too low or in the wrong currency.",
    "items": "Product reports lack these sales.",
}
NAMES = {"transaction_id": "transaction ID"}


class MissingField(BrokenData):
    code = test = "missing_field"
    measures = purchases.MEASURES
    daily_tallies = (ITEMS,)
    tallies = (ITEMS, purchases.ALL, *LACKING.values())

    def at_every_check(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        for field, measure in MEASURE_OF.items():

            def shares(read: Reader, measure: str = measure) -> Shares:
                return Shares(read(measure), read("purchases") - read("no_value") * (measure == "no_currency"))

            whole = period.where_streamed(shares(period.measured)) if field == "currency" else shares(period.measured)
            yield Signal(About("ecommerce", PURCHASE, field), purchases.TEST, whole, in_segments=shares)

    def daily(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        events, carrying = period.tallied(EVENTS), period.tallied(PARAMETERS)
        carrying.update(period.tallied(ITEMS))
        required = set(_required_pairs(period.seen.required))
        followed = {(one.subject.event or "", one.field or "") for one in known if about_of(one).test == "parameter"}
        early = slice(
            FIRST_DAYS * period.per_day + int(sum(events.values(), np.zeros(period.size)).astype(bool).argmax())
        )
        learned = {
            (event, key)
            for (event, key), counts in carrying.items()
            if counts[early].sum() >= ALWAYS * events[event, ""][early].sum() > 0
            if not (NOT_THE_TAGS.fullmatch(key) or _is_in_ecommerce(event, key))
        }
        # Where the read left out the rarest parameters, these only seem to be gone.
        is_complete = np.repeat(~carrying["", OTHER].reshape(period.days, -1).any(axis=1), period.per_day)
        for event, key in sorted(required | learned | followed):
            cases = events[event, ""] * (is_complete | (carrying[event, key] > 0))
            shares = Shares(np.maximum(cases - carrying[event, key], 0), cases)
            usual = 0.0 if (event, key) in required else None
            yield Signal(About("parameter", event, key), PARAMETER_TEST, shares, usual=usual)

    def examine(self, stretch: Stretch, seen: Observation) -> dict[str, Any] | None:
        return None if purchases.is_one_tester(stretch, seen) else purchases.usual_value(stretch)

    def may_be_critical(self, finding: Finding) -> bool:
        return about_of(finding).test == "ecommerce" and finding.field in ("value", "currency")

    def facts(self, finding: Finding) -> str:
        return purchases.worth(finding, "hides") if finding.field in ("value", "currency") else ""

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        lacking = {field: tallies.total(tally) for field, tally in LACKING.items()}
        events, carrying = tallies.by_event(EVENTS), tallies.counts(PARAMETERS)
        with_items = tallies.counts(ITEMS)
        has_parameters = any(event == PURCHASE for event, _ in carrying)
        # An export that was cut down to a few columns has none of these.
        count = tallies.total(purchases.ALL)
        count *= has_parameters or min(lacking["value"], lacking["transaction_id"], lacking["items"]) < count
        for field, tally in LACKING.items():
            cases = (count - lacking["value"]) * has_parameters if field == "currency" else count
            yield self.result(About("ecommerce", PURCHASE, field), lacking[field], cases, WARN_AND_FAIL, tally)
        for event, key in _required_pairs(required):
            if event == PURCHASE and key in LACKING:
                continue
            where = f"NOT {purchases.HAS_ITEMS}" if key == "items" else "NOT has_parameter"
            shown_by = Tally("lacking", Rows.EVENTS, where, parameter=key).of("event_name", [event])
            bad = max(events[event] - (with_items if key == "items" else carrying)[event, key], 0)
            yield self.result(About("parameter", event, key), bad, events[event] * bool(carrying), (0, 0.05), shown_by)

    def problem(self, about: About) -> Problem:
        field = about.field or ""
        name, is_money = NAMES.get(field, field), about.event == PURCHASE and field in EFFECTS
        cases = "purchases" if about.event == PURCHASE else f"{about.event} events"
        return Problem(
            title=f"{cases} with no {name}",
            cases=cases,
            state=f"had no {name}",
            needs="purchases with a value and parameters" if is_money and field == "currency" else f"{cases} to judge",
            effect=EFFECTS[field] if is_money else "Reports and audiences that use the parameter leave these out.",
            cause="Most likely the page's data layer has changed, or the tag fires before it is filled.",
            fix=f"Trigger the {about.event} event in Tag Assistant, and see which variable is empty.",
            for_client=f"some {cases} reached Google Analytics without their",
            lacking=name,
        )


def _is_in_ecommerce(event: str, key: str) -> bool:
    """These are judged at every check. A currency is too, but GA4 may fill one in that the tag did not send."""
    return event == PURCHASE and key in ("value", "transaction_id", "items")


def _required_pairs(required: Required) -> list[tuple[str, str]]:
    return list(dict.fromkeys((event, key) for event, keys in required.items() for key in keys))
