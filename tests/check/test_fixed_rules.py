"""The rules for a whole day, and for a ceiling."""

from gapwatch.config.detection import FixedRule
from gapwatch.core.time import DAY, HOUR, MINUTE
from tests.fakes.counts import Counts
from tests.fakes.shop import NOW, outage


def test_two_leads_a_day_that_stop_break_a_daily_rule_long_before_the_detector_knows():
    shop = Counts(16, events={"page_view": 1.0, "purchase": 0.0})
    shop.cells[1, 0, 120::144] = 1
    shop.scale(0, 10, 12, event="purchase").scale(0, 13, 14.5, event="purchase")
    assert shop.alerts() == []
    rules = (FixedRule(event="purchase", min_per_day=1), FixedRule(min_per_hour=1))
    first, second = (alert.incident for alert in shop.alerts(rules=rules))
    last_lead, next_lead = shop.at(9) + 22 * HOUR, shop.at(12) + 10 * HOUR
    assert (first.opened_at, first.ended_at) == (last_lead + DAY + 10 * MINUTE, next_lead)
    assert second.opened_at == shop.at(13) + 22 * HOUR + 10 * MINUTE


def test_a_ceiling_tells_of_too_many_once_and_of_its_end(watch, gapwatch):
    shop = watch(days=8, entry={"rules": [{"event": "page_view", "max_per_hour": 400}]})
    start = NOW.replace(second=0) - HOUR
    shop.faults += [outage(start - 9 * DAY, start, kept=0.4), outage(start + 2 * HOUR, kept=0.4)]

    def told(at):
        shop.publish(at)
        return " ".join(gapwatch("check", "--dry-run", at=at, code=0).out.split())

    assert "page_view events over your fixed rule since" in told(NOW)
    (finding,) = shop.check()["findings"]
    assert (finding["kind"], finding["event"]) == ("fixed_rule", "page_view")
    assert "Data:" not in told(NOW + 30 * MINUTE)
    assert "back under your fixed rule" in told(NOW + 4 * HOUR)
