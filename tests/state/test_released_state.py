"""Every later release must open the state of each released format. The files are never written again."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

from gapwatch.alerts import alerting, repeats
from gapwatch.config.load import load
from gapwatch.core.time import DAY, HOUR, MINUTE
from gapwatch.incidents import storage as incidents
from gapwatch.state.store import open_store
from tests.fakes.incidents import END
from tests.fakes.shop import NOW, make_shop, outage
from tests.fakes.slack import FakeSlack
from tests.state import second_format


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


def test_state_of_version_2_goes_on_with_nothing_repeated_or_lost(configure, gapwatch, tmp_path):
    (tmp_path / "gapwatch.db").write_bytes(stored("state_v2"))
    # An entry is known by its data, so the stored paths must lead to this test's exports.
    with closing(sqlite3.connect(tmp_path / "gapwatch.db")) as db, db:
        db.execute("UPDATE entries SET data = replace(data, '/exports', ?)", [str(tmp_path)])
    later = NOW + 35 * MINUTE
    with FakeSlack() as slack:
        publish = second_format.set_up(tmp_path, configure, slack)
        status = gapwatch("status", "--format", "json", at=later).json["properties"]
        checked = gapwatch("check", "--format", "json", at=publish(later), code=0).json["properties"]
    assert [post.headline for post in slack.posts] == ["🔴 waiting: no events since 11:05 EDT"]
    assert [one["findings"][0]["kind"] for one in checked] == ["volume_drop", "duplicated", "stale"]
    listed = {one["name"]: one for one in gapwatch("incidents", "list", "--format", "json", at=later).json["incidents"]}
    assert (listed["browser"]["owner"], listed["doubled"]["cause"]) == ("on call", "Two tags fire.")
    assert checked[0]["findings"][0]["where"] == [{"browser": "Safari"}]
    assert "Japan" in gapwatch("silence", "list", "--format", "json", at=later, code=0).out
    kept = {one["name"]: (one["checked_at"], one["tracking_rate"], one["audit_failures"] is None) for one in status}
    assert kept["waiting"] == ((NOW + 30 * MINUTE).isoformat(), 1.0, False)
