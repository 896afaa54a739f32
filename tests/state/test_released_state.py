"""Every later release must open the state of schema version 1. The files are never written again."""

import gzip
from pathlib import Path

from gapwatch.alerts import alerting, repeats
from gapwatch.config.load import load
from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.incidents import storage as incidents
from gapwatch.state.store import open_store
from tests.fakes.incidents import END
from tests.fakes.shop import NOW, make_shop, outage
from tests.fakes.slack import FakeSlack


def stored(name):
    return gzip.decompress(Path(__file__).with_name(f"{name}.db.gz").read_bytes())


def test_state_of_version_1_opens_whole(configure, gapwatch, tmp_path):
    (tmp_path / "gapwatch.db").write_bytes(stored("state_v1"))
    config = load(configure(properties=[{"name": name, "path": "export"} for name in ("acme", "beta")]))

    shown = gapwatch("incidents", "show", "id-acme", "--format", "json", code=0).json
    assert (shown["ending"], shown["events_lost"], shown["confirmed"]) == ("recovered", 1240, True)
    assert shown["timeline"][0]["orders_since_start"] == 12
    assert shown["attachments"] == {"reconcile": {"missing_orders": 2}}
    assert "checkout is closed" in gapwatch("silence", "list", "--format", "json", at=END, code=0).out

    printed = []
    with open_store(config) as store:
        assert incidents.latest_evidence(store, "id-acme").traces[0].expected == (2.5, 3.0)
        assert repeats.count_failure(store, "check", "acme") == 2
        assert alerting.rearm(store, "acme", "unseen")
        alerting.flush(config, store, END, printed.append)
    assert [message.splitlines()[0][2:] for message in printed] == [
        "beta: no purchase events since 14:00 EDT",
        "acme: login has never been seen",
    ]


def test_state_of_version_1_that_is_in_use_goes_on_with_nothing_repeated_or_lost(configure, gapwatch, tmp_path):
    """The release checked these five at NOW, and again half an hour later with Slack down."""
    (tmp_path / "gapwatch.db").write_bytes(stored("state_v1_in_use"))
    began = NOW.replace(second=0)
    faults = {
        "open": [outage(began - 4 * HOUR, began + 4 * HOUR, platform="IOS")],
        "waiting": [outage(began - 10 * MINUTE)],
        "accepted": [outage(began - 4 * HOUR, event="page_view")],
        "silenced": [outage(began - HOUR, event="add_to_cart")],
        "late": [],
    }
    traffic = {"platforms": {"WEB": 0.7, "IOS": 0.3}}
    shops = {name: make_shop(tmp_path / name, days=9, faults=own, traffic=traffic) for name, own in faults.items()}
    shops["late"].held = {NOW.date() - 2 * DAY}
    entries = [
        {"name": name, "path": name} | ({"timezone": "Europe/Berlin"} if name == "late" else {}) for name in shops
    ]
    defaults = {"events": ["page_view", "add_to_cart", "purchse"], "timezone": "America/New_York"}

    def check(at):
        for shop in shops.values():
            shop.publish(at)
        told = len(slack.posts)
        results = gapwatch("check", "--format", "json", at=at, code=0).json["properties"]
        return [one["incident"] for one in results], [post.headline for post in slack.posts[told:]]

    with FakeSlack() as slack:
        configure(slack={"webhook_url": slack.hook()}, defaults=defaults, properties=entries)
        still_open = ["rsfq47", "8w9wwq", None, "hjcvbj", "k34g7t"]
        assert check(NOW + 35 * MINUTE) == (still_open, ["🔴 waiting: no events since 10:50 EDT"])
        assert check(NOW + 2 * HOUR) == (
            still_open,
            [
                "🔴 silenced: no add_to_cart events since 10:00 EDT",
                "🔵 silenced: the event purchse has never been seen",
            ],
        )
        assert check(NOW + 6 * HOUR)[1] == ["✅ open: recovered at 15:00 EDT, after 8 h"]
    report = gapwatch("incidents", "report", "rsfq47", "--format", "markdown", at=NOW + DAY, code=0).out
    assert "No iOS events were recorded between Tue 15 Sep 07:00 and 15:00 EDT" in report
