"""Faults that come in pairs: a second thing must never hide the first, nor the first the second."""

import re
from datetime import date, datetime

import pytest

from gapwatch.core.time import DAY, HOUR, MINUTE, midnight
from tests.fakes.server import Reply
from tests.fakes.shop import BEGAN, NOW, WITH_AN_APP, outage

at = datetime.fromisoformat


def lost_in(shop, start, end):
    """The events that visitors really made."""
    zone, total = shop.traffic.zone, 0
    for day in {
        moment.astimezone(zone).date() for moment in (start + n * HOUR for n in range((end - start) // HOUR + 1))
    }:
        first, last = ((moment - midnight(day, zone)) // (5 * MINUTE) for moment in (start, end))
        total += shop.traffic.counts(day)[..., max(first, 0) : max(last, 0)].sum()
    return total


@pytest.fixture
def incidents(gapwatch):
    return lambda: gapwatch("incidents", "list", "--format", "json", at=NOW, code=0).json["incidents"]


@pytest.fixture
def edit(tmp_path):
    def replace(old, new):
        config = tmp_path / "gapwatch.yaml"
        assert old in config.read_text()
        config.write_text(config.read_text().replace(old, new))

    return replace


@pytest.mark.parametrize("after", [2 * HOUR, DAY])
def test_a_dead_tag_does_not_hide_the_loss_of_nearly_all_traffic(watch, slack, after):
    began = BEGAN + after
    shop = watch(faults=[outage(BEGAN - HOUR, event="add_to_cart"), outage(began, began + 8 * HOUR, kept=0.1)])
    shop.check()
    shop.check(began + 20 * MINUTE)
    assert len(slack.posts) == 2 and re.search(r"🔴.*: events down \d\d% since", slack.posts[1].headline)
    assert shop.check(began + 10 * HOUR)["verdict"] == "collection"
    assert slack.posts[2].headline[0] in "✅🔵" and len(slack.posts) == 3


@pytest.mark.parametrize("event", [None, "purchase"])
def test_a_dead_tag_does_not_hide_a_fault_that_comes_twice(watch, slack, event):
    starts = [BEGAN + DAY, BEGAN + 2 * DAY]
    faults = [outage(start, start + 4 * HOUR, event=event) for start in starts]
    shop = watch(faults=[outage(BEGAN - HOUR, event="add_to_cart"), *faults])
    for moment in (NOW, *(start + hours * HOUR for start in starts for hours in (3, 8))):
        shop.check(moment)
    assert [headline[0] for headline in slack.headlines] == ["🔴", "🔴", "✅", "🔴", "✅"]


def test_an_outage_is_told_while_a_silenced_event_has_the_total_down(watch, gapwatch, slack):
    shop = watch(faults=[outage(BEGAN - HOUR, event="page_view"), outage(BEGAN + 3 * HOUR)])
    gapwatch("silence", "acme", "--event", "page_view", "--for", "2d", "--reason", "new theme", at=NOW, code=0)
    shop.check(NOW + MINUTE)
    shop.check(NOW + 3 * HOUR)
    assert slack.posts == []
    shop.check(NOW + 3 * HOUR + 20 * MINUTE)
    assert slack.headlines == ["🔴 acme: no events since 14:00 EDT"]


def test_an_accepted_outage_means_expect_nothing_until_it_is_back(watch, gapwatch, slack):
    shop = watch(faults=[outage(BEGAN - HOUR, BEGAN + DAY), outage(BEGAN + 4 * DAY)])
    shop.check()
    assert "expects no events until they are back" in gapwatch("incidents", "accept", "acme", at=NOW, code=0).out
    assert "expects no events until they are back" in slack.posts[1].text
    during, after = shop.check(NOW + 20 * HOUR), shop.check(NOW + 2 * DAY)
    assert (during["note_codes"], after["note_codes"], len(slack.posts)) == (["stop_accepted"], [], 2)
    assert shop.check(NOW + 4 * DAY + 15 * MINUTE)["verdict"] == "collection"
    assert slack.headlines[2:] == ["🔴 acme: no events since 11:00 EDT"]


@pytest.mark.parametrize("instead", ["login", "purchse"])
def test_taking_a_dead_event_out_of_the_config_accepts_nothing(watch, edit, slack, instead):
    shop = watch(faults=[outage(BEGAN - 3 * HOUR, event="purchase")], entry={"events": ["page_view", "purchase"]})
    first = shop.check()
    edit("purchase", instead)
    assert "no_longer_watched" in shop.check(NOW + 5 * MINUTE)["note_codes"]
    edit(instead, "purchase")
    last = shop.check(NOW + 10 * MINUTE)
    assert (last["verdict"], last["incident"]) == ("collection", first["incident"])
    assert [headline for headline in slack.headlines if "never been seen" not in headline] == slack.headlines[:1]


def test_a_loss_that_came_and_went_while_its_event_was_out_of_the_config_is_told(watch, edit, slack):
    shop = watch(
        faults=[outage(BEGAN + HOUR, BEGAN + 4 * HOUR, event="add_to_cart")], entry={"events": ["add_to_cart"]}
    )
    shop.check()
    edit("add_to_cart", "login")
    shop.check(NOW + 6 * HOUR)
    edit("login", "add_to_cart")
    for minutes in (5, 10):
        shop.check(NOW + 6 * HOUR + minutes * MINUTE)
    assert ["no add_to_cart events from 12:00 to 15:00" in headline for headline in slack.headlines] == [True]


def test_taking_a_broken_rule_out_of_the_config_accepts_nothing(watch, edit, slack):
    shop = watch(entry={"rules": [{"event": "purchase", "min_per_hour": 4321}]})
    assert shop.check()["verdict"] == "collection"
    edit("4321", "1")
    assert (shop.check(NOW + 2 * HOUR)["verdict"], len(slack.posts)) == ("collection", 1)


def test_a_sudden_fall_by_two_fifths_is_still_open_after_five_days(watch, slack):
    shop = watch(faults=[outage(BEGAN - 3 * HOUR, kept=0.58)], traffic={"events_per_day": 60_000})
    assert {shop.check(NOW + days * DAY)["verdict"] for days in range(7)} == {"collection"}
    assert len(slack.posts) == 1


@pytest.mark.parametrize("is_refused", [False, True])
def test_an_outage_between_two_checks_is_told_late_and_once(watch, bigquery, incidents, slack, is_refused):
    began, ended = BEGAN + HOUR, BEGAN + 4 * HOUR
    shop = watch(in_bigquery=True, faults=[outage(began, ended)])
    shop.check()
    bigquery.always = Reply({"error": {"code": 401, "message": "no", "errors": [{"reason": "authError"}]}}, 401)
    for hours in (2, 3) * is_refused:
        assert shop.check(NOW + hours * HOUR, code=3)["verdict"] == "unknown"
    bigquery.always = None
    assert {shop.check(NOW + 6 * HOUR + minutes * MINUTE)["verdict"] for minutes in (0, 5)} == {"healthy"}
    assert slack.headlines == ["🟠 acme (now over, after 3 h): no events from 12:00 to 15:00 EDT"]
    (incident,) = incidents()
    assert f"About {incident['events_lost']:,} events possibly lost" in slack.posts[0].text
    assert incident["events_lost"] == pytest.approx(lost_in(shop, began, ended), rel=0.15)


def test_a_gap_too_long_to_replay_is_named(watch, slack):
    shop = watch(days=8, traffic={"events_per_day": 4_000})
    shop.check()
    assert shop.check(NOW + 31 * DAY)["note_codes"] == ["unchecked"]
    shop.check(NOW + 31 * DAY + 5 * MINUTE)
    assert slack.headlines == ["🔵 acme: the time from Tue 15 Sep 10:50 EDT to Fri 18 Sep 11:00 EDT went unchecked"]
    assert "backtest acme --from 2026-09-15 --to 2026-09-19" in slack.posts[0].text


@pytest.mark.parametrize(("hours", "is_told"), [(4, False), (2, True)])
def test_an_outage_in_a_gap_is_told_unless_a_silence_covered_it(watch, gapwatch, slack, hours, is_told):
    shop = watch(faults=[outage(BEGAN + HOUR, BEGAN + 3 * HOUR)])
    shop.check()
    gapwatch("silence", "acme", "--for", f"{hours}h", "--reason", "migration", at=NOW, code=0)
    shop.check(NOW + 8 * HOUR)
    assert len(slack.posts) == is_told


@pytest.mark.parametrize("tuesday_first", [False, True])
def test_daily_only_judges_a_table_that_lands_late(watch, slack, tuesday_first):
    monday, hole = date(2026, 9, 14), at("2026-09-14T10:00-04:00")
    shop = watch(streaming=False, held={monday, monday + DAY}, faults=[outage(hole, hole + 8 * HOUR)])
    shop.check()
    assert shop.check(NOW + DAY)["verdict"] == "processing"
    if tuesday_first:
        shop.held = {monday}
        shop.check(NOW + DAY + 4 * HOUR)
    shop.held.clear()
    result = shop.check(NOW + DAY + 5 * HOUR)
    assert (result["verdict"], at(result["findings"][0]["started_at"])) == ("collection", hole)
    assert not any(re.search("(?i)nothing was lost|none lost", post.text) for post in slack.posts)
    assert sum("no events from Mon 14 Sep 10:00 to 18:00" in headline for headline in slack.headlines) == 1


def test_daily_only_tells_of_yesterdays_hole_once_in_the_past_tense_and_settled(watch, incidents, slack):
    hole = at("2026-09-14T14:00-04:00")
    shop = watch(streaming=False, faults=[outage(hole, hole + 5 * HOUR)])
    verdicts = [shop.check(NOW + hours * HOUR)["verdict"] for hours in (0, 4, 5, 28)]
    assert verdicts == ["healthy", "collection", "collection", "healthy"]
    assert slack.headlines == ["🟠 acme (now over, after 5 h): no events from Mon 14 Sep 14:00 to 19:00 EDT"]
    assert "the daily table lacks them too" in slack.posts[0].text and "unconfirmed" not in slack.posts[0].text
    assert incidents()[0]["settlement"] == "lost"


@pytest.mark.parametrize(("hours", "keeps_cache"), [(15, False), (72, True)])
def test_an_outage_from_midnight_is_seen_after_the_last_intraday_table_is_replaced(watch, tmp_path, hours, keeps_cache):
    began = at("2026-09-17T00:00-04:00")
    shop = watch(faults=[outage(began)])
    shop.check()
    if not keeps_cache:
        (tmp_path / "gapwatch.db.cache").unlink()
    result = shop.check(began + hours * HOUR)
    assert not list(shop.folder.glob("*intraday*"))
    assert result["verdict"] == "collection"
    assert result["findings"][0]["expected"] == pytest.approx(lost_in(shop, began, began + hours * HOUR), rel=0.15)


def test_days_with_no_table_at_all_count_as_lost(watch, incidents):
    began = BEGAN + 5 * HOUR
    shop = watch(faults=[outage(began, began + 3 * DAY)])
    shop.check()
    shop.check(NOW + 5 * DAY)
    (incident,) = incidents()
    assert incident["events_lost"] == pytest.approx(lost_in(shop, began, began + 3 * DAY), rel=0.15)
    assert incident["settlement"] == "lost"


def test_an_export_that_stops_streaming_is_taken_as_daily_once_a_table_shows_it(watch, incidents):
    shop = watch()
    shop.check()
    shop.publish(NOW + 12 * HOUR)
    shop.streaming = False
    assert shop.check(NOW + DAY + 4 * HOUR)["verdict"] == "collection"
    result = shop.check(NOW + 2 * DAY + 4 * HOUR)
    assert (result["verdict"], result["note_codes"]) == ("healthy", ["daily_only"])
    assert [incident["events_lost"] for incident in incidents()] == [0]


def test_a_short_daily_table_is_seen_with_no_cache(watch, tmp_path):
    shop = watch()
    shop.check()
    shop.faults.append(outage(at("2026-09-14T00:00-04:00"), at("2026-09-15T00:00-04:00"), kept=0.4))
    (tmp_path / "gapwatch.db.cache").unlink()
    assert [finding["kind"] for finding in shop.check(NOW + 4 * HOUR)["findings"]] == ["daily_short"]


@pytest.mark.parametrize("then", ["silence", "rename"])
def test_an_alert_that_waits_for_slack_is_delivered_whatever_happens_next(watch, gapwatch, edit, slack, then):
    shop = watch(faults=[outage(BEGAN - HOUR)], entry={"events": ["purchse"]})
    slack.always = Reply(status=503)
    first = shop.check(code=3)
    slack.always = None
    if then == "silence":
        gapwatch("silence", "acme", "--for", "2h", "--reason", "known", at=NOW + MINUTE, code=0)
    else:
        edit("name: acme", "name: acme-uk")
    for minutes in (5, 10):
        last = shop.check(NOW + minutes * MINUTE)
    assert slack.headlines == [
        f"🔴 {last['name']}: no events since 10:00 EDT",
        f"🔵 {last['name']}: the event purchse has never been seen",
    ]
    assert last["incident"] == first["incident"]


def test_two_entries_that_swap_names_keep_their_own_incidents(watch, configure, gapwatch, slack, tmp_path):
    broken, sound = watch(faults=[outage(BEGAN - HOUR)]), watch()
    sound.folder = tmp_path / "sound"
    for names in (("a", "b"), ("b", "a")):
        entries = [{"name": name, "path": shop.folder} for name, shop in zip(names, (broken, sound), strict=True)]
        configure(slack={"webhook_url": slack.hook()}, properties=entries)
        broken.publish(NOW), sound.publish(NOW)
        gapwatch("check", at=NOW, code=0)
    listed = gapwatch("incidents", "list", "--format", "json", at=NOW).json["incidents"]
    assert ([(one["name"], one["status"]) for one in listed], len(slack.posts)) == ([("b", "open")], 1)


def test_a_first_look_at_17_quiet_minutes_is_not_healthy(watch, gapwatch):
    shop = watch(faults=[outage(NOW - 17 * MINUTE)])
    shop.publish(NOW)
    said = " ".join(gapwatch("diagnose", "--path", shop.folder, at=NOW, code=3).out.split())
    assert "UNKNOWN" in said and "an outage, or only the export's lag" in said
    assert [shop.check(NOW + minutes * MINUTE)["verdict"] for minutes in (0, 15)] == ["unknown", "collection"]


def test_a_clock_that_is_hours_behind_is_named(watch, slack):
    shop = watch()
    shop.publish(NOW)
    result = shop.check(NOW - 3 * HOUR, publish=False, code=3)
    assert (result["verdict"], result["error_code"], slack.posts) == ("unknown", "clock_behind", [])
    assert "clock is behind" in result["error"]


def test_an_app_that_uploads_hourly_is_healthy_from_the_first_run(watch, slack):
    shop = watch(days=8, traffic=WITH_AN_APP, app_lag=HOUR)
    assert {shop.check(NOW + run * 15 * MINUTE)["verdict"] for run in range(16)} == {"healthy"}
    assert slack.posts == []


def test_an_app_alone_is_healthy_too(watch):
    shop = watch(days=8, traffic={"platforms": {"IOS": 1.0}}, app_lag=HOUR)
    assert {shop.check(NOW + run * 20 * MINUTE)["verdict"] for run in range(15)} == {"healthy"}


@pytest.mark.parametrize(
    ("what", "minutes", "headline"),
    [
        ({}, 15, "no events since 11:00"),
        ({"platform": "WEB"}, 15, "no web events since 11:00"),
        ({"event": "page_view"}, 15, "no page_view events since 11:00"),
        ({"platform": "IOS"}, 90, "no iOS events since 11:00"),
    ],
)
def test_the_web_is_judged_within_minutes_beside_a_late_app(watch, slack, what, minutes, headline):
    shop = watch(traffic=WITH_AN_APP, app_lag=HOUR, faults=[outage(BEGAN, BEGAN + 3 * HOUR, **what)])
    for minute in range(0, minutes + 1, 15):
        shop.check(NOW + minute * MINUTE)
    assert slack.headlines == [f"🔴 acme: {headline} EDT"]
    for minute in range(minutes + 30, 360, 30):
        shop.check(NOW + minute * MINUTE)
    assert slack.headlines[1:] == ["✅ acme: recovered at 14:00 EDT, after 3 h"]


def test_an_app_that_is_seen_to_be_quick_is_no_longer_waited_for(watch, slack):
    shop = watch(traffic=WITH_AN_APP, faults=[outage(BEGAN + 3 * HOUR, platform="IOS")])
    for minute in range(0, 196, 5):
        shop.check(NOW + minute * MINUTE)
    assert slack.headlines == ["🔴 acme: no iOS events since 14:00 EDT"]


def test_the_headline_has_the_percentage_of_its_own_figures(watch, slack):
    shop = watch(traffic=WITH_AN_APP, app_lag=HOUR, faults=[outage(BEGAN - 4 * HOUR, platform="IOS", kept=0.5)])
    shop.check()
    percent, seen, due = re.search(r"down (\d+)%.*\n([\d,]+) iOS .* about ([\d,]+)", slack.posts[0].text).groups()
    assert int(percent) == round(100 - 100 * int(seen.replace(",", "")) / int(due.replace(",", "")))
    assert 40 < int(percent) < 60


def test_a_paused_daily_export_names_every_day_as_lost(watch, incidents, slack):
    held = {date(2026, 9, 5) + n * DAY for n in range(10)}
    watch(days=13, streaming=False, held=held, traffic={"events_per_day": 1_200_000}).check()
    alert, warning = slack.posts
    assert "losing 9 days: Sat 5 Sep to Sun 13 Sep" in alert.headline
    assert "Lost from BigQuery" in alert.text and "not lost" not in alert.text
    assert len(incidents()[0]["findings"]) == 9 and incidents()[0]["events_lost"] > 9_000_000
    assert "export limit" in warning.headline


def test_a_property_that_nears_the_export_limit_is_warned_once(watch, slack):
    shop = watch(days=2, traffic={"events_per_day": 880_000})
    assert ["near_export_limit" in shop.check(NOW + n * 5 * MINUTE)["note_codes"] for n in range(2)] == [True, True]
    assert ["export limit" in headline for headline in slack.headlines] == [True]


@pytest.mark.parametrize(("kept", "is_confirmed"), [(0.5, False), (0, True)])
def test_the_client_is_told_confirmed_only_on_more_than_a_low_count(watch, gapwatch, incidents, kept, is_confirmed):
    shop = watch(faults=[outage(BEGAN - 3 * HOUR, BEGAN + 3 * HOUR, kept=kept)])
    for hours in (0, 6, 28):
        shop.check(NOW + hours * HOUR)
    (incident,) = incidents()
    report = gapwatch("incidents", "report", incident["id"], "--format", "json", at=NOW + 2 * DAY, code=0).json
    texts = " ".join(report["texts"].values())
    assert incident["settlement"] == "lost"
    assert ("final data lacks" in texts, "did not record" in texts) == (is_confirmed, is_confirmed)
    assert ("fewer events than usual" in texts) is not is_confirmed


def test_a_dead_purchase_tag_is_told_within_hours_after_three_days_of_history(watch, slack):
    shop = watch(days=3, traffic={"events_per_day": 11_000}, faults=[outage(BEGAN, event="purchase")])
    assert shop.check(NOW + 5 * HOUR)["verdict"] == "collection"
    assert "no purchase events since" in slack.posts[0].headline


def test_a_fault_that_joined_an_incident_in_a_gap_is_named_in_its_ending(watch, slack):
    ended = BEGAN + 8 * HOUR
    shop = watch(
        faults=[outage(BEGAN - HOUR, ended, event="add_to_cart"), outage(BEGAN + HOUR, ended, event="page_view")]
    )
    shop.check()
    shop.check(NOW + 12 * HOUR)
    assert [headline[0] for headline in slack.headlines] == ["🔴", "✅"]
    assert "Also, since the last message: no page_view events from 12:00 to 19:00 EDT." in slack.posts[1].text.replace(
        "*", ""
    )


def test_a_late_app_that_stops_while_the_web_is_down_is_news(watch, slack):
    shop = watch(traffic=WITH_AN_APP, app_lag=HOUR, faults=[outage(BEGAN - 3 * HOUR, platform="WEB"), outage(BEGAN)])
    for minutes in range(0, 120, 15):
        shop.check(NOW + minutes * MINUTE)
    assert slack.headlines == ["🔴 acme: no web events since 08:00 EDT", "🔴 acme (worse): no events since 11:00 EDT"]


@pytest.mark.parametrize("checks", [(4, 9, 13, 15), (15,)], ids=str)
def test_a_tag_that_outlasts_a_silenced_outage_is_told_when_the_silence_ends(watch, gapwatch, slack, checks):
    began = BEGAN + HOUR
    shop = watch(faults=[outage(began, began + 6 * HOUR, kept=0.2), outage(began, event="add_to_cart")])
    shop.check()
    gapwatch("silence", "acme", "--for", "14h", "--reason", "migration", at=NOW, code=0)
    for hours in (*checks, 16):
        shop.check(NOW + hours * HOUR)
        assert len(slack.posts) == (hours > 14)
    assert slack.headlines == ["🔴 acme: no add_to_cart events since Tue 15 Sep 12:00 EDT"]
