"""What is counted of purchases. `ecommerce` is NULL on most rows, so all of it is read at every check."""

import numpy as np

from gapwatch.core import terms
from gapwatch.core.breakdown import EVERYTHING, QUARTER
from gapwatch.core.measure import Grain, Measure
from gapwatch.core.series import BUCKET, Floats
from gapwatch.core.tally import Rows, Tally
from gapwatch.detect.shares import ShareTest, losing, times
from gapwatch.findings.broken_data.locate import reader_of
from gapwatch.findings.broken_data.period import Pace, Period
from gapwatch.findings.broken_data.signal import Stretch
from gapwatch.findings.broken_data.visits import HAS_USER
from gapwatch.findings.finding import Finding
from gapwatch.findings.observation import Observation

IS_PURCHASE = "event_name = 'purchase'"
HAS_VALUE = "IFNULL(revenue BETWEEN 0.000001 AND 1e12, FALSE)"
# GA4 converts a value to dollars only if it knows the currency.
HAS_DOLLARS = "IFNULL(revenue_in_usd BETWEEN 0.000001 AND 1e12, FALSE)"
HAS_ITEMS = "COALESCE(item_count, item_quantity, 0) > 0"
ORDER_ID = f"IF({IS_PURCHASE}, {terms.valid_id('transaction_id')}, NULL)"
# Logarithms are summed as whole numbers.
LOG_SCALE = 1_000_000

TEST = ShareTest(times(1.2, 0.02), (losing(0.15), losing(0.4), losing(0.95)), needed=11.5, most_cases=2)
# One person is testing if this share of the bad purchases are not a visit's first, in at most so many quarters.
BY_THE_SAME_PEOPLE, LONGEST_TEST = 0.55, 6
# So few bad purchases, among this many times the usual number, wait until their visits are known.
MOST_IN_A_BURST, BURST = 20, 3
BUCKETS_IN_A_QUARTER = QUARTER // BUCKET
FEWEST_FOR_AN_AVERAGE = 10


def _logs(value: str, condition: str) -> str:
    return f"CAST(ROUND({LOG_SCALE} * SUM(LOG10(IF({IS_PURCHASE} AND {condition}, {value}, NULL)))) AS INT64)"


_OF_BUCKETS_AND_VISITS = {
    "purchases": f"COUNTIF({IS_PURCHASE})",
    "no_value": f"COUNTIF({IS_PURCHASE} AND NOT {HAS_VALUE})",
    "no_currency": f"COUNTIF({IS_PURCHASE} AND {HAS_VALUE} AND NOT {HAS_DOLLARS})",
    "no_id": f"COUNTIF({IS_PURCHASE}) - COUNT({ORDER_ID})",
    "no_items": f"COUNTIF({IS_PURCHASE} AND NOT {HAS_ITEMS})",
    "repeated_ids": f"COUNT({ORDER_ID}) - COUNT(DISTINCT {ORDER_ID})",
    "log_values": _logs("revenue", HAS_VALUE),
}
_AMOUNT = f"IF({HAS_DOLLARS}, revenue_in_usd, revenue)"
MEASURES = (
    *(
        Measure(name, sql, grain)
        for grain in (Grain.BUCKET, Grain.VISIT)
        for name, sql in _OF_BUCKETS_AND_VISITS.items()
    ),
    Measure("log_dollars", _logs("revenue_in_usd", f"{HAS_VALUE} AND {HAS_DOLLARS}"), Grain.BUCKET),
    Measure("amount", f"CAST(ROUND(SUM(IF({IS_PURCHASE} AND {HAS_VALUE}, {_AMOUNT}, 0))) AS INT64)", Grain.BUCKET),
    Measure("buyers", f"LEAST(COUNTIF({IS_PURCHASE}), IF({HAS_USER}, 1, COUNT(*)))", Grain.VISIT),
)
ALL = Tally("purchases", Rows.PURCHASES)


def valued(period: Period) -> Floats:
    return period.measured("purchases") - period.measured("no_value")


def is_in_dollars(period: Period) -> bool:
    """Whether most values of the history were converted. If not, they can be judged only as they were sent."""
    history = slice(-period.per_day)
    return bool(period.measured("no_currency")[history].sum() < valued(period)[history].sum() / 2)


def is_one_tester(stretch: Stretch, seen: Observation) -> bool:
    """Whether a stretch's bad purchases are most likely one person's, who is testing the checkout."""
    period = stretch.period
    if not (period.pace is Pace.EVERY_CHECK and seen.segments):
        return False
    # The visits are known for whole quarters only.
    first, last = (step // BUCKETS_IN_A_QUARTER for step in (stretch.steps.start, stretch.steps.stop))
    shares = stretch.signal.judged
    bad, in_all = shares.bad.reshape(-1, BUCKETS_IN_A_QUARTER).sum(axis=1)[first:last], shares.bad[stretch.steps].sum()
    if 2 * bad.sum() < in_all <= MOST_IN_A_BURST and stretch.against_usual(shares.cases) >= BURST:
        # Tests come on top of the real orders. The next look can tell whose these are.
        return True
    read = reader_of(seen, period, [EVERYTHING])
    again = (read("purchases") - read("buyers"))[0, first:last][bad > 0]
    extra = in_all - stretch.usual_ratio(shares.bad, shares.cases) * shares.cases[stretch.steps].sum()
    return bool(0 < np.count_nonzero(again) <= LONGEST_TEST and again.sum() > BY_THE_SAME_PEOPLE * extra)


def usual_value(stretch: Stretch) -> dict[str, object]:
    """The details that `worth` reads, if the history has enough purchases."""
    period = stretch.period
    if period.pace is not Pace.EVERY_CHECK or valued(period)[stretch.is_ordinary].sum() < FEWEST_FOR_AN_AVERAGE:
        return {}
    average = stretch.usual_ratio(period.measured("amount"), valued(period))
    return {"usual_value": round(average, 2), "is_in_dollars": is_in_dollars(period)}


def worth(finding: Finding, verb: str) -> str:
    """A sentence on the revenue of the bad purchases beyond the usual, at the usual purchase's value."""
    average, extra = finding.details.get("usual_value"), finding.observed - finding.expected
    if not average or extra <= 0:
        return ""
    unit = "USD" if finding.details["is_in_dollars"] else "in the shop's currency"
    return f"That {verb} about {extra * average:,.0f} {unit}, at the usual {average:,.2f} a purchase."
