"""Purchases' values change scale, as when cents are sent for dollars, or are all the same."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from gapwatch.core.series import Floats
from gapwatch.core.subject import PURCHASE
from gapwatch.core.tally import OTHER, DayTallies, Rows, Tallies, Tally
from gapwatch.detect.buckets import latest, ratio
from gapwatch.detect.shares import Shares, losing, times
from gapwatch.findings.broken_data import purchases
from gapwatch.findings.broken_data.base import BrokenData
from gapwatch.findings.broken_data.period import Period
from gapwatch.findings.broken_data.purchases import HAS_VALUE, LOG_SCALE
from gapwatch.findings.broken_data.signal import Reader, Signal, Stretch
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation
from gapwatch.findings.standing import NEVER, About, Problem, Required, Result

# Values are far from usual at this many times it, or at one part in as many.
FAR = 6
# A promotion can make one price a third of all purchases, so only more than that is a fault.
SCALE_TEST = replace(purchases.TEST, tolerated=times(1.5, 0.03), broken=(losing(0.4), losing(0.95)))
SAME_TEST = replace(purchases.TEST, tolerated=losing(0.25), broken=(losing(0.97),), most_cases=1)

BY_VALUE = Tally("by_value", Rows.PURCHASES, HAS_VALUE, "CAST(ROUND(revenue, 2) AS STRING)")
# In quarters of a power of ten.
BY_SIZE = Tally("by_size", Rows.PURCHASES, HAS_VALUE, "CAST(CAST(ROUND(4 * LOG10(revenue)) AS INT64) AS STRING)")
_IS_PRICED = f"{HAS_VALUE} AND items_total > 0"
PRICED = Tally("priced", Rows.PURCHASES, _IS_PRICED)
OFF_SCALE = Tally(
    "off_scale", Rows.PURCHASES, f"{_IS_PRICED} AND revenue NOT BETWEEN items_total / 30 AND items_total * 30"
)
FEWEST_PURCHASES, FEWEST_IN_A_DAY, DAYS_APART = 10, 5, 5
STATES = {
    "higher": f"were around {FAR} times the usual value or more",
    "lower": f"were around a {FAR}th of the usual value or less",
    "same": "had the same value as the one before",
    "commonest": "had one and the same value",
    "items": "were worth over 30 times their items' prices, or under a 30th",
    "days": "were on days whose usual value was over 15 times, or under a 15th of, the first day's",
}


class ValueShift(BrokenData):
    code = test = "value_shift"
    measures = purchases.MEASURES
    tallies = (BY_VALUE, BY_SIZE, PRICED, OFF_SCALE)

    def at_every_check(self, period: Period, known: Sequence[Finding]) -> Iterator[Signal]:
        count = purchases.valued(period)
        means = _means(period.measured("log_values"), count)
        before = np.r_[np.nan, np.r_[means, np.nan][latest(count > 0)][:-1]]
        yield Signal(
            About("same", PURCHASE), SAME_TEST, Shares(count * (np.abs(means - before) < 2 / LOG_SCALE), count)
        )

        usual = _usual_scale(period, known)
        # In dollars, a surge of orders in yen is no shift.
        if usual["is_judged_in_dollars"]:
            count = count - period.measured("no_currency")
            means = _means(period.measured("log_dollars"), count)
        for test, sign in (("higher", 1), ("lower", -1)):

            def in_segments(read: Reader, sign: int = sign) -> Shares:
                count = read("purchases") - read("no_value")
                return _far(sign * (_means(read("log_values"), count) - usual["log_as_sent"]), count)

            shares = _far(sign * (means - usual["log"]), count)
            yield Signal(About(test, PURCHASE), SCALE_TEST, shares, in_segments=in_segments, details=usual)

    def examine(self, stretch: Stretch, seen: Observation) -> dict[str, Any] | None:
        if purchases.is_one_tester(stretch, seen):
            return None
        period = stretch.period
        means = _means(period.measured("log_values"), purchases.valued(period))
        typical = np.nanmedian(means[stretch.steps][stretch.signal.judged.bad[stretch.steps] > 0])
        return _usual_scale(period, ()) | stretch.signal.details | {"typical_value": round(float(10**typical), 2)}

    def may_be_critical(self, finding: Finding) -> bool:
        return True

    def facts(self, finding: Finding) -> str:
        typical, usual = finding.details["typical_value"], 10 ** finding.details["log_as_sent"]
        return f"A typical one was worth {typical:,.2f}, against {usual:,.2f} before."

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        by_value = tallies.by_label(BY_VALUE)
        valued = by_value.total() * (by_value.total() >= FEWEST_PURCHASES)
        # Sorted, so that a tie does not depend on the order of the answer's rows.
        named = Counter({value: count for value, count in sorted(by_value.items()) if value != OTHER})
        commonest = Counter(dict(named.most_common(1)))
        # A shop with one product is right to send one value, but not a placeholder.
        limits = (0.9, 0.9 if all(float(value) <= 1 for value in commonest) else NEVER)
        yield self.result(About("commonest", PURCHASE), commonest, valued, limits, BY_VALUE)
        yield self.result(
            About("items", PURCHASE), tallies.total(OFF_SCALE), tallies.total(PRICED), (0.05, 0.2), OFF_SCALE
        )

        sizes = [own for day in tallies.days if len(own := _sizes(day)) >= FEWEST_IN_A_DAY]
        shifted = sum(len(own) for own in sizes if abs(median(own) - median(sizes[0])) >= DAYS_APART)
        yield self.result(About("days", PURCHASE), shifted, sum(map(len, sizes)) * (len(sizes) > 1), (0, 0), BY_SIZE)

    def problem(self, about: About) -> Problem:
        is_constant = about.test in ("same", "commonest")
        titles = {
            "higher": "purchase values far too high",
            "lower": "purchase values far too low",
            "commonest": "purchases with one and the same value",
            "items": "purchase values unlike their items' prices",
            "days": "purchase values that changed scale",
        }
        needs = {
            "items": "purchases with a value and item prices",
            "days": f"two days with {FEWEST_IN_A_DAY} valued purchases",
        }
        return Problem(
            title=titles.get(about.test, "purchases that all have one value"),
            cases="purchases with a value",
            state=STATES.get(about.test, ""),
            needs=needs.get(about.test, f"{FEWEST_PURCHASES} purchases with a value"),
            effect="Revenue and return on ad spend are wrong, and bidding learns from them.",
            cause=(
                "Most likely the tag sends a placeholder, and not the order's total."
                if is_constant
                else "Most likely the value is sent in cents, with a thousands separator, or in another currency."
            ),
            fix="Compare a purchase's value in Tag Assistant with its order's total.",
            for_client="some purchases reached Google Analytics with values that look wrong",
        )


def _means(logs: Floats, count: Floats) -> Floats:
    """The mean log10 of the values in each step. NaN where there is none."""
    return ratio(logs / LOG_SCALE, count)


def _far(distances: Floats, count: Floats) -> Shares:
    return Shares(count * (distances > np.log10(FAR)), count)


def _usual_scale(period: Period, known: Sequence[Finding]) -> dict[str, Any]:
    """The history's middle value. During a shift it is the one from before."""
    is_history = np.arange(period.size) < period.size - period.per_day
    for finding in reversed(known):
        # A return to the old scale is no new shift, until the accepted one fills the history.
        if not finding.ended_at or (finding.new_normal and finding.ended_at > period.start):
            return {name: finding.details[name] for name in ("is_judged_in_dollars", "log", "log_as_sent")}
        is_history[period.steps(finding.started_at, finding.ended_at)] = False

    def middle(logs: str, count: Floats) -> float:
        means = _means(period.measured(logs), count)[is_history & (count > 0)]
        return round(float(np.median(means)), 3) if means.size else np.nan

    count, in_dollars = purchases.valued(period), purchases.is_in_dollars(period)
    as_sent = middle("log_values", count)
    judged = middle("log_dollars", count - period.measured("no_currency")) if in_dollars else as_sent
    return {"is_judged_in_dollars": in_dollars, "log": judged, "log_as_sent": as_sent}


def _sizes(day: DayTallies) -> list[int]:
    return [int(size) for (_, size), count in day.counts(BY_SIZE).items() for _ in range(count)]
