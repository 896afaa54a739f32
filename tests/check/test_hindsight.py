"""The daily table settles what a hole in the stream meant."""

import pytest

from gapwatch.core.time import DAY, HOUR, MINUTE
from tests.fakes.shop import NOW, outage

BEGAN = NOW.replace(second=0) - 2 * HOUR
ENDED = BEGAN + 3 * HOUR
DAILY_IS_IN = NOW + DAY + 4 * HOUR


@pytest.fixture
def shop(watch, slack):
    shop = watch(faults=[outage(BEGAN, ENDED)])
    shop.check()
    assert (shop.check(ENDED + 2 * HOUR)["verdict"], len(slack.posts)) == ("healthy", 2)
    return shop


def incident(gapwatch):
    (only,) = gapwatch("incidents", "list", "--format", "json", at=DAILY_IS_IN).json["incidents"]
    return only


def test_a_loss_that_the_daily_table_confirms_is_settled_in_silence(shop, gapwatch, slack):
    shop.check(NOW + DAY)
    before = incident(gapwatch)
    shop.check(DAILY_IS_IN)
    after = incident(gapwatch)
    assert (before["settlement"], after["settlement"], len(slack.posts)) == (None, "lost", 2)
    assert after["events_lost"] == before["events_lost"] > 2_000


@pytest.mark.parametrize(("kept", "settlement", "share_lost"), [(1, "arrived_late", 0), (0.5, "partly_lost", 0.5)])
def test_events_that_came_with_the_daily_table_are_told_once(shop, gapwatch, slack, kept, settlement, share_lost):
    estimate = incident(gapwatch)["events_lost"]
    shop.faults[:] = [outage(BEGAN, ENDED, kept=kept)]
    for later in range(3):
        shop.check(DAILY_IS_IN + later * 5 * MINUTE)
    after = incident(gapwatch)
    assert (after["settlement"], len(slack.posts)) == (settlement, 3)
    assert after["events_lost"] == pytest.approx(share_lost * estimate, rel=0.25)


def test_a_stream_that_catches_up_has_lost_nothing(watch, gapwatch, slack):
    shop = watch(faults=[outage(BEGAN)])
    shop.check()
    shop.faults.clear()
    assert shop.check(NOW + 5 * MINUTE)["verdict"] == "healthy"
    assert "recovered at 11:05 EDT, after 2 h" in slack.posts[1].headline
    assert "None lost" in slack.posts[1].text
    shop.check(DAILY_IS_IN)
    assert (incident(gapwatch)["settlement"], incident(gapwatch)["events_lost"], len(slack.posts)) == (
        "arrived_late",
        0,
        2,
    )


def test_a_rewritten_daily_table_changes_the_story(shop, gapwatch, slack):
    shop.check(DAILY_IS_IN)
    shop.faults.clear()
    shop.check(DAILY_IS_IN + 2 * DAY)
    assert incident(gapwatch)["settlement"] == "arrived_late"
    assert "nothing was lost" in slack.posts[-1].headline
