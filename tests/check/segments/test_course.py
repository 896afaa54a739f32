"""A lost segment over time: what is told and when, and what silences, rules and `accept` do."""

import re
from datetime import datetime

import numpy as np

from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.detect.segments import course
from gapwatch.detect.segments.course import SegmentLoss
from gapwatch.detect.segments.usual import DAYS, PER_DAY, Usual
from tests.fakes.shop import NOW, outage

START = NOW.replace(second=0) + 20 * MINUTE
SAFARI, EUROPE = {"browser": "Safari"}, {"continent": "Europe"}


def test_check_and_backtest_tell_the_same_things_at_the_same_times(shop_with, gapwatch, slack):
    shop = shop_with(outage(START, START + HOUR, where=SAFARI), outage(START + HOUR / 2, where=EUROPE), days=4)
    told, last = {}, START + 130 * MINUTE
    for minutes in range(-20, 135, 5):
        for finding in shop.check(at := START + minutes * MINUTE)["findings"]:
            told.setdefault(str(finding["where"]), at)
    alerts = gapwatch("backtest", "--from", NOW.isoformat(), "--format", "json", at=last, code=0).json["alerts"]
    replayed = {
        str(one["where"]): datetime.fromisoformat(one["alerted_at"]) for alert in alerts for one in alert["findings"]
    }
    assert told == replayed and told.keys() == {str([SAFARI]), str([EUROPE])}
    assert told[str([SAFARI])] <= START + HOUR


def test_a_browser_that_stays_dead_stays_open_until_it_is_back(shop_with, slack):
    shop = shop_with(outage(START, START + 9 * DAY, where=SAFARI), traffic={"events_per_day": 8_000})
    for later in (0 * HOUR, 4 * HOUR, 5 * DAY, 9 * DAY - HOUR):
        result = shop.check(START + later)
    assert (result["verdict"], result["findings"][0]["where"]) == ("collection", [SAFARI])
    assert shop.check(START + 9 * DAY + 6 * HOUR)["verdict"] == "healthy"
    assert "recovered at 11:" in slack.posts[-1].headline


def test_the_report_charts_a_segment_that_was_found_between_two_checks(shop_with, gapwatch, slack):
    shop = shop_with(outage(START, where=SAFARI), days=4, traffic={"events_per_day": 8_000})
    shop.check()
    # The looks are on the half hour, so none is at this check's last step.
    incident = shop.check(at := START + 3 * HOUR)["incident"]
    written = gapwatch("incidents", "report", incident, "--format", "markdown", at=at, code=0).out
    assert written.index("events from Safari per") < written.index("All events per")


def test_a_dead_segment_ends_with_its_first_few_visits():
    loss = SegmentLoss(started_at=START, expected=0, observed=0, details={"caution": 0.7})
    visits, rest = np.array([0.0] * 28 + [1, 2, 6, 2, 5, 5, 11, 10]), np.full(36, 11.0)
    assert course._end(loss, visits, 0.43 * rest, rest) == 28
    # On a large site, so few are stragglers.
    visits[30:] *= 100
    assert course._end(loss, visits, 43 * rest, 100 * rest) == 30


def test_an_accepted_loss_is_quiet_and_hides_no_other(shop_with, gapwatch, slack):
    shop = shop_with(outage(START - 3 * HOUR, where=EUROPE), outage(START + DAY, where=SAFARI))
    shop.check()
    incident = gapwatch("incidents", "list", "--format", "json", at=NOW).json["incidents"][0]["id"]
    gapwatch("incidents", "accept", incident, at=NOW, code=0)
    assert shop.check(NOW + DAY)["verdict"] == "healthy"
    assert [one["where"] for one in shop.check(NOW + DAY + 3 * HOUR)["findings"]] == [[SAFARI]]


def test_a_silence_of_a_segment_holds_back_nothing_else(shop_with, gapwatch, slack):
    shop = shop_with(outage(START - 4 * HOUR, where={"country": "Germany"}), outage(START, where=SAFARI), days=5)
    ran = gapwatch("silence", "acme", "--for", "1d", "--where", "Continent=europe", "--reason", "banner", at=NOW - HOUR)
    assert "all from europe" in ran.out
    assert (shop.check()["verdict"], slack.posts) == ("collection", [])
    shop.check(START + 2 * HOUR)
    (post,) = slack.posts
    assert "Safari" in post.headline and "Germany" not in post.text


def test_a_silence_needs_a_real_dimension(shop_with, gapwatch):
    shop_with()
    for where, said in (
        (["browsr=Safari"], "Choose from hostname, browser"),
        (["browser"], "has no value"),
        (["country=a", "country=b"], "twice"),
    ):
        options = [f"--where={one}" for one in where]
        assert said in " ".join(
            gapwatch("silence", "acme", "--for", "1h", "--reason", "x", *options, code=2).err.split()
        )


def test_a_fixed_rule_can_name_a_segment(shop_with, slack):
    rule = {"event": "page_view", "where": {"Country": "japan"}, "min_per_hour": 1}
    entry = {"rules": [rule], "read_dimensions": False}
    shop = shop_with(outage(START, START + 2 * HOUR, where={"country": "Japan"}), entry=entry, days=7)
    assert shop.check()["verdict"] == "healthy"
    (finding,) = shop.check(START + 110 * MINUTE)["findings"]
    assert (finding["kind"], finding["where"], finding["observed"]) == ("fixed_rule", [{"country": "japan"}], 0)
    assert "no page_view events from japan" in slack.posts[0].headline
    assert shop.check(START + 5 * HOUR)["verdict"] == "healthy"


def test_one_days_large_orders_do_not_make_a_small_country_critical(shop_with, slack):
    is_large = "geo.country = 'France' AND event_date = '20260912'"
    revenue = f"ecommerce.purchase_revenue * if({is_large}, 100, 1)"
    change = f"struct_update(ecommerce, purchase_revenue := {revenue}) AS ecommerce"
    shop = shop_with(outage(START, where={"country": "France"}), change=change)
    shop.check(START + 8 * HOUR)
    (post,) = slack.posts
    assert post.headline.startswith("🟠") and re.search(r"France is \d% of visits and \d% of revenue", post.text)


def test_a_segment_with_few_days_of_history_needs_more_evidence():
    visits = np.random.default_rng(0).poisson(2, (2, 1, DAYS * PER_DAY)).astype(float)

    def clumping(days):
        known = visits * (np.arange(DAYS * PER_DAY) >= (DAYS - days) * PER_DAY)
        return Usual.of(known, known + 100 * known.any(axis=0), np.zeros((1, DAYS), bool), [False]).clumping[0, 0]

    assert clumping(3) > 1.4 * clumping(14)
