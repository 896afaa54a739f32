"""Broken data over time: what is told and when, what ends it, and what `accept` does."""

from datetime import datetime

from gapwatch.core.time import DAY, HOUR, MINUTE, to_micros
from tests.fakes import damage
from tests.fakes.shop import NOW, outage

START = NOW.replace(second=0) + 20 * MINUTE
MANY_PURCHASES = {"events": {"page_view": 0.6, "add_to_cart": 0.34, "purchase": 0.06}}


def kinds(result):
    return [(one["kind"], one["field"]) for one in result["findings"]]


def test_related_faults_make_one_story_and_backtest_tells_it_alike(shop_with, gapwatch, slack, tmp_path):
    end = START + 90 * MINUTE
    shop = shop_with(damage.NO_VALUE.during(START, end), damage.NO_ID.during(START, end), traffic=MANY_PURCHASES)
    results = [shop.check(START + minutes * MINUTE) for minutes in (-20, 35, 80)]
    diagnosis = gapwatch("diagnose", at=START + 80 * MINUTE, code=1).out
    shop.check(last := end + HOUR)

    value, no_id = sorted(results[1]["findings"], key=lambda one: one["field"], reverse=True)
    assert (results[1]["verdict"], value["field"], no_id["field"]) == ("collection", "value", "transaction_id")
    opened, worse, over = slack.posts
    assert (opened.headline[0], worse.headline[:15], over.headline[0]) == ("🟠", "🔴 acme (worse):", "✅")
    assert "had no value (100%); usually none. That hides about" in opened.text
    assert "had no transaction ID" in opened.text and opened.text.count("data layer has changed") == 1
    assert "reached Google Analytics without their" in opened.text and "only be late" not in opened.text
    assert "back to normal at 12:50" in over.headline
    assert "COLLECTION, purchases with no" in diagnosis and max(map(len, diagnosis.splitlines())) <= 80

    report = gapwatch("incidents", "report", results[1]["incident"], "--format", "markdown", at=last, code=0).out
    assert "purchases with no value" in report and "Realtime report lacks" not in report
    (alert,) = gapwatch("backtest", "--from", NOW.isoformat(), "--format", "json", at=last, code=0).json["alerts"]
    (incident,) = gapwatch("incidents", "list", "--format", "json", at=last).json["incidents"]
    replayed = [{key: one[key] for key in incident["findings"][0]} for one in alert["findings"]]
    assert replayed == incident["findings"]
    during = f"event_timestamp BETWEEN {to_micros(START)} AND {to_micros(end)}"
    sent = len(shop.events(START.date()).filter(f"{damage.PURCHASES} AND {during}"))
    assert [one["observed"] for one in replayed if one["field"] == "value"] == [sent]
    assert datetime.fromisoformat(alert["opened_at"]) <= START + 25 * MINUTE


def test_a_lasting_fault_stays_open_and_once_accepted_is_quiet_until_it_comes_again(shop_with, gapwatch, slack):
    mended, again = START + 17 * DAY, START + 18 * DAY
    shop = shop_with(
        damage.IN_CENTS.during(START, mended),
        damage.IN_CENTS.during(again, again + DAY),
        events_per_day=1_000,
        traffic=MANY_PURCHASES,
        entry={"read_dimensions": False, "read_parameters": False},
    )
    (first,) = shop.check(START + 6 * HOUR)["findings"]
    (later,) = (result := shop.check(START + 16 * DAY))["findings"]
    assert (later["kind"], later["started_at"]) == ("value_shift", first["started_at"])
    assert 850 < later["observed"] < 1100
    gapwatch("incidents", "accept", result["incident"], at=START + 16 * DAY, code=0)
    assert [kinds(shop.check(at)) for at in (mended - HOUR, again - HOUR)] == [[], []]
    assert kinds(shop.check(again + 6 * HOUR)) == [("value_shift", None)]


def test_a_watched_event_that_is_renamed_is_told_as_that_and_not_as_a_loss(shop_with, slack):
    shop = shop_with(damage.renamed("add_to_cart", "addToCart").during(START - 3 * HOUR, NOW + DAY))
    renamed, drop = shop.check()["findings"]
    assert (renamed["renamed_to"], drop["kind"]) == ("addToCart", "volume_drop")
    (post,) = slack.posts
    assert "add_to_cart renamed to addToCart since" in post.headline and "possibly lost" not in post.text


def test_a_field_that_the_stream_leaves_empty_is_no_fault(shop_with):
    today = NOW.replace(hour=4, second=0) - DAY, NOW + DAY
    shop = shop_with(damage.NO_SOURCE.during(*today), damage.NO_CURRENCY.during(*today))
    assert kinds(shop.check()) == []
    # The daily table has every field, so there it is.
    assert sorted(kinds(shop.check(NOW + 4 * HOUR))) == [("attribution_lost", None), ("missing_field", "currency")]


def test_an_event_that_was_told_as_gone_is_not_told_again_when_it_is_put_under_events(shop_with, slack, tmp_path):
    shop = shop_with(days=8, faults=[outage(START, event="view_item")], entry={"events": ["page_view"]})
    shop.check()
    shop.check(START + 4 * HOUR)
    config = tmp_path / "gapwatch.yaml"
    config.write_text(config.read_text().replace("page_view", "view_item"))
    assert shop.check(START + 5 * HOUR)["verdict"] == "collection"
    (post,) = slack.posts
    assert "view_item" in post.headline


def test_a_drop_that_is_over_is_not_told_again_when_its_event_is_taken_out(shop_with, slack, tmp_path):
    faults = [outage(START, START + 4 * HOUR, event="view_item")]
    shop, config = shop_with(days=8, faults=faults, entry={"events": ["page_view"]}), tmp_path / "gapwatch.yaml"
    shop.check()
    # Putting page_view back replays the time since it was last judged.
    for old, new in (("page_view", "view_item"), ("view_item", "page_view")):
        config.write_text(config.read_text().replace(old, new))
        shop.check(START + 8 * HOUR)
    (post,) = slack.posts
    assert "no view_item events from" in post.headline
